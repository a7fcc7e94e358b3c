//! `logitgate compile`

use std::collections::HashMap;
use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use logitgate::{Compiler, Options};
use rayon::prelude::*;

use super::input::{SchemaOptions, Tokenizer, read_json, schema_files};

const EXTENSION: &str = "grammar";

#[derive(clap::Args)]
pub struct Compile {
    /// JSON Schema files, or folders of them
    #[arg(required = true, value_name = "SCHEMA")]
    schemas: Vec<PathBuf>,
    /// The file to write for one schema; for more, a folder that gets NAME.grammar for each NAME.json
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    #[command(flatten)]
    tokenizer: Tokenizer,
    #[command(flatten)]
    options: SchemaOptions,
}

impl Compile {
    pub(super) fn run(self) -> Result<bool> {
        let (jobs, options) = (self.jobs()?, self.options.load()?);
        let compiler = Compiler::new(self.tokenizer.load()?);
        let progress = ProgressBar::new(jobs.len() as u64);
        let outcomes: Vec<_> = jobs
            .par_iter()
            .map(|(source, target)| compile(&compiler, &options, source, target))
            .inspect(|_| progress.inc(1))
            .collect();
        progress.finish_and_clear();
        for error in outcomes.iter().filter_map(|outcome| outcome.as_ref().err()) {
            eprintln!("{error:#}");
        }
        let compiled = outcomes.iter().flatten().count();
        eprintln!("compiled {compiled} of {} schemas to {}", jobs.len(), self.output.display());
        Ok(compiled == jobs.len())
    }

    /// Each schema's file, with the file to write for it.
    fn jobs(&self) -> Result<Vec<(PathBuf, PathBuf)>> {
        let names_folder = self.output.is_dir() || self.output.to_string_lossy().ends_with(path::is_separator);
        let to_folder = names_folder || self.schemas.len() > 1 || self.schemas[0].is_dir();
        let mut sources = HashMap::new();
        let mut jobs = Vec::new();
        for file in schema_files(&self.schemas)? {
            let target =
                if to_folder { self.output.join(file.name).with_extension(EXTENSION) } else { self.output.clone() };
            if let Some(other) = sources.insert(target.clone(), file.path.clone()) {
                bail!("{} and {} would both be written to {}", other.display(), file.path.display(), target.display());
            }
            if target.canonicalize().is_ok_and(|target| file.path.canonicalize().is_ok_and(|path| path == target)) {
                bail!("the output would overwrite the schema {}", file.path.display());
            }
            jobs.push((file.path, target));
        }
        Ok(jobs)
    }
}

fn compile(compiler: &Compiler, options: &Options, source: &Path, target: &Path) -> Result<()> {
    let grammar = compiler.compile_json_schema(&read_json(source)?, options).context(source.display().to_string())?;
    let saved = target.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| grammar.save(target));
    saved.with_context(|| format!("cannot write {}", target.display()))
}
