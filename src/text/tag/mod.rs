//! Reads a structural tag into an outline.

mod format;
mod lists;
mod tokens;

use std::borrow::Cow;
use std::fmt::Write;

use foldhash::HashMap;
use serde_json::value::RawValue;

use super::builder::{ACCEPT, Builder};
use super::outline::{Exit, NodeId, Outline};
use super::writable::Writable;
use crate::error::{ErrorKind, SchemaError};
use crate::options::{KeyOrder, Limits, Options, Whitespace};
use crate::vocab::{TokenId, Vocabulary};
use format::{Format, Kind, Marker, Request};

/// A structural tag, with its schemas still to be compiled.
pub struct StructuralTag<'a> {
    pub outline: Outline,
    pub schemas: Vec<EmbeddedSchema<'a>>,
    /// The special tokens whose text the tag spells out. Each may stand for its text.
    pub named_tokens: Vec<(TokenId, Box<str>)>,
}

/// A schema in a structural tag. It is a document of its own, with its own `$defs`.
pub struct EmbeddedSchema<'a> {
    pub text: Cow<'a, str>,
    /// Where it first appears.
    pub pointer: String,
    pub any_order: bool,
    pub max_whitespace: Option<u32>,
}

impl EmbeddedSchema<'_> {
    /// Turns a pointer into the schema into one into the tag. Another document's pointer stays as it is.
    pub fn locate(&self, pointer: String) -> String {
        if pointer.is_empty() || pointer.starts_with('/') { format!("{}{pointer}", self.pointer) } else { pointer }
    }

    /// The caller's options, as the tag amends them.
    pub fn options(&self, given: &Options) -> Options {
        let whitespace = match (self.max_whitespace, given.whitespace) {
            (None, whitespace) => whitespace,
            (Some(0), _) | (_, Whitespace::Compact) => Whitespace::Compact,
            _ => Whitespace::Spaced,
        };
        Options { whitespace, key_order: if self.any_order { KeyOrder::Any } else { given.key_order }, ..given.clone() }
    }
}

impl<'a> StructuralTag<'a> {
    pub fn read(json: &'a str, vocabulary: &Vocabulary, writable: &Writable, limits: &Limits) -> Result<Self> {
        let mut reader = Reader::new(vocabulary, Builder::new(limits, json.len())?);
        let request: Request = serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(|error| {
            let kind = if error.is_data() { ErrorKind::Invalid } else { ErrorKind::Syntax };
            SchemaError::new(kind, "", format!("not a structural tag: {error}"))
        })?;
        let start = match (&request.format, &request.structures) {
            (Some(format), _) => reader.at("format", |reader| reader.node(format, ACCEPT, None))?,
            (None, Some(structures)) => reader.structures(structures, &request.triggers)?,
            (None, None) => return Err(reader.invalid("a structural tag needs `format` or `structures`")),
        };
        let named_tokens = reader.named_tokens();
        Ok(Self { schemas: reader.schemas, named_tokens, outline: reader.builder.finish(start, writable)? })
    }
}

type Result<T> = std::result::Result<T, SchemaError>;

/// The literal text that a format begins with, and the node after it. Alternatives share such texts' prefixes.
type Piece<'f> = (&'f str, NodeId);

/// The end of the innermost tag around a format. Free text stops short of it.
type End<'f> = Option<&'f Marker>;

/// What a tag begins with.
#[derive(Clone, Copy)]
enum Opening<'f> {
    Text(&'f str),
    Token(TokenId),
}

impl<'f> Opening<'f> {
    fn text(self) -> Option<&'f str> {
        if let Opening::Text(text) = self { Some(text) } else { None }
    }

    fn token(self) -> Option<TokenId> {
        if let Opening::Token(id) = self { Some(id) } else { None }
    }

    /// What is left once `trigger` has been written, if the opening begins with it.
    fn after(self, trigger: Opening) -> Option<&'f str> {
        match self {
            Opening::Text(text) => text.strip_prefix(trigger.text()?),
            Opening::Token(id) => (trigger.token() == Some(id)).then_some(""),
        }
    }
}

