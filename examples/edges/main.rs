//! Finds the edges in pictures: grey, blur, Sobel, histogram, threshold.
//!
//! `cargo run --release --example edges -- [IMAGE...] [--out DIR]`

mod decode;
mod files;
mod kernels;
mod pipeline;
mod sample;
mod stages;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Instant;

use anstream::{eprintln, print, println};
use anyhow::{Result, ensure};
use clap::Parser;
use polyqueue_examples::{exit_code, open_device};

use files::OutputFolder;
use pipeline::Pipeline;
use stages::Stages;

/// Writes an edge picture of each image. Exits with 1 if any of them could not be processed.
#[derive(Parser)]
#[command(name = "edges")]
struct Arguments {
    /// PNG or JPEG files. With none, a sample is drawn.
    #[arg(value_name = "IMAGE")]
    images: Vec<PathBuf>,
    /// The folder for the results, each named after its image: NAME-edges.png.
    #[arg(long, value_name = "DIR", default_value = "edges-out")]
    out: PathBuf,
}

struct Job {
    /// `None` for the sample.
    input: Option<PathBuf>,
    output: PathBuf,
}

fn main() -> ExitCode {
    exit_code(run(Arguments::parse()))
}

fn run(arguments: Arguments) -> Result<()> {
    let device = open_device()?;
    let jobs = plan(arguments)?;
    let pipeline = Pipeline::new(&device)?;

    let start = Instant::now();
    let (written, stages) = process_all(&pipeline, &jobs);
    if written > 0 {
        let (total, seconds) = (jobs.len(), start.elapsed().as_secs_f64());
        println!("wrote {written} of {total} in {seconds:.3} s; time in each stage:");
        print!("{stages}");
    }
    let failed = jobs.len() - written;
    ensure!(failed == 0, "{failed} of {} images failed", jobs.len());
    Ok(())
}

fn plan(Arguments { images, out }: Arguments) -> Result<Vec<Job>> {
    let mut folder = OutputFolder::create(&out, &images)?;
    if images.is_empty() {
        return Ok(vec![Job {
            input: None,
            output: folder.path_for("sample".as_ref()),
        }]);
    }
    let job = |input: PathBuf| Job {
        output: folder.path_for(&input),
        input: Some(input),
    };
    Ok(images.into_iter().map(job).collect())
}

/// Reports each picture as it ends, and returns how many were written.
fn process_all(pipeline: &Pipeline, jobs: &[Job]) -> (usize, Stages) {
    // Decoding is slower than a GPU, so several threads feed it, each with one picture at a time.
    let threads = thread::available_parallelism().map_or(3, |cores| cores.get().clamp(3, 8));
    let waiting = Mutex::new(jobs.iter());
    let next_job = || waiting.lock().unwrap().next();
    let (sender, outcomes) = mpsc::channel();
    let (mut written, mut total) = (0, Stages::default());
    thread::scope(|scope| {
        for sender in vec![sender; threads.min(jobs.len())] {
            scope.spawn(move || {
                while let Some(job) = next_job() {
                    sender.send((job, process(pipeline, job))).ok();
                }
            });
        }
        for (number, (job, outcome)) in (1..).zip(outcomes) {
            let name = job.input.as_deref().unwrap_or("sample".as_ref()).display();
            let progress = format!("[{number}/{}] {name}", jobs.len());
            match outcome {
                Ok((summary, stages)) => {
                    println!("{progress} -> {} ({summary})", job.output.display());
                    total.merge(stages);
                    written += 1;
                }
                Err(error) => eprintln!("{progress}: {error:#}"),
            }
        }
    });
    (written, total)
}

fn process(pipeline: &Pipeline, job: &Job) -> Result<(String, Stages)> {
    let mut stages = Stages::default();
    let picture = match &job.input {
        Some(path) => stages.time("read", || decode::read(path))?,
        None => stages.time("draw", sample::draw),
    };
    let (edges, level) = pipeline.edges(&picture, &mut stages)?;
    stages.time("write", || files::write(&job.output, &edges))?;
    let (width, height) = edges.dimensions();
    Ok((format!("{width} x {height}, threshold {level}"), stages))
}
