//! Which variables have one value for a whole group, so that the host keeps them once.
//!
//! Variables and stretches of code are the nodes of a graph. A stretch varies if only some
//! work-items may run it, and an edge says that if one node varies, so does the other. What cannot
//! be reached from the work-item's ids or from memory is uniform.

use std::collections::{HashMap, HashSet};

use super::barrier_loops::MOST_WITH_OWN_LOOPS;
use crate::analysis::Analysis;
use crate::builtins::{Builtin, Form};
use crate::ir::{Expr, ExprKind, Program, Stmt};
use crate::operator::Op;
use crate::types::{Space, Ty};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    /// What differs between work-items by its nature.
    Varying,
    /// The code that leads to any barrier.
    Barriers,
    Variable(usize),
    Stretch(usize),
    /// A value that nothing uses.
    Discarded,
}

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Place {
    stretch: Node,
    /// The stretches that `break` and `continue` cut short.
    broken: Node,
    continued: Node,
}

/// The uniform variables that are worth keeping once. `None` unless it is certain that all
/// work-items of a group reach the same barriers.
pub fn variables(
    program: &Program,
    analysis: &Analysis,
    with_barriers: &[usize],
) -> Option<HashSet<usize>> {
    let mut graph = Graph {
        program,
        analysis,
        edges: HashMap::new(),
        stretches: 0,
        barriers: 0,
        returns: Vec::new(),
        has_paused: false,
    };
    let mut declared: Vec<usize> = Vec::new();
    for function in with_barriers.iter().map(|&id| &program.functions[id]) {
        let body = function.defined();
        if !body.labels.is_empty() {
            return None;
        }
        graph.function(&body.statements);
        declared.extend(function.variables());
    }
    // A loop that serves every state would really copy the group's frame for each work-item.
    declared.retain(|&id| {
        program.variables[id].is_unaliased() && graph.barriers <= MOST_WITH_OWN_LOOPS
    });
    let varying: HashSet<Node> = graph.into_varying();
    declared.retain(|&id| !varying.contains(&Node::Variable(id)));
    (!varying.contains(&Node::Barriers)).then(|| declared.into_iter().collect())
}

struct Graph<'a> {
    program: &'a Program,
    analysis: &'a Analysis,
    edges: HashMap<Node, Vec<Node>>,
    stretches: usize,
    barriers: usize,
    /// The stretches of this function that return, and that no barrier is yet known to follow.
    returns: Vec<Node>,
    /// Whether the function's current outermost statement has a barrier.
    has_paused: bool,
}

