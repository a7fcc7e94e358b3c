//! Numbers between two bounds, without arithmetic.
//!
//! A magnitude is `0.digits × 10^point`. The state remembers how the digits so far compare with each bound's, which
//! leaves an interval of points at which they can still fit. Each spelling reaches an interval of points too, and a
//! text is alive while the two meet. The digit caps always leave room for the bounds' own digits.

use std::cmp::Ordering;

use super::bounds::{Bounds, Interval};
use super::decimal::Decimal;
use super::syntax::{Cursor, DIGIT_CAP, MAX_EXPONENT, Phase, exponent_length, is_negative};

/// Beyond any point that a bound or a text has.
const FAR: i32 = 1 << 14;

/// The rule for a range.
#[derive(Clone, Debug)]
pub(super) struct Range {
    /// For positive numbers, then for negative ones.
    sides: [Side; 2],
    whole_cap: i32,
    /// Caps a fraction; below one, its leading zeros and the digits after them each.
    fraction_cap: i32,
}

#[derive(Clone, Debug)]
struct Side {
    /// What may be spelled as an integer.
    integers: Span,
    /// What may be spelled with a fraction or an exponent.
    floats: Span,
}

/// The magnitudes from `low` to `high`, which are positive, and perhaps zero.
#[derive(Clone, Debug)]
struct Span {
    zero: bool,
    low: Decimal,
    high: Decimal,
}

/// What the state remembers of the digits before any exponent.
#[derive(Clone, Copy)]
pub(super) struct Mantissa {
    /// The digits since the first that is not zero.
    count: u16,
    point: i16,
    integers: Fit,
    floats: Fit,
}

/// How the digits compare with those of a span's ends: two bits an end, both clear while they are equal.
#[derive(Clone, Copy)]
struct Fit(u8);

/// An interval of points.
#[derive(Clone, Copy)]
struct Points {
    first: i32,
    last: i32,
}

/// Where one digit and an exponent can put the point.
const SCIENTIFIC: Points = Points { first: 1 - MAX_EXPONENT, last: 1 + MAX_EXPONENT };

impl Mantissa {
    #[inline]
    pub fn from_bits(bits: u64) -> Self {
        let (integers, floats) = (Fit((bits >> 32) as u8), Fit((bits >> 40) as u8));
        Self { count: bits as u16, point: (bits >> 16) as i16, integers, floats }
    }

    #[inline]
    pub fn to_bits(self) -> u64 {
        let fits = u64::from(self.integers.0) << 32 | u64::from(self.floats.0) << 40;
        u64::from(self.count) | u64::from(self.point as u16) << 16 | fits
    }

    fn point(self) -> i32 {
        self.point.into()
    }
}

impl Fit {
    const BELOW_LOW: u8 = 1;
    const ABOVE_LOW: u8 = 2;
    const BELOW_HIGH: u8 = 4;
    const ABOVE_HIGH: u8 = 8;

    fn has(self, bits: u8) -> bool {
        self.0 & bits != 0
    }

    fn follows_low(self) -> bool {
        !self.has(Self::BELOW_LOW | Self::ABOVE_LOW)
    }

    fn follows_high(self) -> bool {
        !self.has(Self::BELOW_HIGH | Self::ABOVE_HIGH)
    }
}

impl Points {
    fn within(self, first: i32, last: i32) -> Self {
        Self { first: self.first.max(first), last: self.last.min(last) }
    }

    fn meet(self, other: Self) -> Self {
        self.within(other.first, other.last)
    }

    fn exist(self) -> bool {
        self.first <= self.last
    }

    fn contains(self, point: i32) -> bool {
        self.within(point, point).exist()
    }

    /// The least `cost` of a point. Only the first point can need extra digits, and the others cost more the
    /// further they are from `best`.
    fn cheapest(self, best: i32, cost: impl Fn(i32) -> i32) -> Option<i32> {
        self.exist().then(|| cost(self.first).min(cost(best.max(self.first + 1).min(self.last))))
    }
}

