//! Reads the keywords of one schema object.

use smallvec::SmallVec;

use super::document::{JsonType, Place};
use super::draft::{Draft, Role};
use super::formula::Formula;
use super::references::{RECURSIVE_ANCHOR, text_of};
use super::shape::*;
use super::{Reader, Result};
use crate::number::NumberSet;
use crate::report::NoteKind;

/// The members of a schema that constrain its value.
pub type Keywords = SmallVec<[Place; 8]>;

/// One of the conditions that a schema puts on a value.
pub enum Part<'a> {
    /// Keywords that name no schema for the value itself.
    Own(Union<'a>),
    /// A limit that we keep but a validator need not check, so that breaking it proves nothing.
    Unchecked(Union<'a>),
    All(Term),
    AnyOf(Vec<Term>),
    OneOf(Vec<Term>),
    Not(Term),
    If([Term; 3]),
    Dependency(&'a str, Term),
}

/// A schema, as conditions in the order of its text.
#[derive(Default)]
pub struct Conditions<'a> {
    pub parts: Vec<Part<'a>>,
    pub unevaluated_items: Option<Term>,
    pub unevaluated_properties: Option<Term>,
}

/// The shapes of one schema's own keywords, while they are read.
#[derive(Default)]
struct Own<'a> {
    kinds: u8,
    numbers: Vec<NumberSet>,
    string: Option<StringShape<'a>>,
    array: Option<ArrayShape<'a>>,
    object: Option<ObjectShape<'a>>,
}

impl<'a> Own<'a> {
    fn string(&mut self) -> &mut StringShape<'a> {
        self.string.get_or_insert_default()
    }

    fn array(&mut self) -> &mut ArrayShape<'a> {
        self.array.get_or_insert_default()
    }

    fn object(&mut self) -> &mut ObjectShape<'a> {
        self.object.get_or_insert_default()
    }

    fn items(&mut self) -> &mut ItemGroup<'a> {
        let groups = &mut self.array().groups;
        groups.resize(1, ItemGroup { prefix: &[], rest: None, evaluates: true });
        &mut groups[0]
    }

    fn members(&mut self) -> &mut MemberGroup<'a> {
        let groups = &mut self.object().groups;
        groups.resize(1, MemberGroup { evaluates: true, ..MemberGroup::default() });
        &mut groups[0]
    }

    fn into_union(self) -> Union<'a> {
        let mut union = Union::of(self.kinds);
        let mut shaped = |kind: u8| {
            union.whole &= !kind;
            self.kinds & kind != 0
        };
        let possible = |counts: Counts| counts.min <= counts.max;
        if let Some((first, rest)) = self.numbers.split_first().filter(|_| shaped(kind::NUMBER)) {
            union.numbers.extend(rest.iter().try_fold(first.clone(), |all, set| all.intersect(set)));
        }
        union.strings.extend(self.string.filter(|shape| shaped(kind::STRING) && possible(shape.length)));
        union.arrays.extend(self.array.filter(|shape| shaped(kind::ARRAY) && possible(shape.length)));
        union.objects.extend(self.object.filter(|shape| shaped(kind::OBJECT) && possible(shape.size)));
        union
    }
}

impl<'a> Reader<'a> {
    /// The term for the schema at `place`.
    pub(super) fn subschema(&mut self, place: Place, scope: u32) -> Result<Term> {
        match self.documents.json_type(place) {
            JsonType::Boolean(true) => Ok(Term::ANY),
            JsonType::Boolean(false) => Ok(Term::NEVER),
            JsonType::Object if self.documents.text(place) == "{}" => Ok(Term::ANY),
            JsonType::Object => Ok(self.term(Source::Schema(place, scope))),
            _ => Err(self.documents.invalid(place, "expected a schema: an object, true or false").into()),
        }
    }

