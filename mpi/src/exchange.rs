//! Sends and receives, any number of which are one command.
//!
//! A receive probes for its message, and so knows the length before MPI gets its memory. Given too
//! little room, Open MPI 4.1 reports a truncation only after it has written beyond the end.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;
use std::task::{Poll, ready};

use mpi::{Count, Rank, Tag};
use polyqueue::{BoxError, Polled};

use crate::drain::Pass;
use crate::link::Link;
use crate::raw::{self, Address, Handle, Outcome, Request};

/// The other end of a message. Messages between two ranks with one tag arrive in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Peer {
    /// One of the communicator's.
    pub rank: Rank,
    /// Not negative. Every MPI has those up to 32,767.
    pub tag: Tag,
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} with tag {}", self.rank, self.tag)
    }
}

/// A message's peer, and its length in bytes.
pub type Envelope = (Peer, Count);

pub struct Exchange {
    link: Arc<Link>,
    sends: Vec<Envelope>,
    receives: Vec<Envelope>,
    /// The receives that have started, and have no message yet.
    unmatched: Vec<(Envelope, Address)>,
    requests: Vec<(Peer, Request)>,
    /// Takes the messages of a wrong length, so that their senders can end.
    bins: Vec<Vec<u8>>,
    /// The first. It is returned once MPI is done with all memory.
    failure: Option<BoxError>,
    pass: Pass,
}

impl Exchange {
    pub fn new(link: Arc<Link>, pass: Pass, sends: Vec<Envelope>, receives: Vec<Envelope>) -> Self {
        Self {
            link,
            sends,
            receives,
            unmatched: Vec::new(),
            requests: Vec::new(),
            bins: Vec::new(),
            failure: None,
            pass,
        }
    }

    fn fail(&mut self, peer: Peer, why: impl fmt::Display) {
        (self.failure).get_or_insert_with(|| format!("{peer}: {why}").into());
    }

    fn keep(&mut self, peer: Peer, posted: Outcome<Request>) {
        match posted {
            Ok(request) => self.requests.push((peer, request)),
            Err(error) => self.fail(peer, error),
        }
    }

    /// Takes a receive out of the line for its peer's messages.
    fn leave_line(&self, Peer { rank, tag }: Peer) {
        let mut lines = self.link.unmatched();
        let line = lines.get_mut(&(rank, tag)).expect("it stands there");
        let place = line.iter().position(|id| *id == self.pass.id);
        line.remove(place.expect("it stands there"));
        if line.is_empty() {
            lines.remove(&(rank, tag));
        }
    }

    /// Posts a receive, if it is first in its line and its message is there.
    fn try_match(&mut self, (peer, room): Envelope, to: Address) -> Poll<Outcome<Request>> {
        if self.link.unmatched()[&(peer.rank, peer.tag)][0] != self.pass.id {
            return Poll::Pending;
        }
        let probed = self.link.main.probe(peer.rank, peer.tag).transpose();
        let probed = ready!(probed.map_or(Poll::Pending, Poll::Ready));
        self.leave_line(peer);
        let message = probed?;
        if message.bytes == room {
            // SAFETY: the memory is that long, and is kept until this command has ended.
            return Poll::Ready(unsafe { message.receive(to) });
        }
        let bytes = usize::try_from(message.bytes)?;
        self.fail(
            peer,
            format_args!("the message has {bytes} bytes, and the buffer {room}"),
        );
        let mut bin: Vec<u8> = Vec::new();
        bin.try_reserve_exact(bytes)?;
        let to = Handle(bin.as_mut_ptr().cast());
        self.bins.push(bin);
        // SAFETY: the same holds for the bin.
        Poll::Ready(unsafe { message.receive(to) })
    }

    fn match_receives(&mut self) {
        let mut index: usize = 0;
        while let Some(&(envelope, to)) = self.unmatched.get(index) {
            // Two of this command's have one id, so the line alone would let the second overtake.
            let is_behind = (self.unmatched[..index].iter()).any(|own| own.0.0 == envelope.0);
            match (!is_behind).then(|| self.try_match(envelope, to)) {
                Some(Poll::Ready(posted)) => {
                    self.unmatched.remove(index);
                    self.keep(envelope.0, posted);
                }
                _ => index += 1,
            }
        }
    }
}

impl Polled for Exchange {
    fn start(
        &mut self,
        reads: &[(*mut c_void, usize)],
        writes: &[(*mut c_void, usize)],
    ) -> Outcome {
        for ((peer, bytes), from) in std::mem::take(&mut self.sends).into_iter().zip(reads) {
            // SAFETY: the memory is that long, and is kept until this command has ended.
            let posted =
                unsafe { (self.link.main).send(raw::address(from), bytes, peer.rank, peer.tag) };
            self.keep(peer, posted);
        }
        let mut lines = self.link.unmatched();
        for (&envelope @ (Peer { rank, tag }, _), to) in self.receives.iter().zip(writes) {
            lines
                .entry((rank, tag))
                .or_default()
                .push_back(self.pass.id);
            self.unmatched.push((envelope, raw::address(to)));
        }
        drop(lines);
        // The peer of a send that was refused may never answer.
        if self.failure.is_some() {
            self.cancel();
        }
        Ok(())
    }

    fn poll(&mut self) -> Poll<Outcome> {
        self.match_receives();
        let mut requests = std::mem::take(&mut self.requests);
        requests.retain_mut(|(peer, request)| {
            let tested = request.test().map_err(|error| self.fail(*peer, error));
            tested.is_pending()
        });
        self.requests = requests;
        match self.requests.is_empty() && self.unmatched.is_empty() {
            true => Poll::Ready(self.failure.take().map_or(Ok(()), Err)),
            false => Poll::Pending,
        }
    }

    /// MPI may move a long message a few fragments at each call, and a sender cannot tell when that begins.
    fn is_moved_by_polls(&self) -> bool {
        !self.requests.is_empty()
    }

    /// What has been posted runs to its end: MPI cannot be relied on to cancel a send.
    fn cancel(&mut self) {
        for ((peer, _), _) in std::mem::take(&mut self.unmatched) {
            self.leave_line(peer);
        }
    }
}
