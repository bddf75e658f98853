//! The kernel and the inputs that a seed stands for.

use fastrand::Rng;

use crate::builder::{self, Builder};
use crate::forms::{self, FORMS};
use crate::inputs::{self, Input, ROW_BYTES, ROWS};
use crate::types::{Lane, Ty};

/// The kernel's name. It takes the inputs and the results, and has a work-item for each row.
pub const KERNEL: &str = "evaluate";

/// The room for one result, which is that of the widest vector.
const SLOT: usize = 128;

/// One expression.
pub struct Sample {
    pub inputs: Vec<Input>,
    /// What follows the declarations of the inputs.
    pub statements: Vec<String>,
    pub operations: Vec<&'static str>,
    /// The type in which its value is stored.
    pub stored: Ty,
}

impl Sample {
    fn draw(rng: &mut Rng) -> Self {
        let depth = [1, 1, 2, 3][rng.usize(..4)];
        let mut b = Builder::new(rng, FORMS, depth);
        // The form comes first, or those that make few types would be rare.
        let form = b.pick(FORMS);
        let (ty, value) = loop {
            let ty = b.type_where(|_| true).expect("there are types");
            if let Some(value) = b.apply(form, ty) {
                break (ty, value);
            }
        };
        // A scalar is widened, which shows whether it had the right type.
        let stored = match ty.lane {
            _ if ty.is_vector() => ty,
            Lane::Float | Lane::Double => Lane::Double.scalar(),
            _ => Lane::Long.scalar(),
        };
        b.statements
            .push(format!("*(global {stored} *)result = {value};"));
        Self {
            inputs: b.inputs,
            statements: b.statements,
            operations: b.operations,
            stored,
        }
    }
}

pub struct Program {
    pub samples: Vec<Sample>,
    pub inputs: Vec<u8>,
}

impl Program {
    pub fn draw(seed: u64, samples: usize) -> Self {
        let rng = &mut Rng::with_seed(seed);
        Self {
            inputs: inputs::draw(rng),
            samples: (0..samples).map(|_| Sample::draw(rng)).collect(),
        }
    }

    pub fn result_bytes(&self) -> usize {
        self.samples.len() * ROWS * SLOT
    }

    /// The bytes of one sample's value in one row.
    pub fn result<'a>(&self, results: &'a [u8], sample: usize, row: usize) -> &'a [u8] {
        let Ty { lane, width } = self.samples[sample].stored;
        &results[(sample * ROWS + row) * SLOT..][..lane.size() * width]
    }

    pub fn source(&self) -> String {
        let mut text = builder::DECLARATIONS.to_owned() + &forms::DECLARATIONS.concat();
        let mut calls = String::new();
        for (index, sample) in self.samples.iter().enumerate() {
            // Apart, as a compiler's time grows faster than a function's length.
            text += &format!(
                "\n__attribute__((noinline))\n\
                 void sample{index}(global const uchar *row, global uchar *result) {{\n"
            );
            let declarations = sample.inputs.iter().map(Input::declaration);
            let statements = declarations.chain(sample.statements.iter().cloned());
            text.extend(statements.map(|statement| format!("    {statement}\n")));
            text += "}\n";
            calls += &format!(
                "    sample{index}(row, results + {});\n",
                index * ROWS * SLOT
            );
        }
        text + &format!(
            "\nkernel void {KERNEL}(global const uchar *row, global uchar *results) {{\n    \
             row += get_global_id(0) * {ROW_BYTES};\n    \
             results += get_global_id(0) * {SLOT};\n{calls}}}\n"
        )
    }
}
