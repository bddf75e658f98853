//! The kernels' parameters in full, as a binding for another language needs them.

use std::collections::HashMap;

use crate::ir::Program;
use crate::types::{Records, Ty};
use crate::{ImageKind, Number, Param, ParamKind, Unit};

/// A program's kernels, and the structs that they take.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    /// In source order.
    pub kernels: Vec<Entry>,
    /// Each after those that it holds.
    pub structs: Vec<Struct>,
}

/// A kernel.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The name in the source.
    pub name: String,
    /// The declared parameters, with their names.
    pub params: Vec<(String, Takes)>,
    /// Its declaration, and the layout of each struct in it. Where two are equal, the same arguments
    /// mean the same to both kernels.
    pub declaration: String,
}

/// What a parameter takes.
#[derive(Clone, Debug)]
pub enum Takes {
    /// A value.
    Value(Shape),
    /// A buffer. The shape is `None` for `void`, and for a struct that is only declared.
    Buffer(Option<Shape>),
    /// Work-group memory, likewise.
    Local(Option<Shape>),
    /// Signals of this many bytes.
    Signal(usize),
    /// An image.
    Image(ImageKind),
    /// A `sampler_t`.
    Sampler,
}

/// A type as it lies in memory. A `bool`, a pointer and the like are unsigned integers.
#[derive(Clone, Debug)]
pub enum Shape {
    /// A number, and whether it is a signed integer.
    Number(Number, bool),
    /// An array, or a vector with the lanes that it has room for.
    Array(Box<Shape>, usize),
    /// An index into [`Interface::structs`].
    Struct(usize),
}

/// A struct or union.
#[derive(Clone, Debug)]
pub struct Struct {
    /// That of its first `typedef`, or else its tag, which may be empty.
    pub name: String,
    /// Whether its members overlap.
    pub is_union: bool,
    /// `sizeof`.
    pub size: usize,
    /// In order of declaration.
    pub members: Vec<Member>,
}

/// A member of a struct or union.
#[derive(Clone, Debug)]
pub struct Member {
    /// Empty for an anonymous struct or union.
    pub name: String,
    /// Its type.
    pub shape: Shape,
    /// `offsetof`.
    pub offset: usize,
    /// `sizeof`.
    pub size: usize,
}

impl Unit {
    /// Its kernels' parameters in full.
    pub fn interface(&self) -> Interface {
        let program: &Program = &self.program;
        let mut shapes = Shapes {
            records: &program.records,
            indices: HashMap::new(),
            structs: Vec::new(),
        };
        let mut kernels: Vec<Entry> = Vec::new();
        for kernel in &program.kernels {
            let declared = program.functions[kernel.function].declared();
            let (mut params, mut spelled, mut reached) = (Vec::new(), Vec::new(), Vec::new());
            for (own, param) in declared.zip(kernel.signature.declared()) {
                let ty: &Ty = &program.variables[own.variable].ty;
                params.push((param.name.clone(), shapes.takes(param, ty)));
                spelled.push(spell_param(&program.records, param, ty));
                reach(&program.records, ty, &mut reached);
            }
            let name: String = kernel.signature.name.clone();
            let mut lines = vec![format!("kernel void {name}({})", spelled.join(", "))];
            lines.extend(reached.iter().map(|&id| spell_layout(&program.records, id)));
            kernels.push(Entry {
                name,
                params,
                declaration: lines.join("\n"),
            });
        }
        let structs = shapes.structs;
        Interface { kernels, structs }
    }
}

struct Shapes<'a> {
    records: &'a Records,
    /// Of each record in `structs`.
    indices: HashMap<usize, usize>,
    structs: Vec<Struct>,
}

