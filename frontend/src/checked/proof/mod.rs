//! Finds the checks that need not be made, always or if a launch's sizes and arguments allow.
//!
//! `walk`, `loops` and `expressions` state what each access relies on. `ranges` makes steps of that,
//! and here it is decided what is left for `launch`.

mod expressions;
mod launch;
mod loops;
mod ranges;
mod span;
mod terms;
mod values;
mod walk;

use std::collections::{BTreeMap, HashMap, HashSet};

pub use launch::{Inputs, Proof};

use super::types::Types;
use crate::analysis;
use crate::ir::{Expr, Loop, Program};
use launch::Step;
use ranges::{Range, Ranges, Reliance};
use span::{FAR, Span};
use terms::Terms;
use walk::{Concern, Pace, Visit, Walk, key};

/// When something is known to be so.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Known {
    Always,
    AtLaunch,
    Never,
}

/// About the expressions and loops of one program, for as long as that stays where it is.
pub struct Findings {
    known: HashMap<(Concern, usize), Known>,
    turns: HashMap<usize, u64>,
    /// By kernel.
    pub proofs: Vec<Proof>,
}

impl Findings {
    pub fn of(program: &Program, types: &Types) -> Self {
        let Walk {
            terms,
            mut visits,
            mut skipped,
            ..
        } = Walk::of(program, types);
        for id in analysis::order(program).into_iter().rev() {
            if skipped.contains(&id) {
                let calls = analysis::calls(program.functions[id].defined());
                skipped.extend(calls.into_iter().map(|call| call.0));
            }
        }
        visits.retain(|visit| !skipped.contains(&visit.function));
        let mut graph = Graph::new(&terms);
        let wanted = visits.iter().filter(|own| own.concern != Concern::Overflow);
        let counts: Vec<(&Visit, Option<u64>, Option<usize>)> =
            wanted.map(|own| graph.add(own)).collect();
        let levels: Vec<Known> = graph.levels();

        let mut known: HashMap<(Concern, usize), Known> = HashMap::new();
        let mut turns: HashMap<usize, u64> = HashMap::new();
        let note = |known: &mut HashMap<_, Known>, visit: &Visit, node: Option<usize>| {
            let level: Known = node.map_or(Known::Never, |node| levels[node]);
            let own = known.entry((visit.concern, visit.key)).or_insert(level);
            *own = level.max(*own);
        };
        for &(visit, count, node) in &counts {
            note(&mut known, visit, node);
            if let Some(count) = count {
                let most: &mut u64 = turns.entry(visit.key).or_default();
                *most = count.max(*most);
            }
        }
        let mut roots: Vec<Vec<usize>> = vec![Vec::new(); program.kernels.len()];
        for &(visit, _, node) in &counts {
            let level: Known = known[&(visit.concern, visit.key)];
            if level == Known::Always
                || level == Known::AtLaunch && visit.concern == Concern::Access
            {
                roots[visit.kernel].extend(node);
            }
        }
        let needed: Vec<HashSet<usize>> = roots.into_iter().map(|own| graph.reached(own)).collect();
        for visit in visits.iter().filter(|own| own.concern == Concern::Overflow) {
            let basis = visit.basis.filter(|own| needed[visit.kernel].contains(own));
            note(&mut known, visit, basis);
        }
        let proofs: Vec<Proof> = needed.iter().map(|own| graph.proof(own)).collect();
        Self {
            known,
            turns,
            proofs,
        }
    }

    fn level(&self, concern: Concern, key: usize) -> Known {
        self.known
            .get(&(concern, key))
            .copied()
            .unwrap_or(Known::Never)
    }

    /// That a dereference, a lane or a built-in function stays inside.
    pub fn is_inside(&self, access: &Expr) -> Known {
        self.level(Concern::Access, key(access))
    }

    /// That it does not overflow. This is only told where an access relies on it.
    pub fn is_exact(&self, operation: &Expr) -> Known {
        self.level(Concern::Overflow, key(operation))
    }

    pub fn most_turns(&self, own: &Loop) -> Option<u64> {
        let is_sure: bool = self.level(Concern::Turns, key(own)) == Known::Always;
        is_sure.then(|| self.turns[&key(own)])
    }

    /// Whether the two forms differ.
    pub fn depends_on_launch(&self) -> bool {
        self.proofs.iter().any(|proof| !proof.is_empty())
    }
}

/// What relies on what. Its nodes are the bases, and then the reliances of the ranges.
struct Graph<'a> {
    terms: &'a Terms,
    ranges: Ranges<'a>,
    nodes: Vec<Option<Node>>,
}

struct Node {
    relies_on: Vec<usize>,
    /// Of its own claims.
    level: Known,
    /// Those of them that a launch must test.
    tests: Vec<(usize, Span)>,
}

impl<'a> Graph<'a> {
    fn new(terms: &'a Terms) -> Self {
        let (ranges, nodes) = (Ranges::new(terms), Vec::new());
        Self {
            terms,
            ranges,
            nodes,
        }
    }

    fn node_of(&self, range: Range) -> Option<usize> {
        range.relies.map(|own| self.terms.bases.len() + own)
    }

