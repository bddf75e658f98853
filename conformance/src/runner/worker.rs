//! The runner's side of one child process.

use std::ffi::OsString;
use std::fmt;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::protocol::{REPLY_MARK, Reply, Request, SUBCOMMAND};

/// A command that children are started through, such as an emulator or a memory checker.
const LAUNCHER_VARIABLE: &str = "POLYQUEUE_LAUNCHER";

/// How much of a child's output one result keeps. The end is kept, since a crash is there.
const MAX_OUTPUT: usize = 32 << 10;

/// How long a hung child gets to say what it waits for.
const EXPLAIN_LIMIT: Duration = Duration::from_secs(3);

/// Why a child gave no answer.
#[derive(Debug)]
pub enum Trouble {
    /// It was silent for this long, and waited for these.
    Hung(Duration, Vec<String>),
    /// It ended like this.
    Crashed(ExitStatus),
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Crashed(status) => write!(f, "the process ended with {status}"),
            Self::Hung(deadline, chains) => {
                write!(f, "the process hung, and was killed after {deadline:?}")?;
                chains.iter().try_for_each(|chain| write!(f, "\n{chain}"))
            }
        }
    }
}

/// A child process, which is killed when this is dropped.
pub struct Worker {
    process: Child,
    lines: Receiver<String>,
    output: String,
}

impl Worker {
    /// Starts this program as a child, with `variables` set; an empty value unsets one.
    pub fn spawn(variables: &[(&str, &str)]) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let launcher = std::env::var(LAUNCHER_VARIABLE).unwrap_or_default();
        let mut words: Vec<OsString> = launcher.split_whitespace().map(Into::into).collect();
        words.push(std::env::current_exe()?.into());
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        for &(name, value) in variables {
            match value {
                "" => command.env_remove(name),
                _ => command.env(name, value),
            };
        }
        command.arg(SUBCOMMAND).stdin(Stdio::piped());
        let named = |error: io::Error| io::Error::other(format!("{}: {error}", words[0].display()));
        command.stdout(writer.try_clone()?).stderr(writer);
        let process = command.spawn().map_err(named)?;
        let (sender, lines) = mpsc::sync_channel(256);
        std::thread::spawn(move || {
            let lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            let mut text = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
            text.try_for_each(|line| sender.send(line))
        });
        Ok(Self {
            process,
            lines,
            output: String::new(),
        })
    }

    /// Sends a request and waits for the reply. After an error the child is of no more use.
    pub fn ask(&mut self, request: &Request, deadline: Duration) -> Result<Reply, Trouble> {
        self.send(request);
        let end = Instant::now() + deadline;
        self.reply(end).ok_or_else(|| match self.status(end) {
            Some(status) => Trouble::Crashed(status),
            None => Trouble::Hung(deadline, self.wait_chains()),
        })
    }

    /// Tells the child to exit, and checks that it does so cleanly.
    pub fn close(&mut self, deadline: Duration) -> Result<(), Trouble> {
        self.send(&Request::Exit);
        let end = Instant::now() + deadline;
        while self.reply(end).is_some() {}
        match self.status(end) {
            Some(status) if status.success() => Ok(()),
            Some(status) => Err(Trouble::Crashed(status)),
            None => Err(Trouble::Hung(deadline, Vec::new())),
        }
    }

    /// What the child has printed since the last call.
    pub fn take_output(&mut self) -> String {
        std::mem::take(&mut self.output)
    }

    fn send(&mut self, request: &Request) {
        let json = serde_json::to_string(request).expect("a request is plain data");
        if let Some(input) = &mut self.process.stdin {
            // A child that has ended shows in its exit status.
            let _ = input.write_all(format!("{json}\n").as_bytes());
        }
    }

    /// The next reply, unless time runs out or the child ends first.
    fn reply(&mut self, end: Instant) -> Option<Reply> {
        while Instant::now() < end {
            match self.lines.recv_timeout(Duration::from_millis(200)) {
                Ok(line) => {
                    if let Some(reply) = self.sift(&line) {
                        return Some(reply);
                    }
                }
                // A process that the child started may keep the pipe open.
                Err(RecvTimeoutError::Timeout) if self.status(Instant::now()).is_none() => {}
                Err(_) => break,
            }
        }
        None
    }

    /// Takes the reply out of a line, which a driver may have begun, and keeps the rest as output.
    fn sift(&mut self, line: &str) -> Option<Reply> {
        let split = line.split_once(REPLY_MARK);
        let parsed = split.and_then(|(text, json)| Some((text, serde_json::from_str(json).ok()?)));
        let (text, reply) = parsed.map_or((line, None), |(text, reply)| (text, Some(reply)));
        if reply.is_none() || !text.is_empty() {
            self.output.extend([text, "\n"]);
        }
        let excess = self.output.len().saturating_sub(MAX_OUTPUT);
        self.output.drain(..self.output.ceil_char_boundary(excess));
        reply
    }

    fn status(&mut self, end: Instant) -> Option<ExitStatus> {
        loop {
            match self.process.try_wait() {
                Ok(None) if Instant::now() < end => std::thread::sleep(Duration::from_millis(1)),
                status => return status.ok().flatten(),
            }
        }
    }

    fn wait_chains(&mut self) -> Vec<String> {
        self.send(&Request::Explain);
        match self.reply(Instant::now() + EXPLAIN_LIMIT) {
            Some(Reply::WaitChains(chains)) => chains,
            _ => Vec::new(),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // A process that is stuck in the kernel's driver outlasts even this, so the wait is bounded.
        let _ = self.process.kill();
        self.status(Instant::now() + EXPLAIN_LIMIT);
    }
}
