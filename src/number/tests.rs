use fastrand::Rng;
use num_bigint::BigInt;

use super::*;

const ALPHABET: &[u8] = b"0123456789.-+eE";
#[rustfmt::skip]
const BOUNDS: &[&str] = &[
    "0", "1", "-1", "9", "10", "-17", "99", "100", "255", "0.15", "2.75", "-0.5", "0.001", "0.0999", "19.95", "1e-9",
    "1.5e-40", "1e16", "1e23", "-3e40", "9223372036854775807", "-9223372036854775808", "1.7976931348623157e308", "1e400",
    "1e-400", "9.99999999999999999999999999999999999999", "123456.789",
];
const STEPS: &[&str] = &["1", "2", "3", "6", "0.5", "0.05", "0.01", "1.5", "1000003", "1e-8", "0.123456789", "1e30"];

fn pick<T: Copy>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())]
}

fn decimal(text: &str) -> Decimal {
    Decimal::parse(text).unwrap()
}

/// Two numbers as integers over one denominator, read without [`Decimal`].
fn aligned(a: &str, b: &str) -> (BigInt, BigInt) {
    let read = |text: &str| {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits: BigInt = format!("{whole}{fraction}").parse().unwrap();
        (digits, exponent.parse::<i32>().unwrap() - fraction.len() as i32)
    };
    let (a, b) = (read(a), read(b));
    let scale = |(digits, exponent): &(BigInt, i32)| digits * BigInt::from(10).pow((exponent - a.1.min(b.1)) as u32);
    (scale(&a), scale(&b))
}

fn is_plain(text: &str) -> bool {
    !text.contains(['.', 'e', 'E'])
}