impl Shapes<'_> {
    fn takes(&mut self, param: &Param, ty: &Ty) -> Takes {
        let mut pointee = || (param.ty.size > 0).then(|| self.shape(ty.pointee().0));
        match (param.image, param.kind) {
            (Some(kind), _) => Takes::Image(kind),
            (_, ParamKind::Buffer { .. }) => Takes::Buffer(pointee()),
            (_, ParamKind::Local) => Takes::Local(pointee()),
            (_, ParamKind::Signal) => Takes::Signal(param.ty.size),
            (_, ParamKind::Value) if param.ty.name == "sampler_t" => Takes::Sampler,
            (_, ParamKind::Value) => Takes::Value(self.shape(ty)),
        }
    }

    fn shape(&mut self, ty: &Ty) -> Shape {
        let size = self.records.size(ty) as usize;
        match ty {
            Ty::Scalar(lane) if lane.is_float() => Shape::Number(Number::Float(size), false),
            Ty::Scalar(lane) => Shape::Number(Number::Integer(size), lane.is_signed()),
            Ty::Vector(lane, _) => {
                let lanes: usize = size / lane.size() as usize;
                Shape::Array(Box::new(self.shape(&Ty::Scalar(*lane))), lanes)
            }
            Ty::Array(element, length) => {
                Shape::Array(Box::new(self.shape(element)), length.unwrap_or(0) as usize)
            }
            Ty::Record(id) => Shape::Struct(self.index(*id, size)),
            _ => Shape::Number(Number::Integer(size), false),
        }
    }

    fn index(&mut self, id: usize, size: usize) -> usize {
        if let Some(&index) = self.indices.get(&id) {
            return index;
        }
        let records: &Records = self.records;
        let record = &records.all[id];
        let members = record.fields.iter().map(|field| Member {
            name: field.name.to_string(),
            shape: self.shape(&field.ty),
            offset: field.offset as usize,
            size: records.size(&field.ty) as usize,
        });
        let members: Vec<Member> = members.collect();
        self.structs.push(Struct {
            name: record.alias.as_ref().unwrap_or(&record.tag).to_string(),
            is_union: record.is_union,
            size,
            members,
        });
        self.indices.insert(id, self.structs.len() - 1);
        self.structs.len() - 1
    }
}

/// Adds the complete records that a type holds or points to.
fn reach(records: &Records, ty: &Ty, reached: &mut Vec<usize>) {
    match ty {
        Ty::Pointer(inner, _) | Ty::Array(inner, _) => reach(records, inner, reached),
        Ty::Record(id) if records.layout(ty).is_some() && !reached.contains(id) => {
            reached.push(*id);
            let held = records.all[*id].fields.iter();
            for field in held.filter(|field| !field.ty.is_pointer()) {
                reach(records, &field.ty, reached);
            }
        }
        _ => {}
    }
}

fn spell(records: &Records, ty: &Ty) -> String {
    match ty {
        Ty::Array(element, Some(length)) => format!("{}[{length}]", spell(records, element)),
        Ty::Record(id) => {
            (records.all[*id].alias.as_deref()).map_or_else(|| records.spell(ty), str::to_owned)
        }
        _ => records.spell(ty),
    }
}

fn spell_param(records: &Records, param: &Param, ty: &Ty) -> String {
    let name: &str = &param.name;
    match (param.image, ty) {
        (Some(kind), _) => format!("{} {name}", kind.name()),
        (_, Ty::Pointer(to, at)) => {
            let constness = if at.is_const { " const" } else { "" };
            format!(
                "{}{constness} {} *{name}",
                at.space.name(),
                spell(records, to)
            )
        }
        _ if param.ty.name == "sampler_t" => format!("sampler_t {name}"),
        _ => format!("{} {name}", spell(records, ty)),
    }
}

fn spell_layout(records: &Records, id: usize) -> String {
    let ty = Ty::Record(id);
    let members = records.all[id].fields.iter().map(|field| {
        format!(
            "{} {} at {}",
            spell(records, &field.ty),
            field.name,
            field.offset
        )
    });
    let members: String = members.collect::<Vec<_>>().join(", ");
    format!(
        "{} has {} bytes: {members}",
        spell(records, &ty),
        records.size(&ty)
    )
}
