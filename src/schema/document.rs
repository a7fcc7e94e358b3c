//! A schema's JSON, opened one level at a time, so that annotations and unused definitions are only skipped over.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use bumpalo::Bump;
use foldhash::HashMap;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::{ErrorKind, SchemaError};

/// A JSON value in one of the documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place(u32);

/// The members of an object, or the items of an array.
#[derive(Clone, Debug)]
pub struct Children(Range<u32>);

impl Iterator for Children {
    type Item = Place;

    fn next(&mut self) -> Option<Place> {
        self.0.next().map(Place)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }

    fn nth(&mut self, n: usize) -> Option<Place> {
        self.0.nth(n).map(Place)
    }
}

impl ExactSizeIterator for Children {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonType {
    Null,
    Boolean(bool),
    Number,
    String,
    Array,
    Object,
}

struct Entry<'a> {
    text: &'a str,
    /// The member's key, or for a root the document's URI.
    key: &'a str,
    parent: Option<Place>,
    depth: u32,
    /// The bytes in the keys from the root to here.
    path_bytes: usize,
    children: Option<Children>,
}

/// Objects up to this size are searched by a scan, and larger ones through an index.
const SCANNED_MEMBERS: usize = 16;

pub struct Documents<'a> {
    arena: &'a Bump,
    entries: Vec<Entry<'a>>,
    members_of_large_objects: HashMap<(Place, &'a str), Place>,
    max_nesting: usize,
    /// The bytes that opening values may scan. Each level scans its text once more.
    scan_budget: usize,
    bytes_spent: usize,
}

impl<'a> Documents<'a> {
    pub fn new(arena: &'a Bump, max_nesting: usize, scan_budget: usize) -> Self {
        let entries = Vec::with_capacity(128);
        Self { arena, entries, members_of_large_objects: HashMap::default(), max_nesting, scan_budget, bytes_spent: 0 }
    }

