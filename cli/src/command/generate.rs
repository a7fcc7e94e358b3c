//! `logitgate generate`

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use logitgate::MatcherOptions;

use super::input::{SchemaOptions, read_json};
use crate::model::{DEFAULT_MODEL, Finish, Message, Model, Reader, Role, Sampling, Sequence};

#[derive(clap::Args)]
pub struct Generate {
    /// A JSON Schema file, or - for standard input
    schema: PathBuf,
    /// What to ask the model
    prompt: String,
    /// A Hugging Face id or a folder, of the Llama or Qwen family
    #[arg(long, default_value = DEFAULT_MODEL, value_name = "ID|DIR")]
    model: String,
    /// A system message
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    /// The answer is complete and valid within this many tokens
    #[arg(long, default_value_t = 512, value_name = "N")]
    max_tokens: usize,
    #[command(flatten)]
    sampling: Sampling,
    #[command(flatten)]
    options: SchemaOptions,
}

impl Generate {
    pub(super) fn run(self) -> Result<()> {
        self.sampling.validate()?;
        let (schema, options) = (read_json(&self.schema)?, self.options.load()?);
        let name = self.schema.display().to_string();
        // A bad schema should not have to wait for a download.
        for note in &logitgate::check(&schema, &options).context(name.clone())?.report().notes {
            eprintln!("{name}: {note}");
        }

        let start = Instant::now();
        let model = Model::load(&self.model)?;
        eprintln!("loaded {} in {:.1} s", self.model, start.elapsed().as_secs_f64());
        let system = self.system.map(|content| Message { role: Role::System, content });
        let messages: Vec<_> = system.into_iter().chain([Message { role: Role::User, content: self.prompt }]).collect();
        let prompt = model.prompt(&messages)?;
        let context = model.context_length();
        ensure!(prompt.len() < context, "the prompt has {} tokens; the model's context holds {context}", prompt.len());
        let max_tokens = self.max_tokens.min(context - prompt.len());
        let grammar = model.compiler().compile_json_schema(&schema, &options).context(name)?;
        let mut matcher =
            grammar.matcher_with(&MatcherOptions { max_tokens: Some(max_tokens), ..Default::default() })?;

        let mut sequence = Sequence::new(&model, prompt, self.sampling);
        let finish = sequence.write_constrained(&mut matcher, &mut io::stdout())?;
        writeln!(io::stdout())?;
        if finish == Finish::Length {
            eprintln!("steered: the answer is valid, but was cut short to fit {max_tokens} tokens; see --max-tokens");
        }
        eprintln!("{}", sequence.stats());
        Ok(())
    }
}

impl Reader for io::Stdout {
    fn piece(&mut self, text: &str) -> Result<()> {
        self.write_all(text.as_bytes())?;
        Ok(self.flush()?)
    }
}
