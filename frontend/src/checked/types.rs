//! The types of the checked form, in which each pointer is a struct that holds its bounds.

use std::sync::Arc;

use crate::ir::{Expr, ExprKind, Function, Program};
use crate::types::{Field, Qualifiers, Records, Scalar, Space, Ty, UINT, ULONG};

const SPACES: [Space; 4] = [Space::Private, Space::Global, Space::Constant, Space::Local];

pub fn bytes_in(space: Space) -> Ty {
    Ty::Scalar(Scalar::UChar).pointer(Qualifiers::of(space))
}

pub struct Types {
    /// With the layouts of the checked form.
    pub records: Records,
    /// By space: the record of its pointers.
    pointers: [usize; 4],
    /// By space: every pointer is aligned for its type, or at least to this many bytes.
    trusted: [u64; 4],
    /// By record: whether a value can leave some of its bytes undefined.
    gaps: Vec<bool>,
}

impl Types {
    pub fn new(program: &Program) -> Self {
        let mut scratch = Program {
            records: program.records.clone(),
            ..Program::default()
        };
        let declared: Vec<usize> = std::mem::take(&mut scratch.records.in_order);
        let mut types = Self {
            records: Records::default(),
            pointers: SPACES.map(|space| pointer_record(&mut scratch, space)),
            trusted: trusted_alignments(program),
            gaps: vec![false; program.records.all.len()],
        };
        for id in declared {
            let record = scratch.records.all[id].clone();
            types.gaps[id] = types.leaves_gaps(&program.records, id);
            if !record.holds_pointer {
                scratch.records.in_order.push(id);
                continue;
            }
            let lower = |own: &Field| Field {
                qualifiers: own.qualifiers,
                ..scratch.field(&own.name, types.lower(&own.ty), own.align)
            };
            let fields: Vec<Field> = record.fields.iter().map(lower).collect();
            scratch.complete_struct(id, fields, record.layout.map_or(1, |own| own.align));
            // No kernel that is checked uses such a union, but it is printed.
            scratch.records.all[id].is_union = false;
        }
        // The library's unions only carry a value from one work-item to another, gaps and all.
        let linked = (program.functions.iter()).filter(|own| own.is_linked && own.body.is_some());
        for variable in linked.flat_map(Function::variables) {
            if let Ty::Record(id) = program.variables[variable].ty {
                types.gaps[id] = false;
            }
        }
        types.records = scratch.records;
        types
    }

    pub fn lower(&self, ty: &Ty) -> Ty {
        match ty {
            Ty::Pointer(_, at) => Ty::Record(self.pointers[at.space as usize]),
            Ty::Array(element, length) => Ty::Array(Arc::new(self.lower(element)), *length),
            _ => ty.clone(),
        }
    }

    /// Whether it is what [`Self::lower`] makes of a pointer.
    pub fn is_pointer(&self, ty: &Ty) -> bool {
        matches!(ty, Ty::Record(id) if self.pointers.contains(id))
    }

    /// Of what the source calls a `ty`. A pointer to `void` counts bytes.
    pub fn size(&self, ty: &Ty) -> u64 {
        (self.records.layout(&self.lower(ty))).map_or(1, |layout| layout.size)
    }

    pub fn align(&self, ty: &Ty) -> u64 {
        self.records.align(&self.lower(ty))
    }

    /// The alignment that a pointer of this type is sure to have.
    pub fn sure_alignment(&self, pointer: &Ty) -> u64 {
        let (to, at) = pointer.pointee();
        // Memory that holds pointers is never cast.
        match self.records.holds_pointer(to) {
            true => self.align(to),
            false => self.align(to).min(self.trusted[at.space as usize]),
        }
    }

    pub fn has_doubtful_alignment(&self, space: Space) -> bool {
        self.trusted[space as usize] < u64::MAX
    }

    /// Of a type of the source.
    pub fn has_gaps(&self, ty: &Ty) -> bool {
        match ty {
            Ty::Array(element, _) => self.has_gaps(element),
            Ty::Record(id) => self.gaps[*id],
            _ => ty.width() == 3,
        }
    }

    fn leaves_gaps(&self, records: &Records, id: usize) -> bool {
        let record = &records.all[id];
        let sizes = record.fields.iter().map(|own| records.size(&own.ty));
        let filled: u64 = match record.is_union {
            true => sizes.min().unwrap_or(0),
            false => sizes.sum(),
        };
        filled < records.size(&Ty::Record(id))
            || record.fields.iter().any(|own| self.has_gaps(&own.ty))
    }

    /// Whether it is a part of a union with gaps, which another member may have left in it.
    pub fn overlaps_gap(&self, part: &Expr) -> bool {
        let (ExprKind::Member(of, _) | ExprKind::Lane(of, _) | ExprKind::Swizzle(of, _)) =
            &part.kind
        else {
            return false;
        };
        matches!(of.ty, Ty::Record(id) if self.records.all[id].is_union && self.gaps[id])
            || self.overlaps_gap(of)
    }

    /// The place that this is a member of, at any depth, and the offset within that.
    pub fn whole<'e>(&self, place: &'e Expr) -> (&'e Expr, u64) {
        let ExprKind::Member(of, index) = &place.kind else {
            return (place, 0);
        };
        let (whole, offset) = self.whole(of);
        (whole, offset + self.records.field(&of.ty, *index).offset)
    }

    /// Whether this address of a place, or of its first element, may reach no further than the place.
    /// That of any other member may reach its neighbours, as `(&point.x)[1]` does.
    pub fn confines(&self, address: &Expr) -> bool {
        let place: &Expr = address.kind.operands()[0];
        let ExprKind::Member(of, index) = &place.kind else {
            return false;
        };
        let is_closed_array: bool = match (&address.kind, &of.ty, &place.ty) {
            (ExprKind::Cast(_), Ty::Record(id), Ty::Array(_, length)) => {
                let fields: &[Field] = &self.records.all[*id].fields;
                // The language has no flexible array member, so this stands for one.
                let is_open: bool = *length == Some(1) && index + 1 == fields.len();
                // One without a name is a row of a packed array.
                !is_open && !fields[*index].name.is_empty()
            }
            _ => false,
        };
        is_closed_array || self.records.holds_pointer(&self.whole(place).0.ty)
    }
}

fn pointer_record(program: &mut Program, space: Space) -> usize {
    let fields = [
        ("base", bytes_in(space)),
        ("offset", ULONG),
        ("start", ULONG),
        ("size", ULONG),
        ("object", UINT),
    ];
    let fields = fields.map(|(name, ty)| program.field(name, ty, 0));
    let id: usize = program.add_struct("pointer");
    program.complete_struct(id, fields.into(), 1);
    id
}

/// Only a cast, or the address of a packed member, gives a pointer that is not aligned for its type.
fn trusted_alignments(program: &Program) -> [u64; 4] {
    let records: &Records = &program.records;
    let mut trusted = [u64::MAX; 4];
    for id in program.defined() {
        program.functions[id].defined().each_expression(|expr| {
            let (ExprKind::Cast(of) | ExprKind::AddressOf(of), Ty::Pointer(to, at)) =
                (&expr.kind, &expr.ty)
            else {
                return;
            };
            let given: u64 = match (&expr.kind, &of.ty) {
                (ExprKind::Cast(_), _) if of.is_null_pointer() => return,
                (ExprKind::Cast(_), Ty::Pointer(from, _)) => records.align(from),
                _ => of.member_alignment(records),
            };
            if given < records.align(to) {
                trusted[at.space as usize] = trusted[at.space as usize].min(given);
            }
        });
    }
    trusted
}
