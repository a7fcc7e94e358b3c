//! Multiples and non-multiples within bounds, by fixed-point arithmetic on the text. These take no exponent.

use ethnum::U256;

use super::NumberError;
use super::bounds::{Bounds, Interval};
use super::decimal::Decimal;
use super::set::NumberSet;
use super::syntax::{Cursor, DIGIT_CAP, Phase, is_negative};

/// The decimal digits of a fixed-point value, which leaves 256 bits room for a sum of two.
const PRECISION: u32 = 76;
const MAX_SCALE: u32 = 40;
const MAX_NON_MULTIPLES: usize = 16;

/// The rule for a set with `multipleOf` or its negation. Values are counted in units of `10^-scale`.
#[derive(Clone, Debug)]
pub(super) struct Lattice {
    scale: u32,
    /// The members that can be written with 0, 1, … `scale` digits after the point.
    grids: Vec<Grid>,
    non_multiples: Vec<U256>,
    /// `10^n` at `n`.
    powers: Vec<U256>,
    /// The digits before the point of the greatest positive and negative members, at least one.
    whole_digits: [u32; 2],
    pub narrowed: bool,
}

#[derive(Clone, Debug)]
struct Grid {
    step: U256,
    /// Any this many consecutive units within the bounds hold a member.
    gap: U256,
    /// The least and the greatest positive magnitude, then the negative ones.
    ends: [Option<(U256, U256)>; 2],
}

/// The digits of a text, as a whole number without its point.
#[derive(Clone, Copy)]
struct Prefix {
    side: usize,
    value: U256,
    /// The power of ten that turns `value` into units, if no digit is added before the point.
    shift: u32,
    /// How many digits can be added before the point.
    room: u32,
}

impl Lattice {
    /// The members of `set`, with `bounds` in place of its own and without regard to listed values.
    pub fn new(set: &NumberSet, bounds: &Bounds) -> Result<Self, NumberError> {
        if set.non_multiples.len() > MAX_NON_MULTIPLES {
            return Err(NumberError::NonMultiples(MAX_NON_MULTIPLES));
        }
        let steps = || set.multiples.iter().chain(&set.non_multiples);
        let ends = || bounds.lower.iter().chain(&bounds.upper).map(|bound| &bound.value);
        let finest_end = ends().map(Decimal::fraction_digits).max().unwrap_or(0);
        let least_scale = if set.multiples.is_empty() { finest_end.clamp(DIGIT_CAP, MAX_SCALE) } else { 1 };
        let scale = steps().map(Decimal::fraction_digits).fold(least_scale, u32::max);
        let too_wide = NumberError::Precision { whole: PRECISION - scale.min(MAX_SCALE), fraction: MAX_SCALE };
        if scale > MAX_SCALE {
            return Err(too_wide);
        }
        let powers: Vec<_> = (0..PRECISION).fold(vec![U256::ONE], |mut powers, last| {
            powers.push(powers[last as usize] * 10);
            powers
        });
        // A step beyond every value has only zero for a multiple, whatever its size.
        let huge = powers[PRECISION as usize];
        let units = |value: &Decimal| match value.shifted(scale as i32).ceil(false).abs() {
            value if value.point() > PRECISION as i32 => huge,
            value => read_digits((0..value.point() as usize).map(|index| value.digit(index))),
        };
        let lcm = |a: U256, b: U256| if a.max(b) == huge { huge } else { (a / gcd(a, b)).saturating_mul(b).min(huge) };
        let step = set.multiples.iter().map(units).fold(U256::ONE, lcm);
        let digits = |value: U256| (powers.partition_point(|&power| power <= value) as u32).saturating_sub(scale);

        let wanted = bounds.whole_digits().max(digits(step) + 1).max(DIGIT_CAP);
        let whole_cap = wanted.min(PRECISION - scale);
        let limit = powers[(whole_cap + scale) as usize] - 1;
        let ends_of = |interval: Interval| {
            [false, true].map(|negative| {
                let (low, high) = interval.magnitudes(negative)?;
                // The magnitude of a negated value is rounded down.
                Some((units(&low), units(&high.negated()).min(limit))).filter(|(low, high)| low <= high)
            })
        };
        let (integers, floats) = (ends_of(bounds.integers(whole_cap)), ends_of(bounds.floats()));
        let non_multiples: Vec<_> = set.non_multiples.iter().map(units).collect();
        let grids = (0..=if set.plain { 0 } else { scale }).map(|places| {
            let step = lcm(step, powers[(scale - places) as usize]);
            let barren = non_multiples.iter().any(|&divisor| step % divisor == 0);
            let ends = if places == 0 { integers } else { floats };
            // Among 2^n consecutive integers one is divisible by none of n numbers above one.
            let gap = step.saturating_mul(U256::ONE << non_multiples.len());
            Grid { step, gap, ends: ends.map(|ends| ends.filter(|_| !barren)) }
        });
        let greatest = |side: usize| integers[side].iter().chain(&floats[side]).map(|ends| digits(ends.1)).max();
        let lattice = Self {
            scale,
            grids: grids.collect(),
            whole_digits: [0, 1].map(|side| greatest(side).unwrap_or(0).max(1)),
            narrowed: wanted > whole_cap || set.multiples.is_empty() && finest_end > scale,
            non_multiples,
            powers,
        };
        if lattice.narrowed && lattice.cost(Cursor::from_bits(0), b"").is_none() { Err(too_wide) } else { Ok(lattice) }
    }

