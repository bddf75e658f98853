//! Copies between two devices.

use polyqueue::{ErrorKind, ForeignMemory};

use super::{PATIENCE, host};

#[test]
fn a_batch_with_a_read_only_target_copies_nothing() {
    static FROZEN: [u32; 2] = [3, 4];
    let [here, there] = [(); 2].map(|()| host(PATIENCE).queue().unwrap());
    let memory = ForeignMemory {
        is_read_only: true,
        ..ForeignMemory::new(FROZEN.as_ptr().cast_mut().cast())
    };
    // SAFETY: the memory lives for ever, and nothing writes it.
    let frozen = unsafe { here.import::<u32>(memory, 2, ()) }.unwrap();
    let (from, to) = (there.upload(&[1, 2]).unwrap(), here.zeros(2).unwrap());
    let refusal = here.copy_batch(&[(&from, &to), (&from, &frozen)]);
    assert_eq!(refusal.unwrap_err().kind(), ErrorKind::InvalidArgument);
    assert_eq!(here.download(&to).unwrap().wait().unwrap(), [0, 0]);
}
