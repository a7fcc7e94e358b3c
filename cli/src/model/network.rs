//! The decoder that Llama, Qwen2 and Qwen3 share.
//!
//! They differ only in optional weights: Qwen2 has biases, and Qwen3 normalises queries and keys. The weights are
//! immutable and a sequence's state is apart from them, so that it can be copied to look ahead.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Context;
use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::kv_cache::ConcatKvCache;
use candle_nn::{Embedding, Linear, RmsNorm, VarBuilder};
use logitgate::TokenId;

use super::Config;

const CPU: &Device = &Device::Cpu;

/// A model's weights, as 32-bit floats.
pub struct Network {
    config: Config,
    embedding: Embedding,
    layers: Vec<Layer>,
    norm: RmsNorm,
    head: Linear,
    frequencies: Tensor,
}

/// The keys and values of the tokens read so far. A clone shares them.
#[derive(Clone)]
pub struct Memory {
    layers: Vec<ConcatKvCache>,
    length: usize,
}

impl Network {
    /// Loads safetensors files.
    pub fn load(config: Config, files: &[PathBuf]) -> anyhow::Result<Self> {
        let mut tensors = HashMap::new();
        for file in files {
            let shard = candle_core::safetensors::load(file, CPU);
            tensors.extend(shard.with_context(|| format!("cannot read {}", file.display()))?);
        }
        let root = VarBuilder::from_tensors(tensors, DType::F32, CPU);
        let weights = root.pp("model");
        let embedding = candle_nn::embedding(config.vocab_size, config.hidden_size, weights.pp("embed_tokens"))?;
        let head = if config.tie_word_embeddings {
            Linear::new(embedding.embeddings().clone(), None)
        } else {
            linear(config.hidden_size, config.vocab_size, root.pp("lm_head"))?
        };
        let layers = (0..config.num_hidden_layers).map(|index| Layer::load(&config, weights.pp("layers").pp(index)));
        Ok(Self {
            embedding,
            layers: layers.collect::<Result<_>>()?,
            norm: candle_nn::rms_norm(config.hidden_size, config.rms_norm_eps, weights.pp("norm"))?,
            head,
            frequencies: Tensor::new(config.rotary_frequencies(), CPU)?,
            config,
        })
    }

    pub(super) fn config(&self) -> &Config {
        &self.config
    }

    /// The state of a sequence that has read nothing.
    pub fn memory(&self) -> Memory {
        Memory { layers: vec![ConcatKvCache::new(2); self.layers.len()], length: 0 }
    }

    /// Reads one or more tokens in a single pass, and returns the logits of the token after them.
    pub fn forward(&self, tokens: &[TokenId], memory: &mut Memory) -> Result<Vec<f32>> {
        CPU.with_context(|| {
            let positions = Positions::new(memory.length, tokens.len(), &self.frequencies)?;
            let mut hidden = self.embedding.forward(&Tensor::new(tokens, CPU)?)?;
            for (layer, cache) in self.layers.iter().zip(&mut memory.layers) {
                hidden = (layer.attend(&hidden, &positions, cache, &self.config)? + hidden)?;
                hidden = (layer.feed_forward(&hidden)? + hidden)?;
            }
            memory.length += tokens.len();
            let last = hidden.narrow(0, tokens.len().saturating_sub(1), 1)?;
            last.apply(&self.norm)?.apply(&self.head)?.squeeze(0)?.to_vec1()
        })
    }
}

/// What every layer needs to know about where a pass's tokens stand.
struct Positions {
    cos: Tensor,
    sin: Tensor,
    /// Added to the attention scores, `[new tokens, all tokens]`: minus infinity for a later token.
    causal: Tensor,
}

