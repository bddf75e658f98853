//! Test data, and checks whose failures say where the values differ.

use std::fmt::Debug;
use std::time::{Duration, Instant};

use polyqueue::{Buffer, Error, ErrorKind, Event, Pod, Queue};

use super::Outcome;

/// The usual buffer length. Some drivers compile a kernel for each size, so cases share one.
pub const LEN: usize = 1024;

/// Long enough for work that was wrongly let go to show itself. No case needs it in order to pass.
pub const MOMENT: Duration = Duration::from_millis(15);

/// How long a case waits for what must happen, where the library's time-out does not apply.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// The time-out of `Context::impatient`.
pub const IMPATIENCE: Duration = Duration::from_millis(40);

/// `len` values that differ from their neighbours, and from those of another `salt`.
pub fn pattern(len: usize, salt: u32) -> Vec<u32> {
    let start = salt.wrapping_mul(0x9e37_79b9);
    (0..len as u32)
        .map(|i| start ^ i.wrapping_mul(0x0101_0107))
        .collect()
}

/// A `pattern` that is quick to make. Its period is prime, so that a misplaced piece shows.
pub fn long_pattern(len: usize, salt: u32) -> Vec<u32> {
    const PERIOD: usize = 10_007;
    let mut values = pattern(PERIOD, salt).repeat(len.div_ceil(PERIOD));
    values.truncate(len);
    values
}

/// What `Kernels::step` makes of `values`.
pub fn stepped(values: &[u32], factor: u32, addend: u32) -> Vec<u32> {
    let step = |value: &u32| value.wrapping_mul(factor).wrapping_add(addend);
    values.iter().map(step).collect()
}

/// A new buffer of `LEN` times `value`.
pub fn filled(queue: &Queue, value: u32) -> polyqueue::Result<Buffer<u32>> {
    let buffer = queue.alloc(LEN)?;
    queue.fill(&buffer, value)?;
    Ok(buffer)
}

/// A `filled` buffer for each value.
pub fn each_filled<const N: usize>(
    queue: &Queue,
    values: [u32; N],
) -> polyqueue::Result<[Buffer<u32>; N]> {
    let buffers = values.iter().map(|&value| filled(queue, value));
    let buffers = buffers.collect::<Result<Vec<_>, _>>()?;
    Ok(std::array::from_fn(|i| buffers[i].clone()))
}

/// Downloads a buffer and waits for it.
pub fn fetch<T: Pod + Send>(queue: &Queue, buffer: &Buffer<T>) -> polyqueue::Result<Vec<T>> {
    queue.download(buffer)?.wait()
}

/// Checks that two slices are equal, and names the first difference.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len(), "the lengths differ");
    if found == expected {
        return;
    }
    let wrong = || (0..found.len()).filter(|&i| found[i] != expected[i]);
    let first = wrong().next().unwrap_or_default();
    panic!(
        "{} of {} elements are wrong; element {first} is {:?}, not {:?}",
        wrong().count(),
        found.len(),
        found[first],
        expected[first]
    );
}

/// Checks that a buffer holds `expected` once the queue gets there.
#[track_caller]
pub fn expect<T>(queue: &Queue, buffer: &Buffer<T>, expected: &[T]) -> Outcome
where
    T: Pod + Send + PartialEq + Debug,
{
    assert_same(&fetch(queue, buffer)?, expected);
    Ok(())
}

/// Checks that each element of a buffer is `value` once the queue gets there.
#[track_caller]
pub fn expect_all<T>(queue: &Queue, buffer: &Buffer<T>, value: T) -> Outcome
where
    T: Pod + Send + PartialEq + Debug,
{
    expect(queue, buffer, &vec![value; buffer.len()])
}

/// Checks that a call failed with an error of `kind`, and returns the error.
#[track_caller]
pub fn assert_fails<T>(result: polyqueue::Result<T>, kind: ErrorKind) -> Error {
    let Err(error) = result else {
        panic!("the call succeeded, where {kind:?} was due");
    };
    assert_eq!(error.kind(), kind, "the wrong kind of error: {error}");
    error
}

/// Checks that an error's text has each of `parts`.
#[track_caller]
pub fn assert_mentions(error: &Error, parts: &[&str]) {
    let text = error.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from: {text}");
    }
}

/// Checks both the kind and the text of a call's error.
#[track_caller]
pub fn assert_fails_with<T>(result: polyqueue::Result<T>, kind: ErrorKind, parts: &[&str]) {
    assert_mentions(&assert_fails(result, kind), parts);
}

/// Checks that an event which something holds back does not complete, and returns the time-out.
#[track_caller]
pub fn assert_pending(event: &Event) -> Error {
    assert_fails(event.wait_timeout(MOMENT), ErrorKind::Timeout)
}

/// Polls until `condition` holds, and fails with `what` if it never does.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> Outcome<bool>) -> Outcome {
    let start = Instant::now();
    while !condition()? {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_micros(200));
    }
    Ok(())
}

/// Runs `body` on `count` threads that start together, and passes if all of them do.
pub fn on_threads(count: usize, body: impl Fn(usize) -> Outcome + Sync) -> Outcome {
    let start = std::sync::Barrier::new(count);
    std::thread::scope(|scope| {
        let (start, body) = (&start, &body);
        let threads: Vec<_> = (0..count)
            .map(|index| {
                scope.spawn(move || {
                    start.wait();
                    body(index)
                })
            })
            .collect();
        threads.into_iter().try_for_each(|thread| {
            let joined = thread.join();
            joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}

/// A number from Linux's status of this process. Sizes are in KiB.
pub fn process_status(field: &str) -> Outcome<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let value = status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    Ok(value
        .unwrap_or_default()
        .trim_end_matches("kB")
        .trim()
        .parse()?)
}
