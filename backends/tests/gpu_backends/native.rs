//! Native code.

use polyqueue_backends::{Arg, Device, ErrorKind, Module, NativeFormat, Result, Source};

use crate::rig::{Rig, at, launch, linear, on_each_device, words};

const CPP: &str = r#"extern "C" __global__ void k(unsigned *x, unsigned value) {
    extern __shared__ unsigned scratch[];
    scratch[0] = value;
    x[0] = ((volatile unsigned *)scratch)[0];
}"#;

const PTX: &str = ".version 7.0
.target sm_50
.address_size 64
.visible .entry k(.param .u64 x, .param .u32 value) {
    .reg .u64 %address;
    .reg .u32 %word;
    ld.param.u64 %address, [x];
    ld.param.u32 %word, [value];
    st.u32 [%address], %word;
    ret;
}";

/// Each text format, with the backend that takes it and a kernel that stores its argument.
const PROGRAMS: [(NativeFormat, &str, &str); 3] = [
    (NativeFormat::HipSource, "hip", CPP),
    (NativeFormat::CudaSource, "cuda", CPP),
    (NativeFormat::Ptx, "cuda", PTX),
];

fn build(rig: &Rig, format: NativeFormat, code: impl AsRef<[u8]>) -> Result<Box<dyn Module>> {
    let code = code.as_ref();
    rig.device.build(&Source::Native { format, code }, None)
}

fn expect_store(rig: &mut Rig, module: &dyn Module) {
    let (store, memory) = (module.kernel("k").unwrap().unwrap(), rig.upload(&[0; 8]));
    let value = 9_u32.to_ne_bytes();
    let args = [
        Arg::Buffer(at(&memory, 4), 4),
        Arg::Local(4),
        Arg::Value(&value),
    ];
    rig.run(&launch(&store, &linear(1, 1), &args));
    assert_eq!(words(&rig.download(&memory, 8)), [0, 9]);
}

#[test]
fn a_format_runs_on_its_backend_and_is_unsupported_on_the_others() {
    on_each_device(|api, mut rig| {
        for (format, owner, code) in PROGRAMS {
            let built = build(&rig, format, code);
            if api != owner {
                assert_eq!(built.err().unwrap().kind, ErrorKind::Unsupported);
                continue;
            }
            let module = built.unwrap();
            assert!(module.kernel("absent").unwrap().is_none());
            expect_store(&mut rig, &*module);
            if api == "hip" {
                let code_object = module.binary().unwrap().unwrap();
                let loaded = build(&rig, NativeFormat::CodeObject, code_object).unwrap();
                expect_store(&mut rig, &*loaded);
            }

            let misspelt = code.replacen("value", "valve", 1);
            let error = build(&rig, format, &misspelt).err().unwrap();
            assert_eq!(error.kind, ErrorKind::Build);
            assert!(error.message.contains("value"), "{error}");
        }
    });
}