impl Graph<'_> {
    fn edge(&mut self, from: Node, to: Node) {
        self.edges.entry(from).or_default().push(to);
    }

    fn into_varying(mut self) -> HashSet<Node> {
        let (mut found, mut unseen) = (HashSet::new(), vec![Node::Varying]);
        while let Some(node) = unseen.pop() {
            found.insert(node);
            unseen.extend(self.edges.remove(&node).unwrap_or_default());
        }
        found
    }

    fn new_stretch(&mut self) -> Node {
        self.stretches += 1;
        Node::Stretch(self.stretches)
    }

    /// The stretch within `outer` that `test` leads to.
    fn branch<'e>(&mut self, outer: Node, test: impl IntoIterator<Item = &'e Expr>) -> Node {
        let inner = self.new_stretch();
        self.edge(outer, inner);
        for test in test {
            self.expression(test, outer, inner);
        }
        inner
    }

    /// A function starts uniform, because a call of it counts as a barrier.
    fn function(&mut self, statements: &[Stmt]) {
        let stretch = self.new_stretch();
        let place = Place {
            stretch,
            broken: stretch,
            continued: stretch,
        };
        for statement in statements {
            self.statement(statement, place);
            if std::mem::take(&mut self.has_paused) {
                while let Some(returning) = self.returns.pop() {
                    self.edge(returning, Node::Barriers);
                }
            }
        }
        self.returns.clear();
    }

    fn block(&mut self, statements: &[Stmt], place: Place) {
        for statement in statements {
            self.statement(statement, place);
        }
    }

    fn statement(&mut self, statement: &Stmt, place: Place) {
        let here: Node = place.stretch;
        match statement {
            Stmt::Expr(expr) => self.expression(expr, here, Node::Discarded),
            Stmt::Declare(id, Some(value)) => self.assign(*id, value, here),
            Stmt::Block(body) => self.block(body, place),
            Stmt::If(test, then, otherwise) => {
                let stretch = self.branch(here, [test]);
                self.block(then, Place { stretch, ..place });
                self.block(otherwise, Place { stretch, ..place });
            }
            Stmt::Loop(own) => {
                let stretch = self.branch(here, []);
                // The test itself runs more often for some than for others.
                if let Some(test) = &own.test {
                    self.expression(test, stretch, stretch);
                }
                if let Some(step) = &own.step {
                    self.expression(step, stretch, Node::Discarded);
                }
                let inside = Place {
                    stretch,
                    broken: stretch,
                    continued: stretch,
                };
                self.block(&own.body, inside);
            }
            Stmt::Switch(value, body) => {
                let stretch = self.branch(here, [value]);
                let inside = Place {
                    stretch,
                    broken: stretch,
                    ..place
                };
                self.block(body, inside);
            }
            Stmt::Break => self.edge(here, place.broken),
            Stmt::Continue => self.edge(here, place.continued),
            Stmt::Return(value) => {
                if let Some(value) = value {
                    self.expression(value, here, Node::Discarded);
                }
                self.returns.push(here);
            }
            Stmt::Declare(_, None) | Stmt::Case(_) | Stmt::Label(_) | Stmt::Goto(_) => {}
        }
    }

    fn assign(&mut self, id: usize, value: &Expr, here: Node) {
        self.edge(here, Node::Variable(id));
        self.expression(value, here, Node::Variable(id));
    }

    fn pause(&mut self, here: Node) {
        self.edge(here, Node::Barriers);
        self.has_paused = true;
    }

    /// Notes the effects of `expr`, which runs in `here`, and that `user` depends on its value.
    fn expression(&mut self, expr: &Expr, here: Node, user: Node) {
        match &expr.kind {
            ExprKind::Variable(id) => self.read(*id, user),
            ExprKind::Assign(target, value) if target.root().is_some() => {
                let id: usize = target.root().expect("just tested");
                // The target may name a lane by any expression.
                self.assign(id, target, here);
                self.assign(id, value, here);
                self.read(id, user);
            }
            ExprKind::Conditional(all) => self.choose(&all[0], &all[1..], here, user),
            ExprKind::Binary(Op::And | Op::Or, test, rest) => {
                self.choose(test, std::slice::from_ref(rest), here, user)
            }
            ExprKind::Call(id, arguments) if self.analysis.facts[*id].has_barrier => {
                for (param, value) in self.program.functions[*id].params.iter().zip(arguments) {
                    self.assign(param.variable, value, here);
                }
                self.pause(here);
                self.edge(Node::Varying, user);
            }
            kind => {
                if matches!(kind, ExprKind::Builtin(builtin, _) if builtin.form == Form::Barrier) {
                    self.barriers += 1;
                    self.pause(here);
                }
                if !follows_from_operands(kind) {
                    self.edge(Node::Varying, user);
                }
                for operand in kind.operands() {
                    self.expression(operand, here, user);
                }
            }
        }
    }

    fn choose(&mut self, test: &Expr, arms: &[Expr], here: Node, user: Node) {
        let stretch = self.branch(here, [test]);
        self.edge(stretch, user);
        for arm in arms {
            self.expression(arm, stretch, user);
        }
    }

    fn read(&mut self, id: usize, user: Node) {
        let variable = &self.program.variables[id];
        match (variable.qualifiers.space, &variable.ty) {
            _ if variable.is_unaliased() => self.edge(Node::Variable(id), user),
            // An array stands for its address.
            (Space::Constant, _) | (Space::Local, Ty::Array(..)) => {}
            _ => self.edge(Node::Varying, user),
        }
    }
}

/// Whether work-items with equal operands get equal values.
fn follows_from_operands(kind: &ExprKind) -> bool {
    match kind {
        ExprKind::Deref(_) | ExprKind::AddressOf(_) | ExprKind::Call(..) => false,
        ExprKind::Builtin(Builtin { name, .. }, _) if ITEM_IDS.contains(name) => false,
        ExprKind::Builtin(builtin, arguments) => {
            let reads_memory = (arguments.iter()).any(|own| matches!(own.ty, Ty::Pointer(..)));
            !(builtin.has_effects || reads_memory)
        }
        _ => true,
    }
}

const ITEM_IDS: [&str; 2] = ["get_global_id", "get_local_id"];
