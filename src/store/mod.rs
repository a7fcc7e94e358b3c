//! Stored grammars: a constraint's source, and the masks that are slow to compute.
//!
//! Only the source defines the language. Loading compiles it again, and the masks reach no other grammar.

mod error;
mod file;

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

pub use self::error::LoadError;
use self::file::Contents;
use crate::compiler::{Compiler, Source};
use crate::mask::strings::STORED_REVISION;
use crate::matcher::Grammar;

impl Grammar {
    /// The grammar as [`Compiler::load`] reads it. The same constraint, options and vocabulary give the same bytes.
    ///
    /// It computes the masks of the grammar's patterns, so it takes far longer than compiling.
    ///
    /// ```
    /// # use logitgate::{Compiler, Vocabulary, VocabularyOptions};
    /// # let options = VocabularyOptions { eos_token_ids: vec![0], ..Default::default() };
    /// # let compiler = Compiler::new(Vocabulary::from_tokens((0..128).map(|byte| [byte]), &options)?);
    /// let bytes = compiler.compile_json_schema(r#"{"format": "uuid"}"#, &Default::default())?.to_bytes();
    /// assert_eq!(compiler.load(&bytes)?.to_bytes(), bytes);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn to_bytes(&self) -> Vec<u8> {
        let source = serde_json::to_vec(self.source()).expect("a source has only strings as keys");
        let (masks, rules) = self.strings();
        let (fingerprint, masks) = (self.vocabulary().fingerprint(), masks.to_stored(&rules));
        Contents { fingerprint, revision: STORED_REVISION, source: &source, masks: &masks }.to_bytes()
    }

    /// Writes [`to_bytes`](Self::to_bytes) to a file. A reader finds the old file or the new one, never a part.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let (path, bytes) = (path.as_ref(), self.to_bytes());
        // The builder's own files can be read by their owner alone.
        let create = |path: &Path| File::create_new(path);
        let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(path), create)?;
        file.write_all(&bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    }
}

impl Compiler {
    /// Reads a grammar that this release or an earlier one stored for the same vocabulary.
    pub fn load(&self, bytes: &[u8]) -> Result<Grammar, LoadError> {
        let contents = Contents::from_bytes(bytes)?;
        if contents.fingerprint != self.vocabulary().fingerprint() {
            return Err(LoadError::OtherVocabulary);
        }
        let source: Source =
            serde_json::from_slice(contents.source).map_err(|error| LoadError::UnknownSource(error.to_string()))?;
        let grammar = self.compile(&source.constraint, &source.options).map_err(LoadError::Refused)?;
        if contents.revision == STORED_REVISION {
            let (masks, rules) = grammar.strings();
            masks.restore(&rules, contents.masks).ok_or(LoadError::Altered("its masks are malformed"))?;
        }
        Ok(grammar)
    }
}
