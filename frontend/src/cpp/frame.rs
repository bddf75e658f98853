//! Where a variable is kept across a barrier on the host.
//!
//! What a step loads from a work-item's frame keeps the loop over the group from being vectorised.
//! So a variable that follows from the ids is computed again, and a uniform one is kept in a frame
//! that the group shares. Each work-item starts a step from the same copy of that.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Writer, type_name};
use crate::builtins::Form;
use crate::operator::Op;
use crate::tree::{Expr, ExprKind};
use crate::types::Ty;

/// More variables than this stay in a frame, instead of being copied at each barrier.
const MOST_COPIED: usize = 48;
/// The group's frame is copied for each work-item, which is free only while it fits registers.
const MOST_SHARED: usize = 32;
/// The operators and operands of an expression that is computed again at each barrier.
const MOST_RECOMPUTED: usize = 24;

#[derive(Default)]
pub struct Frames {
    /// `None` if work-items may part ways, and so can share nothing.
    uniform: Option<HashSet<usize>>,
    /// The declarations of each frame's members, by name.
    of_item: BTreeMap<String, String>,
    of_group: BTreeMap<String, String>,
    /// The variables that are used where they lie in a frame.
    resident: BTreeSet<usize>,
    /// The variables in scope that are C++ locals, each with the expression that restores it.
    pub copied: Vec<(usize, String)>,
}

impl Frames {
    pub fn new(uniform: Option<HashSet<usize>>) -> Self {
        Self {
            uniform,
            ..Self::default()
        }
    }

    /// Makes sure that there is such a member, and returns its place.
    pub fn member(&mut self, name: &str, declaration: String, is_uniform: bool) -> String {
        let is_shared = is_uniform && self.uniform.is_some() && self.of_group.len() < MOST_SHARED;
        if !self.of_item.contains_key(name) && !self.of_group.contains_key(name) {
            let frame = match is_shared {
                true => &mut self.of_group,
                false => &mut self.of_item,
            };
            frame.insert(name.into(), declaration + ";\n");
        }
        self.place(name)
    }

    pub fn place(&self, name: &str) -> String {
        match self.of_group.contains_key(name) {
            true => format!("pq_group.{name}"),
            false => format!("pq_item.{name}"),
        }
    }

    /// The two structs of kernel `id`. A work-item has a state of its own only if it needs one.
    pub fn definitions(&self, id: usize) -> String {
        let in_step: bool = self.uniform.is_some();
        let state = if in_step { "" } else { "int state;\n" };
        let [of_item, of_group] =
            [&self.of_item, &self.of_group].map(|frame| String::from_iter(frame.values().cloned()));
        format!(
            "struct frame{id} {{\n{state}{of_item}}};\n\
             struct group{id} {{\nstatic constexpr bool in_step = {in_step};\n{of_group}}};"
        )
    }
}

impl Writer<'_> {
    pub(super) fn frames(&mut self) -> &mut Frames {
        &mut self.machine().frames
    }

    /// The variable's place in a frame.
    pub(super) fn home(&mut self, id: usize) -> String {
        let (name, declaration) = (self.variable_name(id), self.declaration(id));
        let frames = self.frames();
        let is_uniform = frames.uniform.as_ref().is_some_and(|all| all.contains(&id));
        frames.member(&name, declaration, is_uniform)
    }

    /// The place of a variable that is used where it lies in a frame.
    pub(super) fn residence(&self, id: usize) -> Option<String> {
        let frames: &Frames = &self.machine.as_ref()?.frames;
        (frames.resident.contains(&id)).then(|| frames.place(&self.variable_name(id)))
    }

    pub(super) fn make_resident(&mut self, id: usize) {
        self.home(id);
        self.frames().resident.insert(id);
    }

    /// A member of the work-item's frame that is no variable.
    pub(super) fn own_member(&mut self, name: &str, ty: &Ty) -> String {
        let declaration = format!("{} {name}", type_name(ty));
        self.frames().member(name, declaration, false)
    }

    fn can_copy(&mut self, id: usize) -> bool {
        let variable = &self.program.variables[id];
        // A `goto` can make a variable outlast a barrier that stands before its declaration.
        let labels = &self.program.functions[self.function].defined().labels;
        variable.is_unaliased() && labels.is_empty() && self.frames().copied.len() < MOST_COPIED
    }

    /// Gives a variable a place in a frame. Returns that, if the variable is also a C++ local.
    pub(super) fn keep(&mut self, id: usize) -> Option<String> {
        if !self.can_copy(id) {
            self.make_resident(id);
            return None;
        }
        let home = self.home(id);
        self.frames().copied.push((id, home.clone()));
        Some(home)
    }

    pub(super) fn declare_lasting(&mut self, id: usize, value: Option<&Expr>) {
        let is_fixed = !self.program.variables[id].is_assigned;
        if let Some(value) = value.filter(|value| is_fixed && self.is_cheap_to_repeat(value))
            && self.can_copy(id)
        {
            let (value, name) = (self.value(value), self.variable_name(id));
            self.line(format!("{}; {name} = {value};", self.declaration(id)));
            return self.frames().copied.push((id, value));
        }
        let home: Option<String> = self.keep(id);
        if home.is_some() {
            self.line(format!("{};", self.declaration(id)));
        }
        let Some(value) = value else { return };
        let (value, name) = (self.full_expression(value), self.variable(id));
        self.line(format!("{name} = {value};"));
        // One that never changes is saved here and only here.
        if let Some(home) = home.filter(|_| is_fixed) {
            self.line(format!("{home} = {name};"));
        }
    }

    /// Whether it is a little integer arithmetic, which gives the same value all through its scope.
    fn is_cheap_to_repeat(&self, value: &Expr) -> bool {
        let mut parts: usize = 0;
        !value.any(&mut |part| {
            parts += 1;
            let is_float = part.ty.lanes().is_some_and(|(lane, _)| lane.is_float());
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
            !repeats || is_float || part.has_effects || parts > MOST_RECOMPUTED
        })
    }

    /// Writes `leave` between code that saves the variables and code that restores them.
    pub(super) fn pause(&mut self, leave: String) {
        let copied: Vec<(usize, String)> = self.frames().copied.clone();
        for (id, home) in &copied {
            if self.program.variables[*id].is_assigned {
                self.line(format!("{home} = {};", self.variable_name(*id)));
            }
        }
        self.line(leave);
        for (id, value) in copied {
            self.line(format!("{} = {value};", self.variable_name(id)));
        }
    }
}
