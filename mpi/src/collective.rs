//! Broadcast and all-reduce.
//!
//! MPI leaves it undefined what happens when ranks disagree on a collective, and a short broadcast
//! passes in silence. So they first compare what they are about to do, and then all go on or all fail.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Poll, ready};

use mpi::collective::SystemOperation;
use mpi::datatype::SystemDatatype;
use mpi::traits::{AsRaw, Equivalence};
use mpi::{Count, Rank, ffi};
use polyqueue::Polled;

use crate::drain::Pass;
use crate::link::Link;
use crate::raw::{self, Address, Handle, Outcome, Request};

/// How an all-reduce combines the ranks' elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// MPI chooses the order, so a sum of floats may change with the number of ranks.
    Sum,
    /// The same holds for a product.
    Product,
    /// The least.
    Min,
    /// The greatest.
    Max,
}

impl Reduction {
    fn operation(self) -> ffi::MPI_Op {
        let operation = match self {
            Self::Sum => SystemOperation::sum(),
            Self::Product => SystemOperation::product(),
            Self::Min => SystemOperation::min(),
            Self::Max => SystemOperation::max(),
        };
        operation.as_raw()
    }
}

#[derive(Clone, Copy)]
pub enum Kind {
    Broadcast { root: Rank },
    AllReduce(Reduction, Handle<ffi::MPI_Datatype>),
}

impl Kind {
    pub fn all_reduce<T: Equivalence<Out = SystemDatatype>>(reduction: Reduction) -> Self {
        Self::AllReduce(reduction, Handle(T::equivalent_datatype().as_raw()))
    }
}

/// What the ranks must agree on, in this order.
const TERMS: [&str; 4] = ["operation", "root", "type of the elements", "length"];

/// Each term and its negative, so that one maximum gives the greatest and the least.
type Ballot = [[i64; 2]; TERMS.len()];

enum Stage {
    Waiting,
    Agreeing(Request),
    /// The verdict is there, but earlier collectives have yet to post their data.
    Agreed(Outcome),
    Moving(Request),
}

pub struct Collective {
    link: Arc<Link>,
    kind: Kind,
    /// In bytes for a broadcast, and else in elements.
    len: Count,
    /// This rank's, and the maximum of all. They are boxed, as MPI has their addresses.
    ballots: Box<[Ballot; 2]>,
    /// What is read, and what is written.
    memory: Vec<Address>,
    /// Its place among the communicator's collectives.
    turn: u64,
    stage: Stage,
    _pass: Pass,
}

impl Collective {
    pub fn new(link: Arc<Link>, pass: Pass, kind: Kind, len: Count) -> Self {
        let terms: [i32; TERMS.len()] = match kind {
            Kind::Broadcast { root } => [-1, root, 0, len],
            Kind::AllReduce(reduction, element) => {
                // SAFETY: the type is a predefined one, whose number is the same on every rank.
                let element = unsafe { ffi::RSMPI_Type_c2f(element.0) };
                [reduction as i32, 0, element, len]
            }
        };
        Self {
            link,
            kind,
            len,
            ballots: Box::new([terms.map(|term| [i64::from(term), -i64::from(term)]); 2]),
            memory: Vec::new(),
            turn: 0,
            stage: Stage::Waiting,
            _pass: pass,
        }
    }

    fn verdict(&self) -> Outcome {
        let ranges = self.ballots[1].map(|[most, least]| (-least, most));
        match (TERMS.iter().zip(ranges)).find(|(_, (least, most))| least != most) {
            None => Ok(()),
            Some((&"length", (least, most))) => {
                let unit = match self.kind {
                    Kind::Broadcast { .. } => "bytes",
                    Kind::AllReduce(..) => "elements",
                };
                let (own, all) = (self.len, format!("from {least} to {most} {unit}"));
                Err(format!("the ranks disagree on the length: {all}, and here {own}").into())
            }
            Some((term, _)) => Err(format!("the ranks disagree on the {term}").into()),
        }
    }

    fn post_data(&self) -> Outcome<Request> {
        let (bulk, memory) = (&self.link.bulk, &self.memory);
        // SAFETY: the memory is that long, and is kept until this command has ended. What is read does
        // not overlap what is written, and the ranks have agreed.
        unsafe {
            match self.kind {
                Kind::Broadcast { root } => bulk.broadcast(memory[0], self.len, root),
                Kind::AllReduce(reduction, element) => {
                    let operation = reduction.operation();
                    bulk.all_reduce([memory[0], memory[1]], self.len, element.0, operation)
                }
            }
        }
    }
}

/// There is no `cancel`: MPI cannot cancel a collective, and the other ranks count on this one.
impl Polled for Collective {
    fn start(
        &mut self,
        reads: &[(*mut c_void, usize)],
        writes: &[(*mut c_void, usize)],
    ) -> Outcome {
        self.memory = reads.iter().chain(writes).map(raw::address).collect();
        let ballots = (self.ballots.each_mut()).map(|own| Handle(own.as_mut_ptr().cast()));
        let (len, number) = (
            2 * TERMS.len() as Count,
            i64::equivalent_datatype().as_raw(),
        );
        // SAFETY: each ballot has that many numbers, and is not touched until the request has ended.
        let request = unsafe {
            (self.link.main).all_reduce(ballots, len, number, Reduction::Max.operation())
        };
        self.stage = Stage::Agreeing(request?);
        self.turn = self.link.started.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    fn poll(&mut self) -> Poll<Outcome> {
        if let Stage::Agreeing(request) = &mut self.stage {
            self.stage = Stage::Agreed(ready!(request.test()).and_then(|()| self.verdict()));
        }
        if let Stage::Agreed(verdict) = &mut self.stage
            && self.link.served.load(Ordering::Acquire) == self.turn
        {
            let posted = std::mem::replace(verdict, Ok(())).and_then(|()| self.post_data());
            self.link.served.fetch_add(1, Ordering::Release);
            self.stage = Stage::Moving(posted?);
        }
        match &mut self.stage {
            Stage::Moving(request) => request.test(),
            _ => Poll::Pending,
        }
    }

    fn is_moved_by_polls(&self) -> bool {
        matches!(self.stage, Stage::Moving(_))
    }
}
