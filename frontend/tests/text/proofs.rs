//! The proof of a launch against brute force, on random kernels whose arithmetic overflows.

use fastrand::Rng;
use polyqueue_frontend::checked::Inputs;
use polyqueue_frontend::{Input, parse};

use super::{can_fault, checked_forms};

/// Of a kernel that takes one buffer of `int`s, and then values.
pub struct Launch {
    pub global: usize,
    pub group: usize,
    pub values: Vec<Vec<u8>>,
    pub elements: usize,
}

impl Inputs for Launch {
    fn global_size(&self, axis: usize) -> usize {
        [self.global, 1, 1][axis]
    }

    fn group_size(&self, axis: usize) -> usize {
        [self.group, 1, 1][axis]
    }

    fn value(&self, param: usize) -> &[u8] {
        &self.values[param - 1]
    }

    fn length(&self, _: usize) -> usize {
        4 * self.elements
    }

    fn alignment(&self, _: usize) -> usize {
        16
    }
}

/// Name, bits, and whether it is signed.
type Type = (&'static str, u32, bool);

const INT: Type = ("int", 32, true);
const TYPES: [Type; 8] = [
    INT,
    INT,
    INT,
    ("uint", 32, false),
    ("long", 64, true),
    ("ulong", 64, false),
    ("char", 8, true),
    ("ushort", 16, false),
];
/// The two parameters, and then the variables.
const NAMES: [&str; 6] = ["n", "m", "a", "b", "c", "d"];
const IDS: [&str; 4] = [
    "get_global_id",
    "get_local_id",
    "get_group_id",
    "get_global_size",
];
const EDGES: [i128; 8] = [
    127,
    255,
    65535,
    (1 << 31) - 1,
    1 << 31,
    (1 << 32) - 1,
    1 << 62,
    (1 << 63) - 1,
];

fn wrap((_, bits, is_signed): Type, value: i128) -> i128 {
    let spare = 128 - bits;
    match is_signed {
        true => value << spare >> spare,
        false => ((value as u128) << spare >> spare) as i128,
    }
}

enum Expr {
    Number(i128),
    Variable(usize),
    Id(usize),
    /// Both operands are cast to the type, which has at least 32 bits.
    Binary(&'static str, Type, Box<[Expr; 2]>),
    Choice(Box<[Expr; 3]>),
}

enum Stmt {
    Access(Expr),
    Assign(usize, Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    /// Its test, its body, and its step.
    Loop(Expr, Vec<Stmt>, (usize, Expr)),
    Jump(&'static str),
}

struct Writer {
    random: Rng,
    types: [Type; 6],
}

impl Writer {
    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.random.usize(..all.len())]
    }

    fn number(&mut self) -> i128 {
        match self.random.u8(..14) {
            0 => self.pick(&EDGES) - self.random.i128(0..3),
            1 => -self.pick(&EDGES),
            _ => self.random.i128(-1..9),
        }
    }

    fn binary(&mut self, operators: &[&'static str], a: Expr, b: Expr) -> Expr {
        Expr::Binary(self.pick(operators), self.pick(&TYPES[..6]), [a, b].into())
    }

    fn value(&mut self, depth: u8) -> Expr {
        match self.random.u8(..if depth == 0 { 6 } else { 13 }) {
            0 | 1 => Expr::Number(self.number()),
            2..5 => Expr::Variable(self.random.usize(..6)),
            5 => Expr::Id(self.random.usize(..4)),
            6 => Expr::Choice([self.test(depth - 1), self.value(depth - 1), self.value(0)].into()),
            7 => {
                let (a, b) = (self.value(depth - 1), Expr::Number(self.random.i128(0..4)));
                self.binary(&["<<", ">>", "&", "*"], a, b)
            }
            _ => {
                let (a, b) = (self.value(depth - 1), self.value(depth - 1));
                self.binary(
                    &["+", "+", "+", "-", "-", "*", "/", "%", "&", "min", "max"],
                    a,
                    b,
                )
            }
        }
    }

    fn test(&mut self, depth: u8) -> Expr {
        if depth > 0 && self.random.u8(..3) == 0 {
            let (a, b) = (self.test(depth - 1), self.test(depth - 1));
            return self.binary(&["&&", "||", "&", "|"], a, b);
        }
        let (a, b) = (self.value(depth.min(1)), self.value(0));
        self.binary(&["<", "<=", ">", ">=", "==", "!="], a, b)
    }

    fn block(&mut self, depth: u8, in_loop: bool) -> Vec<Stmt> {
        let mut block = Vec::new();
        for _ in 0..self.random.u8(1..3) {
            let variable: usize = self.random.usize(2..6);
            match self.random.u8(..if depth == 0 { 4 } else { 9 }) {
                0..3 => block.push(Stmt::Access(self.value(2))),
                3 => block.push(Stmt::Assign(variable, self.value(2))),
                4 => {
                    let jump =
                        self.pick(&["return", "break", "continue"][..if in_loop { 3 } else { 1 }]);
                    block.push(Stmt::If(self.test(1), vec![Stmt::Jump(jump)], Vec::new()));
                }
                5 | 6 => block.push(Stmt::If(
                    self.test(2),
                    self.block(depth - 1, in_loop),
                    self.block(0, in_loop),
                )),
                _ => {
                    let (bound, stride) = (self.value(1), self.value(0));
                    let test = self.binary(
                        &["<", "<", "<=", ">", ">="],
                        Expr::Variable(variable),
                        bound,
                    );
                    let step = self.binary(
                        &["+", "+", "+", "-", "*", "/"],
                        Expr::Variable(variable),
                        stride,
                    );
                    let mut body: Vec<Stmt> = self.block(depth - 1, true);
                    body.push(Stmt::Access(Expr::Variable(variable)));
                    block.push(Stmt::Assign(variable, self.value(1)));
                    block.push(Stmt::Loop(test, body, (variable, step)));
                }
            }
        }
        block
    }
}

impl Expr {
    fn text(&self) -> String {
        match self {
            Self::Number(value) => format!("({value}L)"),
            Self::Variable(index) => NAMES[*index].into(),
            Self::Id(index) => format!("{}(0)", IDS[*index]),
            Self::Binary(name @ ("min" | "max"), (ty, ..), all) => {
                format!("{name}(({ty}){}, ({ty}){})", all[0].text(), all[1].text())
            }
            Self::Binary(op, (ty, ..), all) => {
                format!("(({ty}){} {op} ({ty}){})", all[0].text(), all[1].text())
            }
            Self::Choice(all) => format!(
                "({} ? (long){} : (long){})",
                all[0].text(),
                all[1].text(),
                all[2].text()
            ),
        }
    }
}

fn text(block: &[Stmt]) -> String {
    let line = |statement: &Stmt| match statement {
        Stmt::Access(index) => format!("p[{}] = 0;\n", index.text()),
        Stmt::Assign(variable, value) => format!("{} = {};\n", NAMES[*variable], value.text()),
        Stmt::If(test, yes, no) => format!(
            "if ({}) {{\n{}}} else {{\n{}}}\n",
            test.text(),
            text(yes),
            text(no)
        ),
        Stmt::Loop(test, body, (variable, next)) => {
            format!(
                "for (; {}; {} = {}) {{\n{}}}\n",
                test.text(),
                NAMES[*variable],
                next.text(),
                text(body)
            )
        }
        Stmt::Jump(word) => format!("{word};\n"),
    };
    block.iter().map(line).collect()
}

/// One work-item, with the arithmetic of a checked kernel.
struct Item {
    types: [Type; 6],
    variables: [i128; 6],
    ids: [usize; 4],
    /// The elements that it needs.
    needs: u64,
    turns: u32,
}

impl Item {
    fn value(&self, expr: &Expr) -> i128 {
        let (op, ty, all) = match expr {
            Expr::Number(value) => return *value,
            Expr::Variable(index) => return self.variables[*index],
            Expr::Id(index) => return self.ids[*index] as i128,
            Expr::Choice(all) => {
                return wrap(
                    TYPES[4],
                    self.value(&all[1 + usize::from(self.value(&all[0]) == 0)]),
                );
            }
            Expr::Binary(op, ty, all) => (*op, *ty, all),
        };
        let [a, b] = [0, 1].map(|index| wrap(ty, self.value(&all[index])));
        wrap(
            ty,
            match op {
                "+" => a + b,
                "-" => a - b,
                "*" => a.wrapping_mul(b),
                "/" => a.checked_div(b).unwrap_or(a),
                "%" => a.checked_rem(b).unwrap_or(0),
                "<<" => a << b,
                ">>" => a >> b,
                "&" | "&&" => a & b,
                "|" | "||" => a | b,
                "min" => a.min(b),
                "max" => a.max(b),
                _ => (a < b && op.contains(['<', '!'])
                    || a > b && op.contains(['>', '!'])
                    || a == b && op.contains('=') && op != "!=")
                    .into(),
            },
        )
    }

    fn assign(&mut self, variable: usize, value: &Expr) {
        self.variables[variable] = wrap(self.types[variable], self.value(value));
    }

    /// Returns the jump that left the block.
    fn run(&mut self, block: &[Stmt]) -> Option<&'static str> {
        block.iter().find_map(|statement| match statement {
            Stmt::Access(index) => {
                // An address wraps too.
                self.needs = self
                    .needs
                    .max((self.value(index) as u64).wrapping_mul(4) / 4 + 1);
                None
            }
            Stmt::Assign(variable, value) => {
                self.assign(*variable, value);
                None
            }
            Stmt::If(test, yes, no) => self.run(if self.value(test) != 0 { yes } else { no }),
            Stmt::Loop(test, body, (variable, next)) => loop {
                // As a stop does, this ends a loop whatever its test says.
                self.turns += 1;
                if self.turns > 300 || self.value(test) == 0 {
                    break None;
                }
                match self.run(body) {
                    Some("return") => break Some("return"),
                    Some("break") => break None,
                    _ => self.assign(*variable, next),
                }
            },
            Stmt::Jump(word) => Some(*word),
        })
    }
}

/// For a long run, set `POLYQUEUE_FUZZ_ROUNDS`.
#[test]
fn no_proof_holds_for_a_launch_that_leaves_its_buffer() {
    let kernels: u64 =
        std::env::var("POLYQUEUE_FUZZ_ROUNDS").map_or(400, |count| count.parse().unwrap());
    let mut exact: u64 = 0;
    for seed in 0..kernels {
        let mut writer = Writer {
            random: Rng::with_seed(seed),
            types: [INT; 6],
        };
        writer.types = [(); 6].map(|()| writer.pick(&TYPES));
        let (body, types) = (writer.block(2, false), writer.types);
        let [n, m, a, b, c, d] = types.map(|ty| ty.0);
        let source = format!(
            "kernel void k(global int *p, {n} n, {m} m) {{\n\
             {a} a = get_global_id(0); {b} b = get_local_id(0); {c} c = 0; {d} d = 1;\n{}}}",
            text(&body)
        );
        let checked = checked_forms(
            &parse(&Input {
                source: &source,
                ..Input::default()
            })
            .unwrap(),
        );
        let kernel = checked.kernels[0].as_ref().unwrap();
        for _ in (0..40).filter(|_| !can_fault(kernel)[1]) {
            let group: usize = writer.random.usize(1..5);
            let global: usize = group * writer.random.usize(1..4);
            let [n, m] = [0, 1].map(|index| wrap(types[index], writer.number()));
            let needs = (0..global).map(|id| {
                let (ids, variables) = (
                    [id, id % group, id / group, global],
                    [n, m, id as i128, (id % group) as i128, 0, 1],
                );
                let mut item = Item {
                    types,
                    variables,
                    ids,
                    needs: 0,
                    turns: 0,
                };
                item.run(&body);
                item.needs
            });
            let needs: u64 = needs.max().unwrap();
            let holds = |elements: u64| {
                let bytes =
                    |value: i128, ty: Type| value.to_le_bytes()[..ty.1 as usize / 8].to_vec();
                let (values, elements) = (
                    vec![bytes(n, types[0]), bytes(m, types[1])],
                    elements.min(1 << 60) as usize,
                );
                kernel.proof.holds(&Launch {
                    global,
                    group,
                    values,
                    elements,
                })
            };
            if needs > 0 {
                assert!(
                    !holds(needs - 1),
                    "seed {seed}: {global} in groups of {group}, with {n} and {m}\n{source}"
                );
                exact += u64::from(holds(needs));
            }
        }
    }
    assert!(exact > 2 * kernels, "only {exact} launches were proved");
}
