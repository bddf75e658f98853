//! Room for a list with an element per kernel argument, which is made anew for each launch.

use std::mem::MaybeUninit;

const ON_STACK: usize = 32;

/// A list of fixed capacity on borrowed room, which [`scratch!`](crate::scratch) provides. Unlike a
/// `SmallVec`, it chooses between stack and heap once, not at each element.
pub struct Scratch<'a, T> {
    room: &'a mut [MaybeUninit<T>],
    len: usize,
}

/// Declares `$list`, an empty [`Scratch`] with room for `$capacity` elements.
#[macro_export]
macro_rules! scratch {
    ($list:ident, $capacity:expr) => {
        // Two variables, so that the compiler can see when the heap is not used.
        let (mut stack, mut heap) = ([const { std::mem::MaybeUninit::uninit() }; _], Vec::new());
        let mut $list = $crate::Scratch::new(&mut stack, &mut heap, $capacity);
    };
}

impl<'a, T: Copy> Scratch<'a, T> {
    #[doc(hidden)]
    #[inline(always)]
    pub fn new(
        stack: &'a mut [MaybeUninit<T>; ON_STACK],
        heap: &'a mut Vec<T>,
        capacity: usize,
    ) -> Self {
        let room = match capacity <= ON_STACK {
            true => stack,
            false => {
                *heap = Vec::with_capacity(capacity);
                heap.spare_capacity_mut()
            }
        };
        Self { room, len: 0 }
    }

    /// Appends an element.
    ///
    /// # Panics
    /// If there is no room.
    #[inline(always)]
    pub fn push(&mut self, element: T) {
        self.room[self.len].write(element);
        self.len += 1;
    }

    /// The room that is left, for elements that must stay where they are while others are added.
    #[inline(always)]
    pub fn spare_room(&mut self) -> &mut [MaybeUninit<T>] {
        &mut self.room[self.len..]
    }

    /// The elements.
    #[inline(always)]
    pub fn finish(self) -> &'a mut [T] {
        // SAFETY: `push` has written the first `len`.
        unsafe { self.room[..self.len].assume_init_mut() }
    }
}
