//! Finds what a `$ref` names, among the documents that the caller passed and nowhere else.

use foldhash::HashMap;
use oxiri::Iri;
use percent_encoding::percent_decode_str;

use super::document::{Documents, JsonType, Place};
use super::draft::Draft;
use crate::error::SchemaError;

/// The base of a document that has no `$id`.
const DEFAULT_BASE: &str = "json-schema:///";

/// The anchor that `"$recursiveAnchor": true` sets.
pub const RECURSIVE_ANCHOR: &str = "";

/// A document, or a subschema with a URI of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Resource(u32);

struct ResourceInfo<'a> {
    root: Place,
    uri: String,
    draft: Draft,
    dynamic_anchors: Vec<(&'a str, Place)>,
}

#[derive(Default)]
pub struct References<'a> {
    roots: Vec<Place>,
    resources: Vec<ResourceInfo<'a>>,
    resource_of: HashMap<Place, Resource>,
    by_uri: HashMap<String, Resource>,
    anchors: HashMap<(Resource, &'a str), Place>,
    /// Whether every identifier has been looked for. Most schemas use only pointers, and never need it.
    indexed: bool,
}

impl<'a> References<'a> {
    pub fn add_document(&mut self, root: Place) {
        self.roots.push(root);
    }

    fn info(&self, resource: Resource) -> &ResourceInfo<'a> {
        &self.resources[resource.0 as usize]
    }

    pub fn draft(&self, resource: Resource) -> Draft {
        self.info(resource).draft
    }

    /// The resource that holds `place`.
    pub fn resource(&mut self, documents: &mut Documents<'a>, place: Place) -> Result<Resource, SchemaError> {
        let mut unknown = Vec::new();
        let mut resource = None;
        for ancestor in std::iter::successors(Some(place), |&place| documents.parent(place)) {
            resource = self.resource_of.get(&ancestor).copied();
            if resource.is_some() {
                break;
            }
            unknown.push(ancestor);
        }
        for ancestor in unknown.into_iter().rev() {
            let own = self.enter(documents, ancestor, resource)?;
            self.resource_of.insert(ancestor, own);
            resource = Some(own);
        }
        Ok(resource.unwrap_or(Resource(0)))
    }

    /// The resource of `place`, given that of its parent.
    fn enter(
        &mut self,
        documents: &mut Documents<'a>,
        place: Place,
        outer: Option<Resource>,
    ) -> Result<Resource, SchemaError> {
        let inherited = outer.or(self.resources.first().map(|_| Resource(0))).map(|outer| self.draft(outer));
        let declared = text_of(documents, place, "$schema")?.and_then(Draft::named);
        let draft = declared.or(inherited).unwrap_or(Draft::Y2020);
        let mut id = text_of(documents, place, draft.id_keyword())?.filter(|id| !id.starts_with('#'));
        if outer.is_some() && draft.ignores_ref_siblings() && documents.member(place, "$ref")?.is_some() {
            id = None;
        }
        let base = match (outer, id) {
            (Some(outer), None) => return Ok(outer),
            (Some(outer), Some(_)) => self.info(outer).uri.clone(),
            (None, _) => join(DEFAULT_BASE, documents.key(place)),
        };
        documents.spend(place, 4 * base.len())?;
        let resource = Resource(self.resources.len() as u32);
        let uri = id.map_or_else(|| base.clone(), |id| join(&base, id));
        if outer.is_none() {
            self.by_uri.entry(base).or_insert(resource);
        }
        self.by_uri.entry(uri.clone()).or_insert(resource);
        self.resources.push(ResourceInfo { root: place, uri, draft, dynamic_anchors: Vec::new() });
        Ok(resource)
    }

    /// The dynamic anchors that `resource` defines.
    pub fn dynamic_anchors(
        &mut self,
        documents: &mut Documents<'a>,
        resource: Resource,
    ) -> Result<&[(&'a str, Place)], SchemaError> {
        self.index(documents)?;
        Ok(&self.info(resource).dynamic_anchors)
    }

    /// The schema that the reference at `keyword` names.
    pub fn resolve(&mut self, documents: &mut Documents<'a>, keyword: Place) -> Result<Place, SchemaError> {
        let reference = documents.string(keyword)?;
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let mut resource = self.resource(documents, keyword)?;
        if !address.is_empty() {
            self.index(documents)?;
            documents.spend(keyword, self.info(resource).uri.len())?;
            resource = *self.by_uri.get(&join(&self.info(resource).uri, address)).ok_or_else(|| {
                let message =
                    format!("`{reference}` is in another document, which is never fetched; pass it in `documents`");
                documents.invalid(keyword, message)
            })?;
        }
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let target = if fragment.is_empty() || fragment.starts_with('/') {
            // Schemas that use `id` as a mere label write their pointers from the document's root.
            let document = std::iter::successors(Some(keyword), |&place| documents.parent(place))
                .last()
                .filter(|_| address.is_empty());
            match (follow_pointer(documents, self.info(resource).root, &fragment)?, document) {
                (None, Some(document)) => follow_pointer(documents, document, &fragment)?,
                (target, _) => target,
            }
        } else {
            self.index(documents)?;
            self.anchors.get(&(resource, &*fragment)).copied()
        };
        target.ok_or_else(|| documents.invalid(keyword, format!("`{reference}` names nothing")))
    }

    fn index(&mut self, documents: &mut Documents<'a>) -> Result<(), SchemaError> {
        if std::mem::replace(&mut self.indexed, true) {
            return Ok(());
        }
        let mut schemas: Vec<Place> = self.roots.iter().rev().copied().collect();
        while let Some(schema) = schemas.pop() {
            if documents.json_type(schema) == JsonType::Array {
                schemas.extend(documents.children(schema)?);
                continue;
            }
            let resource = self.resource(documents, schema)?;
            for member in documents.children(schema)? {
                match (documents.key(member), documents.json_type(member)) {
                    ("enum" | "const" | "default" | "examples" | "example", _) => {}
                    (
                        "properties" | "patternProperties" | "$defs" | "definitions" | "dependencies"
                        | "dependentSchemas",
                        _,
                    ) => schemas.extend(documents.children(member)?),
                    (_, JsonType::Object | JsonType::Array) => schemas.push(member),
                    ("$recursiveAnchor", JsonType::Boolean(true)) => {
                        self.add_anchor(resource, RECURSIVE_ANCHOR, schema, true)
                    }
                    ("$anchor", JsonType::String) => {
                        self.add_anchor(resource, documents.string(member)?, schema, false)
                    }
                    ("$dynamicAnchor", JsonType::String) => {
                        self.add_anchor(resource, documents.string(member)?, schema, true)
                    }
                    (keyword, JsonType::String) if keyword == self.draft(resource).id_keyword() => {
                        if let Some((_, name)) = documents.string(member)?.split_once('#') {
                            self.add_anchor(resource, name, schema, false);
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn add_anchor(&mut self, resource: Resource, name: &'a str, schema: Place, dynamic: bool) {
        self.anchors.entry((resource, name)).or_insert(schema);
        if dynamic {
            self.resources[resource.0 as usize].dynamic_anchors.push((name, schema));
        }
    }
}

/// The member `key` of `object`, if it is a string. An object of that name is a property, not an identifier.
pub fn text_of<'a>(documents: &mut Documents<'a>, object: Place, key: &str) -> Result<Option<&'a str>, SchemaError> {
    let member = documents.member(object, key)?.filter(|&member| documents.json_type(member) == JsonType::String);
    member.map(|member| documents.string(member)).transpose()
}

/// `reference` made absolute, without its fragment. Real identifiers are often not valid URIs, so nothing is checked.
fn join(base: &str, reference: &str) -> String {
    let address = reference.split('#').next().unwrap_or_default();
    Iri::parse_unchecked(base).resolve_unchecked(&oxiri::IriRef::parse_unchecked(address)).into_inner()
}

pub fn follow_pointer(documents: &mut Documents<'_>, root: Place, pointer: &str) -> Result<Option<Place>, SchemaError> {
    let mut place = root;
    for segment in pointer.split('/').skip(1) {
        let next = match documents.json_type(place) {
            JsonType::Array => {
                let mut items = documents.children(place)?;
                segment.parse().ok().and_then(|index| items.nth(index))
            }
            _ if segment.contains('~') => documents.member(place, &segment.replace("~1", "/").replace("~0", "~"))?,
            _ => documents.member(place, segment)?,
        };
        let Some(next) = next else { return Ok(None) };
        place = next;
    }
    Ok(Some(place))
}
