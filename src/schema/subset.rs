//! The `subset` dialect: the lossy reading of some hosted APIs.
//!
//! A scope counts how often self-referring definitions have been entered, so each is shared per depth.

use foldhash::{HashMap, HashSet};
use percent_encoding::percent_decode_str;

use super::document::{Documents, JsonType, Place};
use super::draft::Draft;
use super::keywords::{Conditions, Keywords, Part};
use super::references::follow_pointer;
use super::shape::{Source, Term};
use super::{Reader, Result, with_stack};
use crate::error::{ErrorKind, SchemaError};
use crate::report::NoteKind;

const MAX_SELF_REFERENCES: u32 = 24;

const KEPT: [&str; 16] = [
    "type",
    "format",
    "nullable",
    "enum",
    "items",
    "properties",
    "required",
    "minItems",
    "maxItems",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "pattern",
    "anyOf",
    "oneOf",
];

/// Members that lose nothing by being passed over.
const PASSED_OVER: [&str; 6] = ["title", "description", "default", "$schema", "$defs", "definitions"];

/// The scope of a schema that is read without its `nullable`.
const WITHOUT_NULL: u32 = 1 << 31;

pub struct Subset {
    any_object: Place,
    null: Place,
    /// Whether each definition can reach itself.
    recursive: HashMap<Place, bool>,
}

impl Subset {
    pub fn new(documents: &mut Documents<'_>) -> std::result::Result<Self, SchemaError> {
        let (any_object, null) = (documents.add("", r#"{"type":"object"}"#)?, documents.add("", "null")?);
        Ok(Self { any_object, null, recursive: HashMap::default() })
    }
}

impl<'a> Reader<'a> {
    pub(super) fn subset_conditions(&mut self, schema: Place, scope: u32) -> Result<Conditions<'a>> {
        let mut keywords = Keywords::new();
        let mut depth = scope & !WITHOUT_NULL;
        if !self.merge_keywords(schema, &mut depth, 0, &mut keywords)? {
            return Ok(Conditions { parts: vec![Part::All(Term::NEVER)], ..Conditions::default() });
        }
        let is_nullable = |&at: &Place| {
            self.documents.key(at) == "nullable" && self.documents.json_type(at) == JsonType::Boolean(true)
        };
        match &self.subset {
            Some(subset) if scope & WITHOUT_NULL == 0 && keywords.iter().any(is_nullable) => {
                let cases = [Source::Schema(schema, scope | WITHOUT_NULL), Source::Value(subset.null)];
                Ok(Conditions {
                    parts: vec![Part::AnyOf(cases.map(|case| self.term(case)).into())],
                    ..Conditions::default()
                })
            }
            _ => self.read_keywords(&keywords, Draft::Y2020, depth),
        }
    }

    /// Adds the kept keywords of `schema` over those in `keywords`. It returns false if it meets the schema `false`.
    fn merge_keywords(
        &mut self,
        schema: Place,
        depth: &mut u32,
        nesting: usize,
        keywords: &mut Keywords,
    ) -> Result<bool> {
        if let JsonType::Boolean(allows) = self.documents.json_type(schema) {
            return Ok(allows);
        }
        self.charge(16)?;
        if nesting >= self.limits.nesting {
            let message =
                format!("`$ref` and `allOf` chain deeper than the `nesting` limit of {}", self.limits.nesting);
            return Err(self.refuse(ErrorKind::Limit, message));
        }
        let mut sources = Vec::new();
        if let Some(reference) = self.documents.member(schema, "$ref")? {
            sources.extend(self.enter_definition(reference, depth)?);
        }
        if let Some(all_of) = self.documents.member(schema, "allOf")? {
            sources.extend(self.documents.items(all_of)?);
        }
        for source in sources {
            if !with_stack(|| self.merge_keywords(source, depth, nesting + 1, keywords))? {
                return Ok(false);
            }
        }
        for member in self.documents.members(schema)? {
            let key = self.documents.key(member);
            if KEPT.contains(&key) {
                let canonical = |key| if key == "oneOf" { "anyOf" } else { key };
                if let Some(index) =
                    keywords.iter().position(|&earlier| canonical(self.documents.key(earlier)) == canonical(key))
                {
                    let earlier = keywords.remove(index);
                    if self.documents.text(earlier) != self.documents.text(member) {
                        self.note(
                            NoteKind::Dropped,
                            earlier,
                            format!("replaced by the later {}", self.documents.pointer(member)),
                        );
                    }
                }
                if key == "oneOf" {
                    self.note(NoteKind::Dropped, member, "read as `anyOf`, so a value may match several branches");
                }
                keywords.push(member);
            } else if !PASSED_OVER.contains(&key) && key != "$ref" && key != "allOf" {
                self.note(NoteKind::Dropped, member, "the subset dialect does not read this keyword");
            }
        }
        Ok(true)
    }

    fn enter_definition(&mut self, reference: Place, depth: &mut u32) -> Result<Option<Place>> {
        let why = match self.definition(reference)? {
            None => "no top-level definition has this name, so it is read as any object",
            Some(definition) if !self.is_recursive(definition)? => return Ok(Some(definition)),
            Some(definition) if *depth < MAX_SELF_REFERENCES => {
                *depth += 1;
                return Ok(Some(definition));
            }
            Some(_) => "below 24 levels, a self-reference is read as any object",
        };
        self.note(NoteKind::Dropped, reference, why);
        Ok(self.subset.as_ref().map(|subset| subset.any_object))
    }

    fn definition(&mut self, reference: Place) -> Result<Option<Place>> {
        let pointer = percent_decode_str(self.documents.string(reference)?).decode_utf8_lossy();
        let name = ["#/$defs/", "#/definitions/"].iter().find_map(|prefix| pointer.strip_prefix(prefix));
        for section in ["$defs", "definitions"]
            .into_iter()
            .filter(|section| pointer.contains(section))
            .chain(["$defs", "definitions"])
        {
            if let Some(name) = name.filter(|name| !name.contains('/'))
                && let Some(found) = follow_pointer(&mut self.documents, self.root, &format!("/{section}/{name}"))?
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn is_recursive(&mut self, definition: Place) -> Result<bool> {
        if let Some(&known) = self.subset.as_ref().and_then(|subset| subset.recursive.get(&definition)) {
            return Ok(known);
        }
        let mut reached = HashSet::default();
        let mut pending = vec![definition];
        while let Some(place) = pending.pop().filter(|_| !reached.contains(&definition)) {
            self.charge(1)?;
            if self.documents.key(place) == "$ref" && self.documents.json_type(place) == JsonType::String {
                pending.extend(self.definition(place)?.filter(|&target| reached.insert(target)));
            }
            pending.extend(self.documents.children(place)?);
        }
        let recursive = reached.contains(&definition);
        self.subset.iter_mut().for_each(|subset| _ = subset.recursive.insert(definition, recursive));
        Ok(recursive)
    }
}