struct Reader<'a, 'v> {
    builder: Builder,
    vocabulary: &'v Vocabulary,
    schemas: Vec<EmbeddedSchema<'a>>,
    schema_ids: HashMap<(&'a str, bool, Option<u32>), u32>,
    token_ids: HashMap<String, TokenId>,
    /// Single texts by the node that follows them, so that tags share their ends.
    texts: HashMap<(String, NodeId), NodeId>,
    /// Every literal text, each followed by a NUL.
    spelled: String,
}

impl<'a, 'v> Reader<'a, 'v> {
    fn new(vocabulary: &'v Vocabulary, builder: Builder) -> Self {
        let (schemas, schema_ids, token_ids, texts, spelled) = Default::default();
        Self { builder, vocabulary, schemas, schema_ids, token_ids, texts, spelled }
    }

    fn at<T>(&mut self, step: impl std::fmt::Display, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let length = self.builder.pointer.len();
        let _ = write!(self.builder.pointer, "/{step}");
        let value = read(self)?;
        self.builder.pointer.truncate(length);
        Ok(value)
    }

    fn invalid(&self, message: impl Into<String>) -> SchemaError {
        self.builder.error(ErrorKind::Invalid, message)
    }

    fn unsupported(&self, what: &str) -> SchemaError {
        self.builder.error(ErrorKind::Unsupported, format!("{what} is not supported in a structural tag"))
    }

