//! Room for a list with an element per kernel argument, which is made anew for each launch.

use std::mem::MaybeUninit;

const ON_STACK: usize = 32;

/// Unlike a `SmallVec`, it chooses between stack and heap once, not at each element.
pub struct Scratch<T> {
    stack: [MaybeUninit<T>; ON_STACK],
    heap: Vec<T>,
}

impl<T: Copy> Scratch<T> {
    /// Room that holds nothing yet.
    #[allow(clippy::new_without_default, reason = "it is only ever a local")]
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            stack: [const { MaybeUninit::uninit() }; _],
            heap: Vec::new(),
        }
    }

    /// A list of `len` copies of `blank`.
    #[inline(always)]
    pub fn list(&mut self, len: usize, blank: T) -> &mut [T] {
        let Some(list) = self.stack.get_mut(..len) else {
            self.heap = vec![blank; len];
            return &mut self.heap;
        };
        list.fill(MaybeUninit::new(blank));
        // SAFETY: every element has just been written.
        unsafe { list.assume_init_mut() }
    }
}
