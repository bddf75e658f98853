//! Statements, which are alike in OpenCL C and C++.

use crate::abi::symbol;
use crate::ir::{Expr, Loop, Stmt};
use crate::source::Pos;

/// Deeper blocks are not indented further, so that the text grows no faster than the program.
const MOST_INDENTS: usize = 12;

#[derive(Default)]
pub struct Text {
    pub all: String,
    pub lines: usize,
    depth: usize,
}

impl Text {
    pub fn line(&mut self, line: impl AsRef<str>) {
        let line: &str = line.as_ref();
        self.depth -= usize::from(line.starts_with('}'));
        let indents = if line.starts_with('#') {
            0
        } else {
            self.depth.min(MOST_INDENTS)
        };
        self.all
            .extend(std::iter::repeat_n("  ", indents).chain([line, "\n"]));
        self.depth += usize::from(line.ends_with('{'));
        self.lines += 1;
    }
}

pub trait Printer {
    fn text(&mut self) -> &mut Text;

    /// An expression that stands alone.
    fn expression(&mut self, expr: &Expr) -> String;

    /// An expression of which only the truth matters.
    fn condition(&mut self, test: &Expr) -> String {
        self.expression(test)
    }

    fn declare(&mut self, id: usize, value: Option<&Expr>);

    /// Whether the compiler knows `#pragma unroll`.
    fn unrolls(&self) -> bool;

    /// Tells where the next line comes from.
    fn locate(&mut self, _: Pos) {}

    fn line(&mut self, line: impl AsRef<str>) {
        self.text().line(line);
    }

    fn statements(&mut self, statements: &[Stmt]) {
        statements.iter().for_each(|own| self.statement(own));
    }

    fn block(&mut self, head: &str, statements: &[Stmt]) {
        self.line(format!("{head}{{"));
        self.statements(statements);
        self.line("}");
    }

    fn statement(&mut self, statement: &Stmt) {
        if let Some(first) = statement.expressions().first() {
            self.locate(first.pos);
        }
        let line: String = match statement {
            Stmt::Expr(expr) => format!("{};", self.expression(expr)),
            Stmt::Declare(id, value) => return self.declare(*id, value.as_ref()),
            Stmt::Block(statements) => return self.block("", statements),
            Stmt::If(test, then, otherwise) => return self.choice("", test, then, otherwise),
            Stmt::Loop(own) => return self.repetition(own),
            Stmt::Switch(value, body) => {
                let head = format!("switch ({}) ", self.expression(value));
                return self.block(&head, body);
            }
            Stmt::Case(Some(value)) => format!("case {}:;", self.expression(value)),
            Stmt::Case(None) => "default:;".into(),
            Stmt::Label(label) => format!("{}:;", symbol("l", label)),
            Stmt::Goto(label) => format!("goto {};", symbol("l", label)),
            Stmt::Break => "break;".into(),
            Stmt::Continue => "continue;".into(),
            Stmt::Return(Some(value)) => format!("return {};", self.expression(value)),
            Stmt::Return(None) => "return;".into(),
        };
        self.line(line);
    }

    fn choice(&mut self, start: &str, test: &Expr, then: &[Stmt], otherwise: &[Stmt]) {
        let test: String = self.condition(test);
        self.line(format!("{start}if ({test}) {{"));
        self.statements(then);
        match otherwise {
            [] => self.line("}"),
            [Stmt::If(test, then, otherwise)] => self.choice("} else ", test, then, otherwise),
            _ => self.block("} else ", otherwise),
        }
    }

    fn repetition(&mut self, own: &Loop) {
        let test = own.test.as_ref().map(|test| self.condition(test));
        let step = own.step.as_ref().map(|step| self.expression(step));
        let (test, step) = (test.unwrap_or_default(), step.unwrap_or_default());
        match own.unroll.filter(|_| self.unrolls()) {
            Some(Some(count)) => self.line(format!("#pragma unroll {count}")),
            Some(None) => self.line("#pragma unroll"),
            None => {}
        }
        if own.tests_last {
            self.line("do {");
            self.statements(&own.body);
            self.line(format!("}} while ({test});"));
        } else {
            self.block(&format!("for (; {test}; {step}) "), &own.body);
        }
    }
}