impl Span {
    fn new(interval: &Interval, negative: bool, least: &Decimal) -> Self {
        let ends = interval.magnitudes(negative);
        let zero = ends.as_ref().is_some_and(|(low, _)| low.sign() == 0);
        match ends {
            Some((low, high)) if high >= *least => Self { zero, low: low.max(least.clone()), high },
            _ => Self { zero, low: Decimal::power_of_ten(FAR), high: Decimal::power_of_ten(-FAR) },
        }
    }

    #[inline]
    fn compare(&self, mut fit: Fit, index: u16, digit: u8) -> Fit {
        let bits = |end: &Decimal, below: u8, above: u8| match digit.cmp(&end.digit(index.into())) {
            Ordering::Less => below,
            Ordering::Equal => 0,
            Ordering::Greater => above,
        };
        if fit.follows_low() {
            fit.0 |= bits(&self.low, Fit::BELOW_LOW, Fit::ABOVE_LOW);
        }
        if fit.follows_high() {
            fit.0 |= bits(&self.high, Fit::BELOW_HIGH, Fit::ABOVE_HIGH);
        }
        fit
    }

    /// The points at which some further digits fit.
    #[inline]
    fn possible(&self, fit: Fit) -> Points {
        let first = self.low.point() + i32::from(fit.has(Fit::BELOW_LOW));
        Points { first, last: self.high.point() - i32::from(fit.has(Fit::ABOVE_HIGH)) }
    }

    /// The points at which the `count` digits fit as they are.
    #[inline]
    fn exact(&self, fit: Fit, count: u16) -> Points {
        let short = fit.follows_low() && usize::from(count) < self.low.digits().len();
        self.possible(fit).within(self.low.point() + i32::from(short), FAR)
    }

    /// The points at which any further digits fit.
    fn certain(&self, fit: Fit, count: u16) -> Points {
        self.exact(fit, count).within(-FAR, self.high.point() - i32::from(fit.follows_high()))
    }

    /// The fewest significant digits in all that fit at a possible `point`.
    fn digits_needed(&self, fit: Fit, count: u16, point: i32) -> i32 {
        if self.exact(fit, count).contains(point) {
            return count.max(1).into();
        }
        // Follow the low end until a greater digit is to be had.
        let capped = point == self.high.point() && fit.follows_high();
        let greatest = |index| if capped { self.high.digit(index) } else { b'9' };
        let length = self.low.digits().len();
        (usize::from(count)..length).find(|&at| self.low.digit(at) < greatest(at)).map_or(length, |at| at + 1) as i32
    }
}

impl Range {
    /// The numbers within `bounds`; with `plain`, only the integers, as plain digits.
    pub fn new(bounds: &Bounds, plain: bool) -> Self {
        let whole_cap = bounds.whole_digits().max(DIGIT_CAP);
        let integers = bounds.integers(whole_cap);
        let floats = if plain { Interval::default() } else { bounds.floats() };
        let (one, tiny) = (Decimal::power_of_ten(0), Decimal::power_of_ten(-FAR / 2));
        let sides = [false, true].map(|negative| Side {
            integers: Span::new(&integers, negative, &one),
            floats: Span::new(&floats, negative, &tiny),
        });
        let ends = sides.iter().flat_map(|side| [&side.floats.low, &side.floats.high]);
        let fraction_cap = ends.fold(DIGIT_CAP as i32, |cap, end| cap.max(end.digits().len() as i32));
        Self { sides, whole_cap: whole_cap as i32, fraction_cap }
    }

    #[inline]
    fn side(&self, text: &[u8]) -> &Side {
        &self.sides[usize::from(is_negative(text))]
    }

