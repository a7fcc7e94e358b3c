//! Finds a model's files, in a folder or through the Hugging Face cache.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use logitgate::{Vocabulary, VocabularyOptions};
use serde::Deserialize;

use super::hub::Repository;

/// Where a model's files are.
pub enum Files {
    /// A local folder.
    Folder(PathBuf),
    /// A repository on the hub. Files already in the cache need no network.
    Hub(Repository),
}

impl Files {
    /// Takes `source` as a folder if there is one, and otherwise as a hub id.
    pub fn open(source: &str) -> Result<Self> {
        if Path::new(source).is_dir() {
            Ok(Self::Folder(source.into()))
        } else {
            Repository::open(source).map(Self::Hub)
        }
    }

    /// The local path of a file that the model may lack.
    pub(super) fn find(&self, name: &str) -> Result<Option<PathBuf>> {
        match self {
            Self::Folder(folder) => Ok(Some(folder.join(name)).filter(|path| path.is_file())),
            Self::Hub(repository) => repository.find(name),
        }
    }

    /// The local path of a file that must be there.
    pub fn path(&self, name: &str) -> Result<PathBuf> {
        self.find(name)?.with_context(|| format!("it has no {name}"))
    }

    /// The text of a file that must be there.
    pub fn read(&self, name: &str) -> Result<String> {
        fs::read_to_string(self.path(name)?).with_context(|| format!("cannot read {name}"))
    }

    /// The vocabulary, with the EOS tokens and the logits' width from the model's configuration.
    pub fn vocabulary(&self, options: &VocabularyOptions) -> Result<Vocabulary> {
        let mut folder = self.path("tokenizer.json")?;
        folder.pop();
        for name in ["config.json", "generation_config.json", "tokenizer_config.json"] {
            self.find(name)?;
        }
        Ok(Vocabulary::from_file(folder, options)?)
    }

    /// The safetensors file, or all the shards.
    pub fn weights(&self) -> Result<Vec<PathBuf>> {
        #[derive(Deserialize)]
        struct Index {
            weight_map: BTreeMap<String, String>,
        }
        const INDEX: &str = "model.safetensors.index.json";
        if let Some(whole) = self.find("model.safetensors")? {
            return Ok(vec![whole]);
        }
        self.find(INDEX)?.context("it has no safetensors weights")?;
        let index: Index = serde_json::from_str(&self.read(INDEX)?).context(INDEX)?;
        let shards: BTreeSet<String> = index.weight_map.into_values().collect();
        shards.iter().map(|shard| self.path(shard)).collect()
    }
}
