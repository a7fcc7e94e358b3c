//! Reads what a keyword is given: values, subschemas, names and numbers.

use super::document::{JsonType, Place};
use super::shape::*;
use super::{Reader, Result};
use crate::error::ErrorKind;
use crate::number::{Decimal, NumberSet};

impl<'a> Reader<'a> {
    /// Exactly the JSON values at `places`.
    pub(super) fn values(&mut self, places: impl IntoIterator<Item = Place>) -> Result<Union<'a>> {
        let mut union = Union::default();
        let (mut numbers, mut strings) = (Vec::new(), Vec::new());
        for place in places {
            let children = self.documents.children(place)?;
            let own_bytes = if children.len() == 0 { self.documents.text(place).len() } else { 0 };
            self.charge(12 + own_bytes / 16 + 4 * children.len())?;
            let count = children.len() as u32;
            match self.documents.json_type(place) {
                JsonType::Null => union.whole |= kind::NULL,
                JsonType::Boolean(value) => union.whole |= if value { kind::TRUE } else { kind::FALSE },
                JsonType::Number => numbers.push(self.number(place)?),
                JsonType::String => strings.push(self.documents.string(place)?),
                JsonType::Array => {
                    let prefix = self.arena.alloc_slice_fill_iter(children.map(|item| self.term(Source::Value(item))));
                    let groups = vec![ItemGroup { prefix, rest: None, evaluates: false }];
                    union.arrays.push(ArrayShape {
                        groups,
                        length: Counts { min: count, max: count },
                        ..ArrayShape::default()
                    });
                }
                JsonType::Object => {
                    let arena = self.arena;
                    let members = children.map(|member| (self.documents.key(member), self.term(Source::Value(member))));
                    let properties = &*arena.alloc_slice_fill_iter(members);
                    union.objects.push(ObjectShape {
                        groups: vec![MemberGroup {
                            properties,
                            additional: Some(Term::NEVER),
                            ..MemberGroup::default()
                        }],
                        required: properties.iter().map(|&(name, _)| (name, Need::Unconditional)).collect(),
                        ..ObjectShape::default()
                    });
                }
            }
        }
        union.numbers.extend((!numbers.is_empty()).then(|| NumberSet::values(numbers)));
        union.strings.extend((!strings.is_empty()).then(|| StringShape::of_literals(strings)));
        Ok(union)
    }

    pub(super) fn subschemas(&mut self, at: Place, scope: u32) -> Result<Vec<Term>> {
        let items = self.documents.items(at)?;
        self.charge(4 * items.len())?;
        items.map(|item| self.subschema(item, scope)).collect()
    }

    pub(super) fn named_subschemas(&mut self, at: Place, scope: u32) -> Result<&'a [(&'a str, Term)]> {
        let (arena, members) = (self.arena, self.documents.members(at)?);
        self.charge(4 * members.len())?;
        Ok(arena.alloc_slice_try_fill_iter(
            members.map(|member| Ok::<_, super::Stop>((self.documents.key(member), self.subschema(member, scope)?))),
        )?)
    }

    /// A list of keys, each once.
    pub(super) fn names(&mut self, at: Place) -> Result<Vec<&'a str>> {
        if let JsonType::Boolean(_) = self.documents.json_type(at) {
            let message =
                "expected a list of keys; since draft 4, the parent object's `required` names its required keys";
            return Err(self.documents.invalid(at, message).into());
        }
        let items = self.documents.items(at)?;
        self.charge(4 * items.len() + self.documents.text(at).len() / 16)?;
        let mut known = foldhash::HashSet::with_capacity_and_hasher(items.len(), Default::default());
        let names = items.map(|item| self.documents.string(item));
        Ok(names
            .filter(|name| name.as_ref().map_or(true, |&name| known.insert(name)))
            .collect::<std::result::Result<_, _>>()?)
    }

    pub(super) fn number(&self, at: Place) -> Result<Decimal> {
        if self.documents.json_type(at) != JsonType::Number {
            return Err(self.documents.invalid(at, "expected a number").into());
        }
        let too_long =
            || self.documents.error(ErrorKind::Limit, at, "the number has too many digits, or too large an exponent");
        Ok(Decimal::parse(self.documents.text(at)).ok_or_else(too_long)?)
    }

    pub(super) fn count(&self, at: Place) -> Result<u32> {
        Ok(self
            .number(at)?
            .to_count()
            .ok_or_else(|| self.documents.invalid(at, "expected a whole number, zero or more"))?)
    }
}
