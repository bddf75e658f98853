//! What a command waits for on other queues.

use std::sync::Arc;

use super::command::Dependencies;
use super::marks::DriverEvent;
use super::timeline::{Goal, Point, Timeline, Watcher};
use crate::Result;
use crate::driver::context::Context;
use crate::sys::workers;

pub struct Dependency {
    pub goal: Goal,
    pub reason: Reason,
    pub state: DependencyState,
}

#[derive(Clone, Copy)]
pub enum Reason {
    Event,
    Writer,
    Reader,
    /// The default queue and its partners, or two runs of one graph, take turns.
    Turn,
}

pub enum DependencyState {
    Open,
    /// The driver refused to wait for it, so the host must.
    OpenForHost,
    /// The driver waits for this event, which must live as long as that wait.
    InDriver {
        _event: Arc<DriverEvent>,
    },
    Met,
}

pub enum Resolution {
    Ended(Result<()>),
    /// The producer is in the driver, which can do the waiting.
    Event(Arc<DriverEvent>),
    /// The consumer will be told when to ask again.
    Later,
}

impl Dependency {
    pub fn new(goal: Goal, reason: Reason) -> Self {
        let state = DependencyState::Open;
        Self {
            goal,
            reason,
            state,
        }
    }

    /// Adds to a list of order-only dependencies, keeping one per queue.
    #[inline]
    pub fn add(list: &mut Option<Dependencies>, point: Point, reason: Reason) {
        let new = |point: Point| Self::new(Goal { point, epoch: None }, reason);
        let Some(list) = list else {
            return *list = Some(Dependencies::from_buf([new(point)]));
        };
        let same_queue = |known: &&mut Dependency| known.goal.point.is_on(&point.timeline);
        match list.iter_mut().find(same_queue) {
            Some(known) if known.goal.point.seq < point.seq => {
                (known.goal.point.seq, known.reason) = (point.seq, reason);
            }
            Some(_) => {}
            None => list.push(new(point)),
        }
    }

    pub fn is_open(&self) -> bool {
        matches!(
            self.state,
            DependencyState::Open | DependencyState::OpenForHost
        )
    }
}

/// The event by which a queue of the same `Device` can wait for `point`, if there is one to be had
/// with no wait and no driver call.
#[inline]
pub fn event_at_hand(Point { timeline, seq }: &Point) -> Option<Arc<DriverEvent>> {
    timeline.peek(|producer| {
        let mark = producer.flight.mark_covering(*seq)?;
        // Once the command has ended, that is a later command's mark.
        let is_needed = *seq > producer.flight.completed;
        (is_needed && can_wait_on_device(&timeline.context)).then(|| mark.event.clone())
    })
}

/// Behind a spinning kernel a device-side wait could block a hardware queue that others share.
#[inline]
fn can_wait_on_device(context: &Context) -> bool {
    !context.hardware.has_spinner()
}

/// Asks the producer how `consumer` can wait for `goal`. Call with no timeline locked.
pub fn resolve(goal: &Goal, consumer: &Arc<Timeline>, on_host: bool) -> Resolution {
    let Point { timeline, seq } = &goal.point;
    if let Some(outcome) = goal.outcome() {
        return Resolution::Ended(outcome);
    }
    let Some(mut producer) = timeline.lock_briefly() else {
        let (producer, consumer) = (timeline.clone(), consumer.clone());
        workers::spawn(move || {
            drop(producer.lock());
            consumer.nudge();
        });
        return Resolution::Later;
    };
    producer.request_mark(*seq);
    if let Some(outcome) = goal.outcome() {
        return Resolution::Ended(outcome);
    }
    let context = &timeline.context;
    let on_device =
        !on_host && Arc::ptr_eq(context, &consumer.context) && can_wait_on_device(context);
    let flight = &producer.state.flight;
    if let Some(mark) = flight.mark_covering(*seq).filter(|_| on_device) {
        return Resolution::Event(mark.event.clone());
    }
    let watcher = || Watcher::Queue(consumer.clone());
    if on_device && *seq > flight.submitted {
        let key = (*seq, consumer.id);
        producer.state.on_submit.insert(key, watcher());
    } else {
        producer.watch(goal, consumer.id, watcher());
    }
    Resolution::Later
}
