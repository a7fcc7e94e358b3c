//! Runs a Llama or Qwen model on the CPU, with or without a constraint.

mod config;
mod files;
mod hub;
mod network;
mod prompt;
mod sampler;
mod sequence;
mod text;

use anyhow::{Context, Result};
use logitgate::{Compiler, TokenId};

pub use config::Config;
pub use files::Files;
pub use network::Network;
use prompt::ChatTemplate;
pub use prompt::{Message, Role};
pub use sampler::Sampling;
pub use sequence::{Abandoned, Finish, Reader, Sequence, Stats};

/// A small instruction-tuned model, quick to download and to run on a CPU.
pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// A loaded model. It is immutable: each answer has its own [`Sequence`].
pub struct Model {
    network: Network,
    template: ChatTemplate,
    compiler: Compiler,
}

impl Model {
    /// Loads a model from a folder, or by its Hugging Face id.
    pub fn load(source: &str) -> Result<Self> {
        let load = || -> Result<Self> {
            let files = Files::open(source)?;
            let config = Config::parse(&files.read("config.json")?).context("config.json")?;
            let template = ChatTemplate::load(&files)?;
            let compiler = Compiler::new(files.vocabulary(&Default::default())?);
            // The vocabulary loads its encoder on first use, which should not delay the first answer.
            compiler.vocabulary().encode(b"{");
            Ok(Self { network: Network::load(config, &files.weights()?)?, template, compiler })
        };
        load().with_context(|| format!("cannot load the model {source}"))
    }

    /// The compiler for this model's vocabulary.
    pub fn compiler(&self) -> &Compiler {
        &self.compiler
    }

    /// The tokens of a conversation, up to the start of the assistant's next turn.
    pub fn prompt(&self, messages: &[Message]) -> Result<Vec<TokenId>> {
        self.template.encode(messages)
    }

    /// The most tokens that a prompt and its answer can hold together.
    pub fn context_length(&self) -> usize {
        self.network.config().max_position_embeddings
    }
}
