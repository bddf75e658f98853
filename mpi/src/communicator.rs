//! The public handle: it checks arguments, and makes one polled command of each call.

use std::fmt;
use std::sync::Arc;

use mpi::datatype::SystemDatatype;
use mpi::environment::{self, Threading};
use mpi::traits::{AsRaw, Communicator as Ranks, Equivalence};
use mpi::{Count, Rank, ffi};
use polyqueue::{
    Backend, BoxError, Buffer, Device, Error, ErrorKind, Options, Pod, Polled, PolledOptions,
    Queue, Result, StartOrder,
};

use crate::collective::{Collective, Kind, Reduction};
use crate::device_pointers;
use crate::drain::{self, Pass};
use crate::exchange::{Envelope, Exchange, Peer};
use crate::link::Link;

/// Some ranks, and commands that move buffers between them. A clone is another handle to the same
/// communicator, and any thread may use it.
///
/// A command is ordered by its queue and its buffers like a copy. Those of one communicator are posted
/// in the order they were enqueued, on whatever queues, and all are drained when MPI is finalised.
///
/// # Errors
/// Besides the errors that it names, every method that enqueues can return:
/// - `InvalidArgument` for a rank that is not there, a negative tag, or a length that MPI cannot count;
/// - `Unsupported` once MPI has been finalised;
/// - those of [every enqueue](Queue#errors).
///
/// A length mismatch or an error of MPI's fails the queue with `HostFunction`, and leaves what the
/// command would have written stale.
#[derive(Clone)]
pub struct Communicator {
    link: Arc<Link>,
    order: StartOrder,
    rank: Rank,
    size: Rank,
    place_on_node: usize,
    /// Those whose addresses go straight to MPI.
    backends: Vec<Backend>,
}

impl Communicator {
    /// The same ranks as `ranks`, with messages of their own. Every one of them must call this, and as
    /// `MPI_Comm_dup` does, it waits for that with no time-out.
    ///
    /// # Errors
    /// `Unsupported` unless MPI is running with [`Threading::Multiple`], `InvalidArgument` for an
    /// inter-communicator, and `Driver` for an error of MPI's.
    pub fn new(ranks: &(impl Ranks + AsRaw<Raw = ffi::MPI_Comm>)) -> Result<Self> {
        check_environment()?;
        if ranks.test_inter() {
            return Err(invalid("an inter-communicator has two groups; merge them"));
        }
        let refused = |error: BoxError| Error::new(ErrorKind::Driver, error.to_string());
        drain::watch_for_finalize().map_err(refused)?;
        Ok(Self {
            link: Arc::new(Link::new(ranks).map_err(refused)?),
            order: StartOrder::new(),
            rank: ranks.rank(),
            size: ranks.size(),
            place_on_node: ranks.split_shared(ranks.rank()).rank() as usize,
            backends: device_pointers::backends(),
        })
    }

