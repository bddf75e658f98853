//! What follows from a program's text. Nothing here changes the program.

mod calls;
mod signature;
mod uniform;

pub use calls::{callees_first, calls, kernels, order, reached};
pub use signature::{describe_kernels, local_offsets};
pub use uniform::{Pauses, Uniformity};

use crate::builtins::{Builtin, Form};
use crate::ir::{Expr, ExprKind, Function, Program, Stmt};
use crate::types::{Space, Ty};

/// It is out of date once a pass has run.
pub struct Analysis {
    /// By function. Only those in `order` are filled in.
    pub facts: Vec<Facts>,
    /// The functions that a kernel can reach, each after those that it calls.
    pub order: Vec<usize>,
    /// By function: the functions with barriers that it calls, once for each call.
    pub pausing_calls: Vec<Vec<usize>>,
    /// What [`Self::is_pause`] looks for.
    pub pauses_at: Pauses,
}

/// What holds of a function or of one that it calls.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    pub has_barrier: bool,
    /// The barriers in its own text.
    pub own_barriers: usize,
    /// Whether it uses a function of sub-groups or work-groups that is not yet lowered.
    pub has_collective: bool,
    /// A label counts as one.
    pub has_loop: bool,
    pub reads_ids: bool,
    pub observes_groups: bool,
    /// As in [`Kernel`](crate::ir::Kernel).
    pub tells_rows_apart: bool,
}

impl Analysis {
    pub fn of(program: &Program) -> Analysis {
        let mut analysis = Analysis {
            facts: vec![Facts::default(); program.functions.len()],
            order: order(program),
            pauses_at: Pauses::Barriers,
            pausing_calls: vec![Vec::new(); program.functions.len()],
        };
        for index in 0..analysis.order.len() {
            analysis.study(program, analysis.order[index]);
        }
        analysis
    }

    fn study(&mut self, program: &Program, id: usize) {
        let function: &Function = &program.functions[id];
        let takes_local = function.params.iter().any(|own| {
            matches!(program.variables[own.variable].ty, Ty::Pointer(_, at) if at.space == Space::Local)
        });
        let mut facts = Facts {
            reads_ids: function.is_kernel,
            observes_groups: takes_local || !function.defined().locals.is_empty(),
            ..Facts::default()
        };
        (function.defined())
            .each_statement(|own| facts.has_loop |= matches!(own, Stmt::Loop(_) | Stmt::Label(_)));
        function.defined().each_expression(|expr| match &expr.kind {
            ExprKind::Builtin(builtin, arguments) => {
                facts.own_barriers += usize::from(builtin.form == Form::Barrier);
                facts.has_collective |= builtin.is_collective();
                facts.reads_ids |= builtin.form == Form::WithIds;
                facts.observes_groups |= builtin.observes_groups();
                facts.tells_rows_apart |= tells_rows_apart(builtin, arguments);
            }
            ExprKind::Call(callee, _) => {
                let known: Facts = self.facts[*callee];
                self.pausing_calls[id].extend(known.has_barrier.then_some(callee));
                facts.has_collective |= known.has_collective;
                facts.has_loop |= known.has_loop;
                facts.reads_ids |= known.reads_ids;
                facts.observes_groups |= known.observes_groups;
                facts.tells_rows_apart |= known.tells_rows_apart;
            }
            _ => {}
        });
        facts.has_barrier = facts.own_barriers + self.pausing_calls[id].len() > 0;
        self.facts[id] = facts;
    }

    /// The functions with barriers that a kernel reaches, itself first.
    pub fn with_barriers(&self, kernel: usize) -> Vec<usize> {
        match self.facts[kernel].has_barrier {
            true => calls::breadth_first(kernel, |id| self.pausing_calls[id].iter().copied()),
            false => Vec::new(),
        }
    }

    /// Whether this is a pause, or a call of a function with one.
    pub fn is_pause(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Call(id, _) if self.pauses_at == Pauses::Barriers => {
                self.facts[*id].has_barrier
            }
            ExprKind::Call(id, _) => self.facts[*id].has_collective,
            ExprKind::Builtin(builtin, _) if self.pauses_at == Pauses::Barriers => {
                builtin.form == Form::Barrier
            }
            ExprKind::Builtin(builtin, _) => builtin.form == Form::Collective,
            _ => false,
        }
    }

    /// Whether a work-item can stop at a barrier within this expression.
    pub fn pauses(&self, expr: &Expr) -> bool {
        expr.has_effects
            && (self.is_pause(expr) || expr.kind.operands().iter().any(|own| self.pauses(own)))
    }

    pub fn any_pauses(&self, statements: &[Stmt]) -> bool {
        statements.iter().any(|statement| {
            statement.expressions().iter().any(|own| self.pauses(own))
                || statement.blocks().iter().any(|own| self.any_pauses(own))
        })
    }
}

fn tells_rows_apart(builtin: &Builtin, arguments: &[Expr]) -> bool {
    match builtin.name {
        "get_global_id" => arguments[0].integer() != Some(0),
        name => name.starts_with("atomic") || matches!(name, "load" | "store" | "printf"),
    }
}
