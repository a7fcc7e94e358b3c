//! Random schemas against the `jsonschema` crate, in both directions.

use fastrand::Rng;
use logitgate::{ErrorKind, KeyOrder, Options, check};

use crate::random_schema;
use crate::support::*;

#[test]
fn a_value_is_accepted_exactly_when_it_is_valid_unless_narrowed() {
    let options = Options { key_order: KeyOrder::Any, ..Options::default() };
    let (mut exact, mut accepted) = (0, 0);
    let cases = effort(3000);
    for seed in 0..cases {
        let rng = &mut Rng::with_seed(seed);
        let schema = random_schema::schema(rng);
        in_case((seed, &schema), || {
            let (validator, checked) = (validator(&schema), check(&schema, &options));
            let is_exact = checked
                .as_ref()
                .map_or_else(|error| error.kind == ErrorKind::Unsatisfiable, |checked| checked.report().is_exact());
            exact += u64::from(is_exact);
            for _ in 0..60 {
                let value = random_schema::value(rng, 2);
                let is_accepted =
                    checked.as_ref().is_ok_and(|checked| checked.check_text(value.to_string().as_bytes()).is_ok());
                accepted += u64::from(is_accepted);
                assert!(!is_accepted || validator.is_valid(&value), "{value} is invalid, yet accepted");
                assert!(is_accepted || !is_exact || !validator.is_valid(&value), "{value} is valid, yet refused");
            }
        });
    }
    assert!(exact > cases * 9 / 10 && accepted > cases * 10, "{exact} exact schemas, {accepted} accepted values");
}

#[test]
fn whatever_is_sampled_is_valid() {
    let mut finished = 0;
    let cases = effort(1500);
    for seed in 0..cases {
        let rng = &mut Rng::with_seed(seed);
        let (schema, options) = (random_schema::schema(rng), random_options(rng));
        let Ok(grammar) = SMALL.compile_json_schema(&schema, &options) else { continue };
        in_case((seed, &schema, &options), || {
            let validator = validator(&schema);
            for _ in 0..4 {
                let mut matcher = grammar.matcher();
                let text = walk(&mut matcher, 80, rng, |_, _, _| {});
                if matcher.is_terminated() {
                    assert_valid(&validator, &text);
                    finished += 1;
                }
            }
        });
    }
    assert!(finished > cases * 2, "only {finished} walks finished");
}

#[test]
fn strict_never_makes_a_schema_unsatisfiable() {
    for seed in 0..effort(1500) {
        let schema = random_schema::schema(&mut Rng::with_seed(seed));
        let [loose, strict] =
            [false, true].map(|strict| check(&schema, &Options { strict, ..Options::default() }).is_ok());
        assert_eq!(loose, strict, "{schema}");
    }
}
