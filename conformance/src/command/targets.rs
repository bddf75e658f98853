//! The devices that `polyqueue conform` tests.

use std::time::Duration;

use polyqueue::Backend;

use super::Misuse;
use crate::report::{CaseResult, Console, Run, Status};
use crate::runner::{Opened, Plan, Reply, Request, Target, Worker};

/// The name of the one result of a run that has no device.
const DEVICE_CHECK: &str = "runner::a_device_opens";

const BACKEND: &str = "POLYQUEUE_BACKEND";
const DEVICE: &str = "POLYQUEUE_DEVICE";

#[derive(clap::Args)]
pub struct Devices {
    /// The backend: hip, cuda, level-zero, opencl or host [default: POLYQUEUE_BACKEND]
    #[arg(long, value_name = "B", value_delimiter = ',')]
    backend: Vec<Backend>,
    /// An index within the backend, or part of a name [default: POLYQUEUE_DEVICE]
    #[arg(long, value_name = "D", conflicts_with = "all")]
    device: Option<String>,
    /// Test every device of the allowed backends
    #[arg(long)]
    all: bool,
    /// Fail, instead of skipping, if there is no such device
    #[arg(long)]
    require_device: bool,
}

impl Devices {
    /// Runs the plan on each chosen device.
    pub fn test(&self, plan: &Plan, verbose: bool) -> Result<Vec<Run>, Misuse> {
        if self.all {
            return self.test_all(plan, verbose);
        }
        let opened = open_chosen(&self.backend, self.device.as_deref(), plan.deadline);
        Ok(vec![run(plan, opened, self.require_device, verbose)?])
    }

    fn test_all(&self, plan: &Plan, verbose: bool) -> Result<Vec<Run>, Misuse> {
        let named = self.named_backends()?;
        let backends = if named.is_empty() {
            Backend::ALL
        } else {
            &named
        };
        let inventory = polyqueue::devices();
        let mut runs = Vec::new();
        for &backend in backends {
            let found = inventory.found.iter().filter(|d| d.backend() == backend);
            if found.clone().next().is_none() {
                let reasons = inventory.skipped.iter().filter(|s| s.backend == backend);
                let reasons: Vec<String> = reasons.map(ToString::to_string).collect();
                let required = self.require_device && !named.is_empty();
                runs.push(run(
                    plan,
                    Opened::NoDevice(reasons.join("\n")),
                    required,
                    verbose,
                )?);
            }
            for info in found {
                let (name, index) = (backend.to_string(), info.index().to_string());
                let opened = open(&[(BACKEND, &name), (DEVICE, &index)], plan.deadline);
                runs.push(run(plan, opened, true, verbose)?);
            }
        }
        Ok(runs)
    }

    fn named_backends(&self) -> Result<Vec<Backend>, Misuse> {
        if !self.backend.is_empty() {
            return Ok(self.backend.clone());
        }
        let allowed = std::env::var(BACKEND).unwrap_or_default();
        let names = allowed.split(',').filter(|name| !name.trim().is_empty());
        let named: Result<Vec<Backend>, _> = names.map(str::parse).collect();
        named.map_err(|error| Misuse(format!("cannot use {BACKEND}: {error}")))
    }
}

/// Opens the device that the options choose, or else the environment.
pub fn open_chosen(backends: &[Backend], device: Option<&str>, deadline: Duration) -> Opened {
    let names: Vec<String> = backends.iter().map(Backend::to_string).collect();
    let backends = (!names.is_empty()).then(|| names.join(","));
    let flags = [(BACKEND, backends.as_deref()), (DEVICE, device)];
    let given = flags
        .iter()
        .filter_map(|&(name, value)| Some((name, value?)));
    open(&given.collect::<Vec<_>>(), deadline)
}

/// Opens a device in a child, because a driver can hang or crash even here.
fn open(variables: &[(&str, &str)], deadline: Duration) -> Opened {
    let mut worker = match Worker::spawn(variables) {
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

fn run(plan: &Plan, opened: Opened, required: bool, verbose: bool) -> Result<Run, Misuse> {
    let (status, message) = match opened {
        Opened::Device(device, settings, passed_over) => {
            let mut console = Console::begin(&device, &passed_over, plan.total(), verbose);
            let target = Target {
                plan,
                device: &device,
                settings: &settings,
            };
            let results = target.run(|result| console.observe(result));
            let run = Run::new(Some(*device), settings.blocking, results);
            console.end(&run);
            return Ok(run);
        }
        Opened::Misconfigured(message) => return Err(Misuse(message)),
        Opened::NoDevice(message) if !required => (Status::Skipped, message),
        Opened::NoDevice(message) | Opened::Broken(message) => (Status::Failed, message),
    };
    let mut result = CaseResult::passed(DEVICE_CHECK, plan.seed);
    result.end(status, message);
    Console::print(&result);
    Ok(Run::new(None, false, vec![result]))
}
