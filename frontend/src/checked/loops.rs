//! Lets every loop be stopped. One that may be long runs in strips of turns, and looks for a
//! request between two strips, so that the inner loop stays as simple as it was.

use super::context::{self, agreed};
use crate::analysis::Analysis;
use crate::ir::{Expr, ExprKind, Loop, Program, Stmt};
use crate::operator::Op;
use crate::source::Pos;
use crate::types::{BOOL, UINT};

/// The most turns between two looks: of one loop, and of loops within one another.
const STRIP: u64 = 512;
const MOST_TURNS: u64 = 8192;
/// The most labels that a work-item passes between two looks.
const JUMPS: u64 = 256;

/// Which loops are cut into strips.
#[derive(Clone, Copy, PartialEq)]
pub enum Left {
    /// Those without barriers, and those that are made of `goto`.
    Alone,
    /// Those with barriers, which the group leaves by a vote. The whole group must run them.
    Together,
}

/// How long a function runs.
#[derive(Clone, Copy)]
pub struct Length {
    /// The most turns and calls that pass in it without a look.
    pub weight: u64,
    /// Whether it needs any look.
    pub is_open_ended: bool,
}

/// `own` has each function after those that it calls. The result is by function.
pub fn run(program: &mut Program, own: &[usize], left: Left) -> Vec<Length> {
    let Some(pos) = own.first().map(|&id| program.functions[id].pos) else {
        return Vec::new();
    };
    let is_stopped: Expr = match left {
        Left::Alone => context::call(program, "is_stopped", Vec::new(), pos),
        Left::Together => agreed(context::call(program, "group_is_stopped", Vec::new(), pos)),
    };
    let analysis = Analysis::of(program);
    let least = Length {
        weight: 1,
        is_open_ended: false,
    };
    let mut lengths: Vec<Length> = vec![least; program.functions.len()];
    for &id in own {
        lengths[id] = program.with_body(id, |program, body| {
            let mut cutter = Cutter {
                pos: program.functions[id].pos,
                program,
                analysis: &analysis,
                lengths: &lengths,
                is_open_ended: !body.labels.is_empty(),
                left,
                is_stopped: &is_stopped,
            };
            let mut weight: u64 = cutter.block(&mut body.statements);
            if !body.labels.is_empty() && left == Left::Alone {
                let jumps: u64 = (MOST_TURNS / weight.max(1)).clamp(1, JUMPS);
                cutter.stop_at_labels(&mut body.statements, jumps);
                weight = weight.max(1).saturating_mul(jumps);
            }
            Length {
                weight,
                is_open_ended: cutter.is_open_ended,
            }
        });
    }
    lengths
}

/// How many of a launch's first groups start on a GPU with no look for a stop, which would delay a short
/// launch by a tenth. Together they do no more between two looks than 255 of the heaviest groups.
pub fn unasked_groups(weight: u64) -> u64 {
    const FEWEST: u64 = 255;
    FEWEST * MOST_TURNS / weight.clamp(STRIP, MOST_TURNS)
}

struct Cutter<'a> {
    program: &'a mut Program,
    analysis: &'a Analysis,
    /// By function.
    lengths: &'a [Length],
    is_open_ended: bool,
    left: Left,
    is_stopped: &'a Expr,
    pos: Pos,
}