    pub(super) fn conditions(&mut self, schema: Place, scope: u32) -> Result<Conditions<'a>> {
        if self.subset.is_some() {
            return self.subset_conditions(schema, scope);
        }
        let resource = self.references.resource(&mut self.documents, schema)?;
        let draft = self.references.draft(resource);
        let mut scope = scope;
        if self.tracks_scope {
            let mut anchors = self.scopes[scope as usize].clone();
            let defined = self.references.dynamic_anchors(&mut self.documents, resource)?.to_vec();
            let names = text_steps(anchors.iter().chain(&defined).map(|&(name, _)| name));
            self.charge((self.scopes.len() + defined.len()).saturating_mul(1 + names / 8))?;
            for (name, place) in defined {
                if anchors.iter().all(|&(known, _)| known != name) {
                    anchors.push((name, place));
                }
            }
            scope = self.scopes.iter().position(|known| *known == anchors).unwrap_or_else(|| {
                self.scopes.push(anchors);
                self.scopes.len() - 1
            }) as u32;
        }
        let only_ref = draft.ignores_ref_siblings() && self.documents.member(schema, "$ref")?.is_some();
        let mut keywords = Keywords::new();
        for member in self.documents.members(schema)? {
            self.charge(1)?;
            let key = self.documents.key(member);
            match draft.role(key) {
                Role::Constraint if only_ref && key != "$ref" => {
                    self.note(
                        NoteKind::Ignored,
                        member,
                        "drafts 4 to 7 ignore keywords beside `$ref`; put both in an `allOf`",
                    );
                }
                Role::Constraint => keywords.push(member),
                Role::Annotation => {}
                Role::OtherDraft => {
                    self.note(NoteKind::Ignored, member, "not a keyword in the draft that `$schema` names")
                }
                Role::Unknown => self.note(NoteKind::Ignored, member, "unknown keyword"),
            }
        }
        self.read_keywords(&keywords, draft, scope)
    }

    pub(super) fn read_keywords(&mut self, keywords: &[Place], draft: Draft, scope: u32) -> Result<Conditions<'a>> {
        let mut conditions = Conditions::default();
        let parts = &mut conditions.parts;
        let mut own = Own { kinds: kind::ALL, ..Own::default() };
        let mut own_position = 0;
        let sibling = |reader: &Self, key: &str| keywords.iter().copied().find(|&at| reader.documents.key(at) == key);
        let is_set = |reader: &Self, key: &str| {
            sibling(reader, key).is_some_and(|at| reader.documents.json_type(at) == JsonType::Boolean(true))
        };
        let null = if is_set(self, "nullable") { kind::NULL } else { 0 };
        for &at in keywords {
            let json_type = self.documents.json_type(at);
            if matches!(json_type, JsonType::String | JsonType::Number) || self.documents.key(at) == "type" {
                self.charge(self.documents.text(at).len() / 8)?;
            }
            match self.documents.key(at) {
                "type" => own.kinds = self.read_type(at, &mut own.numbers)? | null,
                "enum" => {
                    let items = self.documents.items(at)?;
                    let values = self.values(items)?;
                    parts.push(Part::Own(Union { whole: values.whole | null, ..values }));
                }
                "const" => parts.push(Part::Own(self.values([at])?)),

                "minimum" => own.numbers.push(NumberSet::at_least(self.number(at)?, is_set(self, "exclusiveMinimum"))),
                "maximum" => own.numbers.push(NumberSet::at_most(self.number(at)?, is_set(self, "exclusiveMaximum"))),
                "exclusiveMinimum" | "exclusiveMaximum" if matches!(json_type, JsonType::Boolean(_)) => {}
                "exclusiveMinimum" => own.numbers.push(NumberSet::at_least(self.number(at)?, true)),
                "exclusiveMaximum" => own.numbers.push(NumberSet::at_most(self.number(at)?, true)),
                "multipleOf" => match self.number(at)? {
                    step if step.is_positive() => own.numbers.push(NumberSet::multiples_of(step)),
                    _ => return Err(self.documents.invalid(at, "expected a number above zero").into()),
                },

                "minLength" => own.string().length.min = self.count(at)?,
                "maxLength" => own.string().length.max = self.count(at)?,
                "pattern" => {
                    let pattern = self.pattern_at(self.documents.string(at)?, at);
                    own.string().tests.push(Test::new(Language::Pattern(pattern), false));
                }
                "format" => self.read_format(at, &mut own, parts)?,

                "prefixItems" => own.items().prefix = self.arena.alloc_slice_copy(&self.subschemas(at, scope)?),
                "items" if json_type == JsonType::Array => {
                    own.items().prefix = self.arena.alloc_slice_copy(&self.subschemas(at, scope)?);
                    own.items().rest =
                        sibling(self, "additionalItems").map(|at| self.subschema(at, scope)).transpose()?;
                    if sibling(self, "prefixItems").is_some() {
                        return Err(self
                            .documents
                            .invalid(at, "expected a schema, since `prefixItems` is the list")
                            .into());
                    }
                }
                "items" => own.items().rest = Some(self.subschema(at, scope)?),
                "minItems" => own.array().length.min = self.count(at)?,
                "maxItems" => own.array().length.max = self.count(at)?,
                "uniqueItems" if self.documents.boolean(at)? => own.array().unique = Some(true),
                "contains" => {
                    let count = |key, default| sibling(self, key).map_or(Ok(default), |at| self.count(at));
                    let counts = Counts { min: count("minContains", 1)?, max: count("maxContains", UNBOUNDED)? };
                    let term = self.subschema(at, scope)?;
                    own.array().contains.push(Contains { from: 0, term, counts, evaluates: draft == Draft::Y2020 });
                }
                "unevaluatedItems" => conditions.unevaluated_items = Some(self.subschema(at, scope)?),

                "properties" => {
                    own.members().properties = self.named_subschemas(at, scope)?;
                    own_position = parts.len();
                }
                "patternProperties" => {
                    own.members().patterns = self.named_subschemas(at, scope)?;
                    for member in self.documents.members(at)? {
                        self.pattern_at(self.documents.key(member), member);
                    }
                }
                "additionalProperties" => own.members().additional = Some(self.subschema(at, scope)?),
                "propertyNames" => conjoin(&mut own.object().names, self.subschema(at, scope)?),
                "required" => {
                    own.object().required =
                        self.names(at)?.into_iter().map(|name| (name, Need::Unconditional)).collect()
                }
                "minProperties" => own.object().size.min = self.count(at)?,
                "maxProperties" => own.object().size.max = self.count(at)?,
                "dependencies" | "dependentRequired" | "dependentSchemas" => {
                    self.read_dependencies(at, scope, own.object(), parts)?
                }
                "unevaluatedProperties" => conditions.unevaluated_properties = Some(self.subschema(at, scope)?),

                "$ref" | "$dynamicRef" | "$recursiveRef" => parts.push(Part::All(self.read_reference(at, scope)?)),
                "allOf" => parts.extend(self.subschemas(at, scope)?.into_iter().map(Part::All)),
                "anyOf" => parts.push(Part::AnyOf(self.subschemas(at, scope)?)),
                "oneOf" if self.subset.is_some() => parts.push(Part::AnyOf(self.subschemas(at, scope)?)),
                "oneOf" => parts.push(Part::OneOf(self.subschemas(at, scope)?)),
                "not" => parts.push(Part::Not(self.subschema(at, scope)?)),
                "if" => {
                    let mut branch = |key| sibling(self, key).map_or(Ok(Term::ANY), |at| self.subschema(at, scope));
                    parts.push(Part::If([branch("if")?, branch("then")?, branch("else")?]));
                }
                // The rest are read with the keyword that they modify.
                _ => {}
            }
        }
        let own = own.into_union();
        if own.whole != kind::ALL {
            parts.insert(own_position, Part::Own(own));
        }
        Ok(conditions)
    }

    fn read_type(&mut self, at: Place, numbers: &mut Vec<NumberSet>) -> Result<u8> {
        const INTEGER: u8 = 128;
        let listed = (self.documents.json_type(at) == JsonType::Array).then(|| self.documents.items(at)).transpose()?;
        let mut kinds = 0;
        for name in listed.clone().into_iter().flatten().chain(listed.is_none().then_some(at)) {
            kinds |= match self.documents.string(name)? {
                "null" => kind::NULL,
                "boolean" => kind::TRUE | kind::FALSE,
                "integer" => INTEGER,
                "number" => kind::NUMBER,
                "string" => kind::STRING,
                "array" => kind::ARRAY,
                "object" => kind::OBJECT,
                other => {
                    let message =
                        format!("`{other}` is not a type: use null, boolean, integer, number, string, array or object");
                    return Err(self.documents.invalid(name, message).into());
                }
            };
        }
        if kinds & (INTEGER | kind::NUMBER) == INTEGER {
            numbers.push(NumberSet::integers());
            kinds |= kind::NUMBER;
        }
        Ok(kinds & kind::ALL)
    }

    fn read_format(&mut self, at: Place, own: &mut Own<'a>, parts: &mut Vec<Part<'a>>) -> Result<()> {
        let name = self.documents.string(at)?;
        let between = |min: i64, max: i64| {
            let range = NumberSet::at_least(min.into(), false).intersect(&NumberSet::at_most(max.into(), false));
            Part::Unchecked(Union {
                numbers: range.into_iter().collect(),
                narrowed: kind::NUMBER,
                ..Union::of(kind::ALL & !kind::NUMBER)
            })
        };
        let test = Test::new(Language::Format(name), false);
        match name {
            "int32" => parts.push(between(i32::MIN.into(), i32::MAX.into())),
            "int64" => parts.push(between(i64::MIN, i64::MAX)),
            "byte" => {
                let strings = vec![StringShape::of_test(test)];
                parts.push(Part::Unchecked(Union {
                    strings,
                    narrowed: kind::STRING,
                    ..Union::of(kind::ALL & !kind::STRING)
                }));
            }
            _ if crate::pattern::format(name).is_some() => own.string().tests.push(test),
            _ => self.note(NoteKind::Ignored, at, format!("unknown format `{name}`")),
        }
        Ok(())
    }

    fn read_dependencies(
        &mut self,
        at: Place,
        scope: u32,
        object: &mut ObjectShape<'a>,
        parts: &mut Vec<Part<'a>>,
    ) -> Result<()> {
        for member in self.documents.members(at)? {
            let key = self.documents.key(member);
            self.charge(4 * text_steps([key]))?;
            if self.documents.json_type(member) != JsonType::Array {
                parts.push(Part::Dependency(key, self.subschema(member, scope)?));
                continue;
            }
            let needed = self.names(member)?;
            let (has_key, has_needed) = (self.formulas.has(key), self.formulas.has_all(needed.iter().copied()));
            let implication = self.formulas.choose(has_key, has_needed, Formula::TRUE);
            object.presence = self.formulas.and(object.presence, implication);
            object.mentioned.extend([key].into_iter().chain(needed));
        }
        Ok(())
    }

    fn read_reference(&mut self, at: Place, scope: u32) -> Result<Term> {
        let mut target = self.references.resolve(&mut self.documents, at)?;
        // A dynamic reference moves outwards only if its first target has the dynamic anchor too.
        let anchor = match self.documents.key(at) {
            "$dynamicRef" => {
                let fragment = self.documents.string(at)?.split_once('#').map(|(_, fragment)| fragment);
                text_of(&mut self.documents, target, "$dynamicAnchor")?.filter(|&anchor| Some(anchor) == fragment)
            }
            "$recursiveRef" => {
                let flag = self.documents.member(target, "$recursiveAnchor")?;
                flag.filter(|&flag| self.documents.json_type(flag) == JsonType::Boolean(true)).map(|_| RECURSIVE_ANCHOR)
            }
            _ => None,
        };
        if let Some(&(_, outermost)) = self.scopes[scope as usize].iter().find(|&&(name, _)| Some(name) == anchor) {
            target = outermost;
        }
        self.subschema(target, scope)
    }
}
