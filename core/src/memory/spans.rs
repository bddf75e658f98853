//! Ranges that do not overlap, each with a value.

use std::collections::BTreeMap;
use std::ops::Range;

/// Most buffers are only ever used whole, so a lone range is kept without allocating.
#[repr(C)]
pub struct Spans<V> {
    /// Present only while the map is empty.
    lone: Option<(Range<usize>, V)>,
    ends_by_start: BTreeMap<usize, (usize, V)>,
}

impl<V: Clone> Spans<V> {
    pub fn new(lone: Option<(Range<usize>, V)>) -> Self {
        Self {
            lone,
            ends_by_start: BTreeMap::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.lone.is_none() && self.ends_by_start.is_empty()
    }

    #[inline]
    pub fn values(&self) -> impl Iterator<Item = &V> {
        let lone = self.lone.iter().map(|(_, value)| value);
        lone.chain(self.ends_by_start.values().map(|(_, value)| value))
    }

    /// The value of just this range.
    #[inline(always)]
    pub fn exactly(&mut self, range: &Range<usize>) -> Option<&mut V> {
        match &mut self.lone {
            Some((lone, value)) => (lone == range).then_some(value),
            None => match self.ends_by_start.get_mut(&range.start) {
                Some((end, value)) if *end == range.end => Some(value),
                _ => None,
            },
        }
    }

    /// `range` is vacant.
    pub fn insert(&mut self, range: Range<usize>, value: V) {
        if self.is_empty() {
            return self.lone = Some((range, value));
        }
        if let Some((lone, value)) = self.lone.take() {
            self.ends_by_start.insert(lone.start, (lone.end, value));
        }
        self.ends_by_start.insert(range.start, (range.end, value));
    }

    /// Vacates `range`, and gives `visit` what was there, in order.
    pub fn remove(&mut self, range: Range<usize>, mut visit: impl FnMut(Range<usize>, V)) {
        match self.lone.take_if(|(lone, _)| overlap(lone, &range)) {
            Some((lone, value)) if range.start <= lone.start && lone.end <= range.end => {
                return visit(lone, value);
            }
            Some((lone, value)) => _ = self.ends_by_start.insert(lone.start, (lone.end, value)),
            None if self.ends_by_start.is_empty() => return,
            None => {}
        }
        self.split_at(range.start);
        self.split_at(range.end);
        for (start, (end, value)) in self.ends_by_start.extract_if(range, |_, _| true) {
            visit(start..end, value);
        }
    }

    /// Asks `keep` about each range that overlaps `range`, and removes all of one that it refuses.
    pub fn retain(&mut self, range: Range<usize>, mut keep: impl FnMut(&V) -> bool) {
        (self.lone).take_if(|(lone, value)| overlap(lone, &range) && !keep(value));
        let before = self.ends_by_start.range(..range.start).next_back();
        let first = before.filter(|(_, (end, _))| *end > range.start);
        let starts = first.map_or(range.start, |(start, _)| *start)..range.end;
        let refused = self.ends_by_start.extract_if(starts, |_, (_, v)| !keep(v));
        refused.for_each(drop);
    }

    fn split_at(&mut self, at: usize) {
        if let Some((_, (end, value))) = self.ends_by_start.range_mut(..at).next_back()
            && *end > at
        {
            let right = (std::mem::replace(end, at), value.clone());
            self.ends_by_start.insert(at, right);
        }
    }
}

pub fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

#[cfg(test)]
mod tests {
    use super::Spans;

    #[test]
    fn every_three_changes_agree_with_an_array() {
        const LEN: usize = 5;
        let ranges = || (0..LEN).flat_map(|start| (start + 1..=LEN).map(move |end| start..end));
        let pairs = ranges().flat_map(|a| ranges().map(move |b| [a.clone(), b]));
        for [a, b, c] in pairs.flat_map(|[a, b]| ranges().map(move |c| [a.clone(), b.clone(), c])) {
            let (mut spans, mut array) = (Spans::new(None), [None; LEN]);
            for (value, range) in [a, b, c, 0..LEN].into_iter().enumerate() {
                let mut overlapping = Vec::new();
                spans.retain(range.clone(), |&value| {
                    overlapping.push(value);
                    true
                });
                let (mut found, mut removed) = ([None; LEN], Vec::new());
                spans.remove(range.clone(), |part, value| {
                    found[part].fill(Some(value));
                    removed.push(value);
                });
                assert_eq!(
                    (&found[range.clone()], removed),
                    (&array[range.clone()], overlapping)
                );
                array[range.clone()].fill(Some(value));
                spans.insert(range.clone(), value);
                assert_eq!(spans.exactly(&range).copied(), Some(value));
            }
        }
    }
}
