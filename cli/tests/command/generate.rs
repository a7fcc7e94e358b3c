use crate::tiny_model::FAMILIES;
use crate::{PERSON, Project};

const GENERATE: &str = "generate schema.json Hello --model model";

#[test]
fn every_family_writes_valid_json_alone_and_repeats_with_a_seed() {
    for family in FAMILIES {
        let project = Project::new(family, &[("schema.json", PERSON)]);
        let run = |seed| project.run(&format!("{GENERATE} --temperature 1 --max-tokens 120 --seed {seed}")).exits(0);
        let person = run(1).json();
        assert_eq!(person.as_object().unwrap().len(), 3);
        assert!(person["name"].is_string() && person["age"].is_number() && person["occupation"].is_string());
        assert_eq!(run(1).stdout, run(1).stdout);
        assert_ne!(run(1).stdout, run(2).stdout);
    }
}

#[test]
fn an_answer_is_steered_only_if_the_budget_changed_it() {
    let project = Project::new("qwen2", &[("schema.json", r#"{"type": "string", "pattern": "^[a-z]{0,30}$"}"#)]);
    let (mut steered, mut left_alone) = (0, 0);
    for seed in 0..8 {
        let run = |limit| {
            project
                .run(&format!("{GENERATE} --temperature 1 --whitespace compact --seed {seed} --max-tokens {limit}"))
                .exits(0)
        };
        let free = run(500);
        assert!(!free.stderr.contains("steered"));
        // One token a byte; the EOS stands for the final newline.
        for limit in [(free.stdout.len() - 1).max(8), free.stdout.len().max(8)] {
            let bounded = run(limit);
            assert!(bounded.json().is_string() && bounded.stdout.len() <= limit);
            assert_eq!(bounded.stderr.contains("steered"), bounded.stdout != free.stdout, "{}", free.stdout);
            *if bounded.stdout == free.stdout { &mut left_alone } else { &mut steered } += 1;
        }
    }
    assert!(steered > 0 && left_alone > 0);
}

#[test]
fn forced_tokens_need_no_model_pass() {
    let project = Project::new("llama", &[("schema.json", r#"{"const": {"a": true}}"#)]);
    let outcome = project.run(&format!("{GENERATE} --whitespace compact")).exits(0);
    assert_eq!(outcome.says("11 tokens, 11 forced (100% of steps saved)").stdout, "{\"a\":true}\n");
}

#[test]
fn mistakes_are_named_and_nothing_is_printed() {
    let files =
        [("schema.json", PERSON), ("bad.json", r#"{"type": 1}"#), ("other/config.json", r#"{"model_type": "t5"}"#)];
    let project = Project::new("llama", &files);
    for (arguments, message) in [
        ("generate schema.json Hello --model model --max-tokens 5", "at least"),
        ("generate schema.json Hello --model model --temperature 3", "temperature must be"),
        ("generate schema.json Hello --model ./missing", "no such file or folder"),
        ("generate schema.json Hello --model other", "model_type is `t5`"),
        ("generate bad.json Hello --model model", "/type"),
        ("generate missing.json Hello --model model", "cannot read missing.json"),
    ] {
        assert_eq!(project.run(arguments).exits(2).says(message).stdout, "");
    }
}