    /// Gives the visit with the turns of its loop, and the node that it stands or falls with.
    fn add<'v>(&mut self, visit: &'v Visit) -> (&'v Visit, Option<u64>, Option<usize>) {
        let (Some(basis), Some((counter, scope, pace))) = (visit.basis, &visit.count) else {
            self.expand(visit.basis);
            return (visit, None, visit.basis);
        };
        let range: Range = self.ranges.of(counter, *scope);
        let span = self.ranges.as_constant(range);
        let Some(Span { low, high }) = span.filter(|own| -FAR < own.low && own.high < FAR) else {
            return (visit, None, None);
        };
        let turns: u64 = match *pace {
            Pace::Stride(stride) => high.abs_diff(low) / stride + 1,
            Pace::Geometric if low > 0 => u64::from((high / low).max(1).ilog2()) + 1,
            Pace::Geometric => return (visit, None, None),
        };
        let range: Range = self.ranges.relying(range, Some(basis));
        let node: Option<usize> = self.node_of(range);
        self.expand(node);
        (visit, Some(turns), node)
    }

    fn expand(&mut self, first: Option<usize>) {
        let mut unseen: Vec<usize> = Vec::from_iter(first);
        while let Some(id) = unseen.pop() {
            self.nodes
                .resize_with(self.nodes.len().max(id + 1), || None);
            if self.nodes[id].is_none() {
                let node: Node = self.node(id);
                unseen.extend(&node.relies_on);
                self.nodes[id] = Some(node);
            }
        }
    }

    fn node(&mut self, id: usize) -> Node {
        let (bases, level) = (&self.terms.bases, Known::Always);
        let Some(basis) = bases.get(id) else {
            let relies_on: Vec<usize> = match self.ranges.reliances[id - bases.len()] {
                Reliance::Basis(basis) => vec![basis],
                Reliance::Both(a, b) => vec![bases.len() + a, bases.len() + b],
            };
            return Node {
                relies_on,
                level,
                tests: Vec::new(),
            };
        };
        let mut node = Node {
            relies_on: basis.others.clone(),
            level: if basis.is_false { Known::Never } else { level },
            tests: Vec::new(),
        };
        for (sum, due, scope) in basis.claims.iter().filter(|claim| claim.1 != Span::ANY) {
            let range: Range = self.ranges.of(sum, *scope);
            node.relies_on.extend(self.node_of(range));
            node.level = node.level.max(match self.ranges.as_constant(range) {
                Some(span) if span.is_within(*due) => Known::Always,
                Some(_) => Known::Never,
                None => {
                    node.tests.push((range.step, *due));
                    Known::AtLaunch
                }
            });
        }
        node
    }

    /// By node: the worst of all that it relies on.
    fn levels(&self) -> Vec<Known> {
        let mut users: Vec<Vec<usize>> = vec![Vec::new(); self.nodes.len()];
        let mut levels: Vec<Known> = vec![Known::Always; self.nodes.len()];
        let mut unseen: Vec<(usize, Known)> = Vec::new();
        for (id, node) in self.nodes.iter().enumerate() {
            if let Some(node) = node {
                node.relies_on.iter().for_each(|&own| users[own].push(id));
                unseen.push((id, node.level));
            }
        }
        while let Some((id, level)) = unseen.pop() {
            if levels[id] < level {
                levels[id] = level;
                unseen.extend(users[id].iter().map(|&user| (user, level)));
            }
        }
        levels
    }

    fn expanded(&self, id: usize) -> &Node {
        self.nodes[id].as_ref().expect("a visit relies on it")
    }

    fn reached(&self, mut unseen: Vec<usize>) -> HashSet<usize> {
        let mut reached: HashSet<usize> = HashSet::new();
        while let Some(id) = unseen.pop() {
            if reached.insert(id) {
                unseen.extend(&self.expanded(id).relies_on);
            }
        }
        reached
    }

    /// The tests of these nodes, with the steps that lead to them.
    fn proof(&self, nodes: &HashSet<usize>) -> Proof {
        let mut unseen: Vec<(usize, Span)> = Vec::new();
        nodes
            .iter()
            .for_each(|&id| unseen.extend(&self.expanded(id).tests));
        let mut dues: BTreeMap<usize, Span> = BTreeMap::new();
        while let Some((step, due)) = unseen.pop() {
            let own: &mut Span = dues.entry(step).or_insert_with(|| {
                if let Step::Plus(a, _, b) | Step::Apply(_, a, b) = self.ranges.steps[step] {
                    unseen.extend([(a, Span::ANY), (b, Span::ANY)]);
                }
                Span::ANY
            });
            *own = Span::new(own.low.max(due.low), own.high.min(due.high));
        }
        let places: HashMap<usize, usize> = dues.keys().copied().zip(0..).collect();
        let renumbered = |(step, due): (usize, Span)| match self.ranges.steps[step] {
            Step::Plus(a, times, b) => (Step::Plus(places[&a], times, places[&b]), due),
            Step::Apply(operator, a, b) => (Step::Apply(operator, places[&a], places[&b]), due),
            other => (other, due),
        };
        Proof::new(dues.into_iter().map(renumbered).collect())
    }
}
