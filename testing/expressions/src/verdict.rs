//! Compares the results of one sample, lane by lane.

use crate::inputs::{ROWS, lanes};
use crate::program::Program;
use crate::types::Ty;
use crate::values::{show, to_float};

/// What one implementation computed.
pub struct Results {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// The bits of each lane, with every NaN made the same.
fn defined_bits(bytes: &[u8], ty: Ty) -> impl Iterator<Item = Option<u64>> {
    let is_number = move |&bits: &u64| !(ty.is_float() && to_float(bits, ty.lane).is_nan());
    lanes(bytes, ty).map(move |bits| Some(bits).filter(is_number))
}

/// The first row with a lane on which none of `others` agrees with `ours`.
pub fn lone_row(
    program: &Program,
    sample: usize,
    ours: &Results,
    others: &[&Results],
) -> Option<usize> {
    let ty = program.samples[sample].stored;
    (0..ROWS).find(|&row| {
        let own = program.result(&ours.bytes, sample, row);
        let theirs = || {
            others
                .iter()
                .map(|other| program.result(&other.bytes, sample, row))
        };
        theirs().all(|bytes| bytes != own)
            && (defined_bits(own, ty).enumerate()).any(|(lane, bits)| {
                theirs().all(|bytes| defined_bits(bytes, ty).nth(lane) != Some(bits))
            })
    })
}

/// The sample, its inputs in that row, and everyone's results.
pub fn describe(program: &Program, index: usize, row: usize, all: &[&Results]) -> String {
    let sample = &program.samples[index];
    let list = |bytes: &[u8], ty: Ty| {
        let shown: Vec<String> = lanes(bytes, ty).map(|bits| show(bits, ty.lane)).collect();
        shown.join(", ")
    };
    let inputs = sample.inputs.iter().map(|input| {
        let values = list(input.bytes(&program.inputs, row), input.ty);
        format!("{} {} = {{{values}}};", input.ty, input.name)
    });
    let results = all.iter().map(|Results { name, bytes }| {
        format!(
            "{name:>28}: {}",
            list(program.result(bytes, index, row), sample.stored)
        )
    });
    let lines = inputs
        .chain(sample.statements.iter().cloned())
        .chain(results);
    lines.map(|line| format!("    {line}\n")).collect()
}
