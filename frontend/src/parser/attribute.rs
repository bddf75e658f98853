//! `__attribute__((…))`.

use super::Parser;
use crate::lexer::Kind;
use crate::source::Result;

#[derive(Clone, Copy, Default)]
pub struct Attributes {
    /// In bytes, or 0.
    pub align: u64,
    pub packed: bool,
    pub overloadable: bool,
    /// What `ext_vector_type` asks for.
    pub lanes: Option<u8>,
    pub required_group: Option<[usize; 3]>,
    pub sub_group_size: Option<u32>,
    pub resident_groups: Option<u32>,
    /// `always_inline` or `noinline`.
    pub inlines: Option<bool>,
}

/// Those that cannot change a result, and are passed over in silence.
const HINTS: &str = "always_inline artificial cold const convergent deprecated fallthrough flatten \
    hot maybe_unused may_alias noduplicate noinline nonnull noreturn nosvm nothrow \
    opencl_unroll_hint pure unused used vec_type_hint warn_unused_result work_group_size_hint";

/// Those of clang and the vendors that change what a program means, and so cannot be passed over.
const REFUSED: &str = "address_space alias blocks cleanup constructor destructor enable_if endian \
    ifunc matrix_type mode ms_struct neon_vector_type opencl_constant opencl_generic \
    opencl_global opencl_local opencl_private scalar_storage_order transparent_union \
    vector_size weakref";

fn is_among(list: &str, name: &str) -> bool {
    list.split(' ').any(|own| own == name)
}

/// For `__has_attribute`.
pub fn has_attribute(name: &str) -> bool {
    let heeded = "aligned ext_vector_type intel_reqd_sub_group_size overloadable packed \
        pq_resident_groups qcom_reqd_sub_group_size reqd_work_group_size";
    [heeded, HINTS]
        .iter()
        .any(|list| is_among(list, name.trim_matches('_')))
}

impl Parser<'_> {
    pub(super) fn attributes(&mut self, found: &mut Attributes) -> Result<()> {
        while self.eat_attribute_keyword() {
            self.expect("(")?;
            self.expect("(")?;
            while !self.eat(")") {
                if !self.eat(",") {
                    self.attribute(found)?;
                }
            }
            self.expect(")")?;
        }
        Ok(())
    }

    /// It does not read the attributes, whose expressions can declare things and hold more of them.
    pub(super) fn declares_after_attributes(&mut self) -> bool {
        let start: usize = self.at;
        while self.eat_attribute_keyword() && self.skip_parentheses().is_ok() {}
        let declares: bool = self.starts_declaration();
        self.at = start;
        declares
    }

    fn eat_attribute_keyword(&mut self) -> bool {
        self.eat("__attribute__") || self.eat("__attribute")
    }

    fn attribute_number(&mut self) -> Result<i128> {
        self.expect("(")?;
        let number: i128 = self.constant_integer()?;
        self.expect(")").map(|()| number)
    }

    fn attribute(&mut self, found: &mut Attributes) -> Result<()> {
        if self.peek().kind != Kind::Name {
            return self.expected("an attribute");
        }
        let name = self.bump();
        match name.text.trim_matches('_') {
            "packed" => found.packed = true,
            "always_inline" => found.inlines = Some(true),
            "noinline" => found.inlines = Some(false),
            "overloadable" => found.overloadable = true,
            "ext_vector_type" => {
                found.lanes = match self.attribute_number()? {
                    lanes @ (2 | 3 | 4 | 8 | 16) => Some(lanes as u8),
                    other => return name.pos.unsupported(format!("a vector of {other} lanes")),
                };
            }
            "aligned" if self.peek().is("(") => {
                let align = self.attribute_number()?;
                if !(1..=4096).contains(&align) || align.count_ones() != 1 {
                    return name
                        .pos
                        .fail("an alignment must be a power of two up to 4096");
                }
                found.align = found.align.max(align as u64);
            }
            "aligned" => return name.pos.unsupported("`aligned` without a size"),
            "reqd_work_group_size" => {
                let mut size = [0; 3];
                for (axis, before) in size.iter_mut().zip(["(", ",", ","]) {
                    self.expect(before)?;
                    *axis = match self.constant_integer()? {
                        size @ 1..=0xffff => size as usize,
                        _ => return name.pos.fail("a group's size must be from 1 to 65535"),
                    };
                }
                found.required_group = Some(size);
                self.expect(")")?;
            }
            "pq_resident_groups" => {
                found.resident_groups = match self.attribute_number()? {
                    count @ 1..=32 => Some(count as u32),
                    _ => return name.pos.fail("resident groups must be from 1 to 32"),
                };
            }
            "intel_reqd_sub_group_size" => {
                found.sub_group_size = match self.attribute_number()? {
                    size @ 1..=128 if size.count_ones() == 1 => Some(size as u32),
                    _ => {
                        return name
                            .pos
                            .fail("a sub-group's size must be a power of two up to 128");
                    }
                };
            }
            // Of the 128 lanes that Qualcomm's larger GPUs have.
            "qcom_reqd_sub_group_size" => {
                self.expect("(")?;
                found.sub_group_size = match &*self.bump().text {
                    "\"half\"" => Some(64),
                    "\"full\"" => Some(128),
                    _ => return name.pos.fail("expected \"half\" or \"full\""),
                };
                self.expect(")")?;
            }
            other if is_among(REFUSED, other) || other.contains("reqd_") => {
                return name.pos.unsupported(format!("the attribute `{other}`"));
            }
            hint => {
                if !is_among(HINTS, hint) {
                    let message = format!("the attribute `{hint}` is unknown, and has no effect");
                    self.faults.warn(name.pos, message);
                }
                self.skip_parentheses()?;
            }
        }
        Ok(())
    }

    fn skip_parentheses(&mut self) -> Result<()> {
        let mut open = usize::from(self.eat("("));
        while open > 0 {
            if self.peek().kind == Kind::End {
                return self.expected("`)`");
            }
            let token = self.bump();
            open = open + usize::from(token.is("(")) - usize::from(token.is(")"));
        }
        Ok(())
    }
}
