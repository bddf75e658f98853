//! Which variables have one value for a whole group, and which calls the whole group reaches.
//!
//! Variables and stretches of code are the nodes of a graph. A stretch varies if only some
//! work-items may run it, and an edge says that if one node varies, so does the other. What cannot
//! be reached from the work-item's ids or from memory is uniform.

use std::collections::{HashMap, HashSet};

use super::{Analysis, Facts};
use crate::builtins::Builtin;
use crate::ir::{Expr, ExprKind, Program, Stmt};
use crate::operator::Op;
use crate::source::Pos;
use crate::types::{Space, Ty};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    /// What differs between work-items by its nature.
    Varying,
    /// Entering a function.
    Entry(usize),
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

/// The calls at which work-items wait for one another.
#[derive(Clone, Copy, PartialEq)]
pub enum Pauses {
    /// For the host, which runs work-items one after another, so that each may find memory changed.
    Barriers,
    /// Those of sub-groups and work-groups. Memory at one address is taken to hold one value, as it
    /// does without a data race.
    Collectives,
}

pub struct Uniformity {
    varying: HashSet<Node>,
    pauses: Vec<(Node, Pos)>,
}

impl Uniformity {
    /// `functions` are kernels, and all that they call on the way to a pause.
    pub fn of(program: &Program, analysis: &Analysis, functions: &[usize]) -> Self {
        let mut graph = Graph {
            program,
            analysis,
            edges: HashMap::new(),
            stretches: 0,
            pauses: Vec::new(),
            survivors: Node::Discarded,
        };
        functions.iter().for_each(|&id| graph.function(id));
        Uniformity {
            pauses: std::mem::take(&mut graph.pauses),
            varying: graph.into_varying(),
        }
    }

    /// Only for an [unaliased](crate::ir::Variable::is_unaliased) variable.
    pub fn is_uniform(&self, variable: usize) -> bool {
        !self.varying.contains(&Node::Variable(variable))
    }

    /// Those that perhaps only part of a group reaches.
    pub fn doubtful_pauses(&self) -> impl Iterator<Item = Pos> {
        let doubtful = self
            .pauses
            .iter()
            .filter(|own| self.varying.contains(&own.0));
        doubtful.map(|own| own.1)
    }
}

struct Graph<'a> {
    program: &'a Program,
    analysis: &'a Analysis,
    edges: HashMap<Node, Vec<Node>>,
    stretches: usize,
    pauses: Vec<(Node, Pos)>,
    /// The work-items that have not returned by the end of the function's current outermost statement.
    survivors: Node,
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

    /// Its variables are uniform if they are among those who call it.
    fn function(&mut self, id: usize) {
        let body = self.program.functions[id].defined();
        self.survivors = Node::Entry(id);
        if !body.labels.is_empty() {
            self.edge(Node::Varying, self.survivors);
        }
        let stretch = self.new_stretch();
        let place = Place {
            stretch,
            broken: stretch,
            continued: stretch,
        };
        for statement in &body.statements {
            self.survivors = self.branch(self.survivors, []);
            self.statement(statement, place);
        }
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
                self.edge(here, self.survivors);
            }
            Stmt::Declare(_, None) | Stmt::Case(_) | Stmt::Label(_) | Stmt::Goto(_) => {}
        }
    }

    fn assign(&mut self, id: usize, value: &Expr, here: Node) {
        self.edge(here, Node::Variable(id));
        self.expression(value, here, Node::Variable(id));
    }

    /// The work-items that get here.
    fn arrivals(&mut self, here: Node) -> Node {
        let arrivals: Node = self.branch(here, []);
        self.edge(self.survivors, arrivals);
        arrivals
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
            ExprKind::Call(id, arguments) if self.analysis.is_pause(expr) => {
                for (param, value) in self.program.functions[*id].params.iter().zip(arguments) {
                    self.assign(param.variable, value, here);
                }
                let arrivals: Node = self.arrivals(here);
                self.edge(arrivals, Node::Entry(*id));
                self.edge(Node::Varying, user);
            }
            kind => {
                if self.analysis.is_pause(expr) {
                    let arrivals: Node = self.arrivals(here);
                    self.pauses.push((arrivals, expr.pos));
                }
                let user: Node = match kind {
                    ExprKind::Builtin(builtin, _) if is_of_whole_group(builtin) => Node::Discarded,
                    _ => user,
                };
                if !self.follows_from_operands(expr) {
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
            (Space::Private, _)
                if self.analysis.pauses_at == Pauses::Collectives && !variable.is_addressed =>
            {
                self.edge(Node::Variable(id), user)
            }
            (Space::Local, _) if self.analysis.pauses_at == Pauses::Collectives => {}
            // An array stands for its address.
            (Space::Constant, _) | (Space::Local, Ty::Array(..)) => {}
            _ => self.edge(Node::Varying, user),
        }
    }

    /// Whether work-items with equal operands get equal values.
    fn follows_from_operands(&self, expr: &Expr) -> bool {
        let trusts_memory: bool =
            self.analysis.pauses_at == Pauses::Collectives && !expr.is_volatile();
        match &expr.kind {
            ExprKind::Deref(_) | ExprKind::AddressOf(_) => trusts_memory,
            ExprKind::Call(id, _) => {
                let facts: Facts = self.analysis.facts[*id];
                trusts_memory && !facts.reads_ids && !facts.tells_rows_apart
            }
            ExprKind::Builtin(builtin, _)
                if builtin.is_collective() || ITEM_IDS.contains(&builtin.name) =>
            {
                false
            }
            ExprKind::Builtin(builtin, arguments) => {
                let reads_memory = (arguments.iter()).any(|own| own.ty.is_pointer());
                !builtin.has_effects && (trusts_memory || !reads_memory)
            }
            _ => true,
        }
    }
}

const ITEM_IDS: [&str; 2] = ["get_global_id", "get_local_id"];

/// Whether it gives all work-items one value, whatever they pass.
fn is_of_whole_group(builtin: &Builtin) -> bool {
    match builtin.name {
        "agreed"
        | "get_max_sub_group_size"
        | "get_num_sub_groups"
        | "get_enqueued_num_sub_groups" => true,
        name => name.starts_with("work_group_") && !name.contains("scan"),
    }
}
