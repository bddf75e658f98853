//! Calls chores thousands of times a second, on one thread that runs only while there are any.

use std::time::Duration;

use super::lock::{Mutex, rank};
use super::{process, workers};

/// Linux adds 50 µs of slack.
const PAUSE: Duration = Duration::from_micros(25);

/// Returns whether it is to be called again.
type Chore = Box<dyn FnMut() -> bool + Send>;

#[derive(Default)]
pub struct Ticker(Mutex<State, { rank::LEAF }>);

#[derive(Default)]
struct State {
    added: Vec<Chore>,
    has_thread: bool,
}

impl Ticker {
    pub fn add(&'static self, chore: impl FnMut() -> bool + Send + 'static) {
        let mut state = self.0.lock();
        state.added.push(Box::new(chore));
        if !std::mem::replace(&mut state.has_thread, true) {
            workers::spawn(|| self.tick());
        }
    }

    fn tick(&self) {
        let mut chores: Vec<Chore> = Vec::new();
        while process::is_running() {
            let mut state = self.0.lock();
            chores.append(&mut state.added);
            if chores.is_empty() {
                state.has_thread = false;
                return;
            }
            drop(state);
            std::thread::sleep(PAUSE);
            chores.retain_mut(|chore| chore());
        }
    }
}
