//! Arithmetic on intervals.

/// A bound of this size stands for any beyond it, too.
pub const FAR: i64 = i64::MAX;

/// All that a number can be. It is empty in code that does not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub low: i64,
    pub high: i64,
}

/// What is done to two spans. Those that the language has are exact for operands within `FAR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Multiply,
    /// The second operand of these three is positive, and for a shift below 63.
    Divide,
    Remainder,
    ShiftRight,
    /// The second operand is not negative.
    And,
    Min,
    Max,
    /// Either of the two.
    Hull,
    /// The first, knowing that it is at most, at least, other than, or a multiple of the second.
    AtMost,
    AtLeast,
    Except,
    MultipleOf,
}

impl Span {
    pub const ANY: Self = Self::new(-FAR, FAR);
    const EMPTY: Self = Self::new(1, 0);

    pub const fn new(low: i64, high: i64) -> Self {
        Self { low, high }
    }

    pub fn exactly(value: i128) -> Self {
        let value = value.clamp((-FAR).into(), FAR.into()) as i64;
        Self::new(value, value)
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn is_within(self, outer: Self) -> bool {
        self.is_empty() || outer.low <= self.low && self.high <= outer.high
    }

    fn point(self) -> Option<i64> {
        (self.low == self.high && self.low.abs() < FAR).then_some(self.low)
    }

    /// For a function that is monotonic in each operand.
    #[inline]
    fn corners(self, other: Self, apply: impl Fn(i64, i64) -> i64) -> Self {
        let [a, b] = [other.low, other.high].map(|with| apply(self.low, with));
        let [c, d] = [other.low, other.high].map(|with| apply(self.high, with));
        Self::new(a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }

    /// `self + times * other`, which is most of a proof, in less time than by two operators.
    #[inline(always)]
    pub fn plus(self, times: i64, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return Self::EMPTY;
        }
        let [a, b] = [other.low, other.high].map(|end| end.saturating_mul(times).max(-FAR));
        Self::new(
            -add_upper(-self.low, -a.min(b)),
            add_upper(self.high, a.max(b)),
        )
    }

    #[inline]
    pub fn apply(self, operator: Operator, other: Self) -> Self {
        let (a, b) = (self, other);
        if a.is_empty() || b.is_empty() {
            return match operator {
                Operator::Hull if a.is_empty() => b,
                Operator::Hull => a,
                _ => Self::EMPTY,
            };
        }
        match operator {
            Operator::Multiply => a.corners(b, |x, y| x.saturating_mul(y).max(-FAR)),
            Operator::Divide => a.corners(b, |x, y| x / y.max(1)),
            Operator::Remainder => {
                let most: i64 = b.high.max(1) - 1;
                Self::new(a.low.clamp(-most, 0), a.high.clamp(0, most))
            }
            Operator::ShiftRight => a.corners(b, |x, y| x >> y.clamp(0, 62)),
            Operator::And if a.low >= 0 => Self::new(0, a.high.min(b.high).max(0)),
            Operator::And => Self::new(0, b.high.max(0)),
            Operator::Min => Self::new(a.low.min(b.low), a.high.min(b.high)),
            Operator::Max => Self::new(a.low.max(b.low), a.high.max(b.high)),
            Operator::Hull => Self::new(a.low.min(b.low), a.high.max(b.high)),
            Operator::AtMost => Self::new(a.low, a.high.min(b.high)),
            Operator::AtLeast => Self::new(a.low.max(b.low), a.high),
            Operator::Except => b.point().map_or(a, |hole| {
                let step = |end: i64| i64::from(end == hole);
                Self::new(a.low + step(a.low), a.high - step(a.high))
            }),
            Operator::MultipleOf => match b.point() {
                Some(unit @ 2..) if a.low > -FAR && a.high < FAR => Self::new(
                    a.low.saturating_add((-a.low).rem_euclid(unit)),
                    a.high.saturating_sub(a.high.rem_euclid(unit)).max(-FAR),
                ),
                _ => a,
            },
        }
    }
}

#[inline]
fn add_upper(a: i64, b: i64) -> i64 {
    match a == FAR || b == FAR {
        true => FAR,
        false => a.saturating_add(b).max(-FAR),
    }
}

#[cfg(test)]
mod tests {
    use super::Operator::*;
    use super::*;

    /// The exact result, where the operator's conditions hold.
    fn exact(operator: Operator, x: i128, y: i128) -> Option<i128> {
        match operator {
            Multiply => Some(x * y),
            Divide => (y > 0).then(|| x / y),
            Remainder => (y > 0).then(|| x % y),
            ShiftRight => (0..63).contains(&y).then(|| x >> y),
            And => (y >= 0).then_some(x & y),
            Min => Some(x.min(y)),
            Max => Some(x.max(y)),
            Hull => Some(if (x ^ y) & 1 == 0 { x } else { y }),
            AtMost => (x <= y).then_some(x),
            AtLeast => (x >= y).then_some(x),
            Except => (x != y).then_some(x),
            MultipleOf => (y != 0 && x % y == 0).then_some(x),
        }
    }

    #[test]
    fn each_result_lies_in_the_span_of_the_results() {
        let mut numbers: Vec<i64> = vec![0, 1, 2, 3, 7, 62, 1 << 32, FAR - 1];
        numbers.extend(numbers.clone().into_iter().skip(1).map(|number| -number));
        numbers.sort();
        let mut spans = Vec::new();
        for (index, &number) in numbers.iter().enumerate() {
            let (below, above) = (numbers[index.saturating_sub(2)], numbers.get(index + 1));
            for low in [number, below, -FAR] {
                for high in [number, *above.unwrap_or(&FAR), FAR] {
                    spans.push((number, Span::new(low, high)));
                }
            }
        }
        for ((x, a), (y, b)) in spans
            .iter()
            .flat_map(|one| spans.iter().map(move |other| (one, other)))
        {
            for times in [1, -1, 4, 1 - FAR] {
                let result = Span::exactly(i128::from(*x) + i128::from(times) * i128::from(*y));
                assert!(
                    result.is_within(a.plus(times, *b)),
                    "{x} {times} {y} {a:?} {b:?}"
                );
            }
        }
        for operator in [
            Multiply, Divide, Remainder, ShiftRight, And, Min, Max, Hull, AtMost, AtLeast, Except,
            MultipleOf,
        ] {
            for (x, a) in &spans {
                for (y, b) in &spans {
                    if let Some(result) = exact(operator, (*x).into(), (*y).into()) {
                        let span = a.apply(operator, *b);
                        let is_inside = Span::exactly(result).is_within(span);
                        assert!(is_inside, "{operator:?} {x} {y} {a:?} {b:?} {span:?}");
                    }
                }
            }
        }
    }
}
