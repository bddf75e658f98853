//! Statements as C++.

use super::Writer;
use crate::tree::{Loop, Stmt};
use crate::types::Ty;

impl Writer<'_> {
    pub(super) fn block(&mut self, statements: &[Stmt]) {
        self.line("{");
        let scope = self.enter_scope(statements);
        for statement in statements {
            self.statement(statement, scope.is_some());
        }
        self.leave_scope(scope);
        self.line("}");
    }

    fn statement(&mut self, statement: &Stmt, beside_barrier: bool) {
        let line = match statement {
            Stmt::Expr(expr) => format!("{};", self.full_expression(expr)),
            Stmt::Declare(id, value) if beside_barrier => {
                return self.declare_lasting(*id, value.as_ref());
            }
            // Apart, because C++ lets no `goto` or `case` pass an initialiser.
            Stmt::Declare(id, value) => {
                self.line(format!("{};", self.declaration(*id)));
                let Some(value) = value else { return };
                format!("{} = {};", self.variable_name(*id), self.value(value))
            }
            Stmt::Block(statements) => return self.block(statements),
            Stmt::If(test, then, otherwise) => {
                let test = self.full_expression(test);
                self.line(format!("if ({test})"));
                self.block(then);
                if !otherwise.is_empty() {
                    self.line("else");
                    self.block(otherwise);
                }
                return;
            }
            Stmt::Loop(own) => return self.loop_statement(own),
            Stmt::Switch(value, body) => {
                let value = self.full_expression(value);
                self.line(format!("switch ({value})"));
                return self.block(body);
            }
            Stmt::Case(Some(value)) => format!("case {}:;", self.value(value)),
            Stmt::Case(None) => "default:;".into(),
            Stmt::Label(label) => format!("l{}_{label}:;", self.function),
            Stmt::Goto(label) => format!("goto l{}_{label};", self.function),
            Stmt::Break => "break;".into(),
            Stmt::Continue => "continue;".into(),
            Stmt::Return(value) => {
                let text = value.as_ref().map(|value| self.full_expression(value));
                let text = text.unwrap_or_default();
                let function = self.function;
                match self.program.functions[function].result {
                    _ if self.machine.is_none() => format!("return {text};"),
                    Ty::Void => format!("{text}; goto end{function};"),
                    _ => format!("pq_item.result{function} = {text}; goto end{function};"),
                }
            }
        };
        self.line(line);
    }

    fn loop_statement(&mut self, own: &Loop) {
        if own
            .test
            .iter()
            .chain(&own.step)
            .any(|expr| self.pauses(expr))
        {
            return self.pausing_loop(own);
        }
        let test = own
            .test
            .as_ref()
            .map(|test| self.value(test))
            .unwrap_or_default();
        let step = own
            .step
            .as_ref()
            .map(|step| self.value(step))
            .unwrap_or_default();
        if let (Some(_), Some(count)) = (self.dialect, own.unroll) {
            self.line(format!(
                "#pragma unroll {}",
                count.map(|n| n.to_string()).unwrap_or_default()
            ));
        }
        self.line(if own.tests_last {
            "do".into()
        } else {
            format!("for (; {test}; {step})")
        });
        self.block(&own.body);
        if own.tests_last {
            self.line(format!("while ({test});"));
        }
    }
}