    /// Takes the last byte of `text`, which led to `cursor`.
    #[inline]
    pub fn step(&self, cursor: Cursor, mut mantissa: Mantissa, text: &[u8], byte: u8) -> Option<Mantissa> {
        let side @ Side { integers, floats } = self.side(text);
        let alive = match cursor.phase {
            Phase::Whole => {
                mantissa.integers = integers.compare(mantissa.integers, mantissa.count, byte);
                mantissa.floats = floats.compare(mantissa.floats, mantissa.count, byte);
                mantissa.count += 1;
                mantissa.point += 1;
                let plain = Points { first: mantissa.point(), last: self.whole_cap };
                integers.possible(mantissa.integers).meet(plain).exist()
                    || floats.possible(mantissa.floats).meet(if cursor.run == 1 { SCIENTIFIC } else { plain }).exist()
            }
            Phase::Zero => integers.zero || self.fraction_is_alive(floats, mantissa),
            Phase::Fraction => {
                if byte == b'0' && mantissa.count == 0 {
                    mantissa.point -= 1;
                } else if byte != b'.' {
                    mantissa.floats = floats.compare(mantissa.floats, mantissa.count, byte);
                    mantissa.count += 1;
                }
                self.fraction_room(cursor, mantissa) >= 0 && self.fraction_is_alive(floats, mantissa)
            }
            Phase::Start | Phase::Minus => integers.zero || self.side_cost(side, cursor, mantissa).is_some(),
            _ => self.cost(cursor, mantissa, text).is_some(),
        };
        alive.then_some(mantissa)
    }

    #[inline]
    fn fraction_is_alive(&self, floats: &Span, mantissa: Mantissa) -> bool {
        floats.possible(mantissa.floats).meet(self.fraction_points(mantissa)).exist()
            || mantissa.count == 0 && floats.zero
    }

    /// The points that remain once the whole part is over.
    #[inline]
    fn fraction_points(&self, mantissa: Mantissa) -> Points {
        match (mantissa.count, mantissa.point()) {
            (0, point) => Points { first: -self.fraction_cap, last: point },
            (_, 1) => SCIENTIFIC,
            (_, point) => Points { first: point, last: point },
        }
    }

    #[inline]
    fn fraction_room(&self, cursor: Cursor, mantissa: Mantissa) -> i32 {
        let leading_zeros = if mantissa.count > 0 { -mantissa.point().min(0) } else { 0 };
        self.fraction_cap + leading_zeros - cursor.run as i32
    }

    /// The exponents that a finished mantissa can take. It takes some if it has one leading digit that is not
    /// zero, or is itself in range.
    fn exponents(floats: &Span, mantissa: Mantissa) -> Option<(i32, i32)> {
        if mantissa.count == 0 {
            return floats.zero.then_some((-FAR, FAR));
        }
        let (points, point) = (floats.exact(mantissa.floats, mantissa.count), mantissa.point());
        (point == 1 || points.contains(point)).then_some((points.first - point, points.last - point))
    }

    #[inline]
    pub fn is_complete(&self, cursor: Cursor, mantissa: Mantissa, text: &[u8]) -> bool {
        let Side { integers, floats } = self.side(text);
        match cursor.phase {
            _ if cursor.run == 0 => false,
            Phase::Zero => integers.zero,
            Phase::Whole => integers.exact(mantissa.integers, mantissa.count).contains(mantissa.point()),
            Phase::Fraction if mantissa.count == 0 => floats.zero,
            Phase::Fraction => floats.exact(mantissa.floats, mantissa.count).contains(mantissa.point()),
            _ => self.cost(cursor, mantissa, text) == Some(0),
        }
    }

    /// The fewest bytes that finish the number.
    pub fn cost(&self, cursor: Cursor, mantissa: Mantissa, text: &[u8]) -> Option<u32> {
        if cursor.in_exponent() {
            let (low, high) = Self::exponents(&self.side(text).floats, mantissa)?;
            return cursor.exponent_cost(text, low, high);
        }
        match (cursor.phase, self.side_cost(self.side(text), cursor, mantissa)) {
            (Phase::Start, cost) if cost.is_none_or(|cost| cost > 2) => {
                cost.into_iter().chain(self.side_cost(&self.sides[1], cursor, mantissa).map(|cost| cost + 1)).min()
            }
            (_, cost) => cost,
        }
    }

