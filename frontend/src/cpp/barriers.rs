//! Barriers on the host, where one thread runs a whole group.
//!
//! A kernel with barriers becomes a function that runs one work-item from a numbered state to its
//! next barrier, and returns that barrier's number. What must outlast a barrier is kept in the
//! work-item's frame. The prelude's `pq_run_in_steps` calls it in a loop over the group for each
//! state, with the state as a constant, so that the compiler keeps only the code which it reaches.
//!
//! Each function with barriers that the kernel calls is a block of the same C++ function. As there
//! is no recursion, a call is a `goto`, with the way back noted in the frame.

use std::collections::{BTreeMap, BTreeSet};

use super::{Writer, type_name};
use crate::analysis::Kernel;
use crate::builtins::Form;
use crate::operator::Op;
use crate::tree::{Expr, ExprKind, Loop, Stmt};
use crate::types::Ty;

/// More variables than this stay in the frame, instead of being copied at each barrier.
const MOST_COPIED: usize = 48;

#[derive(Default)]
pub struct Machine {
    barriers: usize,
    /// Numbers the labels and fields that are made up.
    serial: usize,
    /// The variables that are used where they lie in the frame.
    resident: BTreeSet<usize>,
    /// The variables in scope that are C++ locals, with a copy in the frame.
    copied: Vec<usize>,
    /// The frame's members.
    fields: BTreeSet<String>,
    /// For each function, the numbers of its calls.
    calls: BTreeMap<usize, Vec<usize>>,
}