    /// Adds a document, which is checked to be JSON. The main one has an empty URI.
    pub fn add(&mut self, uri: &'a str, text: &'a str) -> Result<Place, SchemaError> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let pointer = if uri.is_empty() { String::new() } else { format!("{uri}#") };
        let value: &RawValue = serde_json::from_str(text)
            .map_err(|error| SchemaError::new(ErrorKind::Syntax, pointer, format!("not valid JSON: {error}")))?;
        self.entries.push(Entry {
            text: value.get(),
            key: uri,
            parent: None,
            depth: 0,
            path_bytes: uri.len(),
            children: None,
        });
        let root = Place(self.entries.len() as u32 - 1);
        self.spend(root, text.len()).map(|()| root)
    }

    fn entry(&self, place: Place) -> &Entry<'a> {
        &self.entries[place.0 as usize]
    }

    pub fn text(&self, place: Place) -> &'a str {
        self.entry(place).text
    }

    pub fn key(&self, place: Place) -> &'a str {
        self.entry(place).key
    }

    pub fn parent(&self, place: Place) -> Option<Place> {
        self.entry(place).parent
    }

    pub fn json_type(&self, place: Place) -> JsonType {
        match self.text(place).as_bytes().first() {
            Some(b'{') => JsonType::Object,
            Some(b'[') => JsonType::Array,
            Some(b'"') => JsonType::String,
            Some(b't') => JsonType::Boolean(true),
            Some(b'f') => JsonType::Boolean(false),
            Some(b'n') => JsonType::Null,
            _ => JsonType::Number,
        }
    }

    pub fn string(&self, place: Place) -> Result<&'a str, SchemaError> {
        self.expect(place, JsonType::String, "a string")?;
        let text = self.text(place);
        if !text.contains('\\') {
            return Ok(&text[1..text.len() - 1]);
        }
        let decoded: String = serde_json::from_str(text).map_err(|_| self.invalid(place, LONE_SURROGATE))?;
        Ok(self.arena.alloc_str(&decoded))
    }

    pub fn boolean(&self, place: Place) -> Result<bool, SchemaError> {
        match self.json_type(place) {
            JsonType::Boolean(value) => Ok(value),
            _ => Err(self.invalid(place, "expected true or false")),
        }
    }

    pub fn members(&mut self, place: Place) -> Result<Children, SchemaError> {
        self.expect(place, JsonType::Object, "an object")?;
        self.children(place)
    }

    pub fn items(&mut self, place: Place) -> Result<Children, SchemaError> {
        self.expect(place, JsonType::Array, "an array")?;
        self.children(place)
    }

    /// The member called `key`, if `place` is an object that has one.
    pub fn member(&mut self, place: Place, key: &str) -> Result<Option<Place>, SchemaError> {
        if self.json_type(place) != JsonType::Object {
            return Ok(None);
        }
        let members = self.children(place)?;
        Ok(self.find(place, members, key))
    }

    fn find(&self, object: Place, mut members: Children, key: &str) -> Option<Place> {
        if members.len() > SCANNED_MEMBERS {
            return self.members_of_large_objects.get(&(object, key)).copied();
        }
        members.find(|&member| self.key(member) == key)
    }

    /// The members or items of `place`. A scalar has none.
    pub fn children(&mut self, place: Place) -> Result<Children, SchemaError> {
        let &Entry { text, depth, ref children, .. } = self.entry(place);
        if let Some(children) = children {
            return Ok(children.clone());
        }
        let first = self.entries.len() as u32;
        if matches!(self.json_type(place), JsonType::Array | JsonType::Object) {
            if depth as usize >= self.max_nesting {
                let message = format!("nested deeper than the `nesting` limit of {}", self.max_nesting);
                return Err(self.error(ErrorKind::Limit, place, message));
            }
            self.spend(place, text.len())?;
            let opened = serde_json::Deserializer::from_str(text).deserialize_any(Opener { documents: self, place });
            self.spend(place, (self.entries.len() - first as usize) * size_of::<Entry>())?;
            opened.map_err(|_| self.invalid(place, LONE_SURROGATE))?;
        }
        let children = Children(first..self.entries.len() as u32);
        self.entries[place.0 as usize].children = Some(children.clone());
        Ok(children)
    }

    /// Counts `bytes` that are scanned or stored for `place`.
    pub fn spend(&mut self, place: Place, bytes: usize) -> Result<(), SchemaError> {
        self.bytes_spent = self.bytes_spent.saturating_add(bytes);
        if self.bytes_spent > self.scan_budget {
            return Err(self.error(ErrorKind::Limit, place, "too large to read within the `work` limit"));
        }
        Ok(())
    }

    pub fn bytes_spent(&self) -> usize {
        self.bytes_spent
    }

    fn push_child(&mut self, parent: Place, key: &'a str, text: &'a str) {
        let (depth, path_bytes) = (self.entry(parent).depth + 1, self.entry(parent).path_bytes + key.len());
        self.entries.push(Entry { text, key, parent: Some(parent), depth, path_bytes, children: None });
    }

    /// Of two members with one key the later wins, as in most JSON readers.
    fn push_member(&mut self, object: Place, first: u32, key: &'a str, text: &'a str) {
        let end = self.entries.len() as u32;
        if let Some(earlier) = self.find(object, Children(first..end), key) {
            self.entries[earlier.0 as usize].text = text;
            return;
        }
        self.push_child(object, key, text);
        let count = (end - first) as usize + 1;
        if count > SCANNED_MEMBERS {
            let unindexed = if count == SCANNED_MEMBERS + 1 { first } else { end };
            for member in Children(unindexed..end + 1) {
                self.members_of_large_objects.insert((object, self.key(member)), member);
            }
        }
    }

    /// A key that sorts places by document, and then as they are written.
    pub fn position(&self, place: Place) -> (Place, *const u8) {
        let root = std::iter::successors(Some(place), |&place| self.parent(place)).last().unwrap_or(place);
        (root, self.text(place).as_ptr())
    }

    /// The steps that it takes to write the [`pointer`](Self::pointer).
    pub fn pointer_steps(&self, place: Place) -> usize {
        2 * self.entry(place).depth as usize + self.entry(place).path_bytes / 8
    }

    pub fn pointer(&self, place: Place) -> String {
        let mut path: Vec<Place> = std::iter::successors(Some(place), |&place| self.parent(place)).collect();
        let mut parent = path.pop().unwrap_or(place);
        let mut pointer = if self.key(parent).is_empty() { String::new() } else { format!("{}#", self.key(parent)) };
        for &step in path.iter().rev() {
            pointer.push('/');
            match (self.json_type(parent), &self.entry(parent).children) {
                (JsonType::Array, Some(items)) => pointer += &(step.0 - items.0.start).to_string(),
                _ if self.key(step).contains(['~', '/']) => {
                    pointer += &self.key(step).replace('~', "~0").replace('/', "~1")
                }
                _ => pointer += self.key(step),
            }
            parent = step;
        }
        pointer
    }

    pub fn error(&self, kind: ErrorKind, place: Place, message: impl Into<String>) -> SchemaError {
        SchemaError::new(kind, self.pointer(place), message)
    }

    pub fn invalid(&self, place: Place, message: impl Into<String>) -> SchemaError {
        self.error(ErrorKind::Invalid, place, message)
    }

    fn expect(&self, place: Place, json_type: JsonType, name: &str) -> Result<(), SchemaError> {
        if self.json_type(place) == json_type { Ok(()) } else { Err(self.invalid(place, format!("expected {name}"))) }
    }
}

/// The only fault that decoding can find in text already known to be JSON.
const LONE_SURROGATE: &str = "a string holds a lone surrogate";

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// Adds the children of one object or array.
struct Opener<'d, 'a> {
    documents: &'d mut Documents<'a>,
    place: Place,
}

impl<'a> Visitor<'a> for Opener<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        let first = self.documents.entries.len() as u32;
        while let Some((Key(key), value)) = map.next_entry::<Key<'a>, &'a RawValue>()? {
            let key = match key {
                Cow::Borrowed(key) => key,
                Cow::Owned(key) => self.documents.arena.alloc_str(&key),
            };
            self.documents.push_member(self.place, first, key, value.get());
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<&'a RawValue>()? {
            self.documents.push_child(self.place, "", item.get());
        }
        Ok(())
    }
}