    fn required<'f, T>(&self, field: &'f Option<T>, name: &str) -> Result<&'f T> {
        field.as_ref().ok_or_else(|| self.invalid(format!("this format needs `{name}`")))
    }

    fn node(&mut self, format: &Format<'a>, next: NodeId, end: End) -> Result<NodeId> {
        let (text, next) = self.piece(format, next, end)?;
        self.text(text, next)
    }

    fn content(&mut self, format: &Format<'a>, next: NodeId, end: End) -> Result<NodeId> {
        let content = self.required(&format.content, "content")?;
        self.at("content", |reader| reader.node(content, next, end))
    }

    fn piece<'f>(&mut self, format: &'f Format<'a>, next: NodeId, end: End) -> Result<Piece<'f>> {
        self.builder.spend(1)?;
        let node = match format.kind {
            Kind::ConstString => return Ok((self.required(&format.value, "value")?, next)),
            Kind::Sequence => {
                return format.elements.iter().enumerate().try_rfold(("", next), |(text, next), (index, element)| {
                    let next = self.text(text, next)?;
                    self.at(format_args!("elements/{index}"), |reader| reader.piece(element, next, end))
                });
            }
            Kind::Tag => match self.tag(format, next)? {
                (Opening::Text(text), body) => return Ok((text, self.text(body.0, body.1)?)),
                tag => self.one_of(&[tag]),
            },
            Kind::Or => self.or(format, next, end),
            Kind::Optional => self.repeat(format, 0, Some(1), next, end),
            Kind::Star => self.repeat(format, 0, None, next, end),
            Kind::Plus => self.repeat(format, 1, None, next, end),
            Kind::Repeat => self.counted(format, next, end),
            Kind::TagsWithSeparator => self.separated(format, next),
            Kind::TriggeredTags | Kind::TokenTriggeredTags => self.triggered(format, next, end),
            Kind::Dispatch | Kind::TokenDispatch => self.dispatch(format, next),
            _ => self.leaf(format, next, end),
        };
        Ok(("", node?))
    }

    /// The formats that hold no other.
    fn leaf(&mut self, format: &Format<'a>, next: NodeId, end: End) -> Result<NodeId> {
        match format.kind {
            _ if format.max_tokens.is_some() => Err(self.unsupported("`max_tokens`")),
            Kind::JsonSchema => match format.style.as_deref() {
                None | Some("json") if format.excludes.is_empty() => {
                    let schema = *self.required(&format.json_schema, "json_schema")?;
                    self.at("json_schema", |reader| reader.value(schema, format, next))
                }
                None | Some("json") => Err(self.unsupported("`excludes` on a JSON schema")),
                Some(style) => Err(self.unsupported(&format!("the style {style:?}"))),
            },
            Kind::Regex => {
                let pattern = self.required(&format.pattern, "pattern")?;
                self.builder.regex(pattern, next)
            }
            Kind::Token => {
                let id = self.written_token(self.required(&format.token, "token")?)?;
                self.builder.exit(Exit::Token { id, next })
            }
            Kind::ExcludeToken => self.any_token(format, end, &[], false, next),
            Kind::AnyText | Kind::AnyTokens => {
                let start = self.builder.nodes(1)?;
                self.free(format, end, Vec::new(), start, next)
            }
            Kind::Grammar => Err(self.unsupported("an EBNF or Lark grammar")),
            _ => Err(self.unsupported("an XML parameter style")),
        }
    }

    fn text(&mut self, text: &str, next: NodeId) -> Result<NodeId> {
        if text.is_empty() {
            return Ok(next);
        }
        self.builder.spend(text.len() / 64)?;
        let key = (text.to_owned(), next);
        let node = self.texts.get(&key).copied().map_or_else(|| self.literals(vec![(text, next)]), Ok)?;
        self.texts.insert(key, node);
        Ok(node)
    }

    fn literals(&mut self, pieces: Vec<Piece>) -> Result<NodeId> {
        self.builder.spend(pieces.iter().map(|piece| 1 + piece.0.len() / 8).sum())?;
        self.spelled.extend(pieces.iter().flat_map(|piece| [piece.0, "\0"]));
        self.builder.literals(pieces)
    }

    fn value(&mut self, schema: &'a RawValue, format: &Format, next: NodeId) -> Result<NodeId> {
        let (text, any_order, max_whitespace) = (schema.get(), format.any_order, format.max_whitespace_cnt);
        self.builder.spend(text.len() / 256)?;
        let schema = *self.schema_ids.entry((text, any_order, max_whitespace)).or_insert_with(|| {
            let text = serde_json::from_str::<String>(text).map_or(Cow::Borrowed(text), Cow::Owned);
            self.schemas.push(EmbeddedSchema {
                text,
                pointer: self.builder.pointer.clone(),
                any_order,
                max_whitespace,
            });
            self.schemas.len() as u32 - 1
        });
        self.builder.exit(Exit::Value { schema, next })
    }

    fn or(&mut self, format: &Format<'a>, next: NodeId, end: End) -> Result<NodeId> {
        let pieces = format.elements.iter().enumerate().map(|(index, element)| {
            self.at(format_args!("elements/{index}"), |reader| reader.piece(element, next, end))
        });
        let pieces = pieces.collect::<Result<_>>()?;
        self.literals(pieces)
    }

    fn counted(&mut self, format: &Format<'a>, next: NodeId, end: End) -> Result<NodeId> {
        match (*self.required(&format.min, "min")?, *self.required(&format.max, "max")?) {
            (min, -1) => self.repeat(format, min, None, next, end),
            (min, max) if max >= min.into() => self.repeat(format, min, Some(max), next, end),
            _ => Err(self.invalid("`max` must be at least `min`, or -1")),
        }
    }

    fn repeat(&mut self, format: &Format<'a>, min: u32, max: Option<i64>, next: NodeId, end: End) -> Result<NodeId> {
        let (mut start, mut copies) = (next, min);
        if let Some(max) = max {
            for _ in min.into()..max {
                let content = self.content(format, start, end)?;
                start = self.builder.either(&[content, next])?;
            }
        } else {
            let again = self.builder.either(&[next])?;
            let content = self.content(format, again, end)?;
            self.builder.jump(again, content)?;
            (start, copies) = if min == 0 { (again, 0) } else { (content, min - 1) };
        }
        (0..copies).try_fold(start, |next, _| self.content(format, next, end))
    }

    /// A tag's opening, and what comes after it.
    fn tag<'f>(&mut self, tag: &'f Format<'a>, next: NodeId) -> Result<(Opening<'f>, Piece<'f>)> {
        let opening = match self.required(&tag.begin, "begin")? {
            Marker::Text(text) => Opening::Text(text),
            Marker::Token { token } => Opening::Token(self.written_token(token)?),
            Marker::Texts(_) => return Err(self.invalid("`begin` must be a string or a token")),
        };
        let end = self.required(&tag.end, "end")?;
        let closing = match end {
            Marker::Text(text) => self.text(text, next)?,
            Marker::Texts(texts) => self.literals(texts.iter().map(|text| (text.as_str(), next)).collect())?,
            Marker::Token { token } => {
                let id = self.written_token(token)?;
                self.builder.exit(Exit::Token { id, next })?
            }
        };
        let content = self.required(&tag.content, "content")?;
        Ok((opening, self.at("content", |reader| reader.piece(content, closing, Some(end)))?))
    }
}
