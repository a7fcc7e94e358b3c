//! Exact sets of numbers, closed under intersection and complement.

use std::sync::Arc;

use super::bounds::{Bound, Bounds};
use super::decimal::Decimal;

/// The numbers that satisfy some bounds, `multipleOf`s, listed values, and negations of those.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NumberSet {
    pub(super) bounds: Bounds,
    /// Members are multiples of each of these. Sorted; none divides another.
    pub(super) multiples: Vec<Decimal>,
    /// Members are multiples of none of these. Sorted; none divides another.
    pub(super) non_multiples: Vec<Decimal>,
    pub(super) listed: Listed,
    /// Members are integers, written as plain digits.
    pub(super) plain: bool,
}

/// Values named one by one, sorted. Each satisfies the rest of its set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Listed {
    #[default]
    Nothing,
    Only(Arc<[Decimal]>),
    Except(Arc<[Decimal]>),
}

impl NumberSet {
    /// Every number.
    pub fn any() -> Self {
        Self::default()
    }

    /// Every integer, to be written as plain digits.
    pub fn integers() -> Self {
        Self { plain: true, ..Self::multiples_of(1.into()) }
    }

    /// The numbers from `value` up.
    pub fn at_least(value: Decimal, exclusive: bool) -> Self {
        Self::within(Some(Bound { value, exclusive }), None)
    }

    /// The numbers from `value` down.
    pub fn at_most(value: Decimal, exclusive: bool) -> Self {
        Self::within(None, Some(Bound { value, exclusive }))
    }

    /// The whole multiples of `step`.
    pub fn multiples_of(step: Decimal) -> Self {
        if step.sign() == 0 { Self::values(vec![step]) } else { Self { multiples: vec![step.abs()], ..Self::any() } }
    }

    /// Exactly these values.
    pub fn values(values: Vec<Decimal>) -> Self {
        Self { listed: Listed::Only(sorted(values).into()), ..Self::any() }
    }

    /// Whether this is every number, in every spelling.
    pub fn is_any(&self) -> bool {
        *self == Self::any()
    }

    /// A measure of the work of copying the set's bounds and steps, or of testing one value against them.
    pub fn step_weight(&self) -> usize {
        let steps = self.multiples.iter().chain(&self.non_multiples);
        let bounds = self.bounds.lower.iter().chain(&self.bounds.upper);
        steps.map(|step| if step.digits() == b"1" { 1 } else { 4 + step.weight() }).sum::<usize>()
            + bounds.map(|bound| bound.value.weight()).sum::<usize>()
    }

    /// A measure of the work of copying the listed values, or of writing them out.
    pub fn list_weight(&self) -> usize {
        match &self.listed {
            Listed::Nothing => 0,
            Listed::Only(values) | Listed::Except(values) => values.iter().map(|value| 1 + value.weight()).sum(),
        }
    }

    /// A measure of the work of [`intersect`](Self::intersect).
    pub fn intersection_weight(&self, other: &Self) -> usize {
        let steps = |set: &Self| set.multiples.len() + set.non_multiples.len();
        let tests = 1 + steps(self).min(steps(other)) + self.multiples.len() + self.list_weight() + other.list_weight();
        tests.saturating_mul(2 + self.step_weight() + other.step_weight())
    }

    /// Whether `value` is a member.
    pub fn contains(&self, value: &Decimal) -> bool {
        let listed = match &self.listed {
            Listed::Nothing => true,
            Listed::Only(values) => values.binary_search(value).is_ok(),
            Listed::Except(values) => values.binary_search(value).is_err(),
        };
        listed
            && self.bounds.contains(value)
            && self.multiples.iter().all(|step| value.is_multiple_of(step))
            && !self.non_multiples.iter().any(|step| value.is_multiple_of(step))
    }

