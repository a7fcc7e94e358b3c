//! A structural tag's JSON, in the form that XGrammar defines and inference servers send.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::vocab::TokenId;

/// The new form has `format`; the old one has `structures` and `triggers`.
#[derive(Deserialize)]
pub struct Request<'a> {
    #[serde(borrow)]
    pub format: Option<Box<Format<'a>>>,
    pub structures: Option<Vec<Structure<'a>>>,
    #[serde(default)]
    pub triggers: Vec<String>,
}

/// A tag in the old form. Its schema may also be a string that holds one.
#[derive(Deserialize)]
pub struct Structure<'a> {
    pub begin: String,
    #[serde(borrow)]
    pub schema: Option<&'a RawValue>,
    pub end: String,
}

/// The fields of every kind of format. A schema stays text, which keeps its key order and its exact numbers.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Format<'a> {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub value: Option<String>,
    pub pattern: Option<String>,
    #[serde(borrow)]
    pub json_schema: Option<&'a RawValue>,
    pub style: Option<String>,
    pub any_order: bool,
    pub max_whitespace_cnt: Option<u32>,
    pub excludes: Vec<String>,
    pub max_chars: Option<u32>,
    pub max_tokens: Option<u32>,
    pub token: Option<Token>,
    pub exclude_tokens: Vec<Token>,
    pub elements: Vec<Format<'a>>,
    pub content: Option<Box<Format<'a>>>,
    pub min: Option<u32>,
    /// -1 for no maximum.
    pub max: Option<i64>,
    pub begin: Option<Marker>,
    pub end: Option<Marker>,
    pub tags: Vec<Format<'a>>,
    pub separator: Option<String>,
    pub triggers: Vec<String>,
    pub trigger_tokens: Vec<Token>,
    pub at_least_one: bool,
    pub stop_after_first: bool,
    pub rules: Vec<(Token, Box<Format<'a>>)>,
    #[serde(rename = "loop")]
    pub loops: Option<bool>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The tags of a list often leave out their type.
    #[default]
    Tag,
    ConstString,
    JsonSchema,
    Regex,
    AnyText,
    Token,
    ExcludeToken,
    AnyTokens,
    Sequence,
    Or,
    Optional,
    Plus,
    Star,
    Repeat,
    TriggeredTags,
    TokenTriggeredTags,
    TagsWithSeparator,
    Dispatch,
    TokenDispatch,
    Grammar,
    QwenXmlParameter,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a token's id or text")]
pub enum Token {
    Id(TokenId),
    Text(String),
}

/// What begins or ends a tag.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, a list of strings or a token")]
pub enum Marker {
    Text(String),
    Texts(Vec<String>),
    Token { token: Token },
}
