//! The words at the start of a declaration: storage, qualifiers and the base type.

use std::sync::Arc;

use super::attribute::Attributes;
use super::{Parser, Symbol, atomic};
use crate::image::Access;
use crate::lexer::{Kind, Token};
use crate::source::{Pos, Result};
use crate::types::{Qualifiers, Scalar, Space, Ty};

/// A type with all that a `typedef` can carry.
#[derive(Clone)]
pub struct Declared {
    pub ty: Ty,
    pub qualifiers: Qualifiers,
    /// What an attribute asks for, or 0.
    pub align: u64,
    /// Whether it is `size_t` or its like, whose size differs between devices.
    pub is_address_sized: bool,
}

impl Declared {
    pub fn new(ty: Ty, qualifiers: Qualifiers) -> Declared {
        Declared {
            ty,
            qualifiers,
            align: 0,
            is_address_sized: false,
        }
    }
}

pub struct Specifiers {
    pub base: Declared,
    /// The `typedef` name that gave the base type, if one did.
    pub alias: Option<Arc<str>>,
    pub is_typedef: bool,
    pub is_kernel: bool,
    /// `static` or `extern`.
    pub is_static: bool,
    pub attributes: Attributes,
}

#[derive(Clone, Copy, PartialEq)]
enum Word {
    Space(Space),
    Const,
    Volatile,
    Restrict,
    Typedef,
    Kernel,
    Static,
    Ignored,
    Attribute,
    Primitive,
    Tagged,
    Access(Access),
    TypeOf,
    Assertion,
    Unsupported(&'static str),
}

fn word(text: &str) -> Option<Word> {
    Some(match text {
        "global" | "__global" => Word::Space(Space::Global),
        "local" | "__local" => Word::Space(Space::Local),
        "constant" | "__constant" => Word::Space(Space::Constant),
        "private" | "__private" | "__generic" => Word::Space(Space::Private),
        "const" | "__const" | "__const__" => Word::Const,
        "volatile" | "__volatile" | "__volatile__" => Word::Volatile,
        "restrict" | "__restrict" | "__restrict__" => Word::Restrict,
        "typedef" => Word::Typedef,
        "kernel" | "__kernel" => Word::Kernel,
        "static" | "extern" => Word::Static,
        "inline" | "__inline" | "__inline__" => Word::Ignored,
        "__attribute__" | "__attribute" => Word::Attribute,
        "void" | "bool" | "_Bool" | "char" | "short" | "int" | "long" | "half" | "float"
        | "double" | "signed" | "unsigned" => Word::Primitive,
        "struct" | "union" | "enum" => Word::Tagged,
        "read_only" | "__read_only" => Word::Access(Access::Read),
        "write_only" | "__write_only" => Word::Access(Access::Write),
        "read_write" | "__read_write" => Word::Access(Access::ReadWrite),
        "auto" | "register" | "_Complex" | "_Atomic" | "_Alignas" | "_Generic" => {
            Word::Unsupported("not in OpenCL C")
        }
        "__asm" | "__asm__" => Word::Unsupported("inline assembly"),
        "__typeof__" | "__typeof" => Word::TypeOf,
        "_Static_assert" => Word::Assertion,
        _ => return None,
    })
}

pub fn is_keyword(text: &str) -> bool {
    word(text).is_some()
        || matches!(
            text,
            "if" | "else" | "for" | "while" | "do" | "switch" | "case" | "default"
        )
        || matches!(
            text,
            "break" | "continue" | "return" | "goto" | "sizeof" | "true" | "false"
        )
}

impl Parser<'_> {
    pub(super) fn starts_type(&self, token: &Token) -> bool {
        token.kind == Kind::Name
            && (word(&token.text).is_some()
                || self.alias(token).is_some()
                || self.is_generic(token))
    }

    /// `generic` is an ordinary name in OpenCL C 1.2, and stays one where a program declares it.
    fn is_generic(&self, token: &Token) -> bool {
        token.is("generic") && self.look_up("generic").is_none()
    }

    fn alias(&self, name: &Token) -> Option<Declared> {
        match self.look_up(&name.text) {
            Some(Symbol::Typedef(declared)) => Some(declared.clone()),
            Some(_) => None,
            None => {
                if let Some(declared) = atomic::named_type(&name.text, &self.program.records) {
                    return Some(declared);
                }
                let address_sized = self.program.records.address_sized(&name.text);
                let is_address_sized = address_sized.is_some();
                let ty = address_sized.or_else(|| Ty::named(&name.text))?;
                Some(Declared {
                    is_address_sized,
                    ..Declared::new(ty, Qualifiers::default())
                })
            }
        }
    }

    pub(super) fn eat_qualifier(&mut self, qualifiers: &mut Qualifiers) -> Result<bool> {
        match word(&self.peek().text) {
            Some(Word::Space(space)) => self.set_space(qualifiers, space)?,
            Some(Word::Const) => qualifiers.is_const = true,
            Some(Word::Volatile) => qualifiers.is_volatile = true,
            Some(Word::Restrict) => qualifiers.is_restrict = true,
            None if self.is_generic(self.peek())
                && (self.ahead(1).is("*") || self.ahead(1).kind == Kind::Name)
                && word(&self.ahead(1).text) != Some(Word::Attribute) => {}
            _ => return Ok(false),
        }
        self.bump();
        Ok(true)
    }

