//! The benchmark: each workload through polyqueue and through plain driver calls, in turn.

mod checked;
mod cuda;
mod measure;
mod opencl;
mod ours;
mod raw;
mod side;
mod steps;
#[cfg(test)]
mod tests;
mod trial;
mod workloads;

use std::sync::LazyLock;
use std::time::Duration;

use clap::ValueEnum;
use clap::builder::PossibleValue;
use polyqueue::{Backend, Device, DeviceInfo, DeviceKind};
use serde::Serialize;

use crate::blas::Blas;
pub use measure::Timing;
use side::QUEUES;
pub use side::Result;
use workloads::Workload;

/// What a row measures.
#[derive(Clone, Copy)]
pub enum Subject {
    /// Against plain driver calls.
    Workload(Workload),
    /// Against unchecked launches.
    Checked(checked::Checked),
}

impl ValueEnum for Subject {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<Subject>> = LazyLock::new(|| {
            let plain = Workload::value_variants().iter().copied();
            let checked = checked::Checked::value_variants().iter().copied();
            (plain
                .map(Subject::Workload)
                .chain(checked.map(Subject::Checked)))
            .collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Workload(own) => own.to_possible_value(),
            Self::Checked(own) => own.to_possible_value(),
        }
    }
}

impl Subject {
    pub fn name(self) -> String {
        let value = self.to_possible_value().expect("none is skipped");
        value.get_name().into()
    }
}

/// One workload's result.
#[derive(Serialize)]
pub struct Row {
    pub name: String,
    /// Of each `median`: microseconds per operation, or gigabytes per second.
    pub unit: &'static str,
    pub polyqueue: Timing,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw: Option<Timing>,
    /// For a checked row, in place of `raw`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unchecked: Option<Timing>,
    /// The time of either over ours.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speedup: Option<f64>,
}

enum Raw {
    Cuda(cuda::Cuda),
    OpenCl(opencl::OpenCl),
}

/// A device, ready to be measured both ways.
pub struct Bench {
    device: Device,
    ours: ours::Ours,
    raw: Result<Raw>,
    source: Vec<f32>,
}

/// The size in MiB of the large array. Up to six are on the device at once, and four on the host.
pub fn fitting_size(info: &DeviceInfo) -> usize {
    let most = match info.kind() {
        DeviceKind::DiscreteGpu => 1024,
        _ => 64,
    };
    let fits = (info.memory() / 12).min(info.max_allocation()) >> 20;
    1 << fits.clamp(1, most).ilog2()
}

impl Bench {
    pub fn new(device: &Device, mebibytes: usize) -> Result<Self> {
        let info = device.info();
        Ok(Self {
            device: device.clone(),
            ours: ours::Ours::new(device, QUEUES)?,
            raw: match info.backend() {
                Backend::Cuda => {
                    cuda::Cuda::new(info.name(), info.index() as i32, QUEUES).map(Raw::Cuda)
                }
                Backend::OpenCl => opencl::OpenCl::new(info.name(), QUEUES).map(Raw::OpenCl),
                _ => Err("only CUDA and OpenCL are also called directly".into()),
            },
            source: workloads::source(mebibytes),
        })
    }

    /// Why there is nothing to compare with.
    pub fn no_raw(&self) -> Option<String> {
        self.raw.as_ref().err().map(ToString::to_string)
    }

    /// Why this machine cannot run a row.
    pub fn lacks(&self, subject: Subject) -> Option<String> {
        let is_library = matches!(subject, Subject::Workload(Workload::Library));
        is_library.then(|| Blas::find(self.device.info().backend()).err())?
    }

    /// Times one row for about `budget`, and checks its results.
    pub fn measure(&self, subject: Subject, budget: Duration) -> Result<Row> {
        let row = match subject {
            Subject::Workload(workload) => return self.against_driver(workload, budget),
            Subject::Checked(row) => row,
        };
        let timings = checked::Rig::new(&self.device)?.measure(row, &self.source, budget)?;
        Ok(Row {
            name: subject.name(),
            unit: row.amount().unit(),
            polyqueue: timings[0],
            raw: None,
            unchecked: Some(timings[1]),
            speedup: Some(timings[1].seconds / timings[0].seconds),
        })
    }

    fn against_driver(&self, workload: Workload, budget: Duration) -> Result<Row> {
        let (source, amount) = (&self.source, workload.amount(&self.source));
        // Plain OpenCL has no portable sub-groups, so this row's peer is CUDA on the same GPU, if any.
        let borrows_cuda = workload == Workload::Matvec && matches!(self.raw, Ok(Raw::OpenCl(_)));
        let cuda = borrows_cuda.then(|| cuda::Cuda::new(self.device.info().name(), 0, QUEUES));
        let mut trials = vec![("polyqueue", workload.prepare(&self.ours, source)?)];
        match (&self.raw, &cuda) {
            (Ok(Raw::Cuda(side)), _) | (_, Some(Ok(side))) => {
                trials.push(("raw CUDA", workload.prepare(side, source)?))
            }
            (Ok(Raw::OpenCl(side)), None) => {
                trials.push(("raw OpenCL", workload.prepare(side, source)?))
            }
            _ => {}
        }
        let timings = measure::interleave(&mut trials, amount, budget)?;
        let (polyqueue, raw) = (timings[0], timings.get(1).copied());
        Ok(Row {
            name: workload.name(),
            unit: amount.unit(),
            polyqueue,
            raw,
            unchecked: None,
            speedup: raw.map(|raw| raw.seconds / polyqueue.seconds),
        })
    }
}
