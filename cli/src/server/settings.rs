//! What the operator chooses.

use std::sync::Arc;

use logitgate::request::ServedModel;
use logitgate::{KeyOrder, Whitespace};

use crate::model::Model;

/// What one request, or all of them together, may use.
#[derive(Clone, Copy, clap::Args)]
pub struct Limits {
    /// The largest request body, in bytes
    #[arg(long, default_value_t = 2 << 20, value_name = "N")]
    pub max_body_bytes: usize,
    /// The longest prompt, in tokens; the model's context bounds it too
    #[arg(long, default_value_t = 8192, value_name = "N")]
    pub max_prompt_tokens: usize,
    /// The token limit of a request that sets none
    #[arg(long, default_value_t = 1024, value_name = "N")]
    pub default_max_tokens: usize,
    /// The most requests that may run or wait at once
    #[arg(long, default_value_t = 32, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub queue_depth: u16,
}

/// A model under one id. Several ids may share the weights.
pub struct Offer {
    /// Its id, capability and dialect.
    pub served: ServedModel,
    /// The weights.
    pub model: Arc<Model>,
    /// The order of keys in its answers.
    pub key_order: KeyOrder,
    /// The whitespace in its answers.
    pub whitespace: Whitespace,
}
