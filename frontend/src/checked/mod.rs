//! The checked forms of a program, whose kernels cannot leave their memory and can be stopped.
//!
//! The *full* form tests every access that is not inside whatever the launch. The *proved* form also
//! leaves out those that a [`Proof`] shows to be inside for the launch at hand.

mod arithmetic;
mod barriers;
mod context;
mod entry;
mod form;
mod gaps;
mod group_copies;
mod loops;
mod pointers;
mod proof;
mod reach;
mod refusal;
mod report;
mod rewrite;
mod stack;
mod types;
mod variables;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub use proof::{Inputs, Proof};
pub use report::{Fault, Legend, RECORD_BYTES, Report, faulty_launch};

use crate::ir::Program;
use crate::passes::reachable;
use crate::source::Pos;
use crate::{Error, Unit, analysis, limits};
use form::{Form, Plan, Refused};
use proof::{Findings, Known};
use refusal::refusal;
use types::Types;

/// What the checked forms depend on, beyond the features that the program was read with.
pub struct Device<'a> {
    /// What runs them.
    pub processor: Processor,
    /// Whether a running kernel sees what the host stores in a signal.
    pub has_signals: bool,
    /// The largest group that the kernel of this name takes when it is not checked.
    pub group_limit: &'a (dyn Fn(&str) -> Option<usize> + Sync),
}

/// The kinds of device that look for a stop in different ways.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Processor {
    /// Through [`Unit::host_cpp`].
    Host,
    /// Through a driver, whose threads have a stack of this many bytes.
    Cpu(u64),
    /// Any other.
    Gpu,
}

/// What one form of a kernel takes after its declared arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Takes {
    /// It cannot fault, and a group of it ends about as soon as one that is stopped.
    Nothing,
    /// The queue's record, a buffer of [`RECORD_BYTES`]. Then, if the device
    /// [has signals](Device::has_signals), a [`Report`] in the host's memory, whose first word stops it.
    Record,
    /// It can fault. After those, one value made of `u64`s: a tag for the launch, and the length in
    /// bytes of each pointer argument.
    Lengths,
}

/// The forms have the kernels that can be checked.
pub struct Checked {
    /// It may run with any arguments that fit the signature.
    pub full: Unit,
    /// It may run where the kernel's proof holds. `None` if it would be the full form.
    pub proved: Option<Unit>,
    /// For each of the program's kernels, or else why it cannot be checked.
    pub kernels: Vec<Result<Kernel, Error>>,
    /// For the faults of both forms.
    pub legend: Arc<Legend>,
}

/// A kernel that can be checked.
pub struct Kernel {
    /// Whether a launch may run the proved form.
    pub proof: Proof,
    /// In the full form, and in the proved one.
    pub takes: [Takes; 2],
    /// Its accesses through pointers, and those of the functions that it calls, in source order.
    pub accesses: Vec<Access>,
}

/// The accesses at one place in the source.
pub struct Access {
    /// `file:line:column`.
    pub place: String,
    /// Whether the proved form tests any of them.
    pub is_tested: bool,
}

impl Unit {
    /// Its checked forms.
    pub fn checked(&self, device: &Device<'_>) -> Checked {
        limits::with_deep_stack(|| {
            let mut source: Program = self.program.clone();
            group_copies::run(&mut source);
            reachable::run(&mut source).expect("its calls were sound");
            let flaws = refusal::flaws(&source).into_iter();
            let mut refusals: HashMap<usize, Error> = flaws
                .map(|(id, own)| (id, self.files.error(&own)))
                .collect();
            loop {
                keep_checkable(&mut source, &mut refusals);
                let (functions, what) = match self.forms(&source, &refusals, device) {
                    Ok(checked) => return checked,
                    Err(refused) => refused,
                };
                let refuse = |id: usize| self.files.error(&refusal(source.functions[id].pos, what));
                refusals.extend(functions.into_iter().map(|id| (id, refuse(id))));
            }
        })
    }

    fn forms(
        &self,
        source: &Program,
        refusals: &HashMap<usize, Error>,
        device: &Device<'_>,
    ) -> Result<Checked, Refused> {
        let types = &Types::new(source);
        let (findings, mut legend) = (Findings::of(source, types), Legend::new(&self.files));
        let plan = Plan {
            source,
            types,
            findings: &findings,
            device,
        };
        let full: Form = plan.form(Known::Always, &mut legend)?;
        let proved =
            (findings.depends_on_launch()).then(|| plan.form(Known::AtLaunch, &mut legend));
        let proved: Option<Form> = proved.transpose()?;
        let best: &Form = proved.as_ref().unwrap_or(&full);
        let mut checked = (findings.proofs.into_iter().enumerate()).map(|(index, proof)| Kernel {
            proof,
            takes: [full.takes[index], best.takes[index]],
            accesses: self.accesses(source, source.kernels[index].function, best),
        });
        let kernels = self
            .program
            .kernels
            .iter()
            .map(|own| match refusals.get(&own.function) {
                Some(refusal) => Err(refusal.clone()),
                None => Ok(checked.next().expect("it was kept")),
            });
        let kernels = kernels.collect();
        let unit = |form: Form| Unit::new(form.program, self.files.clone());
        Ok(Checked {
            full: unit(full),
            proved: proved.map(unit),
            kernels,
            legend: Arc::new(legend),
        })
    }

    fn accesses(&self, source: &Program, kernel: usize, form: &Form) -> Vec<Access> {
        let mut places: BTreeMap<[u32; 3], (Pos, bool)> = BTreeMap::new();
        for id in analysis::reached(source, kernel) {
            for &(pos, is_tested) in &form.accesses[&id] {
                places
                    .entry([pos.file, pos.line, pos.column])
                    .or_insert((pos, false))
                    .1 |= is_tested;
            }
        }
        let access = |(pos, is_tested): (Pos, bool)| Access {
            place: self.files.place(pos),
            is_tested,
        };
        places.into_values().map(access).collect()
    }
}

/// Passes each refusal on to the function's callers, and drops them all.
fn keep_checkable(source: &mut Program, refusals: &mut HashMap<usize, Error>) {
    for id in analysis::order(source) {
        let calls = analysis::calls(source.functions[id].defined());
        if let Some(inherited) = calls.iter().find_map(|call| refusals.get(&call.0)).cloned() {
            refusals.entry(id).or_insert(inherited);
        }
    }
    refusals
        .keys()
        .for_each(|&id| source.functions[id].body = None);
    source
        .kernels
        .retain(|own| !refusals.contains_key(&own.function));
    reachable::run(source).expect("no caller of those is left");
}
