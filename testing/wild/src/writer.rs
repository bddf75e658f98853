//! Writes kernels with wild indices, casts, pointers in structs, races and uneven barriers.

use fastrand::Rng;

/// In a form, `#` is an index, `%` a number, `@` a block, and `G`, `L` and `P` are pointers to `int`
/// in global, local and private memory.
const NUMBERS: &[&str] = &[
    "id",
    "n",
    "x",
    "y",
    "unset",
    "far",
    "(int)get_local_id(0)",
    "1",
    "3",
    "-1",
    "64",
    "INT_MAX",
    "INT_MIN",
    "(1L << 62)",
    "mix.words[1]",
    "forgetful(id)",
];
const OPERATIONS: &[&str] = &[
    "(% + %)",
    "(% - %)",
    "(% * %)",
    "(% / %)",
    "(% << %)",
    "(-%)",
    "(% < % ? % : %)",
    "(int)(% * 1e9f)",
    "(uchar)%",
    "abs((int)%)",
    "in[#]",
    "table[#]",
    "steps[#]",
    "G[#]",
    "L[#]",
    "P[#]",
    "grid[#][#]",
    "lanes[#]",
    "record.row[#]",
    "mix.bytes[#]",
    "shared.row[#]",
    "((global const short *)in)[#]",
    "((global Record *)G)[#].lanes[#]",
    "vload4(#, in).w",
    "vload3(#, L).z",
    "(int)vload_half(#, (global const half *)in)",
    "atomic_add(G + #, 1)",
    "atomic_inc(L + #)",
    "(G - G)",
    "(P < P)",
    "poke(holder + #, #)",
    "((bool *)P)[#]",
    "x++",
    "(as_int4(lanes.xyz).w ? 1 : x++)",
];
const GLOBALS: &[&str] = &[
    "a",
    "a",
    "g",
    "(G + #)",
    "further(G, #)",
    "holder[#].to",
    "((global Record *)G)[#].row",
    "((global int *)((global char *)G + 4 * # + (% == 3)))",
    "(% ? G : 0)",
];
const LOCALS: &[&str] = &[
    "tile",
    "scratch",
    "l",
    "(L + #)",
    "holders[#].near[#]",
    "shared.row",
];
const PRIVATES: &[&str] = &[
    "row",
    "row",
    "own",
    "(&y)",
    "grid[#]",
    "own_further(P, #)",
    "record.row",
    "holder->own",
    "((int *)&record)",
    "mix.words",
];
const STATEMENTS: &[&str] = &[
    "G[#] = %;",
    "G[#] += %;",
    "L[#] = %;",
    "P[#] = %;",
    "x = %;",
    "y = %;",
    "g = G;",
    "l = L;",
    "own = P;",
    "*g++ = %;",
    "holder = holders + #;",
    "holder->to = G;",
    "holders[#] = *holder;",
    "holder->near[#] = L;",
    "lanes[#] = %;",
    "((global int4 *)G)[#] = lanes;",
    "((global int4 *)G)[#][#] = %;",
    "((global Record *)G)[#] = record;",
    "((char *)P)[#] = %;",
    "((local long *)L)[#] = %;",
    "record = *(local Record *)L;",
    "lanes = % ? ((global Tight *)G)[#].lanes : (((global Tight *)G)[#].lanes = lanes);",
    "((global Tight *)G)[#].row[#] += %;",
    "vstore4(lanes, #, G);",
    "vstore8((int8)(int)%, #, P);",
    "vstorea_half4((float4)1, #, (global half *)G);",
    "frexp((float)%, G + #);",
    "barrier(CLK_LOCAL_MEM_FENCE);",
    "meet(%);",
    "x = work_group_reduce_add((int)%);",
    "{ event_t done = async_work_group_copy(L, in + #, #, 0); wait_group_events(1, &done); }",
    "{ int brief[2] = {1, 2}; own = brief; }",
];
const CONTROLS: &[&str] = &[
    "if (% < %) @",
    "if (% & 1) @ else @",
    "if (% == %) return;",
    "for (int k = 0; k < 3; k++) { y = k; @ }",
    "for (int k = % & 3; k > 0; k--) { a[k + #] = id; @ }",
    "switch (% & 3) { int skipped; case 0: skipped = %; case 1: G[skipped] = 1; }",
];

pub struct Writer {
    random: Rng,
    /// One index in so many is wild, and the others are 0 or 1.
    wildness: u8,
}

impl Writer {
    pub fn program(seed: u64, kernels: usize) -> String {
        let mut random = Rng::with_seed(seed);
        let mut source: String = include_str!("common.h").into();
        for index in 0..kernels {
            let wildness: u8 = [2, 8, 40][index % 3];
            let mut writer = Writer {
                random: random.fork(),
                wildness,
            };
            let body: String = writer.block(2, 4);
            source += &format!("\nKERNEL(k{index}) {{\nVARIABLES\n{body}\na[id] += x;\n}}\n");
        }
        source
    }

    fn block(&mut self, depth: u8, count: u8) -> String {
        let statement = |_| match depth > 0 && self.random.u8(..3) == 0 {
            true => self.one_of(CONTROLS, depth),
            false => self.one_of(STATEMENTS, 2),
        };
        format!(
            "{{\n{}\n}}",
            Vec::from_iter((0..count).map(statement)).join("\n")
        )
    }

    fn number(&mut self, depth: u8) -> String {
        match depth > 0 && self.random.bool() {
            true => self.one_of(OPERATIONS, depth - 1),
            false => self.one_of(NUMBERS, 0),
        }
    }

    fn one_of(&mut self, forms: &[&str], depth: u8) -> String {
        let form: &str = forms[self.random.usize(..forms.len())];
        let (mut text, bytes) = (String::new(), form.as_bytes());
        for (at, letter) in form.char_indices() {
            let in_word = |at: usize| {
                bytes
                    .get(at)
                    .is_some_and(|own| own.is_ascii_alphanumeric() || *own == b'_')
            };
            let is_alone: bool = !in_word(at.wrapping_sub(1)) && !in_word(at + 1);
            let mut pointer = |forms: &[&str]| match depth {
                0 => self.one_of(&forms[..3], 0),
                _ => self.one_of(forms, depth - 1),
            };
            text += &match letter {
                'G' if is_alone => pointer(GLOBALS),
                'L' if is_alone => pointer(LOCALS),
                'P' if is_alone => pointer(PRIVATES),
                '%' => format!("({})", self.number(depth)),
                '#' if self.random.u8(..self.wildness) == 0 => format!("({})", self.number(depth)),
                '#' => format!("(({}) & 1)", self.number(depth)),
                '@' => self.block(depth - 1, 2),
                other => other.into(),
            };
        }
        text
    }
}
