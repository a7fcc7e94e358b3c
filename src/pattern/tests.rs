use fastrand::Rng;

use super::*;

const STATES: usize = 100_000;
pub(crate) const LETTERS: [char; 8] = ['a', 'b', '0', ' ', '\n', '-', 'é', '🐲'];

pub(crate) fn automaton(source: &str) -> Option<Automaton> {
    Automaton::build(&[(Pattern::parse(source).unwrap(), false)], STATES).unwrap()
}

pub(crate) fn random_pattern(rng: &mut Rng, depth: u32) -> String {
    const ATOMS: [&str; 14] =
        ["a", "b", "0", " ", "é", "🐲", ".", r"\d", r"\w", r"\S", r"\s", "[^a]", "[a-é]", r"\p{L}"];
    let mut inner = || random_pattern(rng, depth.saturating_sub(1));
    let (left, right) = if depth == 0 { Default::default() } else { (inner(), inner()) };
    match rng.u32(if depth == 0 { 0..5 } else { 3..16 }) {
        0..4 => rng.choice(ATOMS).unwrap().into(),
        4 => rng.choice(["^", "$", r"\b", r"\B", ""]).unwrap().into(),
        5..8 => left + &right,
        8..10 => format!("(?:{left}|{right})"),
        // The oracle never ends on some loops around a repeat that can match nothing.
        10..13 if left.contains(['*', '+', '?', ',']) => {
            format!("({left}{}){}", rng.choice(ATOMS).unwrap(), rng.choice(['*', '+', '?']).unwrap())
        }
        10..13 => format!("({left}){}", rng.choice(["*", "+", "?", "{2}", "{0,2}", "{2,}", "+?"]).unwrap()),
        13 => format!("^{left}{right}$"),
        _ => format!("(?{}{left}){right}", rng.choice(['=', '!']).unwrap()),
    }
}

fn random_text(rng: &mut Rng) -> String {
    let letters = rng.usize(2..=LETTERS.len());
    (0..rng.usize(0..7)).map(|_| LETTERS[rng.usize(..letters)]).collect()
}

#[test]
fn products_agree_with_a_backtracking_engine() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..3000 {
        let sources: Vec<_> = (0..rng.usize(1..3)).map(|_| (random_pattern(&mut rng, 4), rng.u8(..4) == 0)).collect();
        let terms: Vec<_> = sources.iter().map(|(source, not)| (Pattern::parse(source).unwrap(), *not)).collect();
        let oracles: Vec<_> =
            sources.iter().map(|(s, not)| (regress::Regex::with_flags(s, "u").unwrap(), not)).collect();
        let automaton = Automaton::build(&terms, STATES).unwrap();
        for text in (0..60).map(|_| random_text(&mut rng)) {
            let expected = oracles.iter().all(|(oracle, not)| oracle.find(&text).is_some() != **not);
            assert_eq!(automaton.as_ref().is_some_and(|a| a.matches(&text)), expected, "{sources:?} on {text:?}");
        }
    }
}

#[test]
fn literals_are_exactly_their_strings() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..300 {
        let texts: Vec<String> = (0..rng.usize(..8)).map(|_| random_text(&mut rng)).collect();
        let pattern = Pattern::literals(&texts.iter().map(String::as_str).collect::<Vec<_>>());
        let negated = rng.bool();
        let automaton = Automaton::build(&[(pattern, negated)], STATES).unwrap();
        for text in (0..40).map(|_| random_text(&mut rng)).chain(texts.clone()) {
            assert_eq!(automaton.as_ref().is_some_and(|a| a.matches(&text)), texts.contains(&text) != negated);
        }
    }
}

#[test]
fn spellings_from_real_schemas_are_read() {
    for (source, yes, no) in [
        (r"^[\p{Lu}\_\-]+$", "É_-", "é"),
        (r"^[\w-.]+$", "a-.", ","),
        (r"^{a}]x{,2}$", "{a}]x{,2}", "{a}]x"),
        (r"^\uD83D\uDC32\u{1F432}\cJ\x41\0[\b]$", "🐲🐲\nA\0\x08", ""),
        (r"^[^\0-\uD7FF\uE000-\uFFFF]$", "🐲", "\u{D7FF}"),
        (r"^(?<year>\d)[^]$", "1\n", "١\n"),
        (r"^\p{Script=Greek}\P{digit}\s$", "λx\u{FEFF}", "λx\u{85}"),
    ] {
        let automaton = automaton(source).unwrap();
        assert!(automaton.matches(yes) && !automaton.matches(no), "{source}");
    }
    assert!(automaton(r"[]|\uD800").is_none());
}