    fn set_space(&self, qualifiers: &mut Qualifiers, space: Space) -> Result<()> {
        if ![Space::Private, space].contains(&qualifiers.space) {
            return self.pos().fail("a type can be in only one address space");
        }
        qualifiers.space = space;
        Ok(())
    }

    /// A named type with the qualifiers that came before its name.
    fn qualified(&self, mut named: Declared, before: Qualifiers) -> Result<Declared> {
        if before.space != Space::Private {
            self.set_space(&mut named.qualifiers, before.space)?;
        }
        named.qualifiers.is_const |= before.is_const;
        named.qualifiers.is_volatile |= before.is_volatile;
        named.qualifiers.is_restrict |= before.is_restrict;
        Ok(named)
    }

    pub(super) fn specifiers(&mut self) -> Result<Specifiers> {
        let pos = self.pos();
        let mut found = Specifiers {
            base: Declared::new(Ty::Void, Qualifiers::default()),
            alias: None,
            is_typedef: false,
            is_kernel: false,
            is_static: false,
            attributes: Attributes::default(),
        };
        let (mut primitives, mut named) = (Vec::new(), false);
        let mut access = None;
        loop {
            if self.eat_qualifier(&mut found.base.qualifiers)? {
                continue;
            }
            let token = self.peek();
            let has_type = named || !primitives.is_empty();
            match word(&token.text) {
                Some(Word::Typedef) => found.is_typedef = true,
                Some(Word::Kernel) => found.is_kernel = true,
                Some(Word::Static) => found.is_static = true,
                Some(Word::Ignored) => {}
                Some(Word::Access(own)) => access = Some(own),
                Some(Word::Primitive) if !named => primitives.push(&*token.text),
                Some(Word::Unsupported(why)) => {
                    return token.pos.unsupported(format!("`{}` ({why})", token.text));
                }
                Some(Word::Attribute) => {
                    self.attributes(&mut found.attributes)?;
                    continue;
                }
                Some(Word::Tagged) if !has_type => {
                    (found.base.ty, named) = (self.nested(Self::tagged_type)?, true);
                    continue;
                }
                Some(Word::TypeOf) if !has_type => {
                    let declared = self.nested(Self::type_of)?;
                    (found.base, named) = (self.qualified(declared, found.base.qualifiers)?, true);
                    continue;
                }
                None if !has_type => {
                    let Some(alias) = self.alias(token) else {
                        return match token.kind {
                            _ if self.is_faulty(token) => token.pos.consequence(),
                            Kind::Name if token.text.starts_with("image2d_") => {
                                token.pos.unsupported(format!("`{}`", token.text))
                            }
                            Kind::Name => token.pos.fail(format!("unknown type `{}`", token.text)),
                            _ => self.expected("a type"),
                        };
                    };
                    let alias = self.qualified(alias, found.base.qualifiers)?;
                    (found.base, found.alias, named) = (alias, Some(token.text.clone()), true);
                }
                _ => break,
            }
            self.bump();
        }
        if !named {
            found.base.ty = primitive(&mut primitives, pos)?;
        }
        match (&mut found.base.ty, access) {
            (Ty::Image(_, own), Some(access)) => *own = access,
            (_, Some(access)) => {
                return pos.fail(format!("only an image can be `{}`", access.name()));
            }
            _ => {}
        }
        self.require(&found.base.ty, pos)?;
        Ok(found)
    }

    /// Checks that the device has this type, and notes what the translations must declare.
    pub(super) fn require(&mut self, ty: &Ty, pos: Pos) -> Result<()> {
        match ty {
            Ty::Scalar(Scalar::Double) | Ty::Vector(Scalar::Double, _) if !self.features.double => {
                return pos.fail("`double` is not supported by this device");
            }
            Ty::Scalar(Scalar::Double) | Ty::Vector(Scalar::Double, _) => {
                self.program.uses_double = true;
            }
            Ty::Signal(_) => self.program.uses_signals = true,
            _ => {}
        }
        Ok(())
    }
}

fn primitive(words: &mut [&str], pos: Pos) -> Result<Ty> {
    let written = words.join(" ");
    words.sort_unstable();
    let (sign, rest): (Vec<&str>, Vec<&str>) = words.iter().partition(|w| w.ends_with("signed"));
    let size = match rest[..] {
        ["char"] => 1,
        ["short"] | ["int", "short"] => 2,
        [] | ["int"] => 4,
        ["long"] | ["int", "long"] => 8,
        [.., "long", "long"] | ["double", "long"] => {
            return pos.unsupported(format!("`{written}`"));
        }
        _ => 0,
    };
    let ty = match (&sign[..], &rest[..]) {
        ([] | [_], _) if size > 0 => Some(Ty::Scalar(Scalar::integer(size, sign != ["unsigned"]))),
        ([], ["_Bool"]) => Ty::named("bool"),
        ([], [name]) => Ty::named(name),
        _ => None,
    };
    ty.ok_or_else(|| pos.fault(format!("`{written}` is not a type")))
}
