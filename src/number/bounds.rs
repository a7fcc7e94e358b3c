//! The bounds of a set, and what they mean for each way of spelling a number.

use super::decimal::Decimal;

/// One end of a range.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Bound {
    pub value: Decimal,
    pub exclusive: bool,
}

impl Bound {
    /// The bound that starts the other side of the same place.
    pub fn flipped(&self) -> Self {
        Self { value: self.value.clone(), exclusive: !self.exclusive }
    }

    fn negated(&self) -> Self {
        Self { value: self.value.clone().negated(), exclusive: self.exclusive }
    }

    /// A value from which on this lower bound also holds for a client that reads floats; `None` if it never does.
    fn least_as_float(&self) -> Option<Decimal> {
        let value = &self.value;
        // Such a client still keeps a 64-bit integer bound exact, so rounding must not cross it.
        let rounds_down = value.is_integer() && (16..=20).contains(&value.point()) && {
            Decimal::parse(&format!("{:.0}", value.to_f64())).is_some_and(|rounded| rounded < *value)
        };
        if self.exclusive || rounds_down { Decimal::from_f64(value.to_f64().next_up()) } else { Some(value.clone()) }
    }
}

/// A range of real numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Bounds {
    pub lower: Option<Bound>,
    pub upper: Option<Bound>,
}

impl Bounds {
    pub fn intersect(&self, other: &Self) -> Self {
        let lower = self.lower.iter().chain(&other.lower).max_by_key(|bound| (&bound.value, bound.exclusive));
        let upper = self.upper.iter().chain(&other.upper).min_by_key(|bound| (&bound.value, !bound.exclusive));
        Self { lower: lower.cloned(), upper: upper.cloned() }
    }

    pub fn is_empty(&self) -> bool {
        let (Some(lower), Some(upper)) = (&self.lower, &self.upper) else { return false };
        lower.value > upper.value || lower.value == upper.value && (lower.exclusive || upper.exclusive)
    }

    pub fn contains(&self, value: &Decimal) -> bool {
        let allows = |bound: &Bound, side| bound.value.cmp(value) == side || !bound.exclusive && bound.value == *value;
        self.lower.as_ref().is_none_or(|bound| allows(bound, std::cmp::Ordering::Less))
            && self.upper.as_ref().is_none_or(|bound| allows(bound, std::cmp::Ordering::Greater))
    }

    /// The digits before the point that it takes to reach every bound, and to pass it where the range is open.
    pub fn whole_digits(&self) -> u32 {
        let reach = self.lower.iter().chain(&self.upper).map(|bound| bound.value.point().max(0) as u32).max();
        reach.unwrap_or(0) + u32::from(self.lower.is_none() || self.upper.is_none())
    }

    /// What may be spelled as an integer, up to a magnitude of `10^digits`.
    pub fn integers(&self, digits: u32) -> Interval {
        self.closed(Decimal::power_of_ten(digits as i32), |bound| Some(bound.value.ceil(bound.exclusive)))
    }

    /// What may be spelled with a fraction or an exponent.
    pub fn floats(&self) -> Interval {
        self.closed(Decimal::largest_float(), Bound::least_as_float)
    }

    fn closed(&self, limit: Decimal, least: impl Fn(&Bound) -> Option<Decimal>) -> Interval {
        let floor = limit.negated();
        let end = |bound: Option<&Bound>| match bound {
            Some(bound) if bound.value >= floor => least(bound).map(|value| value.max(floor.clone())),
            _ => Some(floor.clone()),
        };
        let high = end(self.upper.as_ref().map(Bound::negated).as_ref()).map(Decimal::negated);
        Interval(end(self.lower.as_ref()).zip(high).filter(|(low, high)| low <= high))
    }
}

/// A range that includes its ends, or nothing.
#[derive(Clone, Debug, Default)]
pub(super) struct Interval(Option<(Decimal, Decimal)>);

impl Interval {
    pub fn contains(&self, value: &Decimal) -> bool {
        self.0.as_ref().is_some_and(|(low, high)| low <= value && value <= high)
    }

    /// The least and the greatest magnitude among the values of one sign, zero included.
    pub fn magnitudes(&self, negative: bool) -> Option<(Decimal, Decimal)> {
        let (low, high) = self.0.clone()?;
        let (low, high) = if negative { (high.negated(), low.negated()) } else { (low, high) };
        (high.sign() >= 0).then(|| (low.max(Decimal::default()), high))
    }
}
