//! A model's `config.json`.

use std::f32::consts::TAU;

use anyhow::{Result, ensure};
use serde::Deserialize;

/// The shape of a network. A setting that [`Network`](super::Network) does not implement is refused.
#[derive(Deserialize)]
pub struct Config {
    pub(super) vocab_size: usize,
    pub(super) hidden_size: usize,
    pub(super) intermediate_size: usize,
    pub(super) num_hidden_layers: usize,
    pub(super) num_attention_heads: usize,
    pub(super) max_position_embeddings: usize,
    pub(super) rms_norm_eps: f64,
    #[serde(default)]
    pub(super) tie_word_embeddings: bool,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    hidden_act: Option<String>,
    #[serde(default)]
    use_sliding_window: bool,
    rope_theta: Option<f32>,
    // transformers 5 renamed `rope_scaling` to `rope_parameters`, and moved `rope_theta` into it.
    rope_scaling: Option<Rope>,
    rope_parameters: Option<Rope>,
}

#[derive(Deserialize)]
struct Rope {
    rope_theta: Option<f32>,
    #[serde(flatten)]
    scaling: Scaling,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(tag = "rope_type", rename_all = "lowercase")]
enum Scaling {
    Default,
    Llama3 { factor: f32, low_freq_factor: f32, high_freq_factor: f32, original_max_position_embeddings: f32 },
}

impl Config {
    /// Reads the text of `config.json`.
    pub fn parse(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Family {
            model_type: String,
            quantization_config: Option<serde::de::IgnoredAny>,
        }
        let Family { model_type, quantization_config } = serde_json::from_str(json)?;
        let known = ["llama", "qwen2", "qwen3"].contains(&model_type.as_str());
        ensure!(known, "model_type is `{model_type}`; llama, qwen2 and qwen3 are supported");
        ensure!(quantization_config.is_none(), "quantized weights are not supported");
        let config: Self = serde_json::from_str(json)?;
        ensure!(config.hidden_act.as_deref().is_none_or(|name| name == "silu"), "hidden_act must be silu");
        ensure!(!config.use_sliding_window, "sliding-window attention is not supported");
        let heads = config.num_attention_heads;
        ensure!(
            heads > 0 && heads.is_multiple_of(config.key_value_heads()),
            "num_attention_heads must be a positive multiple of num_key_value_heads"
        );
        Ok(config)
    }

    pub(super) fn key_value_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub(super) fn head_size(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    /// The angle by which each pair of a head's dimensions turns from one position to the next.
    pub(super) fn rotary_frequencies(&self) -> Vec<f32> {
        let rope = self.rope_parameters.as_ref().or(self.rope_scaling.as_ref());
        let theta = rope.and_then(|rope| rope.rope_theta).or(self.rope_theta).unwrap_or(10_000.0);
        let scaling = rope.map_or(Scaling::Default, |rope| rope.scaling);
        let size = self.head_size();
        (0..size).step_by(2).map(|index| scaling.apply(theta.powf(-(index as f32) / size as f32))).collect()
    }
}

impl Scaling {
    fn apply(self, frequency: f32) -> f32 {
        let Self::Llama3 { factor, low_freq_factor: low, high_freq_factor: high, original_max_position_embeddings } =
            self
        else {
            return frequency;
        };
        // Slow rotations are stretched, fast ones are kept, and those between are blended.
        let turns = original_max_position_embeddings * frequency / TAU;
        let kept = ((turns - low) / (high - low)).clamp(0.0, 1.0);
        frequency * (kept + (1.0 - kept) / factor)
    }
}
