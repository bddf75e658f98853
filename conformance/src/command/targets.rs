//! The devices that `polyqueue conform` tests.

use polyqueue::Backend;

use super::Misuse;
use super::choice::Choice;
use crate::report::{CaseResult, Console, Run, Status};
use crate::runner::{Opened, Plan, Target};

/// The name of the one result of a run that has no device.
const DEVICE_CHECK: &str = "runner::a_device_opens";

#[derive(clap::Args)]
pub struct Devices {
    #[command(flatten)]
    choice: Choice,
    /// Test every device of the allowed backends
    #[arg(long, conflicts_with = "device")]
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
        let opened = self.choice.open(plan.deadline);
        Ok(vec![run(plan, opened, self.require_device, verbose)?])
    }

    fn test_all(&self, plan: &Plan, verbose: bool) -> Result<Vec<Run>, Misuse> {
        let named = self.choice.named_backends()?;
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
                let opened = Choice::exactly(backend, info.index()).open(plan.deadline);
                runs.push(run(plan, opened, true, verbose)?);
            }
        }
        Ok(runs)
    }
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
