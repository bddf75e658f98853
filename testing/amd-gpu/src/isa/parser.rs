//! The disassembler's text to an `Instruction`. Whatever is not understood is an error.

use super::instruction::{EXEC, FIRST_ACCUMULATOR, Field, Instruction, M0, Operand, Place, VCC};
use crate::address_space::{PRIVATE_APERTURE, SHARED_APERTURE};

/// These say nothing that matters here, or are read from the instruction's bits.
const PASSED_OVER: &[&str] = &[
    "sc1", "nt", "glc", "vmcnt", "lgkmcnt", "expcnt", "sendmsg", "gpr_idx", "hwreg",
];

pub fn parse(bits: u64, size: u64, text: String) -> Instruction {
    let words = split(text.split("//").next().unwrap_or_default());
    let (name, encoding) = match words[0].rsplit_once('_') {
        Some((name, encoding @ ("e32" | "e64" | "sdwa" | "dpp"))) => (name, encoding),
        _ => (words[0], ""),
    };
    let mut instruction = Instruction {
        bits,
        size,
        text: text.clone(),
        name: name.into(),
        is_dpp: encoding == "dpp",
        ..Instruction::default()
    };
    for word in &words[1..] {
        if add(&mut instruction, word).is_none() {
            instruction.unsupported(&format!("`{word}`"));
        }
    }
    instruction
}

/// Splits at the commas and spaces that are outside brackets.
fn split(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c: char| {
        depth += i32::from("[(".contains(c)) - i32::from("])".contains(c));
        depth == 0 && (c == ',' || c.is_whitespace())
    };
    text.split(is_separator).filter(|w| !w.is_empty()).collect()
}

fn add(instruction: &mut Instruction, word: &str) -> Option<()> {
    let (key, rest) = word.split_at(word.find([':', '[', '(']).unwrap_or(word.len()));
    match (key, rest.strip_prefix(':')) {
        _ if PASSED_OVER.contains(&key) => {}
        // Those of a DPP instruction are all in its second word.
        _ if instruction.is_dpp && is_dpp_control(key) => {}
        ("clamp", None) => instruction.clamp = true,
        ("sc0", None) => instruction.sc0 = true,
        (_, Some(value)) => add_modifier(instruction, key, value)?,
        _ => instruction.operands.push(operand(word)?),
    }
    Some(())
}

fn is_dpp_control(key: &str) -> bool {
    let prefixes = ["row_", "wave_", "quad_perm", "bank_mask", "bound_ctrl"];
    prefixes.iter().any(|prefix| key.starts_with(prefix))
}

fn add_modifier(instruction: &mut Instruction, key: &str, value: &str) -> Option<()> {
    let (name, operands) = (&instruction.name, &mut instruction.operands);
    let first_source = if name.contains("_co_") { 2 } else { 1 };
    let packing = &mut instruction.packing;
    match key {
        "offset" if name == "ds_swizzle_b32" => {}
        "offset" | "offset0" => instruction.offsets[0] = integer(value)?,
        "offset1" => instruction.offsets[1] = integer(value)?,
        "mul" => instruction.factor = Some(value.parse().ok()?),
        "div" => instruction.factor = Some(value.parse::<f64>().ok()?.recip()),
        "dst_sel" => operands[0].field = field(value)?,
        "src0_sel" => operands[first_source].field = field(value)?,
        "src1_sel" => operands[first_source + 1].field = field(value)?,
        "dst_unused" => {
            operands[0].sign_extends = value == "UNUSED_SEXT";
            operands[0].preserves = value == "UNUSED_PRESERVE";
        }
        "op_sel" if name.starts_with("v_pk_") || name.contains("_mix") => {
            packing.op_sel = flags(value)?;
        }
        // It picks the high half of each source, and lastly of the destination.
        "op_sel" => {
            let (chosen, count) = (flags(value)?, operands.len());
            for bit in (0..count).filter(|bit| chosen >> bit & 1 == 1) {
                let operand = &mut operands[(bit + 1) % count];
                (operand.field, operand.preserves) = (Some(Field::half(true)), true);
            }
        }
        "op_sel_hi" => packing.op_sel_hi = Some(flags(value)?),
        "neg_lo" => packing.neg_lo = flags(value)?,
        "neg_hi" => packing.neg_hi = flags(value)?,
        _ => return None,
    }
    Some(())
}

