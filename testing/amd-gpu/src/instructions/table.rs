//! The table from mnemonics to meanings, and the shapes that most vector instructions have.

use std::collections::HashMap;

use crate::isa::instruction::Instruction;
use crate::isa::memory::Memory;
use crate::isa::value::Value;
use crate::isa::wave::{Lanes, Wave};

pub type Semantics = dyn Fn(&mut Wave, &Instruction, &mut Memory) + Send + Sync;

/// What a closure must be to go in the table.
pub trait Pure: Copy + Send + Sync + 'static {}
impl<T: Copy + Send + Sync + 'static> Pure for T {}

#[derive(Default)]
pub struct Table(HashMap<String, Box<Semantics>>);

/// Writes a vector instruction's result, through its output modifiers.
#[inline(never)]
pub fn finish<T: Value>(wave: &mut Wave, op: &Instruction, values: &mut Lanes<T>) {
    if op.clamp || op.factor.is_some() {
        for value in values.iter_mut() {
            let modified = value.modified(op.factor.unwrap_or(1.0), op.clamp);
            *value = modified.unwrap_or_else(|| op.unsupported("this output modifier"));
        }
    }
    wave.write(&op.operands[0], values);
}

impl Table {
    pub fn get(&self, name: &str) -> Option<&Semantics> {
        self.0.get(name).map(Box::as_ref)
    }

    #[inline(never)]
    fn insert(&mut self, name: &str, semantics: Box<Semantics>) {
        let earlier = self.0.insert(name.into(), semantics);
        assert!(earlier.is_none(), "{name} is defined twice");
    }

    pub fn with_memory(
        &mut self,
        name: &str,
        run: impl Fn(&mut Wave, &Instruction, &mut Memory) + Pure,
    ) {
        self.insert(name, Box::new(run));
    }

    pub fn define(&mut self, name: &str, run: impl Fn(&mut Wave, &Instruction) + Pure) {
        self.with_memory(name, move |wave, op, _| run(wave, op));
    }

    pub fn unary<A: Value, R: Value>(&mut self, name: &str, f: impl Fn(A) -> R + Pure) {
        self.define(name, move |wave, op| {
            let a = wave.read(&op.operands[1]);
            finish(wave, op, &mut wave.compute(|lane| f(a[lane])));
        });
    }

    pub fn binary<A: Value, B: Value, R: Value>(
        &mut self,
        name: &str,
        f: impl Fn(A, B) -> R + Pure,
    ) {
        self.define(name, move |wave, op| {
            let (a, b) = (wave.read(&op.operands[1]), wave.read(&op.operands[2]));
            finish(wave, op, &mut wave.compute(|lane| f(a[lane], b[lane])));
        });
    }

    pub fn ternary<A: Value, B: Value, C: Value, R: Value>(
        &mut self,
        name: &str,
        f: impl Fn(A, B, C) -> R + Pure,
    ) {
        self.ternary_of([1, 2, 3], name, f);
    }

    /// An instruction whose third source is its destination.
    pub fn accumulating<A: Value, R: Value>(
        &mut self,
        name: &str,
        f: impl Fn(A, A, R) -> R + Pure,
    ) {
        self.ternary_of([1, 2, 0], name, f);
    }

    fn ternary_of<A: Value, B: Value, C: Value, R: Value>(
        &mut self,
        sources: [usize; 3],
        name: &str,
        f: impl Fn(A, B, C) -> R + Pure,
    ) {
        self.define(name, move |wave, op| {
            let [a, b, c] = sources.map(|index| &op.operands[index]);
            let (a, b, c) = (wave.read(a), wave.read(b), wave.read(c));
            finish(wave, op, &mut wave.compute(|i| f(a[i], b[i], c[i])));
        });
    }
}
