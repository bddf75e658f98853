use polyqueue_frontend::{
    Dialect, Features, Input, KernelLayout, Number, OpenClDialect, ParamKind,
};

use super::{accepted, in_kernel};

#[test]
fn parameters_have_their_kind_and_layout() {
    let unit = accepted(
        "typedef struct { long a; char b; } Pair;
         typedef global const float3 *Points;
         kernel void k(Points points, global int *const out, constant void *raw, local uchar tile[],
                       global pq_signal64 *done, Pair pair, unsigned short small) {}",
    );
    let params = unit.kernels()[0].params.iter();
    let found: Vec<_> = params
        .map(|p| {
            (
                &*p.name,
                p.kind,
                &*p.ty.name,
                [p.ty.size, p.ty.unpadded_size, p.ty.align],
                p.ty.lane,
            )
        })
        .collect();
    let (reads, writes) = (
        ParamKind::Buffer { writes: false },
        ParamKind::Buffer { writes: true },
    );
    let integer = |size| Some(Number::Integer(size));
    assert_eq!(
        found,
        [
            ("points", reads, "float3", [16; 3], Some(Number::Float(4))),
            ("out", writes, "int", [4; 3], integer(4)),
            ("raw", reads, "void", [0, 0, 1], None),
            ("tile", ParamKind::Local, "uchar", [1; 3], integer(1)),
            ("done", ParamKind::Signal, "pq_signal64", [8; 3], integer(8)),
            ("pair", ParamKind::Value, "Pair", [16, 9, 8], None),
            ("small", ParamKind::Value, "ushort", [2; 3], integer(2)),
        ]
    );
}

#[test]
fn a_kernel_observes_groups_through_what_it_calls() {
    let helpers = "int lane(void); int indirect(void) { return lane(); } int lane(void) { return get_local_id(0); }";
    for (statements, observes) in [
        (
            "p[get_global_id(0)] = get_work_dim(); atomic_inc(p); mem_fence(CLK_GLOBAL_MEM_FENCE);",
            false,
        ),
        ("*p = get_global_size(0);", true),
        ("*p = indirect();", true),
        ("local int x;", true),
        ("barrier(0);", true),
    ] {
        let unit = accepted(&format!("{helpers}{}", in_kernel(statements)));
        assert_eq!(unit.kernels()[0].observes_groups, observes, "{statements}");
    }
}

#[test]
fn kernels_are_listed_as_they_are_defined() {
    let unit = accepted(
        "kernel void never(void);
         kernel __attribute__((reqd_work_group_size(4 * 4, 2, 1))) void second(void);
         kernel void first(void) { local char tag; local double sums[3]; }
         kernel void second(void) {}",
    );
    let found: Vec<_> = unit
        .kernels()
        .iter()
        .map(|k| (&*k.name, k.required_group))
        .collect();
    assert_eq!(found, [("first", None), ("second", Some([16, 2, 1]))]);
    assert_eq!(
        [0, 1].map(|index| unit.kernels()[index].local_memory),
        [40, 0]
    );
}

#[test]
fn resident_groups_reach_only_cudas_launch_bounds() {
    let declared = "kernel __attribute__((pq_resident_groups(2))) void k(void);";
    let sized = "kernel __attribute__((reqd_work_group_size(32, 4, 1))) void k(void) {}";
    let unit = accepted(&format!("{declared} {sized}"));
    assert!(unit.warnings().is_empty());
    for unit in [&unit, &super::checked_forms(&unit).full] {
        assert!(unit.gpu_cpp(Dialect::Cuda).contains("bounds__(128, 2)"));
        assert!(unit.gpu_cpp(Dialect::Hip).contains("bounds__(128)"));
        assert!(!unit.opencl(OpenClDialect::Standard).contains("resident"));
    }
    super::refused(&declared.replace('2', "0"), "from 1 to 32");
}

#[test]
fn the_hidden_parameter_is_padded_only_where_there_is_room() {
    for (params, packed, aligned) in [
        ("global int *p", 4, 16),
        ("global int *p, Large large", 4, 4),
    ] {
        let unit = accepted(&format!(
            "typedef struct {{ int words[230]; }} Large; kernel void k({params}) {{}}"
        ));
        for (dialect, words) in [
            (OpenClDialect::Standard, packed),
            (OpenClDialect::Nvidia, aligned),
        ] {
            assert_eq!(KernelLayout::new(&unit.kernels()[0], dialect).words, words);
            assert_eq!(unit.opencl(dialect).contains("aligned(128)"), words == 16);
        }
    }
}

#[test]
fn the_device_decides_the_width_of_size_t() {
    let source = "typedef struct { char tag; size_t count; ptrdiff_t step; intptr_t bits; } Span;
        typedef struct { char a[sizeof(global int *)], b[sizeof(sizeof 0)], c[__SIZEOF_SIZE_T__]; } Sizes;
        kernel void k(Span span, Sizes sizes, global uintptr_t *p) {
            char id[sizeof(get_global_id(0)) == sizeof(p - p) ? 1 : -1];
            *p = min(get_global_id(0), as_size_t(p - p));
        }";
    for (address_bits, sizes) in [(32, [16, 12, 4]), (64, [32, 24, 8])] {
        let features = Features {
            address_bits,
            ..Features::ALL
        };
        let unit = polyqueue_frontend::parse(&Input {
            source,
            features,
            ..Input::default()
        })
        .unwrap();
        let found: Vec<usize> = unit.kernels()[0].params.iter().map(|p| p.ty.size).collect();
        assert_eq!(found, sizes);
    }
}

/// Drivers refuse such a kernel.
#[test]
fn no_struct_that_a_kernel_takes_has_a_bool_in_opencl() {
    let unit = accepted(
        "typedef struct { bool all[2]; } Inner;
         typedef struct { bool is_on; Inner inner[2]; } Outer;
         kernel void k(global int *p, Outer o) { *p = o.is_on + o.inner[1].all[*p]; }",
    );
    for unit in [&unit, &super::checked_forms(&unit).full] {
        let text = unit.opencl(OpenClDialect::Standard);
        assert!(
            text.contains("uchar m0_all[2];") && text.contains("uchar m0_is_on;"),
            "{text}"
        );
    }
}
