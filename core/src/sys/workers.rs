//! Jobs on the library's threads, and the user's code among them.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use super::countdown::Countdown;
use super::process;
use crate::config::limits;
use crate::error::{Error, ErrorKind, Result};

pub use polyqueue_backends::threads::on_worker;

pub fn spawn(job: impl FnOnce() + Send + 'static) {
    match process::is_forked() {
        true => std::mem::forget(job),
        false => polyqueue_backends::threads::spawn(job),
    }
}

/// Runs the user's code, and turns a panic into its message.
pub fn catch_panic<T>(code: impl FnOnce() -> T) -> Result<T, String> {
    super::lock::assert_none_held();
    catch_unwind(AssertUnwindSafe(code)).map_err(|payload: Box<dyn Any + Send>| {
        let text: Option<&str> = payload.downcast_ref::<&str>().copied();
        let text = text.or(payload.downcast_ref::<String>().map(String::as_str));
        let text = text.unwrap_or("no message").to_owned();
        // The payload's drop is the user's code too.
        if let Err(next) = catch_unwind(AssertUnwindSafe(|| drop(payload))) {
            std::mem::forget(next);
        }
        text
    })
}

/// A value of the user's. Its drop is their code, so that is left to one of our threads, which holds
/// no lock.
pub struct Foreign<T: Send + 'static>(pub Option<T>);

/// What keeps something of another library's valid.
pub type Owner = Foreign<Box<dyn Send>>;

impl<T: Send + 'static> Drop for Foreign<T> {
    fn drop(&mut self) {
        if let Some(value) = self.0.take() {
            spawn(move || drop(value));
        }
    }
}

impl<T: AsRef<U> + Send + 'static, U: ?Sized> AsRef<U> for Foreign<T> {
    fn as_ref(&self) -> &U {
        self.0.as_ref().expect("not taken").as_ref()
    }
}

/// A call that may never return, made on another thread so that the caller can give up on it.
pub struct Errand<T>(Receiver<Result<T>>);

impl<T: Send + 'static> Errand<T> {
    /// The errand, and the job that does it.
    pub fn new(call: impl FnOnce() -> Result<T> + Send) -> (Self, impl FnOnce() + Send) {
        let (sender, receiver) = mpsc::channel();
        (Self(receiver), move || _ = sender.send(call()))
    }

    pub fn start(call: impl FnOnce() -> Result<T> + Send + 'static) -> Self {
        let (errand, job) = Self::new(call);
        spawn(job);
        errand
    }

    /// The result, if it comes within `limit`.
    pub fn poll(&self, limit: Duration) -> Option<Result<T>> {
        match self.0.recv_timeout(limit) {
            Ok(result) => Some(result),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => {
                Some(Err(Error::new(ErrorKind::Driver, "the backend panicked")))
            }
        }
    }

    /// The result of a call that does not depend on device work.
    pub fn finish(self) -> Result<T> {
        let answer = Countdown::new(limits::DRIVER_CALL).retry(|pause| self.poll(pause));
        answer.unwrap_or_else(|| {
            let message = format!("the driver gave no answer in {:?}", limits::DRIVER_CALL);
            Err(Error::new(ErrorKind::Timeout, message))
        })
    }
}
