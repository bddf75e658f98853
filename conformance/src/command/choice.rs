//! The options by which a subcommand is given its device.

use std::time::Duration;

use polyqueue::Backend;

use super::Misuse;
use crate::runner::{Opened, Reply, Request, Worker};

const BACKEND: &str = "POLYQUEUE_BACKEND";
const DEVICE: &str = "POLYQUEUE_DEVICE";

#[derive(clap::Args)]
pub struct Choice {
    /// The backend: hip, cuda, level-zero, opencl or host [default: POLYQUEUE_BACKEND]
    #[arg(long, value_name = "B", value_delimiter = ',')]
    backend: Vec<Backend>,
    /// An index within the backend, or part of a name [default: POLYQUEUE_DEVICE]
    #[arg(long, value_name = "D")]
    device: Option<String>,
}

impl Choice {
    pub fn exactly(backend: Backend, index: usize) -> Self {
        Self {
            backend: vec![backend],
            device: Some(index.to_string()),
        }
    }

    /// The options as variables, since only a variable wins over one that the user has set.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let names: Vec<String> = self.backend.iter().map(Backend::to_string).collect();
        let backends = (!names.is_empty()).then(|| (BACKEND, names.join(",")));
        let device = self.device.clone().map(|device| (DEVICE, device));
        backends.into_iter().chain(device).collect()
    }

    /// The backends that the option names, or else the environment.
    pub fn named_backends(&self) -> Result<Vec<Backend>, Misuse> {
        if !self.backend.is_empty() {
            return Ok(self.backend.clone());
        }
        let allowed = std::env::var(BACKEND).unwrap_or_default();
        let names = allowed.split(',').filter(|name| !name.trim().is_empty());
        let named: Result<Vec<Backend>, _> = names.map(str::parse).collect();
        named.map_err(|error| Misuse(format!("cannot use {BACKEND}: {error}")))
    }

    /// Opens the device in a child, because a driver can hang or crash even here.
    pub fn open(&self, deadline: Duration) -> Opened {
        let variables = self.variables();
        let variables: Vec<(&str, &str)> = variables.iter().map(|(n, v)| (*n, &**v)).collect();
        let mut worker = match Worker::spawn(&variables) {
            Ok(worker) => worker,
            Err(error) => return Opened::Broken(format!("cannot start a child process: {error}")),
        };
        let opened = match worker.ask(&Request::Open(deadline), deadline) {
            Ok(Reply::Opened(opened)) => opened,
            Ok(other) => return Opened::Broken(format!("a stray reply: {other:?}")),
            Err(trouble) => return Opened::Broken(format!("{trouble}\n{}", worker.take_output())),
        };
        // A driver that cannot exit is reported after the cases.
        let _ = worker.close(deadline);
        opened
    }
}
