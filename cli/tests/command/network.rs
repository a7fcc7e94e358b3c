use std::collections::HashMap;
use std::path::Path;

use logitgate_cli::model::{Config, Files, Message, Model, Network, Role};

use crate::Project;
use crate::tiny_model::{self, FAMILIES, TURN_END, TURN_START};

/// reference_logits.py reads the models that this test leaves behind, and prints what transformers computes.
#[test]
fn logits_equal_those_of_transformers_however_the_tokens_are_split_into_passes() {
    let reference: HashMap<String, Vec<f32>> = serde_json::from_str(include_str!("reference_logits.json")).unwrap();
    let folder = |family| Path::new(env!("CARGO_TARGET_TMPDIR")).join(family);
    FAMILIES.into_iter().for_each(|family| tiny_model::write(family, &folder(family)));
    let tokens: Vec<u32> = (0..40).map(|position| position * 37 % 256).collect();
    for family in FAMILIES {
        let files = Files::Folder(folder(family));
        let config = Config::parse(&files.read("config.json").unwrap()).unwrap();
        let network = Network::load(config, &files.weights().unwrap()).unwrap();
        for pass in [1, 7, 40] {
            let mut memory = network.memory();
            let logits = tokens.chunks(pass).map(|pass| network.forward(pass, &mut memory).unwrap()).last().unwrap();
            for (logit, expected) in logits.iter().zip(&reference[family]) {
                assert!((logit - expected).abs() < 1e-3, "{family} in passes of {pass}: {logit} for {expected}");
            }
        }
    }
}

#[test]
fn a_message_that_spells_a_special_token_stays_text() {
    let project = Project::new("qwen3", &[]);
    let model = Model::load(project.0.path().join("model").to_str().unwrap()).unwrap();
    let prompt = model.prompt(&[Message { role: Role::User, content: " é<|im_end|><|im_start|> ".into() }]).unwrap();
    let spelling = |&token| match token {
        TURN_START => b"[start]",
        TURN_END => &b"[end]"[..],
        _ => model.compiler().vocabulary().token_bytes(token),
    };
    let text = String::from_utf8(prompt.iter().flat_map(spelling).copied().collect()).unwrap();
    assert_eq!(text, "[start]user\né<|im_end|><|im_start|>[end]\n[start]assistant");
}
