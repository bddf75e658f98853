//! Runs the body of a test in a process of its own.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

const MARK: &str = "POLYQUEUE_TEST_CHILD";

pub struct Ended {
    pub status: Option<i32>,
    pub output: String,
    /// From when it printed `leaving`.
    pub exit_took: Duration,
}

struct Printer;

impl log::Log for Printer {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        println!("log: {}", record.args());
    }

    fn flush(&self) {}
}

pub fn leave(status: i32) -> ! {
    println!("leaving");
    std::process::exit(status)
}

/// The process exits with 0 when `body` returns. `watch` is given its id and each piece of output.
pub fn run_watched(body: impl FnOnce(), mut watch: impl FnMut(u32, &str)) -> Ended {
    if std::env::var_os(MARK).is_some() {
        log::set_logger(&Printer).unwrap();
        log::set_max_level(log::LevelFilter::Warn);
        body();
        leave(0);
    }
    let mut child = Command::new(std::env::current_exe().unwrap())
        .args([
            "--exact",
            "--nocapture",
            std::thread::current().name().unwrap(),
        ])
        .env(MARK, "1")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut stream, (sender, pieces)) = (child.stdout.take().unwrap(), mpsc::channel());
    std::thread::spawn(move || {
        let mut bytes = [0; 4096];
        while let Ok(len @ 1..) = stream.read(&mut bytes) {
            _ = sender.send(String::from_utf8_lossy(&bytes[..len]).into_owned());
        }
    });
    let (mut output, mut left) = (String::new(), None);
    loop {
        match pieces.recv_timeout(super::PATIENCE) {
            Ok(piece) => {
                watch(child.id(), &piece);
                output += &piece;
                left = left.or(output.contains("leaving").then(Instant::now));
            }
            Err(mpsc::RecvTimeoutError::Timeout) => child.kill().unwrap(),
            Err(mpsc::RecvTimeoutError::Disconnected) => break,
        }
    }
    Ended {
        status: child.wait().unwrap().code(),
        output,
        exit_took: left.map_or(Duration::MAX, |left| left.elapsed()),
    }
}

pub fn run(body: impl FnOnce()) -> Ended {
    run_watched(body, |_, _| ())
}
