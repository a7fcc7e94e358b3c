//! Reads a JSON object one field at a time, with errors that name the field.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::RequestError;

/// The fields of an object that have not been taken yet. A field that is `null` counts as absent.
///
/// Values stay as text until they are taken, so a schema is never reordered or rounded.
pub struct Fields<'a> {
    path: String,
    members: BTreeMap<String, &'a RawValue>,
}

/// A field that the request formats let be either a string or something richer.
pub enum Content<T> {
    /// The string.
    Text(String),
    /// The richer form.
    Structured(T),
}

impl<'a> Fields<'a> {
    /// Reads a request body.
    pub fn parse(body: &'a str) -> Result<Self, RequestError> {
        let body = body.strip_prefix('\u{feff}').unwrap_or(body);
        let value = serde_json::from_str(body).map_err(|error| RequestError::Syntax(error.to_string()))?;
        Self::new(String::new(), value)
    }

    fn new(path: String, value: &'a RawValue) -> Result<Self, RequestError> {
        let mut members: BTreeMap<String, &RawValue> = decode(&path, value)?;
        members.retain(|_, value| value.get() != "null");
        Ok(Self { path, members })
    }

    /// Whether a field is there.
    pub fn has(&self, key: &str) -> bool {
        self.members.contains_key(key)
    }

    /// Takes a field, if it is there.
    pub fn take<T: Deserialize<'a>>(&mut self, key: &str) -> Result<Option<T>, RequestError> {
        self.members.remove(key).map(|value| decode(&self.path_to(key), value)).transpose()
    }

    /// Takes a field that must be there.
    pub fn require<T: Deserialize<'a>>(&mut self, key: &str) -> Result<T, RequestError> {
        self.take(key)?.ok_or_else(|| self.missing(key))
    }

    /// Takes an object. An absent one has no fields.
    pub fn object(&mut self, key: &str) -> Result<Self, RequestError> {
        let path = self.path_to(key);
        match self.members.remove(key) {
            Some(value) => Self::new(path, value),
            None => Ok(Self { path, members: BTreeMap::new() }),
        }
    }

    /// Takes a list of objects. An absent one is empty.
    pub fn objects(&mut self, key: &str) -> Result<Vec<Self>, RequestError> {
        let path = self.path_to(key);
        let items: Vec<&RawValue> = self.take(key)?.unwrap_or_default();
        items.into_iter().enumerate().map(|(index, item)| Self::new(format!("{path}[{index}]"), item)).collect()
    }

    /// Takes a field as a string if it is one, and otherwise with `other`, such as [`Fields::objects`].
    pub fn text_or<T>(
        &mut self,
        key: &str,
        other: impl FnOnce(&mut Self, &str) -> Result<T, RequestError>,
    ) -> Result<Content<T>, RequestError> {
        if self.members.get(key).is_some_and(|value| value.get().starts_with('"')) {
            self.require(key).map(Content::Text)
        } else {
            other(self, key).map(Content::Structured)
        }
    }

    /// Drops fields that cannot change the answer.
    pub fn ignore(&mut self, keys: &[&str]) {
        self.members.retain(|key, _| !keys.contains(&key.as_str()));
    }

    /// Refuses the first field that nothing has taken.
    pub fn finish(self) -> Result<(), RequestError> {
        self.members.keys().next().map_or(Ok(()), |key| Err(self.refuse(key, "this parameter is not supported")))
    }

    /// A 400 about the value of a field.
    pub fn refuse(&self, key: &str, cause: impl Display) -> RequestError {
        RequestError::Value { path: self.path_to(key), cause: cause.to_string() }
    }

    /// A 422 about a field that must be there.
    pub fn missing(&self, key: &str) -> RequestError {
        shape_error(&self.path, format!("missing field `{key}`"))
    }

    fn path_to(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }
}

fn decode<'a, T: Deserialize<'a>>(path: &str, value: &'a RawValue) -> Result<T, RequestError> {
    serde_json::from_str(value.get()).map_err(|error| {
        // The position counts from the start of the field, so it would mislead.
        let position = format!(" at line {} column {}", error.line(), error.column());
        shape_error(path, error.to_string().trim_end_matches(&position).to_owned())
    })
}

fn shape_error(path: &str, cause: String) -> RequestError {
    RequestError::Shape { path: if path.is_empty() { "body" } else { path }.to_owned(), cause }
}