impl Positions {
    fn new(start: usize, count: usize, frequencies: &Tensor) -> Result<Self> {
        let end = start + count;
        let angles = Tensor::arange(start as f32, end as f32, CPU)?.unsqueeze(1)?.broadcast_mul(frequencies)?;
        let causal =
            (start..end).flat_map(|query| (0..end).map(move |key| if key > query { -f32::INFINITY } else { 0.0 }));
        let causal = Tensor::from_iter(causal, CPU)?.reshape((count, end))?;
        Ok(Self { cos: angles.cos()?, sin: angles.sin()?, causal })
    }
}

struct Layer {
    attention_norm: RmsNorm,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    query_norm: Option<RmsNorm>,
    key_norm: Option<RmsNorm>,
    feed_forward_norm: RmsNorm,
    gate: Linear,
    up: Linear,
    down: Linear,
}

impl Layer {
    fn load(config: &Config, weights: VarBuilder) -> Result<Self> {
        let (hidden, inner, head) = (config.hidden_size, config.intermediate_size, config.head_size());
        let (queries, keys) = (config.num_attention_heads * head, config.key_value_heads() * head);
        let norm = |size, name: &str| candle_nn::rms_norm(size, config.rms_norm_eps, weights.pp(name));
        let head_norm = |name| weights.pp(name).contains_tensor("weight").then(|| norm(head, name)).transpose();
        Ok(Self {
            attention_norm: norm(hidden, "input_layernorm")?,
            query: linear(hidden, queries, weights.pp("self_attn.q_proj"))?,
            key: linear(hidden, keys, weights.pp("self_attn.k_proj"))?,
            value: linear(hidden, keys, weights.pp("self_attn.v_proj"))?,
            output: linear(queries, hidden, weights.pp("self_attn.o_proj"))?,
            query_norm: head_norm("self_attn.q_norm")?,
            key_norm: head_norm("self_attn.k_norm")?,
            feed_forward_norm: norm(hidden, "post_attention_layernorm")?,
            gate: linear(hidden, inner, weights.pp("mlp.gate_proj"))?,
            up: linear(hidden, inner, weights.pp("mlp.up_proj"))?,
            down: linear(inner, hidden, weights.pp("mlp.down_proj"))?,
        })
    }

    fn attend(&self, hidden: &Tensor, at: &Positions, cache: &mut ConcatKvCache, config: &Config) -> Result<Tensor> {
        let (count, size, groups) = (hidden.dim(0)?, config.head_size(), config.key_value_heads());
        let hidden = hidden.apply(&self.attention_norm)?;
        let heads = |projection| hidden.apply(projection)?.reshape((1, count, (), size))?.transpose(1, 2)?.contiguous();
        let rotate = |heads: Tensor| candle_nn::rotary_emb::rope(&heads, &at.cos, &at.sin);
        let queries = rotate(heads(&self.query)?.apply(&self.query_norm.as_ref())?)?;
        let keys = rotate(heads(&self.key)?.apply(&self.key_norm.as_ref())?)?;
        let (keys, values) = cache.append(&keys, &heads(&self.value)?)?;

        // The query heads that share a key head are stacked, so that keys and values need not be repeated.
        let scores = queries.reshape((1, groups, (), size))?.matmul(&keys.t()?)?;
        let scores = (scores.reshape(((), count, keys.dim(2)?))? / (size as f64).sqrt())?.broadcast_add(&at.causal)?;
        let weights = candle_nn::ops::softmax_last_dim(&scores)?.reshape((1, groups, (), keys.dim(2)?))?;
        let mixed = weights.matmul(&values)?.reshape(((), count, size))?;
        mixed.transpose(0, 1)?.reshape((count, ()))?.apply(&self.output)
    }

    fn feed_forward(&self, hidden: &Tensor) -> Result<Tensor> {
        let hidden = hidden.apply(&self.feed_forward_norm)?;
        (hidden.apply(&self.gate)?.silu()? * hidden.apply(&self.up)?)?.apply(&self.down)
    }
}

/// A projection, with its bias if the weights have one.
fn linear(inputs: usize, outputs: usize, weights: VarBuilder) -> Result<Linear> {
    candle_nn::linear_b(inputs, outputs, weights.contains_tensor("bias"), weights)
}