#[test]
fn refusals_name_their_kind() {
    for source in ["(", ")", "[a", "*", "a**", "a{2,1}", "[b-a]", r"\", r"\z", r"\p{Nope}", r"\u12", r"\x+1"] {
        assert!(matches!(Pattern::parse(source), Err(PatternError::Syntax(_))), "{source}");
    }
    for source in [r"(a)\1", r"(?<a>.)\k<a>", "(?<=a)b", "(?i)a"] {
        assert!(matches!(Pattern::parse(source), Err(PatternError::Unsupported(_))), "{source}");
    }
    assert_eq!(Pattern::parse(&"(".repeat(100_000)), Err(PatternError::TooLarge));
    for source in ["^(a{9999}){9999}$", "((){99999}){99999}", "^(?!.*a.{40}$)", "((?=.*a)|(?=.*b.{9})|.){900}c"] {
        let built = Automaton::build(&[(Pattern::parse(source).unwrap(), false)], 5000);
        assert_eq!(built.err(), Some(PatternError::TooLarge), "{source}");
    }
}

#[test]
fn the_deepest_pattern_fits_a_small_stack() {
    let source = "(?!b|a".repeat(64) + &")*".repeat(64);
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    assert!(thread.spawn(move || automaton(&source).unwrap().matches("a")).unwrap().join().unwrap());
}

#[test]
fn an_exponential_pattern_stays_nondeterministic() {
    let automaton = automaton("^[xy]*x[xy]{24}$").unwrap();
    assert!(automaton.state_count() < 30 && !automaton.is_deterministic());
    assert!(
        automaton.matches(&format!("yyx{}", "y".repeat(24))) && !automaton.matches(&format!("x{}", "y".repeat(25)))
    );
}

#[test]
fn large_counts_become_lengths() {
    let split = |source| Pattern::parse(source).unwrap().split_length();
    let (star, min, max) = split("^([a-z]{2,5000})$").unwrap();
    assert_eq!((min, max), (2, 5000));
    assert_eq!(split("^[a-z]{40,}$"), Some((star, 40, u32::MAX)));
    for source in ["[a-z]{40}$", "^[a-z]{40}", "^(ab){40}$", "^a{2}$", "^a{40}b$"] {
        assert_eq!(split(source), None, "{source}");
    }
}

#[test]
fn every_format_lies_within_its_cover() {
    assert_eq!(formats::names().count(), 20);
    for name in formats::names() {
        let format = format(name).unwrap_or_else(|| panic!("{name} does not parse"));
        let outside = Automaton::build(&[(format.accept.clone(), false), (format.cover.clone(), true)], STATES);
        assert!(outside.unwrap().is_none(), "{name}");
    }
    assert!(format("hex").is_none());
}

#[test]
fn formats_know_their_corners() {
    let long_label = "a".repeat(64);
    let cases: [(&str, &[&str], &[&str]); 12] = [
        ("date", &["2000-02-29", "2024-02-29", "2023-12-31"], &["1900-02-29", "2023-02-29", "2023-04-31"]),
        ("time", &["23:59:60Z", "05:29:60.5+05:30", "07:00:00-01:00"], &["22:59:60Z", "24:00:00Z", "07:00:00"]),
        ("date-time", &["2016-12-31t18:59:60-05:00"], &["2016-12-31T18:59:60-04:00", "2016-12-31 10:00:00Z"]),
        ("duration", &["P1Y2M3DT4H", "P3W"], &["P", "P1DT", "P1Y3D", "P1W2D"]),
        ("ipv6", &["::", "1::2:10.0.0.1", "1:2:3:4:5:6:7::"], &["1::2::3", "1:2:3:4:5:6:7", "::01.2.3.4"]),
        ("hostname", &["a--b.c", &long_label[1..]], &["ab--c", "a.", "-a", &long_label]),
        ("email", &["a.b+c@d.e", "\"a b\"@[IPv6:::1]"], &["a..b@c", "a@b_c", &format!("{long_label}a@b")]),
        ("uri", &["a:", "https://u@[::1]:80/p%20?q#f"], &["//a", "a:%2", "a://b:c", "a:é"]),
        ("iri-reference", &["", "é/a:b", "//é"], &["é:b", "a b"]),
        ("uri-template", &["/a{?b,c*}{d:3}"], &["{a", "{}"]),
        ("regex", &[r"^(?:[a-z_-]+|\d{1,3})*$"], &["(", "[z-a]", "a**", "a{3,1}"]),
        ("byte", &["", "YQ==", "YWI="], &["Y", "YQ"]),
    ];
    for (name, valid, invalid) in cases {
        let automaton = Automaton::build(&[(format(name).unwrap().accept.clone(), false)], STATES).unwrap().unwrap();
        valid.iter().for_each(|text| assert!(automaton.matches(text), "{name} refuses {text}"));
        invalid.iter().for_each(|text| assert!(!automaton.matches(text), "{name} takes {text}"));
    }
}
