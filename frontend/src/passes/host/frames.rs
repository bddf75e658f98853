//! Where a variable is kept across a barrier on the host.
//!
//! What a step loads from a work-item's frame keeps the loop over the group from being vectorised.
//! So a variable that follows from the ids is computed again, and a uniform one is kept in a frame
//! that the group shares. Each work-item starts a step from the same copy of that.

use std::collections::{HashMap, HashSet};

use crate::builtins::Form;
use crate::ir::{Body, Expr, ExprKind, Program, Stmt};
use crate::operator::Op;
use crate::source::Pos;
use crate::types::{Field, INT, Qualifiers, Ty};

/// More variables than this stay in a frame, instead of being copied at each barrier.
const MOST_COPIED: usize = 48;
/// The group's frame is copied for each work-item, which is free only while it fits registers.
const MOST_SHARED: usize = 32;
/// The operators and operands of an expression that is computed again at each barrier.
const MOST_RECOMPUTED: usize = 24;

struct Frame {
    record: usize,
    /// The parameter that points to it.
    pointer: usize,
    fields: Vec<Field>,
}

pub struct Frames<'a> {
    pub program: &'a mut Program,
    pos: Pos,
    /// `None` if work-items may part ways, and so can share nothing.
    uniform: Option<HashSet<usize>>,
    /// The work-item's and the group's.
    frames: [Frame; 2],
    homes: HashMap<usize, Expr>,
    /// The variables that are used where they lie in a frame.
    resident: HashSet<usize>,
    /// The variables in scope that stay variables, each with the expression that restores it.
    pub copied: Vec<(usize, Expr)>,
    /// A `goto` can make a variable outlast a barrier that stands before its declaration.
    pub has_labels: bool,
}

impl<'a> Frames<'a> {
    pub fn new(program: &'a mut Program, uniform: Option<HashSet<usize>>, pos: Pos) -> Self {
        let frames = ["item", "group"].map(|name| {
            let record: usize = program.add_struct(name);
            let pointer = Ty::Record(record).pointer(Qualifiers::default());
            Frame {
                record,
                pointer: program.add_private(name, pointer),
                fields: Vec::new(),
            }
        });
        let mut new = Self {
            program,
            pos,
            uniform,
            frames,
            homes: HashMap::new(),
            resident: HashSet::new(),
            copied: Vec::new(),
            has_labels: false,
        };
        if new.uniform.is_none() {
            new.member("state", INT, 0, false);
        }
        new
    }

    /// Adds a member to one of the frames, and returns its place.
    pub fn member(&mut self, name: &str, ty: Ty, align: u64, is_uniform: bool) -> Expr {
        let has_room = self.uniform.is_some() && self.frames[1].fields.len() < MOST_SHARED;
        let frame: &mut Frame = &mut self.frames[usize::from(is_uniform && has_room)];
        (frame.fields).push(self.program.field(name, ty.clone(), align));
        let whole: Expr = self.program.variable(frame.pointer, self.pos).pointee();
        whole.member(frame.fields.len() - 1, ty)
    }

    /// The variable's place in a frame.
    pub fn home(&mut self, id: usize) -> Expr {
        if !self.homes.contains_key(&id) {
            let own = self.program.variables[id].clone();
            let is_uniform = self.uniform.as_ref().is_some_and(|all| all.contains(&id));
            let home: Expr = self.member(&own.name, own.ty, own.align, is_uniform);
            self.homes.insert(id, home);
        }
        self.homes[&id].clone()
    }

    pub fn make_resident(&mut self, id: usize) {
        self.home(id);
        self.resident.insert(id);
    }

    fn can_copy(&self, id: usize) -> bool {
        let is_unaliased: bool = self.program.variables[id].is_unaliased();
        is_unaliased && !self.has_labels && self.copied.len() < MOST_COPIED
    }

    /// Gives a variable a place in a frame. Returns that, if the variable also stays a variable.
    pub fn keep(&mut self, id: usize) -> Option<Expr> {
        if !self.can_copy(id) {
            self.make_resident(id);
            return None;
        }
        let home: Expr = self.home(id);
        self.copied.push((id, home.clone()));
        Some(home)
    }

    /// Declares a variable that must outlast a barrier.
    pub fn declare(&mut self, id: usize, value: Option<Expr>, out: &mut Vec<Stmt>) {
        let is_fixed: bool = !self.program.variables[id].is_assigned;
        if let Some(value) = &value
            && is_fixed
            && self.is_cheap_to_repeat(value)
            && self.can_copy(id)
        {
            self.copied.push((id, value.clone()));
            return out.push(Stmt::Declare(id, Some(value.clone())));
        }
        let variable: Expr = self.program.variable(id, self.pos);
        let Some(home) = self.keep(id) else {
            return out.extend(value.map(|value| Stmt::Expr(variable.assigned(value))));
        };
        // One that never changes is saved here and only here.
        let save = (is_fixed && value.is_some()).then(|| Stmt::Expr(home.assigned(variable)));
        out.extend([Stmt::Declare(id, value)].into_iter().chain(save));
    }

    /// Whether it is a little integer arithmetic, which gives the same value all through its scope.
    fn is_cheap_to_repeat(&self, value: &Expr) -> bool {
        let mut parts: usize = 0;
        !value.any(&mut |part| {
            parts += 1;
            let repeats = match &part.kind {
                ExprKind::Variable(id) => {
                    let own = &self.program.variables[*id];
                    own.is_unaliased() && !own.is_assigned
                }
                ExprKind::Binary(Op::Div | Op::Rem, _, divisor) => divisor.is_literal(),
                ExprKind::Builtin(builtin, _) => builtin.form == Form::WithIds,
                ExprKind::Integer(_) | ExprKind::Binary(..) | ExprKind::Cast(_) => true,
                _ => false,
            };
            !repeats || part.ty.is_float() || part.has_effects || parts > MOST_RECOMPUTED
        })
    }

    /// Puts `leave` between statements that save the variables and statements that restore them.
    pub fn pause(&self, leave: impl IntoIterator<Item = Stmt>, out: &mut Vec<Stmt>) {
        let variable = |id: &usize| self.program.variable(*id, self.pos);
        let changing =
            (self.copied.iter()).filter(|(id, _)| self.program.variables[*id].is_assigned);
        out.extend(changing.map(|(id, home)| Stmt::Expr(home.clone().assigned(variable(id)))));
        out.extend(leave);
        let all = self.copied.iter();
        out.extend(all.map(|(id, value)| Stmt::Expr(variable(id).assigned(value.clone()))));
    }

    /// Moves the resident variables of `body` into the frames. Returns the frames' records, and the
    /// parameters that point to them.
    pub fn finish(self, body: &mut Body) -> ([usize; 2], [usize; 2]) {
        body.temporaries.retain(|id| !self.resident.contains(id));
        body.rewrite(|expr| {
            if let ExprKind::Variable(id) = expr.kind
                && self.resident.contains(&id)
            {
                *expr = self.homes[&id].clone().at(expr.place);
            }
        });
        let [item, group] = self.frames.map(|frame| {
            self.program.complete_struct(frame.record, frame.fields, 1);
            (frame.record, frame.pointer)
        });
        ([item.0, group.0], [item.1, group.1])
    }
}