impl Cutter<'_> {
    fn number(&self, value: u64) -> Expr {
        Expr::constant(value.into(), &UINT, self.pos)
    }

    fn counter(&mut self, name: &str) -> (Stmt, Expr, Expr) {
        let id: usize = self.program.add_mutable(name, UINT);
        let counter: Expr = self.program.variable(id, self.pos);
        let next: Expr = counter.clone().binary(Op::Add, self.number(1));
        let declaration = Stmt::Declare(id, Some(self.number(0)));
        (declaration, counter.clone(), counter.assigned(next))
    }

    fn block(&mut self, statements: &mut [Stmt]) -> u64 {
        let weights = statements.iter_mut().map(|own| self.statement(own));
        weights.fold(0, u64::saturating_add)
    }

    fn statement(&mut self, statement: &mut Stmt) -> u64 {
        let mut weight: u64 = 0;
        for expr in statement.expressions() {
            expr.visit(&mut |part| {
                if let ExprKind::Call(id, _) = part.kind {
                    weight = weight.saturating_add(self.lengths[id].weight.max(1));
                    self.is_open_ended |= self.lengths[id].is_open_ended;
                }
            });
        }
        for inner in statement.blocks_mut() {
            weight = weight.saturating_add(self.block(inner));
        }
        let Stmt::Loop(own) = statement else {
            return weight;
        };
        let weight: u64 = weight.max(1);
        let is_once: bool = own.test.as_ref().and_then(Expr::integer) == Some(0);
        let whole: Option<u64> = own.most_turns.map(|turns| turns.saturating_mul(weight));
        if let Some(whole) = whole
            .filter(|own| *own <= MOST_TURNS)
            .or(is_once.then_some(weight))
        {
            return whole;
        }
        self.is_open_ended = true;
        let strip: u64 = (MOST_TURNS / weight).clamp(1, STRIP);
        let pauses: bool = self.analysis.any_pauses(std::slice::from_ref(statement));
        if pauses == (self.left == Left::Together)
            && let Stmt::Loop(own) = std::mem::replace(statement, Stmt::Break)
        {
            *statement = self.in_strips(*own, strip);
        }
        weight.saturating_mul(strip)
    }

    fn in_strips(&mut self, mut inner: Loop, strip: u64) -> Stmt {
        let (declaration, turn, count) = self.counter("turn");
        let is_short = |turn: Expr| turn.binary(Op::Lt, self.number(strip)).cast(&BOOL);
        let both = |a: Option<Expr>, b: Option<Expr>| {
            let all = a.into_iter().chain(b);
            all.reduce(|a, b| a.binary(Op::And, b).cast(&BOOL))
        };
        if inner.tests_last {
            inner.test = both(inner.test, Some(is_short(count)));
        } else {
            inner.test = both(Some(is_short(turn.clone())), inner.test);
            inner.step = Some(count.after(Vec::from_iter(inner.step)));
        }
        // A whole strip is too much to unroll.
        inner.unroll = inner.unroll.filter(Option::is_some);
        inner.most_turns = Some(strip);
        let has_ended: Expr = is_short(turn.clone());
        let outer = Loop {
            body: vec![
                Stmt::Expr(turn.assigned(self.number(0))),
                Stmt::Loop(inner.into()),
                Stmt::when(has_ended, Stmt::Break),
                Stmt::when(self.is_stopped.clone(), Stmt::Break),
            ],
            most_turns: Some(1),
            unroll: Some(Some(1)),
            ..Loop::default()
        };
        Stmt::Block(vec![declaration, Stmt::Loop(outer.into())])
    }

    fn stop_at_labels(&mut self, statements: &mut Vec<Stmt>, jumps: u64) {
        let (declaration, _, count) = self.counter("jumps");
        let is_due: Expr = count
            .binary(Op::Rem, self.number(jumps))
            .binary(Op::Eq, self.number(0));
        let test: Expr = is_due
            .cast(&BOOL)
            .binary(Op::And, self.is_stopped.clone().cast(&BOOL));
        after_labels(statements, &Stmt::when(test, Stmt::Return(None)));
        statements.insert(0, declaration);
    }
}

fn after_labels(block: &mut Vec<Stmt>, look: &Stmt) {
    for mut statement in std::mem::take(block) {
        (statement.blocks_mut().into_iter()).for_each(|inner| after_labels(inner, look));
        let is_label: bool = matches!(statement, Stmt::Label(_));
        block.push(statement);
        block.extend(is_label.then(|| look.clone()));
    }
}
