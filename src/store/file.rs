//! The frame of a stored grammar, as `docs/offline.md` gives it. Version 1 must stay readable for ever.

use xxhash_rust::xxh3::xxh3_128;

use super::LoadError;

const MAGIC: &[u8; 8] = b"\x89LGATE\r\n";
const VERSION: u32 = 1;

/// What a file holds.
pub struct Contents<'a> {
    pub fingerprint: [u8; 16],
    /// The revision of the engine that can read `masks`.
    pub revision: u32,
    pub source: &'a [u8],
    pub masks: &'a [u8],
}

impl<'a> Contents<'a> {
    pub fn to_bytes(&self) -> Vec<u8> {
        let [source_length, masks_length] = [self.source, self.masks].map(|part| (part.len() as u64).to_le_bytes());
        let (version, revision) = (VERSION.to_le_bytes(), self.revision.to_le_bytes());
        let header = [&MAGIC[..], &version, &revision, &self.fingerprint, &source_length, &masks_length].concat();
        let mut bytes = [&header, self.source, self.masks].concat();
        bytes.extend(xxh3_128(&bytes).to_le_bytes());
        bytes
    }

    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self, LoadError> {
        if !bytes.starts_with(&MAGIC[..bytes.len().min(MAGIC.len())]) {
            return Err(LoadError::NotAGrammar);
        }
        let mut reader = Reader { rest: bytes, length: bytes.len() };
        reader.take(MAGIC.len() as u64)?;
        match u32::from_le_bytes(reader.array()?) {
            VERSION => {}
            0 => return Err(LoadError::Altered("there is no format version 0")),
            version => return Err(LoadError::Newer { version }),
        }
        let (revision, fingerprint) = (u32::from_le_bytes(reader.array()?), reader.array()?);
        let [source_length, masks_length] = [reader.array()?, reader.array()?].map(u64::from_le_bytes);
        let (source, masks) = (reader.take(source_length)?, reader.take(masks_length)?);
        let checked = &bytes[..bytes.len() - reader.rest.len()];
        if reader.array()? != xxh3_128(checked).to_le_bytes() {
            return Err(LoadError::Altered("its checksum does not match"));
        }
        if !reader.rest.is_empty() {
            return Err(LoadError::Altered("bytes follow its end"));
        }
        Ok(Self { fingerprint, revision, source, masks })
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    length: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, count: u64) -> Result<&'a [u8], LoadError> {
        let taken = usize::try_from(count).ok().and_then(|count| self.rest.split_off(..count));
        taken.ok_or(LoadError::Truncated { length: self.length })
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], LoadError> {
        Ok(self.take(N as u64)?.as_chunks().0[0])
    }
}
