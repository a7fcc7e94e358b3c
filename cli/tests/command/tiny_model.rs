//! Writes a two-layer model with seeded random weights and one token for each byte.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use candle_core::{DType, Device, Tensor};
use serde_json::{Map, Value, json};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

pub const FAMILIES: [&str; 3] = ["llama", "qwen2", "qwen3"];
pub const TURN_START: u32 = 256;
pub const TURN_END: u32 = 257;
/// Wider than the tokenizer, as in real Qwen models.
const LOGITS: usize = 272;
const HIDDEN: usize = 32;

const TEMPLATE: &str = "{% for message in messages %}
<|im_start|>{{ message.role }}
{{ message.content.strip() }}{{ eos_token }}
  {% endfor %}
{% if add_generation_prompt %}<|im_start|>assistant{% endif %}";

/// The families differ as the real ones do, and each uses another of the layouts that models are published in.
pub fn write(family: &str, folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    let save = |name: &str, value: &Value| fs::write(folder.join(name), value.to_string()).unwrap();
    let mut config = json!({
        "model_type": family, "vocab_size": LOGITS, "hidden_size": HIDDEN, "intermediate_size": 48,
        "num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 1024,
        "rms_norm_eps": 1e-6, "tie_word_embeddings": family == "qwen2", "eos_token_id": TURN_END, "bos_token_id": null,
    });
    let mut tokenizer_config = json!({"eos_token": {"content": "<|im_end|>"}, "chat_template": TEMPLATE});
    match family {
        "llama" => {
            config["rope_theta"] = json!(500.0);
            config["rope_scaling"] = json!({
                "rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
                "original_max_position_embeddings": 64,
            });
        }
        "qwen2" => config["rope_theta"] = json!(100.0),
        _ => {
            config["head_dim"] = json!(16);
            config["rope_parameters"] = json!({"rope_type": "default", "rope_theta": 50.0});
            tokenizer_config["chat_template"].take();
            fs::write(folder.join("chat_template.jinja"), TEMPLATE).unwrap();
        }
    }
    save("config.json", &config);
    save("tokenizer_config.json", &tokenizer_config);
    save("tokenizer.json", &tokenizer());

    let mut shards: HashMap<&str, HashMap<String, Tensor>> = HashMap::new();
    let mut weight_map = Map::new();
    for (index, (name, tensor)) in weights(family).into_iter().enumerate() {
        let shard = if family == "qwen2" { ["a.safetensors", "b.safetensors"][index % 2] } else { "model.safetensors" };
        weight_map.insert(name.clone(), shard.into());
        shards.entry(shard).or_default().insert(name, tensor);
    }
    if shards.len() > 1 {
        save("model.safetensors.index.json", &json!({"metadata": {}, "weight_map": weight_map}));
    }
    for (name, tensors) in shards {
        candle_core::safetensors::save(&tensors, folder.join(name)).unwrap();
    }
}

fn tokenizer() -> Value {
    let mut alphabet: Vec<char> = ByteLevel::alphabet().into_iter().collect();
    alphabet.sort_unstable();
    let vocab: Map<String, Value> = (0..).zip(alphabet).map(|(id, byte)| (byte.to_string(), json!(id))).collect();
    let special = |id: u32, content: &str| {
        json!({
            "id": id, "content": content, "special": true,
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        })
    };
    let byte_level = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false});
    json!({
        "added_tokens": [special(TURN_START, "<|im_start|>"), special(TURN_END, "<|im_end|>")],
        "pre_tokenizer": byte_level, "decoder": byte_level, "model": {"type": "BPE", "vocab": vocab, "merges": []},
    })
}

fn weights(family: &str) -> Vec<(String, Tensor)> {
    let head = if family == "qwen3" { 16 } else { 8 };
    let mut shapes = vec![
        ("model.embed_tokens.weight".to_owned(), vec![LOGITS, HIDDEN]),
        ("model.norm.weight".to_owned(), vec![HIDDEN]),
    ];
    if family != "qwen2" {
        shapes.push(("lm_head.weight".to_owned(), vec![LOGITS, HIDDEN]));
    }
    for layer in 0..2 {
        let mut add = |name: &str, shape: &[usize]| shapes.push((format!("model.layers.{layer}.{name}"), shape.into()));
        for (name, heads) in [("q", 4), ("k", 2), ("v", 2)] {
            add(&format!("self_attn.{name}_proj.weight"), &[heads * head, HIDDEN]);
            match family {
                "qwen2" => add(&format!("self_attn.{name}_proj.bias"), &[heads * head]),
                "qwen3" if name != "v" => add(&format!("self_attn.{name}_norm.weight"), &[head]),
                _ => {}
            }
        }
        add("self_attn.o_proj.weight", &[HIDDEN, 4 * head]);
        add("input_layernorm.weight", &[HIDDEN]);
        add("post_attention_layernorm.weight", &[HIDDEN]);
        add("mlp.gate_proj.weight", &[48, HIDDEN]);
        add("mlp.up_proj.weight", &[48, HIDDEN]);
        add("mlp.down_proj.weight", &[HIDDEN, 48]);
    }
    // A fixed generator, since reference_logits.json depends on its every value.
    let mut state = 1u32;
    let mut random = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as f32 / 256.0 - 0.5
    };
    let tensor = |(name, shape): (String, Vec<usize>)| {
        let centre = if name.contains("norm") { 1.0 } else { 0.0 };
        let values = (0..shape.iter().product()).map(|_| centre + random()).collect();
        (name, Tensor::from_vec(values, shape, &Device::Cpu).unwrap().to_dtype(DType::BF16).unwrap())
    };
    shapes.into_iter().map(tensor).collect()
}
