//! `logitgate bench`

mod case;
mod percentiles;
mod walk;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressIterator};
use logitgate::{Compiler, Matcher, Options, TokenId};
use serde::Serialize;

use super::input::{SchemaOptions, Tokenizer, read_json, schema_files};
use case::Case;
use percentiles::Percentiles;
use walk::Walker;

#[derive(clap::Args)]
pub struct Bench {
    /// JSON Schema files, MaskBench files, or folders of either
    #[arg(required = true, value_name = "SCHEMA|FOLDER")]
    schemas: Vec<PathBuf>,
    #[command(flatten)]
    tokenizer: Tokenizer,
    /// The random walks on each schema that comes with no valid text
    #[arg(long, default_value_t = 8, value_name = "N")]
    walks: usize,
    /// The seed of the random walks
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Print the figures as a JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: SchemaOptions,
}

#[derive(Default, Serialize)]
struct Counts {
    schemas: usize,
    schemas_failed: usize,
    valid_texts: usize,
    valid_texts_refused: usize,
    invalid_texts: usize,
    invalid_texts_accepted: usize,
    walks: usize,
}

#[derive(Serialize)]
struct Figures {
    #[serde(flatten)]
    counts: Counts,
    vocabulary_size: usize,
    vocabulary_tables_ms: f64,
    first_mask_us: Option<Percentiles>,
    step_us: Option<Percentiles>,
}

/// One run over all the schemas, on one thread and through one compiler, as in a server.
struct Run {
    compiler: Compiler,
    options: Options,
    walker: Walker,
    walks: usize,
    mask: Vec<u32>,
    counts: Counts,
    first_masks: Vec<Duration>,
    steps: Vec<Duration>,
}

impl Bench {
    pub(super) fn run(self) -> Result<bool> {
        let (files, options, vocabulary) = (schema_files(&self.schemas)?, self.options.load()?, self.tokenizer.load()?);
        let start = Instant::now();
        let compiler = Compiler::new(vocabulary.clone());
        let tables = start.elapsed();
        let mut run = Run {
            compiler,
            options,
            walker: Walker::new(&vocabulary, self.seed),
            walks: self.walks,
            mask: vec![0; vocabulary.mask_words()],
            counts: Counts { schemas: files.len(), ..Counts::default() },
            first_masks: Vec::new(),
            steps: Vec::new(),
        };
        let progress = ProgressBar::new(files.len() as u64);
        for file in files.iter().progress_with(progress.clone()) {
            let name = file.path.display().to_string();
            let warn = |message: &str| progress.suspend(|| eprintln!("{name}: {message}"));
            if let Err(error) = read_json(&file.path).and_then(|text| run.measure(&text, warn).context(name.clone())) {
                run.counts.schemas_failed += 1;
                progress.suspend(|| eprintln!("{error:#}"));
            }
        }
        let figures = Figures {
            counts: run.counts,
            vocabulary_size: vocabulary.size(),
            vocabulary_tables_ms: tables.as_secs_f64() * 1e3,
            first_mask_us: Percentiles::of(run.first_masks),
            step_us: Percentiles::of(run.steps),
        };
        if self.json {
            writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&figures)?)?;
        } else {
            figures.print(&mut io::stdout().lock())?;
        }
        Ok(figures.first_mask_us.is_some())
    }
}

impl Run {
    fn measure(&mut self, file: &str, warn: impl Fn(&str)) -> Result<()> {
        let case = Case::parse(file, self.options.whitespace)?;
        let start = Instant::now();
        let grammar = self.compiler.compile_json_schema(case.schema, &self.options)?;
        grammar.matcher().fill_bitmask(&mut self.mask)?;
        self.first_masks.push(start.elapsed());

        let vocabulary = grammar.vocabulary();
        let tokens = |text: &str| [&vocabulary.encode(text.as_bytes()), &vocabulary.eos_token_ids()[..1]].concat();
        for text in &case.valid {
            self.counts.valid_texts += 1;
            let mut tokens = tokens(text).into_iter();
            if !self.time_steps(grammar.matcher(), |_, _| tokens.next())? {
                self.counts.valid_texts_refused += 1;
                warn("a valid text was refused; its keys may be in another order (see --key-order)");
            }
        }
        for _ in 0..if case.valid.is_empty() { self.walks } else { 0 } {
            self.counts.walks += 1;
            let mut steps = 0..walk::MAX_STEPS;
            self.time_steps(grammar.matcher(), |walker, mask| steps.next().and_then(|_| walker.pick(mask)))?;
        }
        for text in &case.invalid {
            self.counts.invalid_texts += 1;
            if grammar.matcher().accept_tokens(&tokens(text))? {
                self.counts.invalid_texts_accepted += 1;
                warn("a text marked invalid was accepted");
            }
        }
        Ok(())
    }

    /// Times each fill together with its accept, and returns whether the output reached its EOS.
    fn time_steps(
        &mut self,
        mut matcher: Matcher,
        mut next: impl FnMut(&mut Walker, &[u32]) -> Option<TokenId>,
    ) -> Result<bool> {
        while !matcher.is_terminated() {
            let start = Instant::now();
            matcher.fill_bitmask(&mut self.mask)?;
            let fill = start.elapsed();
            let Some(token) = next(&mut self.walker, &self.mask) else { break };
            let start = Instant::now();
            let accepted = matcher.accept_token(token)?;
            self.steps.push(fill + start.elapsed());
            if !accepted {
                break;
            }
        }
        Ok(matcher.is_terminated())
    }
}

impl Figures {
    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let Self { counts, vocabulary_size, vocabulary_tables_ms, .. } = self;
        writeln!(out, "vocabulary     {vocabulary_size} tokens; tables built in {vocabulary_tables_ms:.0} ms")?;
        writeln!(out, "schemas        {}, of which {} failed", counts.schemas, counts.schemas_failed)?;
        writeln!(out, "valid texts    {}, of which {} refused", counts.valid_texts, counts.valid_texts_refused)?;
        writeln!(out, "invalid texts  {}, of which {} accepted", counts.invalid_texts, counts.invalid_texts_accepted)?;
        writeln!(out, "random walks   {}\n", counts.walks)?;
        writeln!(out, "{:<12}{}", "µs", Percentiles::heading())?;
        for (name, row) in [("first mask", &self.first_mask_us), ("step", &self.step_us)] {
            row.iter().try_for_each(|row| writeln!(out, "{name:<12}{row}"))?;
        }
        Ok(())
    }
}