    /// This process's rank.
    pub fn rank(&self) -> Rank {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> Rank {
        self.size
    }

    /// How many of the lower ranks are on this machine.
    pub fn place_on_node(&self) -> usize {
        self.place_on_node
    }

    /// Opens a device by this rank's [place on its node](Self::place_on_node), so that the ranks of a
    /// machine spread over its devices. See [`Options::device_place`].
    ///
    /// # Errors
    /// Those of [`Device::open`].
    pub fn open_device(&self, options: &Options) -> Result<Device> {
        Device::open(&options.clone().device_place(self.place_on_node))
    }

    /// Whether messages go straight from and to the memory of `device`, and not through pinned memory.
    pub fn takes_pointers_of(&self, device: &Device) -> bool {
        self.backends.contains(&device.info().backend())
    }

    /// A handle to the same communicator whose data always goes through pinned memory, for an MPI that
    /// claims more than it can do.
    #[must_use]
    pub fn through_pinned_memory(&self) -> Self {
        let backends = Vec::new();
        Self {
            backends,
            ..self.clone()
        }
    }

    /// Sends a buffer. Like `MPI_Send`, this may end only once it is received, so two ranks that send to
    /// each other use [`send_receive`](Self::send_receive), or another queue.
    ///
    /// # Errors
    /// Those of [every command](Self#errors).
    #[track_caller]
    pub fn send<T: Pod>(&self, queue: &Queue, from: &Buffer<T>, to: Peer) -> Result<()> {
        self.send_receive(queue, &[(from, to)], &[])
    }

    /// Receives a message that is exactly as long as the buffer.
    ///
    /// # Errors
    /// Those of [every command](Self#errors).
    #[track_caller]
    pub fn receive<T: Pod>(&self, queue: &Queue, to: &Buffer<T>, from: Peer) -> Result<()> {
        self.send_receive(queue, &[], &[(to, from)])
    }

    /// Any number of sends and receives at once, as one command. A buffer may be both sent and replaced.
    ///
    /// # Errors
    /// `InvalidArgument` if two receives overlap, and those of [every command](Self#errors).
    #[track_caller]
    pub fn send_receive<T: Pod>(
        &self,
        queue: &Queue,
        sends: &[(&Buffer<T>, Peer)],
        receives: &[(&Buffer<T>, Peer)],
    ) -> Result<()> {
        let ((reads, outgoing), (writes, incoming)) =
            (self.address(sends)?, self.address(receives)?);
        if (1..writes.len()).any(|next| overlap(&writes[..next], &writes[next..=next])) {
            return Err(invalid("the buffers of two receives overlap"));
        }
        // Open MPI 4.1 crashed on a GPU's pointers in a message from a rank to itself.
        let in_place: bool = match (sends.iter().chain(receives)).any(|own| own.1.rank == self.rank)
        {
            true => self.is_host(queue),
            false => self.takes_pointers_of(queue.device()),
        };
        let sends = sends.iter().map(|(_, to)| format!("send to {to}"));
        let receives = receives
            .iter()
            .map(|(_, from)| format!("receive from {from}"));
        let label: String = Vec::from_iter(sends.chain(receives)).join(" and ");
        self.enqueue(queue, label, in_place, [&reads, &writes], |link, pass| {
            Exchange::new(link, pass, outgoing, incoming)
        })
    }

    /// Copies the buffer of `root` to that of every other rank.
    ///
    /// # Errors
    /// Those of [every command](Self#errors).
    #[track_caller]
    pub fn broadcast<T: Pod>(&self, queue: &Queue, data: &Buffer<T>, root: Rank) -> Result<()> {
        self.check_rank(root)?;
        let data = [data.cast::<u8>()?];
        let bytes: Count = count(data[0].len(), "bytes")?;
        let buffers: [&[Buffer<u8>]; 2] = match root == self.rank {
            true => [&data, &[]],
            false => [&[], &data],
        };
        let label = format!("broadcast from rank {root} among {} ranks", self.size);
        self.enqueue(queue, label, self.is_host(queue), buffers, |link, pass| {
            Collective::new(link, pass, Kind::Broadcast { root }, bytes)
        })
    }

    /// Combines every rank's `from`, element by element, into every rank's `to`. They may be one buffer.
    ///
    /// # Errors
    /// `InvalidArgument` for unequal lengths, and those of [every command](Self#errors).
    #[track_caller]
    pub fn all_reduce<T: Pod + Equivalence<Out = SystemDatatype>>(
        &self,
        queue: &Queue,
        from: &Buffer<T>,
        to: &Buffer<T>,
        reduction: Reduction,
    ) -> Result<()> {
        if from.len() != to.len() {
            let (from, to) = (from.len(), to.len());
            return Err(invalid(format!(
                "cannot reduce {from} elements to a buffer of {to}"
            )));
        }
        let len: Count = count(from.len(), "elements")?;
        let label = format!("all-reduce among {} ranks", self.size);
        let buffers: [&[Buffer<u8>]; 2] = [&[from.cast()?], &[to.cast()?]];
        self.enqueue(queue, label, self.is_host(queue), buffers, |link, pass| {
            Collective::new(link, pass, Kind::all_reduce::<T>(reduction), len)
        })
    }

    /// An MPI that takes a GPU's pointers in messages need not do so in non-blocking collectives, and
    /// has no way to say.
    fn is_host(&self, queue: &Queue) -> bool {
        queue.device().info().backend() == Backend::Host && self.takes_pointers_of(queue.device())
    }

    #[track_caller]
    fn enqueue<C: Polled>(
        &self,
        queue: &Queue,
        label: String,
        in_place: bool,
        [reads, writes]: [&[Buffer<u8>]; 2],
        command: impl FnOnce(Arc<Link>, Pass) -> C,
    ) -> Result<()> {
        let pass = Pass::new(&label, queue.device().timeout())?;
        // MPI must not write what it is reading.
        let options = PolledOptions::new(label).in_place(in_place && !overlap(reads, writes));
        let (id, command) = (pass.id, command(self.link.clone(), pass));
        let end = queue.enqueue_polled(options.start_order(&self.order), reads, writes, command)?;
        drain::note_end(id, end);
        Ok(())
    }

    /// Each message's bytes, and its envelope.
    fn address<T: Pod>(
        &self,
        messages: &[(&Buffer<T>, Peer)],
    ) -> Result<(Vec<Buffer<u8>>, Vec<Envelope>)> {
        let address = |&(buffer, peer): &(&Buffer<T>, Peer)| {
            self.check_rank(peer.rank)?;
            if peer.tag < 0 {
                return Err(invalid(format!("the tag {} is negative", peer.tag)));
            }
            let bytes: Buffer<u8> = buffer.cast()?;
            count(bytes.len(), "bytes").map(|len| (bytes, (peer, len)))
        };
        messages.iter().map(address).collect()
    }

    fn check_rank(&self, rank: Rank) -> Result<()> {
        match (0..self.size).contains(&rank) {
            true => Ok(()),
            false => Err(invalid(format!(
                "there is no rank {rank} among {}",
                self.size
            ))),
        }
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Communicator(rank {} of {})", self.rank, self.size)
    }
}

fn check_environment() -> Result<()> {
    if environment::is_finalized() {
        return Err(drain::finalised());
    }
    let state: String = match environment::is_initialized().then(environment::threading_support) {
        Some(Threading::Multiple) => return Ok(()),
        Some(level) => format!("has the thread support `{level:?}`"),
        None => "has not been initialised".to_owned(),
    };
    let message = format!(
        "MPI {state}, and queues call it from threads of their own; \
         use `mpi::initialize_with_threading(Threading::Multiple)`, with an MPI that grants it"
    );
    Err(Error::new(ErrorKind::Unsupported, message))
}

fn overlap(some: &[Buffer<u8>], others: &[Buffer<u8>]) -> bool {
    (some.iter()).any(|one| others.iter().any(|other| one.overlaps(other)))
}

fn count(len: usize, unit: &str) -> Result<Count> {
    let too_many = |_| {
        invalid(format!(
            "MPI cannot count {len} {unit}; slice the buffer into parts"
        ))
    };
    Count::try_from(len).map_err(too_many)
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}