impl Writer<'_> {
    fn machine(&mut self) -> &mut Machine {
        self.machine.as_mut().expect("only a state machine pauses")
    }

    /// Writes the frame and the function. Returns the number of states, counting the start.
    pub(super) fn state_machine(&mut self, kernel: &Kernel) -> usize {
        let before = std::mem::take(&mut self.out);
        self.machine = Some(Machine::default());
        for &id in &kernel.with_barriers {
            self.machine_block(id, id == kernel.function);
        }
        let machine = self.machine.take().expect("set above");
        let blocks = std::mem::replace(&mut self.out, before);

        let id = kernel.function;
        let fields = machine.fields.into_iter().collect::<String>();
        self.line(format!("struct frame{id} {{\nint state;\n{fields}}};"));
        let params = self.program.functions[id].params.iter();
        let params: String = params
            .map(|own| format!(", {}", self.declaration(own.variable)))
            .collect();
        self.line(format!(
            "PQ_INLINE int {}(const pq_ids& pq, frame{id}& pq_item, int pq_state{params}) {{",
            self.function_name(id)
        ));
        let resumes =
            (1..=machine.barriers).map(|state| format!("case {state}: goto resume{state};\n"));
        self.line(format!(
            "switch (pq_state) {{\n{}}}\n{blocks}",
            resumes.collect::<String>()
        ));
        for (callee, calls) in machine.calls {
            let ways = calls
                .iter()
                .map(|call| format!("case {call}: goto back{call};\n"));
            self.line(format!(
                "end{callee}: switch (pq_item.caller{callee}) {{\n{}}}",
                ways.collect::<String>()
            ));
        }
        self.line(format!("end{id}: return -1;\n}}"));
        machine.barriers + 1
    }

    fn machine_block(&mut self, id: usize, is_entry: bool) {
        let function = &self.program.functions[id];
        let body = function.defined();
        self.function = id;
        self.line(format!("start{id}: {{"));
        for &temporary in &body.temporaries {
            if self.program.variables[temporary].is_addressed {
                self.make_resident(temporary);
            }
            self.line(format!("{};", self.declaration(temporary)));
        }
        for param in &function.params {
            let (variable, name) = (param.variable, self.variable_name(param.variable));
            let own = &self.program.variables[variable];
            if is_entry && (own.is_assigned || own.is_addressed) {
                self.keep(variable);
                self.line(format!("pq_item.{name} = {name};"));
            } else if !is_entry && self.keep(variable) {
                self.line(format!(
                    "{}; {name} = pq_item.{name};",
                    self.declaration(variable)
                ));
            }
        }
        self.block(&body.statements);
        self.machine().copied.clear();
        self.line(format!("goto end{id};\n}}"));
    }

    /// Gives a variable a place in the frame. Returns whether it is also a C++ local.
    fn keep(&mut self, id: usize) -> bool {
        let variable = &self.program.variables[id];
        // A `goto` can make a variable outlast a barrier that stands before its declaration.
        let has_labels = !self.program.functions[self.function]
            .defined()
            .labels
            .is_empty();
        let stays = variable.is_addressed || variable.ty.is_aggregate() || has_labels;
        if stays || self.machine().copied.len() == MOST_COPIED {
            self.make_resident(id);
            return false;
        }
        self.add_field(self.declaration(id));
        self.machine().copied.push(id);
        true
    }

    fn make_resident(&mut self, id: usize) {
        self.add_field(self.declaration(id));
        self.machine().resident.insert(id);
    }

    fn add_field(&mut self, declaration: String) {
        self.machine().fields.insert(declaration + ";\n");
    }

    fn next_serial(&mut self) -> usize {
        self.machine().serial += 1;
        self.machine().serial
    }

    /// A new member of the frame.
    fn slot(&mut self, ty: &Ty) -> String {
        let name = format!("slot{}", self.next_serial());
        self.add_field(format!("{} {name}", type_name(ty)));
        format!("pq_item.{name}")
    }

    pub(super) fn is_in_frame(&self, id: usize) -> bool {
        self.machine
            .as_ref()
            .is_some_and(|machine| machine.resident.contains(&id))
    }

    /// Whether a work-item can stop at a barrier within this expression.
    pub(super) fn pauses(&self, expr: &Expr) -> bool {
        self.machine.is_some()
            && expr.has_effects
            && match &expr.kind {
                ExprKind::Call(id, _) if self.analysis.facts[*id].has_barrier => true,
                ExprKind::Builtin(builtin, _) if builtin.form == Form::Barrier => true,
                kind => kind
                    .operands()
                    .into_iter()
                    .any(|operand| self.pauses(operand)),
            }
    }

    fn any_pauses(&self, statements: &[Stmt]) -> bool {
        statements.iter().any(|statement| match statement {
            Stmt::Expr(expr) | Stmt::Declare(_, Some(expr)) | Stmt::Return(Some(expr)) => {
                self.pauses(expr)
            }
            Stmt::Block(body) => self.any_pauses(body),
            Stmt::If(test, then, otherwise) => {
                self.pauses(test) || self.any_pauses(then) || self.any_pauses(otherwise)
            }
            Stmt::Switch(value, body) => self.pauses(value) || self.any_pauses(body),
            Stmt::Loop(own) => {
                own.test
                    .iter()
                    .chain(&own.step)
                    .any(|expr| self.pauses(expr))
                    || self.any_pauses(&own.body)
            }
            _ => false,
        })
    }

    /// `Some` if the variables that this block declares must outlast a barrier.
    pub(super) fn enter_scope(&self, statements: &[Stmt]) -> Option<usize> {
        let machine = self.machine.as_ref()?;
        self.any_pauses(statements).then_some(machine.copied.len())
    }

    pub(super) fn leave_scope(&mut self, scope: Option<usize>) {
        if let Some(outer) = scope {
            self.machine().copied.truncate(outer);
        }
    }

    pub(super) fn declare_lasting(&mut self, id: usize, value: Option<&Expr>) {
        let is_local = self.keep(id);
        if is_local {
            self.line(format!("{};", self.declaration(id)));
        }
        let Some(value) = value else { return };
        let (value, name) = (self.full_expression(value), self.variable(id));
        self.line(format!("{name} = {value};"));
        // One that never changes is saved here and only here.
        if is_local && !self.program.variables[id].is_assigned {
            self.line(format!("pq_item.{name} = {name};"));
        }
    }

    /// An expression that is not part of another.
    pub(super) fn full_expression(&mut self, expr: &Expr) -> String {
        if self.pauses(expr) {
            expr.any(&mut |part| {
                if let ExprKind::Assign(target, _) = &part.kind
                    && let ExprKind::Variable(id) = target.kind
                    && self.program.variables[id].name.is_empty()
                {
                    self.make_resident(id);
                }
                false
            });
        }
        self.value(expr)
    }

    /// Writes `leave` between code that saves the variables and code that restores them.
    fn pause(&mut self, leave: String) {
        let copied = self.machine().copied.clone();
        for &id in copied
            .iter()
            .filter(|&&id| self.program.variables[id].is_assigned)
        {
            self.line(format!("pq_item.{0} = {0};", self.variable_name(id)));
        }
        self.line(leave);
        for id in copied {
            self.line(format!("{0} = pq_item.{0};", self.variable_name(id)));
        }
    }

    /// If this operator orders its operands around a barrier, or is one, writes it as statements
    /// and returns what stands for its value.
    pub(super) fn pausing_expression(&mut self, expr: &Expr) -> Option<String> {
        const NOTHING: &str = "((void)0)";
        match &expr.kind {
            ExprKind::Builtin(builtin, arguments)
                if builtin.form == Form::Barrier && self.pauses(expr) =>
            {
                let arguments = self.values(arguments).join(", ");
                self.machine().barriers += 1;
                let state = self.machine().barriers;
                self.line(format!("{arguments};"));
                self.pause(format!("return {state};\nresume{state}:;"));
                Some(NOTHING.into())
            }
            ExprKind::Call(id, arguments)
                if self.analysis.facts[*id].has_barrier && self.pauses(expr) =>
            {
                self.pausing_call(*id, arguments);
                if expr.ty == Ty::Void {
                    return Some(NOTHING.into());
                }
                self.add_field(format!("{} result{id}", type_name(&expr.ty)));
                let slot = self.slot(&expr.ty);
                self.line(format!("{slot} = pq_item.result{id};"));
                Some(slot)
            }
            ExprKind::Sequence(all) if self.pauses(expr) => {
                let (last, before) = all.split_last()?;
                before.iter().for_each(|part| self.store(part, None));
                Some(self.value(last))
            }
            ExprKind::Binary(op @ (Op::And | Op::Or), a, b)
                if !expr.ty.is_vector() && self.pauses(b) =>
            {
                let slot = self.slot(&expr.ty);
                self.store(a, Some(&slot));
                self.line(format!(
                    "if ({}{slot}) {{",
                    if *op == Op::Or { "!" } else { "" }
                ));
                self.store(b, Some(&slot));
                self.line("}");
                Some(slot)
            }
            ExprKind::Conditional(all) if self.pauses(expr) => {
                let slot = (expr.ty != Ty::Void).then(|| self.slot(&expr.ty));
                let test = self.value(&all[0]);
                self.line(format!("if ({test}) {{"));
                self.store(&all[1], slot.as_deref());
                self.line("} else {");
                self.store(&all[2], slot.as_deref());
                self.line("}");
                Some(slot.unwrap_or(NOTHING.into()))
            }
            _ => None,
        }
    }

    fn store(&mut self, value: &Expr, target: Option<&str>) {
        let value = self.value(value);
        self.line(target.map_or(format!("{value};"), |target| format!("{target} = {value};")));
    }

    fn pausing_call(&mut self, id: usize, arguments: &[Expr]) {
        let values = self.values(arguments);
        for (param, value) in self.program.functions[id].params.iter().zip(values) {
            self.line(format!(
                "pq_item.{} = {value};",
                self.variable_name(param.variable)
            ));
        }
        let call = self.next_serial();
        self.machine().calls.entry(id).or_default().push(call);
        self.add_field(format!("int caller{id}"));
        self.pause(format!(
            "pq_item.caller{id} = {call};\ngoto start{id};\nback{call}:;"
        ));
    }

    /// A loop whose test or step has a barrier, and so must be statements in its body.
    pub(super) fn pausing_loop(&mut self, own: &Loop) {
        let again = format!("again{}", self.next_serial());
        self.line(format!(
            "bool {again};\nfor ({again} = false;; {again} = true) {{\nif ({again}) {{"
        ));
        if let Some(step) = &own.step {
            let step = self.full_expression(step);
            self.line(format!("{step};"));
        }
        if !own.tests_last {
            self.line("}\n{");
        }
        if let Some(test) = &own.test {
            let test = self.full_expression(test);
            self.line(format!("if (!{test}) break;"));
        }
        self.line("}");
        self.block(&own.body);
        self.line("}");
    }
}