    /// The most digits after the point that can be other than zero.
    pub fn places(&self) -> u32 {
        self.grids.len() as u32 - 1
    }

    fn fraction_cap(&self) -> u32 {
        self.scale.max(DIGIT_CAP)
    }

    /// Reads a text that has a digit.
    fn prefix(&self, cursor: Cursor, text: &[u8]) -> Option<Prefix> {
        let side = usize::from(is_negative(text));
        let (mut digits, mut shift, mut room) = (&text[side..], self.scale, 0);
        match cursor.phase {
            Phase::Zero => {}
            Phase::Whole => room = self.whole_digits[side].checked_sub(cursor.run)?,
            Phase::Fraction if self.places() > 0 && cursor.run <= self.fraction_cap() => {
                let excess = cursor.run.saturating_sub(self.scale) as usize;
                let (kept, zeros) = digits.split_at_checked(digits.len().checked_sub(excess)?)?;
                digits = zeros.iter().all(|&digit| digit == b'0').then_some(kept)?;
                shift = self.scale.saturating_sub(cursor.run);
            }
            _ => return None,
        }
        Some(Prefix { side, value: read_digits(digits.iter().copied().filter(u8::is_ascii_digit)), shift, room })
    }

    /// The least and the greatest value that `prefix` reaches with `more` digits before the point.
    fn reach(&self, prefix: Prefix, more: u32) -> (U256, U256) {
        let width = self.powers[(prefix.shift + more) as usize];
        let least = prefix.value * width;
        (least, least + (width - 1))
    }

    /// Whether some member from `least` to `greatest` can be written with `places` digits after the point.
    fn holds(&self, places: u32, side: usize, (least, greatest): (U256, U256)) -> bool {
        let grid = &self.grids[places.min(self.places()) as usize];
        let Some((low, high)) = grid.ends[side] else { return false };
        let (low, high) = (low.max(least), high.min(greatest));
        if low > high {
            return false;
        }
        high - low >= grid.gap - 1 || {
            let multiples = std::iter::successors(Some(high - high % grid.step), |value| value.checked_sub(grid.step));
            multiples
                .take_while(|&value| value >= low)
                .any(|value| self.non_multiples.iter().all(|&by| value % by != 0))
        }
    }

