//! A prepared workload, and how it checks its result.

use super::side::{On, Result, Side};

pub const LAUNCHES: usize = 1000;

/// What the runner asks of a prepared workload.
#[derive(Clone, Copy)]
pub enum Step {
    /// The timed part, which ends with the device idle.
    Run,
    /// Compares the result of this many runs, at least two, with what it must be.
    Check(usize),
}

pub type Trial<'a> = Box<dyn FnMut(Step) -> Result<()> + 'a>;

pub fn buffer_of<S: Side>(side: &S, data: &[f32]) -> Result<S::Buffer> {
    let buffer = side.alloc(data.len())?;
    side.write(On::default(), &buffer, data)?;
    side.finish(0)?;
    Ok(buffer)
}

/// A buffer that holds nothing of an earlier workload's right answer.
pub fn blank<S: Side>(side: &S, len: usize) -> Result<S::Buffer> {
    buffer_of(side, &vec![0.0; len])
}

pub fn compare(found: &[f32], source: &[f32], factor: f32) -> Result<()> {
    let mut pairs = found.iter().zip(source);
    match pairs.position(|(&found, &source)| found != factor * source) {
        None => Ok(()),
        Some(i) => Err(format!("element {i} is {}, not {}", found[i], factor * source[i]).into()),
    }
}

pub fn compare_buffer<S: Side>(
    side: &S,
    buffer: &S::Buffer,
    source: &[f32],
    by: f32,
) -> Result<()> {
    let mut found = vec![0.0; source.len()];
    side.read(On::default(), buffer, &mut found)?;
    compare(&found, source, by)
}