    /// Before any exponent: the fewest bytes that finish the number, over all its spellings.
    fn side_cost(&self, Side { integers, floats }: &Side, cursor: Cursor, mantissa: Mantissa) -> Option<u32> {
        let (count, point, run) = (i32::from(mantissa.count), mantissa.point(), cursor.run as i32);
        let in_fraction = cursor.phase == Phase::Fraction;
        let in_whole = !in_fraction && cursor.phase != Phase::Zero;
        let written = if in_fraction { point.max(1) + 1 + run } else { run };
        if count == 0 && !in_fraction && integers.zero {
            return Some((1 - written) as u32);
        }
        let plain = Points { first: point.max(1), last: if in_whole { self.whole_cap } else { point } };
        let possible = floats.possible(mantissa.floats);
        let needed = |point| floats.digits_needed(mantissa.floats, mantissa.count, point);
        // The length of the shortest text in each spelling.
        let lengths = [
            Some(integers.possible(mantissa.integers).meet(plain))
                .filter(|points| in_whole && points.exist())
                .map(|points| points.first),
            possible.meet(plain).cheapest(1, |point| needed(point).max(point + 1) + 1),
            (count == 0 && floats.zero).then_some(written.max(3)),
            match count {
                0 => possible.meet(self.fraction_points(mantissa)).cheapest(0, |point| 2 - point + needed(point)),
                _ => (point <= 0).then(|| 2 - point + needed(point)),
            },
            possible
                .meet(SCIENTIFIC)
                .cheapest(1, |point| {
                    let digits = needed(point).max(1 + i32::from(in_fraction));
                    digits + i32::from(digits > 1) + 1 + exponent_length(point - 1) as i32
                })
                .filter(|_| point == 1 || in_whole && count == 0),
        ];
        lengths.into_iter().flatten().min().map(|length| (length - written) as u32)
    }

    pub fn free_digits(&self, cursor: Cursor, mantissa: Mantissa, text: &[u8]) -> u32 {
        let Side { integers, floats } = self.side(text);
        let point = mantissa.point();
        let free = match cursor.phase {
            Phase::Start | Phase::Minus | Phase::Zero => 0,
            Phase::Whole => {
                let free = |span: &Span, fit| {
                    let points = span.certain(fit, mantissa.count).within(point, self.whole_cap);
                    if points.exist() { points.last - point } else { 0 }
                };
                free(integers, mantissa.integers).max(free(floats, mantissa.floats))
            }
            Phase::Fraction if mantissa.count == 0 && floats.high.point() > point => {
                self.fraction_room(cursor, mantissa).min(point - floats.low.point())
            }
            Phase::Fraction => {
                let points = floats.certain(mantissa.floats, mantissa.count).meet(self.fraction_points(mantissa));
                if mantissa.count > 0 && points.exist() { self.fraction_room(cursor, mantissa) } else { 0 }
            }
            _ => Self::exponents(floats, mantissa)
                .map_or(0, |(low, high)| cursor.free_exponent_digits(text, low, high) as i32),
        };
        free.max(0) as u32
    }

    pub fn digit_limit(&self, cursor: Cursor, mantissa: Mantissa, text: &[u8]) -> u32 {
        let Side { integers, floats } = self.side(text);
        let limit = match cursor.phase {
            Phase::Zero => 0,
            Phase::Start | Phase::Minus | Phase::Whole => {
                let last = integers.possible(mantissa.integers).last.max(floats.possible(mantissa.floats).last);
                last.clamp(1, self.whole_cap) - mantissa.point()
            }
            Phase::Fraction if mantissa.count == 0 => self.fraction_room(cursor, mantissa) + self.fraction_cap,
            Phase::Fraction => self.fraction_room(cursor, mantissa),
            _ => cursor.exponent_room() as i32,
        };
        limit.max(0) as u32
    }
}
