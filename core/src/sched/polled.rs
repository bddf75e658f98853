//! Sees a polled command through. It is a host step, so the queue's progress thread, which would
//! otherwise poll the driver, polls the command.

use std::ffi::c_void;
use std::task::Poll;

use super::deadlock::Announcement;
use super::in_flight::InFlight;
use crate::command::{Detour, Polled};
use crate::error::{BoxError, Result};
use crate::sync::Ticket;
use crate::sys::{Backoff, process};

/// The step's code. `places` has those of the `reads`, and then those of the writes.
pub fn run(
    mut command: impl Polled,
    ticket: &Ticket,
    places: &[(*mut c_void, usize)],
    reads: usize,
) -> Result<(), BoxError> {
    // While it runs, only a cancel or a lost device gives it an outcome.
    let is_given_up = || ticket.completion().outcome().is_some();
    for member in ticket.ahead() {
        if member.lets_pass()? {
            continue;
        }
        // Time-outs and the search for deadlocks follow this.
        let _announcement = Announcement::new(&[member.completion.point.clone().into()], false)?;
        repeat(|| match member.lets_pass() {
            Ok(false) if !is_given_up() => Poll::Pending,
            over => Poll::Ready(over),
        })??;
    }
    if is_given_up() {
        return Ok(());
    }
    command.start(&places[..reads], &places[reads..])?;
    ticket.note_start();
    let mut is_told = false;
    let ended = repeat(|| {
        if !is_told && is_given_up() {
            is_told = true;
            command.cancel();
        }
        command.poll()
    });
    ended.unwrap_or_else(|exiting| {
        // The work may go on, and exit releases nothing that is held.
        std::mem::forget(command);
        Err(exiting.into())
    })
}

/// Polls until it is ready, or the process exits.
fn repeat<T>(mut poll: impl FnMut() -> Poll<T>) -> Result<T> {
    // Whatever the device, it may be the polls themselves that move the work on.
    let backoff = Backoff::new(false);
    loop {
        process::check()?;
        if let Poll::Ready(value) = poll() {
            return Ok(value);
        }
        std::thread::sleep(backoff.pace().sleep());
        backoff.give_way();
    }
}

/// Issues the copies that come before the command, or all once it `has_run`. Returns whether the
/// driver has them.
pub fn issue_copies(
    in_flight: &mut InFlight,
    detour: &Detour,
    has_run: bool,
    issued: &mut usize,
) -> Result<bool> {
    let plan = detour.plan()?;
    let due: usize = match has_run {
        true => plan.copies.len(),
        false => plan.copies_before,
    };
    while *issued < due && in_flight.has_room() {
        let is_awaited = !has_run && *issued + 1 == due;
        plan.copies[*issued].lower(|op| in_flight.submit(op, None, is_awaited))?;
        *issued += 1;
        if is_awaited {
            in_flight.fence();
        }
    }
    Ok(*issued == due)
}
