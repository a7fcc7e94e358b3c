//! `logitgate check`

use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use logitgate::{Checked, Note, Options, SchemaError};
use rayon::prelude::*;
use serde::Serialize;

use super::input::{BOM, SchemaOptions, read_bytes, read_json, schema_files};

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if all passed, 1 if a schema or the text failed, 2 if the check could not run.")]
pub struct Check {
    /// JSON Schema files, folders of them, or - for standard input
    #[arg(required = true, value_name = "SCHEMA")]
    schemas: Vec<PathBuf>,
    /// Say whether a model could write the JSON in this file, and if not, where and why
    #[arg(long, value_name = "FILE")]
    text: Option<PathBuf>,
    /// Also fail if anything is narrowed, ignored or dropped
    #[arg(long)]
    exact: bool,
    /// Print a JSON array, with one object for each schema
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: SchemaOptions,
}

#[derive(Serialize)]
struct Verdict {
    schema: String,
    passed: bool,
    error: Option<Refused>,
    notes: Vec<Note>,
    text: Option<TextVerdict>,
}

#[derive(Serialize)]
struct Refused {
    kind: String,
    pointer: String,
    message: String,
    #[serde(skip)]
    cause: SchemaError,
}

#[derive(Serialize)]
struct TextVerdict {
    file: String,
    accepted: bool,
    #[serde(flatten)]
    refusal: Option<Place>,
}

/// Where a text is refused. The offset counts the file's bytes from 0; lines and characters count from 1.
#[derive(Serialize)]
struct Place {
    offset: usize,
    line: usize,
    column: usize,
    expected: String,
}

impl Check {
    pub(super) fn run(self) -> Result<bool> {
        let (files, options) = (schema_files(&self.schemas)?, self.options.load()?);
        ensure!(self.text.is_none() || files.len() == 1, "--text takes one schema, but {} were given", files.len());
        let verdicts: Vec<Verdict> =
            files.par_iter().map(|file| self.verdict(&file.path, &options)).collect::<Result<_>>()?;
        let mut out = io::stdout().lock();
        if self.json {
            writeln!(out, "{}", serde_json::to_string_pretty(&verdicts)?)?;
        } else {
            verdicts.iter().try_for_each(|verdict| write!(out, "{verdict}"))?;
        }
        Ok(verdicts.iter().all(|verdict| verdict.passed))
    }

    fn verdict(&self, path: &Path, options: &Options) -> Result<Verdict> {
        let schema = path.display().to_string();
        Ok(match logitgate::check(&read_json(path)?, options) {
            Ok(checked) => {
                let notes = checked.report().notes.clone();
                let text = self.text.as_ref().map(|file| check_text(&checked, file)).transpose()?;
                let passed = (notes.is_empty() || !self.exact) && text.as_ref().is_none_or(|text| text.accepted);
                Verdict { schema, passed, error: None, notes, text }
            }
            Err(cause) => {
                let kind = format!("{:?}", cause.kind).to_lowercase();
                let error = Refused { kind, pointer: cause.pointer.clone(), message: cause.message.clone(), cause };
                Verdict { schema, passed: false, error: Some(error), notes: Vec::new(), text: None }
            }
        })
    }
}

fn check_text(checked: &Checked, file: &Path) -> Result<TextVerdict> {
    let bytes = read_bytes(file)?;
    // What an editor puts around the JSON is not part of it.
    let body = bytes.strip_prefix(BOM.as_bytes()).unwrap_or(&bytes);
    let start = body.len() - body.trim_ascii_start().len();
    let refusal = checked.check_text(body.trim_ascii()).err().map(|refusal| {
        let before = String::from_utf8_lossy(&body[..start + refusal.offset]);
        Place {
            offset: bytes.len() - body.len() + start + refusal.offset,
            line: before.matches('\n').count() + 1,
            column: before.chars().rev().take_while(|&character| character != '\n').count() + 1,
            expected: refusal.expected,
        }
    });
    Ok(TextVerdict { file: file.display().to_string(), accepted: refusal.is_none(), refusal })
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { schema, error, notes, text, .. } = self;
        match error {
            Some(error) => writeln!(f, "{schema}: refused: {}", error.cause)?,
            None if notes.is_empty() => writeln!(f, "{schema}: exact")?,
            None => notes.iter().try_for_each(|note| writeln!(f, "{schema}: {note}"))?,
        }
        match text {
            None => Ok(()),
            Some(TextVerdict { file, refusal: None, .. }) => writeln!(f, "{file}: accepted"),
            Some(TextVerdict { file, refusal: Some(Place { offset, line, column, expected }), .. }) => {
                writeln!(f, "{file}:{line}:{column}: refused at byte {offset}: expected {expected}")
            }
        }
    }
}
