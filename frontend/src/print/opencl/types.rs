//! Types and declarations as OpenCL C.

use super::Writer;
use crate::print::names;
use crate::print::statement::Printer;
use crate::types::{Qualifiers, Space, Ty};

/// Each word with a space after it.
fn words(all: [(bool, &str); 3]) -> String {
    let present = all.into_iter().filter(|(is_present, _)| *is_present);
    present.flat_map(|(_, word)| [word, " "]).collect()
}

/// Even `private` is spelled out, since from OpenCL C 2.0 on a pointer without it is generic.
fn pointee_qualifiers(own: Qualifiers) -> String {
    words([
        (true, own.space.name()),
        (own.is_const, "const"),
        (own.is_volatile, "volatile"),
    ])
}

fn aligned(align: u64) -> String {
    format!(" __attribute__((aligned({align})))")
}

impl Writer<'_> {
    /// Declares `inner` as a `ty` with these qualifiers.
    pub(super) fn declarator(&self, ty: &Ty, qualifiers: &str, inner: String) -> String {
        let base: String = match ty {
            Ty::Pointer(to, place) => {
                let inner = match **to {
                    Ty::Array(..) => format!("(*{qualifiers}{inner})"),
                    _ => format!("*{qualifiers}{inner}"),
                };
                return self.declarator(to, &pointee_qualifiers(*place), inner);
            }
            Ty::Array(element, length) => {
                let inner = format!("{inner}[{}]", length.unwrap_or(1));
                return self.declarator(element, qualifiers, inner);
            }
            Ty::Record(id) => names::record(self.program, *id),
            _ => self.program.records.spell(ty),
        };
        format!("{qualifiers}{base} {inner}").trim_end().into()
    }

    pub(super) fn type_name(&self, ty: &Ty) -> String {
        self.declarator(ty, "", String::new())
    }

    /// A variable's type and name. None is `const`, so that passes may assign to any.
    pub(super) fn declaration(&self, id: usize) -> String {
        let variable = &self.program.variables[id];
        let own: Qualifiers = variable.qualifiers;
        let qualifiers: String = words([
            (own.space != Space::Private, own.space.name()),
            (own.is_volatile, "volatile"),
            (own.is_restrict && variable.ty.is_pointer(), "restrict"),
        ]);
        let text = self.declarator(&variable.ty, &qualifiers, names::variable(self.program, id));
        match variable.align > self.program.records.align(&variable.ty) {
            true => text + &aligned(variable.align),
            false => text,
        }
    }

    pub(super) fn records(&mut self) {
        let (program, records) = (self.program, &self.program.records);
        for id in 0..records.all.len() {
            self.line(names::record(program, id) + ";");
        }
        for &id in &records.in_order {
            let (record, ty) = (&records.all[id], Ty::Record(id));
            self.line(names::record(program, id) + " {");
            let is_packed = (record.fields.iter()).any(|own| own.align < records.align(&own.ty));
            for (index, field) in record.fields.iter().enumerate() {
                let qualifiers = if field.qualifiers.is_volatile {
                    "volatile "
                } else {
                    ""
                };
                let mut text =
                    self.declarator(&field.ty, qualifiers, names::field(program, &ty, index));
                if field.align
                    > if is_packed {
                        1
                    } else {
                        records.align(&field.ty)
                    }
                {
                    text += &aligned(field.align);
                }
                self.line(text + ";");
            }
            let mut end = String::from(if is_packed {
                "} __attribute__((packed))"
            } else {
                "}"
            });
            if records.align(&ty) > record.fields.iter().map(|own| own.align).max().unwrap_or(1) {
                end += &aligned(records.align(&ty));
            }
            self.line(end + ";");
        }
    }
}