    pub fn is_alive(&self, cursor: Cursor, text: &[u8]) -> bool {
        let holds = |side, reach| {
            self.holds(self.places(), side, reach) || cursor.phase != Phase::Fraction && self.holds(0, side, reach)
        };
        if cursor.phase == Phase::Minus {
            return holds(1, (U256::ZERO, U256::MAX));
        }
        let Some(prefix) = self.prefix(cursor, text) else { return false };
        (0..=prefix.room).rev().any(|more| holds(prefix.side, self.reach(prefix, more)))
    }

    pub fn is_complete(&self, cursor: Cursor, text: &[u8]) -> bool {
        let places = if cursor.phase == Phase::Fraction { cursor.run } else { 0 };
        let holds = |prefix: Prefix| {
            let value = self.reach(prefix, 0).0;
            self.holds(places, prefix.side, (value, value))
        };
        cursor.run > 0 && self.prefix(cursor, text).is_some_and(holds)
    }

    /// The fewest bytes that finish the number.
    pub fn cost(&self, cursor: Cursor, text: &[u8]) -> Option<u32> {
        // With no digit yet, `more` digits reach every value below `10^more`.
        let unstarted = |side| {
            let prefix = Prefix { side, value: U256::ZERO, shift: self.scale, room: self.whole_digits[side] };
            self.whole_cost(prefix, 1)
        };
        match cursor.phase {
            Phase::Start => unstarted(0).into_iter().chain(unstarted(1).map(|cost| cost + 1)).min(),
            Phase::Minus => unstarted(1),
            Phase::Fraction => {
                let prefix = self.prefix(cursor, text)?;
                let mut places = cursor.run.max(1)..=cursor.run.max(self.places());
                Some(places.find(|&places| self.holds(places, prefix.side, self.reach(prefix, 0)))? - cursor.run)
            }
            _ => self.whole_cost(self.prefix(cursor, text)?, 0),
        }
    }

    /// The fewest bytes that finish `prefix` with at least `fewest` more digits before the point.
    fn whole_cost(&self, prefix: Prefix, fewest: u32) -> Option<u32> {
        let mut best = u32::MAX;
        for more in fewest..=prefix.room {
            if more >= best {
                break;
            }
            let reach = self.reach(prefix, more);
            let cost = |places| more + places + u32::from(places > 0);
            let mut cheaper = (0..=self.places()).take_while(|&places| cost(places) < best);
            best = cheaper.find(|&places| self.holds(places, prefix.side, reach)).map_or(best, cost);
        }
        (best < u32::MAX).then_some(best)
    }

    pub fn free_digits(&self, cursor: Cursor, text: &[u8]) -> u32 {
        let Some(prefix) = self.prefix(cursor, text) else { return 0 };
        let finest = &self.grids[self.places() as usize];
        let Some((low, high)) = finest.ends[prefix.side] else { return 0 };
        let inside = |&more: &u32| {
            let (least, greatest) = self.reach(prefix, more);
            low <= least && greatest <= high
        };
        let Some(more) = (0..=prefix.room).rev().find(inside) else { return 0 };
        // Each digit cuts the reach to a tenth, and it must stay as wide as the gap.
        let gap_digits = self.powers.partition_point(|&power| power < finest.gap) as u32;
        let free = (prefix.shift + more).saturating_sub(gap_digits);
        if cursor.phase == Phase::Fraction { free } else { free.min(more) }
    }

    pub fn digit_limit(&self, cursor: Cursor, text: &[u8]) -> u32 {
        match cursor.phase {
            Phase::Zero => 0,
            Phase::Fraction => self.fraction_cap().saturating_sub(cursor.run),
            _ => self.whole_digits[usize::from(is_negative(text))].saturating_sub(cursor.run),
        }
    }
}

/// The value of some ASCII digits. The first 19, which are usually all, are read in a machine word.
fn read_digits(digits: impl Iterator<Item = u8>) -> U256 {
    let mut values = digits.map(|digit| digit & 15);
    let head = values.by_ref().take(19).fold(0, |value, digit| value * 10 + u64::from(digit));
    values.fold(U256::from(head), |value, digit| value * 10 + u128::from(digit))
}

fn gcd(mut a: U256, mut b: U256) -> U256 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
