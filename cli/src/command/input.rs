//! The arguments and files that several commands share.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use logitgate::{Dialect, KeyOrder, Options, TokenId, Vocabulary, VocabularyOptions, Whitespace};
use walkdir::WalkDir;

use crate::model::Files;

pub(super) const BOM: &str = "\u{feff}";

#[derive(Clone, Copy, clap::Args)]
pub(super) struct Layout {
    /// required (required keys keep their order), declared (all keys do) or any
    #[arg(long, default_value_t, value_name = "ORDER")]
    pub(super) key_order: KeyOrder,
    /// flexible, compact or spaced
    #[arg(long, default_value_t, value_name = "LAYOUT")]
    pub(super) whitespace: Whitespace,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Schema options")]
pub(super) struct SchemaOptions {
    #[command(flatten)]
    layout: Layout,
    /// Offer no undeclared key in an object that declares properties
    #[arg(long)]
    strict: bool,
    /// full, or subset: the lossy reading of some hosted APIs
    #[arg(long, default_value_t)]
    dialect: Dialect,
    /// A document that $ref may name; repeat it for more
    #[arg(long = "document", num_args = 2, value_names = ["URI", "FILE"])]
    documents: Vec<String>,
}

impl SchemaOptions {
    pub(super) fn load(&self) -> Result<Options> {
        let documents = self.documents.chunks_exact(2).map(|pair| Ok((pair[0].clone(), read_json(pair[1].as_ref())?)));
        let Self { layout: Layout { key_order, whitespace }, strict, dialect, .. } = *self;
        Ok(Options { key_order, whitespace, strict, dialect, documents: documents.collect::<Result<_>>()? })
    }
}

#[derive(clap::Args)]
pub(super) struct Tokenizer {
    /// A tokenizer.json, a tiktoken rank file, a model's folder or a Hugging Face id
    #[arg(long, value_name = "FILE|ID")]
    tokenizer: String,
    /// A token that ends an output; repeat it for more [default: from the model's files]
    #[arg(long = "eos-token-id", value_name = "ID")]
    eos_token_ids: Vec<TokenId>,
    /// The width of the model's logits [default: from the model's files]
    #[arg(long, value_name = "N")]
    vocabulary_size: Option<usize>,
}

impl Tokenizer {
    pub(super) fn load(&self) -> Result<Vocabulary> {
        let (source, eos_token_ids) = (&self.tokenizer, self.eos_token_ids.clone());
        let options = VocabularyOptions { eos_token_ids, size: self.vocabulary_size, ..Default::default() };
        let vocabulary = if Path::new(source).is_file() {
            Vocabulary::from_file(source, &options).map_err(Into::into)
        } else {
            Files::open(source).and_then(|files| files.vocabulary(&options))
        };
        vocabulary.with_context(|| format!("cannot load the tokenizer {source}"))
    }
}

/// A schema's file, and its name within the folder that was given.
pub(super) struct SchemaFile {
    pub(super) path: PathBuf,
    pub(super) name: PathBuf,
}

/// The given files, and every `.json` file under the given folders, in order of name.
pub(super) fn schema_files(paths: &[PathBuf]) -> Result<Vec<SchemaFile>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(SchemaFile { path: path.clone(), name: path.file_name().unwrap_or_default().into() });
            continue;
        }
        let before = files.len();
        let visible =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible) {
            let file = entry?.into_path();
            if file.is_file() && file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
                files.push(SchemaFile { name: file.strip_prefix(path)?.into(), path: file });
            }
        }
        ensure!(files.len() > before, "{} holds no .json file", path.display());
    }
    Ok(files)
}

/// A file's bytes. `-` is standard input.
pub(super) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let bytes = if path == "-" { io::read_to_string(io::stdin()).map(String::into_bytes) } else { fs::read(path) };
    bytes.with_context(|| format!("cannot read {}", path.display()))
}

/// A JSON file's text, without its byte order mark.
pub(super) fn read_json(path: &Path) -> Result<String> {
    let bytes = read_bytes(path)?;
    let text = str::from_utf8(&bytes).with_context(|| format!("{} must be saved as UTF-8", path.display()))?;
    Ok(text.strip_prefix(BOM).unwrap_or(text).to_owned())
}