    /// The members of both sets. `None` means that there is none; a set that is returned may still be empty.
    pub fn intersect(&self, other: &Self) -> Option<Self> {
        let mut both = Self {
            bounds: self.bounds.intersect(&other.bounds),
            multiples: essential(&self.multiples, &other.multiples, |step, by| by.is_multiple_of(step)),
            non_multiples: essential(&self.non_multiples, &other.non_multiples, Decimal::is_multiple_of),
            listed: Listed::Nothing,
            plain: self.plain || other.plain,
        };
        let clashes = |step: &Decimal| both.non_multiples.iter().any(|divisor| step.is_multiple_of(divisor));
        if both.bounds.is_empty() || both.multiples.iter().any(clashes) {
            return None;
        }
        match (&self.listed, &other.listed) {
            (Listed::Only(ours), Listed::Only(theirs)) if theirs.len() < ours.len() => both.keep(theirs, self),
            (Listed::Only(values), _) => both.keep(values, other),
            (_, Listed::Only(values)) => both.keep(values, self),
            _ => {
                let excluded = self.excluded().iter().chain(other.excluded()).filter(|value| both.contains(value));
                both.listed = Listed::except(sorted(excluded.cloned().collect()));
                Some(both)
            }
        }
    }

    /// Disjoint sets that together hold every number that this one does not.
    pub fn complement(&self) -> Vec<Self> {
        if let Listed::Only(values) = &self.listed {
            return vec![Self { listed: Listed::except(values.to_vec()), ..Self::any() }];
        }
        let Bounds { lower, upper } = self.bounds.clone();
        let mut pieces = Vec::new();
        pieces.extend(lower.as_ref().map(|bound| Self::within(None, Some(bound.flipped()))));
        pieces.extend(upper.as_ref().map(|bound| Self::within(Some(bound.flipped()), None)));
        let mut rest = Some(Self::within(lower, upper));
        let steps = self.multiples.iter().map(|step| (step, true));
        for (step, divides) in steps.chain(self.non_multiples.iter().map(|step| (step, false))) {
            let multiples = Self::multiples_of(step.clone());
            let others = Self { non_multiples: vec![step.clone()], ..Self::any() };
            let (inside, outside) = if divides { (multiples, others) } else { (others, multiples) };
            pieces.extend(rest.as_ref().and_then(|rest| rest.intersect(&outside)));
            rest = rest.and_then(|rest| rest.intersect(&inside));
        }
        if let Listed::Except(values) = &self.listed {
            pieces.push(Self { listed: Listed::Only(values.clone()), ..Self::any() });
        }
        pieces
    }

    /// The union, where it is cheaply one set.
    pub fn merge(&self, other: &Self) -> Option<Self> {
        match (&self.listed, &other.listed) {
            (Listed::Only(ours), Listed::Only(theirs)) if self.plain == other.plain && self.bounds == other.bounds => {
                Some(Self { listed: Listed::Only(sorted([&ours[..], theirs].concat()).into()), ..self.clone() })
            }
            _ => (self.is_any() || other.is_any()).then(Self::any),
        }
    }

    pub(super) fn excluded(&self) -> &[Decimal] {
        if let Listed::Except(values) = &self.listed { values } else { &[] }
    }

    fn within(lower: Option<Bound>, upper: Option<Bound>) -> Self {
        Self { bounds: Bounds { lower, upper }, ..Self::any() }
    }

    /// The list of those `values` that are in `other`, spelled as this set says.
    fn keep(self, values: &[Decimal], other: &Self) -> Option<Self> {
        let values: Arc<[_]> = values.iter().filter(|value| other.contains(value)).cloned().collect();
        let (least, greatest) = (values.first()?, values.last()?);
        // The bounds still matter only if reading a value as a float could carry it across them.
        let floats = self.bounds.floats();
        let settled = self.plain || floats.contains(least) && floats.contains(greatest);
        let bounds = if settled { Bounds::default() } else { self.bounds };
        Some(Self { bounds, listed: Listed::Only(values), plain: self.plain, ..Self::any() })
    }
}

impl Listed {
    fn except(values: Vec<Decimal>) -> Self {
        if values.is_empty() { Self::Nothing } else { Self::Except(values.into()) }
    }
}

fn sorted(mut values: Vec<Decimal>) -> Vec<Decimal> {
    values.sort();
    values.dedup();
    values
}

/// The steps of both lists, without those that one of the other list makes redundant.
fn essential(ours: &[Decimal], theirs: &[Decimal], implied: impl Fn(&Decimal, &Decimal) -> bool) -> Vec<Decimal> {
    let needed = |step: &Decimal, others: &[Decimal]| !others.iter().any(|by| by != step && implied(step, by));
    let steps = ours.iter().filter(|step| needed(step, theirs)).chain(theirs.iter().filter(|step| needed(step, ours)));
    sorted(steps.cloned().collect())
}
