//! Barriers on the host, where one thread runs a whole group.
//!
//! A kernel with barriers becomes a function that runs one work-item from a numbered state to its
//! next barrier, and returns that barrier's number. What must outlast a barrier is kept in a
//! frame. The prelude's `pq_run_in_steps` calls it in a loop over the group for each
//! state, with the state as a constant, so that the compiler keeps only the code which it reaches.
//!
//! Each function with barriers that the kernel calls is a block of the same C++ function. As there
//! is no recursion, a call is a `goto`, with the way back noted in a frame.

use std::collections::BTreeMap;

use super::frame::Frames;
use super::{Writer, uniform};
use crate::analysis::Kernel;
use crate::builtins::Form;
use crate::operator::Op;
use crate::tree::{Expr, ExprKind, Loop, Stmt};
use crate::types::Ty;

/// Up to this many barriers, each state gets a loop of its own. More would take too long to compile.
pub const MOST_WITH_OWN_LOOPS: usize = 15;

#[derive(Default)]
pub struct Machine {
    barriers: usize,
    /// Numbers the labels and fields that are made up.
    serial: usize,
    pub frames: Frames,
    /// For each function, the numbers of its calls.
    calls: BTreeMap<usize, Vec<usize>>,
}

impl Writer<'_> {
    pub(super) fn machine(&mut self) -> &mut Machine {
        self.machine.as_mut().expect("only a state machine pauses")
    }

    /// Writes the frames and the function. Returns the last state with a loop of its own, or -1.
    pub(super) fn state_machine(&mut self, kernel: &Kernel) -> isize {
        let before = std::mem::take(&mut self.out);
        self.machine = Some(Machine {
            frames: Frames::new(uniform::variables(self.program, self.analysis, kernel)),
            ..Machine::default()
        });
        for &id in &kernel.with_barriers {
            self.machine_block(id, id == kernel.function);
        }
        let machine = self.machine.take().expect("set above");
        let blocks = std::mem::replace(&mut self.out, before);

        let id = kernel.function;
        self.line(machine.frames.definitions(id));
        let params = self.program.functions[id].params.iter();
        let params: String = params
            .map(|own| format!(", {}", self.declaration(own.variable)))
            .collect();
        self.line(format!(
            "PQ_INLINE int {}(const pq_ids& pq, frame{id}& pq_item, group{id}& pq_group, int pq_state{params}) {{",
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
                "end{callee}: switch ({}) {{\n{}}}",
                machine.frames.place(&format!("caller{callee}")),
                ways.collect::<String>()
            ));
        }
        self.line(format!("end{id}: return -1;\n}}"));
        match machine.barriers {
            last @ ..=MOST_WITH_OWN_LOOPS => last as isize,
            _ => -1,
        }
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
                let home = self.home(variable);
                self.line(format!("{home} = {name};"));
            } else if !is_entry && let Some(home) = self.keep(variable) {
                self.line(format!("{}; {name} = {home};", self.declaration(variable)));
            }
        }
        self.block(&body.statements);
        self.frames().copied.clear();
        self.line(format!("goto end{id};\n}}"));
    }

    fn next_serial(&mut self) -> usize {
        self.machine().serial += 1;
        self.machine().serial
    }

    /// A new member of the work-item's frame.
    fn slot(&mut self, ty: &Ty) -> String {
        let name = format!("slot{}", self.next_serial());
        self.own_member(&name, ty)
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
        self.any_pauses(statements)
            .then_some(machine.frames.copied.len())
    }

    pub(super) fn leave_scope(&mut self, scope: Option<usize>) {
        if let Some(outer) = scope {
            self.frames().copied.truncate(outer);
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
                let result = self.own_member(&format!("result{id}"), &expr.ty);
                let slot = self.slot(&expr.ty);
                self.line(format!("{slot} = {result};"));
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
            let home = self.home(param.variable);
            self.line(format!("{home} = {value};"));
        }
        let call = self.next_serial();
        self.machine().calls.entry(id).or_default().push(call);
        let name = format!("caller{id}");
        let caller = self.frames().member(&name, format!("int {name}"), true);
        self.pause(format!("{caller} = {call};\ngoto start{id};\nback{call}:;"));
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