fn inside<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

/// A list such as `[0,1,1]`, with its first item as the lowest bit.
fn flags(text: &str) -> Option<u32> {
    let mut items = inside(text, "[", "]")?.rsplit(',');
    items.try_fold(0, |bits, item| Some(bits << 1 | item.parse::<u32>().ok()?))
}

fn field(text: &str) -> Option<Option<Field>> {
    let (width, index) = match text.split_once('_') {
        Some(("BYTE", index)) => (8, index),
        Some(("WORD", index)) => (16, index),
        _ => return (text == "DWORD").then_some(None),
    };
    let shift = width * index.parse::<u32>().ok()?;
    Some(Some(Field { shift, width }))
}

fn integer(text: &str) -> Option<i64> {
    match text.split_once("0x") {
        Some((sign, digits)) => {
            let size = u64::from_str_radix(digits, 16).ok()? as i64;
            Some(if sign == "-" { -size } else { size })
        }
        None => text.parse().ok(),
    }
}

fn operand(text: &str) -> Option<Operand> {
    let is_no_number = |rest: &&str| !rest.starts_with(|c: char| c.is_ascii_digit());
    let negated = inside(text, "neg(", ")").or(text.strip_prefix('-').filter(is_no_number));
    let text = negated.unwrap_or(text);
    let absolute = inside(text, "|", "|");
    let text = absolute.unwrap_or(text);
    let extended = inside(text, "sext(", ")");
    let (place, words) = place(extended.unwrap_or(text))?;
    Some(Operand {
        place,
        words,
        negated: negated.is_some(),
        absolute: absolute.is_some(),
        sign_extends: extended.is_some(),
        ..Operand::default()
    })
}

fn place(text: &str) -> Option<(Place, usize)> {
    let single = match text {
        "vcc" => return Some((Place::Scalar(VCC), 2)),
        "exec" => return Some((Place::Scalar(EXEC), 2)),
        "vcc_lo" => Place::Scalar(VCC),
        "vcc_hi" => Place::Scalar(VCC + 1),
        "exec_lo" => Place::Scalar(EXEC),
        "exec_hi" => Place::Scalar(EXEC + 1),
        "m0" => Place::Scalar(M0),
        "off" => Place::Off,
        "src_scc" => Place::Scc,
        "src_shared_base" => Place::Integer(SHARED_APERTURE as i64),
        "src_private_base" => Place::Integer(PRIVATE_APERTURE as i64),
        _ if text.starts_with(['s', 'v', 'a']) => return registers(text),
        _ if text.contains('.') => Place::Float(text.parse().ok()?),
        _ => {
            let text = inside(text, "lit(", ")").unwrap_or(text);
            let value = integer(text)?;
            match u32::try_from(value) {
                Ok(bits) if text.starts_with("0x") => Place::Literal(bits),
                _ => Place::Integer(value),
            }
        }
    };
    Some((single, 1))
}

/// Such as `v3` or `s[4:7]`.
fn registers(text: &str) -> Option<(Place, usize)> {
    let (file, numbers) = text.split_at(1);
    let range = inside(numbers, "[", "]").and_then(|range| range.split_once(':'));
    let (first, last) = range.unwrap_or((numbers, numbers));
    let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
    let place = match file {
        "s" => Place::Scalar(first),
        "v" => Place::Vector(first),
        _ => Place::Vector(FIRST_ACCUMULATOR + first),
    };
    Some((place, last - first + 1))
}