#[derive(Debug)]
enum Keyword {
    Integer,
    Minimum(&'static str, bool),
    Maximum(&'static str, bool),
    MultipleOf(&'static str),
    Enum(Vec<&'static str>),
    Not(Vec<Keyword>),
}

impl Keyword {
    fn random(random: &mut Rng, depth: usize) -> Vec<Self> {
        let keyword = |random: &mut Rng| match random.usize(..if depth < 2 { 12 } else { 10 }) {
            0 => Self::Integer,
            1..=3 => Self::Minimum(pick(random, BOUNDS), random.usize(..3) == 0),
            4..=6 => Self::Maximum(pick(random, BOUNDS), random.usize(..3) == 0),
            7..=8 => Self::MultipleOf(pick(random, STEPS)),
            9 => Self::Enum((0..1 + random.usize(..6)).map(|_| pick(random, BOUNDS)).collect()),
            _ => Self::Not(Self::random(random, depth + 1)),
        };
        (0..1 + random.usize(..3 - depth.min(1))).map(|_| keyword(random)).collect()
    }

    fn sets(keywords: &[Self]) -> Vec<NumberSet> {
        let meet = |ours: Vec<NumberSet>, theirs: Vec<NumberSet>| {
            ours.iter().flat_map(|a| theirs.iter().filter_map(|b| a.intersect(b))).collect()
        };
        let sets = |keyword: &Self| match keyword {
            Self::Integer => vec![NumberSet::integers()],
            Self::Minimum(bound, exclusive) => vec![NumberSet::at_least(decimal(bound), *exclusive)],
            Self::Maximum(bound, exclusive) => vec![NumberSet::at_most(decimal(bound), *exclusive)],
            Self::MultipleOf(step) => vec![NumberSet::multiples_of(decimal(step))],
            Self::Enum(values) => vec![NumberSet::values(values.iter().map(|value| decimal(value)).collect())],
            Self::Not(inner) => Self::sets(inner).iter().map(NumberSet::complement).fold(vec![NumberSet::any()], meet),
        };
        keywords.iter().map(sets).fold(vec![NumberSet::any()], meet)
    }

    fn holds(&self, text: &str) -> bool {
        let compare = |other| {
            let (a, b) = aligned(text, other);
            a.cmp(&b)
        };
        let divides = |step| {
            let (a, b) = aligned(text, step);
            a % b == BigInt::ZERO
        };
        match self {
            Self::Integer => divides("1"),
            Self::Minimum(bound, exclusive) => compare(bound) as i8 >= i8::from(*exclusive),
            Self::Maximum(bound, exclusive) => compare(bound) as i8 <= -i8::from(*exclusive),
            Self::MultipleOf(step) => divides(step),
            Self::Enum(values) => values.iter().any(|value| compare(value).is_eq()),
            Self::Not(inner) => !inner.iter().all(|keyword| keyword.holds(text)),
        }
    }

    fn holds_as_float(&self, text: &str) -> bool {
        let float = |text: &str| text.parse::<f64>().unwrap();
        match self {
            Self::Minimum(bound, true) => float(text) > float(bound),
            Self::Maximum(bound, true) => float(text) < float(bound),
            _ => float(text).is_finite(),
        }
    }
}

fn run(rule: &NumberRule, text: &[u8]) -> Option<NumberState> {
    (1..=text.len()).try_fold(NumberState::START, |state, end| rule.step(state, &text[..end]))
}

fn accepts(rules: &[NumberRule], text: &str) -> bool {
    rules.iter().any(|rule| run(rule, text.as_bytes()).is_some_and(|state| rule.is_complete(state, text.as_bytes())))
}

fn compile(keywords: &[Keyword]) -> Vec<NumberRule> {
    Keyword::sets(keywords).iter().flat_map(|set| NumberRule::compile(set).unwrap()).collect()
}

/// Seeded sets, each with the keywords that it came from.
fn cases(count: u64) -> impl Iterator<Item = (Vec<Keyword>, NumberSet, Vec<NumberRule>, Rng)> {
    (0..count).filter_map(|seed| {
        let mut random = Rng::with_seed(seed);
        let keywords = Keyword::random(&mut random, 0);
        let sets = Keyword::sets(&keywords);
        let set = sets.get(random.usize(..sets.len().max(1)))?.clone();
        let rules = NumberRule::compile(&set).ok()?;
        Some((keywords, set, rules, random))
    })
}

/// Short numbers in every spelling, and those next to the bounds.
fn candidates() -> Vec<String> {
    let mantissas =
        ["0", "1", "2", "3", "9", "10", "12", "17", "18", "99", "100", "256", "1000003", "9223372036854775808"];
    let fractions = ["", ".0", ".5", ".15", ".149", ".001", ".75", ".751", ".950"];
    let exponents = ["", "e0", "e1", "E-1", "e+02", "e-9", "e-040", "e16", "e308"];
    let mut texts: Vec<_> = BOUNDS.iter().map(|bound| bound.to_string()).collect();
    for (mantissa, fraction) in mantissas.iter().flat_map(|mantissa| fractions.map(|fraction| (mantissa, fraction))) {
        texts.extend(exponents.iter().flat_map(|e| ["", "-"].map(|sign| format!("{sign}{mantissa}{fraction}{e}"))));
    }
    texts
}

#[test]
fn the_algebra_is_exact() {
    let texts = candidates();
    for seed in 0..1500 {
        let mut random = Rng::with_seed(seed);
        let keywords = Keyword::random(&mut random, 0);
        let sets = Keyword::sets(&keywords);
        for text in texts[..BOUNDS.len()].iter().chain(texts.iter().skip(random.usize(..50)).step_by(53)) {
            let holders = sets.iter().filter(|set| set.contains(&decimal(text))).count();
            let expected = keywords.iter().all(|keyword| keyword.holds(text));
            assert_eq!(holders, usize::from(expected), "{text} under {keywords:?}");
        }
    }
}

#[test]
fn members_are_accepted_in_every_promised_spelling() {
    let texts = candidates();
    for (keywords, set, rules, _) in cases(1200).filter(|case| case.2.iter().all(|rule| rule.narrowed().is_none())) {
        let (floats, listed) = (set.bounds.floats(), matches!(set.listed, set::Listed::Only(_)));
        let stepped = !set.multiples.is_empty() || !set.non_multiples.is_empty();
        for text in texts.iter().filter(|text| text.len() <= 32) {
            let value = decimal(text);
            let near_exclusion = set.excluded().iter().any(|other| other.to_f64() == value.to_f64());
            let scientific = matches!(text.trim_start_matches('-').as_bytes(), [b'1'..=b'9', b'.' | b'e' | b'E', ..]);
            let takes_exponent = !(stepped || listed && (-3..=16).contains(&value.point()));
            let spelled = !text.contains(['e', 'E']) || takes_exponent && scientific;
            let promised = is_plain(text) || !set.plain && floats.contains(&value) && !near_exclusion && spelled;
            let (member, accepted) = (set.contains(&value), accepts(&rules, text));
            assert!(if promised { accepted == member } else { member || !accepted }, "{text} under {keywords:?}");
        }
    }
}

#[test]
fn walks_stay_valid_and_every_claim_holds() {
    for (keywords, _, rules, mut random) in cases(1500) {
        for rule in rules.iter().flat_map(|rule| [rule; 12]) {
            let (mut state, mut text) = (NumberState::START, Vec::new());
            let favourite = pick(&mut random, b"09.e");
            loop {
                let context = || format!("{:?} under {keywords:?}", String::from_utf8_lossy(&text));
                let extend = |byte| [&text[..], &[byte]].concat();
                let next: Vec<_> =
                    ALPHABET.iter().filter_map(|&byte| Some((byte, rule.step(state, &extend(byte))?))).collect();
                if rule.is_complete(state, &text) {
                    let number = std::str::from_utf8(&text).unwrap();
                    assert!(keywords.iter().all(|keyword| keyword.holds(number)), "{}", context());
                    let as_float = keywords.iter().all(|keyword| keyword.holds_as_float(number));
                    assert!(is_plain(number) || as_float, "{}", context());
                } else {
                    // The cost is exactly the distance to the end, so there is no dead end.
                    let best = next.iter().map(|&(byte, next)| rule.finish_cost(next, &extend(byte))).min();
                    assert_eq!(Some(rule.finish_cost(state, &text)), best.map(|cost| cost + 1), "{}", context());
                }
                let (free, limit) = (rule.free_digits(state, &text), rule.digit_limit(state, &text));
                let ends = rule.ends_after_any_digits(state, &text, 3);
                for digits in [&b"0"[..], b"9", b"09", b"0123456789"] {
                    let (mut state, mut longer) = (Some(state), text.clone());
                    for length in 1..=40 {
                        longer.push(pick(&mut random, digits));
                        state = state.and_then(|state| rule.step(state, &longer));
                        assert!(if state.is_some() { length <= limit } else { length > free }, "{}", context());
                        let is_complete = state.is_some_and(|state| rule.is_complete(state, &longer));
                        assert!(is_complete || !ends || length > 3, "{}", context());
                    }
                }
                if next.is_empty() {
                    break;
                }
                let favoured = next.iter().find(|next| next.0 == favourite).filter(|_| random.usize(..8) > 0);
                let (byte, next) = favoured.copied().unwrap_or_else(|| pick(&mut random, &next));
                text.push(byte);
                state = next;
            }
        }
    }
}

#[test]
fn spelling_rules_hold() {
    use Keyword::*;
    let check = |keywords: &[Keyword], accepted: &[&str], refused: &[&str]| {
        let rules = compile(keywords);
        accepted.iter().for_each(|text| assert!(accepts(&rules, text), "{text} under {keywords:?}"));
        refused.iter().for_each(|text| assert!(!accepts(&rules, text), "{text} under {keywords:?}"));
    };
    let (longest, too_long) = ("9".repeat(32), "1".repeat(33));
    let free = ["-0", "0e999", "0.5E+1", "125e-3", "1e-999", "1.7976931348623157e308", &longest];
    check(&[], &free, &["9e999", "1.8e308", "1e1000", "01", "+1", ".5", "1.", "-", "1e", "", &too_long]);
    check(&[Integer], &["-0", "12", &longest], &["1.0", "1e2", &too_long]);
    check(&[Integer, Minimum("1e40", false)], &[&"1".repeat(41)], &[&longest]);
    check(
        &[Minimum("0", true), Maximum("1", true)],
        &["5e-324", "0.9999999999999999"],
        &["1e-400", "0.99999999999999999"],
    );
    check(&[Maximum("9223372036854775807", false)], &["9223372036854775807"], &["9223372036854775807.0"]);
    check(&[Enum(vec!["1", "1e-5", "1e400"])], &["1", "1.00", "1.0E-05", "0.00001"], &["1e0", "1e400", "1."]);
    check(&[Integer, Enum(vec!["1.0", "1e16"])], &["1", "10000000000000000"], &["1.0", "1e16"]);
    check(&[Enum(vec!["1.00000000000000000001"]), Minimum("1", true)], &[], &["1.00000000000000000001"]);
    assert!(compile(&[Integer, Minimum("1", true), Maximum("2", true)]).is_empty());
}

#[test]
fn digits_go_in_bulk_off_a_bound() {
    use Keyword::*;
    let claims = |keywords: &[Keyword], text: &str| {
        let rule = &compile(keywords)[0];
        let state = run(rule, text.as_bytes()).unwrap();
        (rule.free_digits(state, text.as_bytes()), rule.digit_limit(state, text.as_bytes()))
    };
    assert_eq!(claims(&[], "1"), (31, 31));
    assert_eq!(claims(&[], "1.5"), (31, 31));
    assert_eq!(claims(&[Minimum("0", false), Maximum("1", false)], "0.").0, 32);
    assert_eq!(claims(&[Integer, Maximum("65535", false)], "1"), (4, 4));
    assert_eq!(claims(&[Integer, Maximum("65535", false)], "7"), (3, 3));
    assert_eq!(claims(&[MultipleOf("0.01")], "7.").0, 2);
}

#[test]
fn samples_count_distinct_values() {
    use Keyword::*;
    let lengths = |keywords: &[Keyword], count| compile(keywords)[0].sample_lengths(count);
    assert_eq!(lengths(&[], 12), [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2]);
    assert_eq!(lengths(&[Integer, Minimum("-1", false), Maximum("1", false)], 9), [1, 1, 2]);
    assert_eq!(lengths(&[Minimum("0", false), Maximum("0", false)], 9), [1]);
    assert_eq!(lengths(&[Minimum("1e9", false), Maximum("1e9", false)], 9), [3]);
    assert_eq!(lengths(&[MultipleOf("0.25"), Minimum("0", true), Maximum("1", false)], 9), [1, 3, 4, 4]);
    assert_eq!(lengths(&[Enum(vec!["100", "1.0", "1"])], 9), [1, 3]);
    assert_eq!(lengths(&[Minimum("0", false), Maximum("1", false)], 5000).len(), 5000);
}

#[test]
fn sets_beyond_the_limits_are_refused_or_reported() {
    let compile = |set: NumberSet| NumberRule::compile(&set);
    assert!(matches!(compile(NumberSet::multiples_of(decimal("1e-50"))), Err(NumberError::Precision { .. })));
    assert!(compile(NumberSet::multiples_of(decimal("1e100"))).unwrap()[0].narrowed().is_some());
    let many = NumberSet::values((0..100_000).map(Decimal::from).collect());
    assert!(matches!(compile(many.complement().remove(0)), Err(NumberError::Exclusions(_))));
    let rules = compile(many).unwrap();
    assert!(accepts(&rules, "99999.0") && !accepts(&rules, "100000"));
}

#[test]
fn decimals_order_print_and_canonicalise_by_value() {
    let canonical = |text: &str| {
        let mut out = Vec::new();
        write_canonical(text.as_bytes(), &mut out);
        out
    };
    let texts = candidates();
    for a in texts.iter().step_by(7) {
        assert_eq!(decimal(&decimal(a).to_string()), decimal(a));
        for b in texts.iter().step_by(19) {
            let (left, right) = aligned(a, b);
            assert_eq!(decimal(a).cmp(&decimal(b)), left.cmp(&right), "{a} and {b}");
            assert_eq!(canonical(a) == canonical(b), left == right, "{a} and {b}");
        }
    }
    for text in ["", "-", "01", "1.", "1e", "1e+-1", "1x", "1e99999999999999999999999", "NaN"] {
        assert_eq!(Decimal::parse(text), None, "{text}");
    }
    assert_eq!(Decimal::from(i64::MIN), decimal("-9223372036854775808"));
    assert_eq!(
        ["0", "2.0", "1e99", "-1", "0.5"].map(|text| decimal(text).to_count()),
        [Some(0), Some(2), Some(u32::MAX), None, None]
    );
}
