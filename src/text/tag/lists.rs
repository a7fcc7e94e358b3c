//! The formats that hold lists of tags, and the free text between them.

use std::collections::BTreeMap;

use super::format::{Format, Kind, Marker, Structure, Token};
use super::{End, Opening, Piece, Reader, Result};
use crate::text::builder::ACCEPT;
use crate::text::free::FreeText;
use crate::text::outline::{Exit, NodeId};

/// Openings, each with what comes after it.
type Tags<'f> = Vec<(Opening<'f>, Piece<'f>)>;

impl<'a> Reader<'a, '_> {
    fn tags<'f>(&mut self, format: &'f Format<'a>, next: NodeId) -> Result<Tags<'f>> {
        let tags = format.tags.iter().enumerate();
        tags.map(|(index, tag)| self.at(format_args!("tags/{index}"), |reader| reader.tag(tag, next))).collect()
    }

    /// Any one of `tags`.
    pub(super) fn one_of(&mut self, tags: &[(Opening, Piece)]) -> Result<NodeId> {
        let (mut pieces, mut tokens) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for &(opening, body) in tags {
            match opening {
                Opening::Text(text) => pieces.push((text, self.text(body.0, body.1)?)),
                Opening::Token(id) => tokens.entry(id).or_default().push(body),
            }
        }
        for (id, bodies) in tokens {
            let next = self.literals(bodies)?;
            pieces.push(("", self.builder.exit(Exit::Token { id, next })?));
        }
        self.literals(pieces)
    }

    pub(super) fn separated(&mut self, format: &Format<'a>, next: NodeId) -> Result<NodeId> {
        let after = self.builder.either(&[next])?;
        let tags = self.tags(format, after)?;
        let first = self.one_of(&tags)?;
        if !format.stop_after_first {
            let separator = self.required(&format.separator, "separator")?;
            let again = self.text(separator, first)?;
            self.builder.jump(after, again)?;
        }
        if format.at_least_one { Ok(first) } else { self.builder.either(&[first, next]) }
    }

    pub(super) fn triggered(&mut self, format: &Format<'a>, next: NodeId, end: End) -> Result<NodeId> {
        let start = self.builder.nodes(1)?;
        let tags = self.tags(format, if format.stop_after_first { next } else { start })?;
        let triggers = match format.kind {
            Kind::TriggeredTags => {
                format.triggers.iter().map(|text| Ok(Opening::Text(text))).collect::<Result<Vec<_>>>()
            }
            _ => format.trigger_tokens.iter().map(|token| self.written_token(token).map(Opening::Token)).collect(),
        };
        let rules = self.rules(&triggers?, &tags, "tags")?;
        self.free(format, end, rules, start, next)?;
        if format.at_least_one { self.one_of(&tags) } else { Ok(start) }
    }

    /// The old form, which is triggered tags around JSON.
    pub(super) fn structures(&mut self, structures: &[Structure<'a>], triggers: &[String]) -> Result<NodeId> {
        let (start, mut tags) = (self.builder.nodes(1)?, Vec::new());
        let format = Format { kind: Kind::TriggeredTags, ..Format::default() };
        for (index, Structure { begin, schema, end }) in structures.iter().enumerate() {
            let closing = self.text(end, start)?;
            let body = self.at(format_args!("structures/{index}"), |reader| {
                let schema = *reader.required(schema, "schema")?;
                reader.at("schema", |reader| reader.value(schema, &format, closing))
            });
            tags.push((Opening::Text(begin), ("", body?)));
        }
        let triggers: Vec<_> = triggers.iter().map(|text| Opening::Text(text)).collect();
        let rules = self.rules(&triggers, &tags, "structures")?;
        self.free(&format, None, rules, start, ACCEPT)
    }

    /// Each trigger, with the rest of the tags that begin with it.
    fn rules<'f>(&mut self, triggers: &[Opening<'f>], tags: &Tags, field: &str) -> Result<Tags<'f>> {
        self.builder.spend(triggers.len().saturating_mul(tags.len()))?;
        let unreached = |tag: &(Opening, Piece)| triggers.iter().all(|&trigger| tag.0.after(trigger).is_none());
        if let Some(index) = tags.iter().position(unreached) {
            return self
                .at(format_args!("{field}/{index}"), |reader| Err(reader.invalid("no trigger begins this tag")));
        }
        self.spelled.extend(tags.iter().filter_map(|tag| tag.0.text()).flat_map(|text| [text, "\0"]));
        let rule = |&trigger: &Opening<'f>| {
            let rests = tags.iter().filter_map(|&(opening, body)| match opening.after(trigger)? {
                "" => Some(Ok(body)),
                rest => Some(self.text(body.0, body.1).map(|body| (rest, body))),
            });
            let rests = rests.collect::<Result<_>>()?;
            Ok((trigger, ("", self.literals(rests)?)))
        };
        triggers.iter().map(rule).collect()
    }

    pub(super) fn dispatch(&mut self, format: &Format<'a>, next: NodeId) -> Result<NodeId> {
        let (start, mut rules) = (self.builder.nodes(1)?, Vec::new());
        let after = if format.loops == Some(false) { next } else { start };
        for (index, (pattern, content)) in format.rules.iter().enumerate() {
            let trigger = self.at(format_args!("rules/{index}/0"), |reader| match (format.kind, pattern) {
                (Kind::Dispatch, Token::Text(text)) => Ok(Opening::Text(text)),
                (Kind::Dispatch, Token::Id(_)) => Err(reader.invalid("a pattern must be a string")),
                _ => reader.written_token(pattern).map(Opening::Token),
            })?;
            let body = self.at(format_args!("rules/{index}/1"), |reader| reader.node(content, after, None))?;
            rules.push((trigger, ("", body)));
        }
        self.free(format, None, rules, start, next)
    }

    /// Makes `start` free text or free tokens, in which each of `rules` leads from its trigger to a node.
    pub(super) fn free(
        &mut self,
        format: &Format,
        end: End,
        rules: Tags,
        start: NodeId,
        next: NodeId,
    ) -> Result<NodeId> {
        if matches!(format.kind, Kind::AnyTokens | Kind::TokenTriggeredTags | Kind::TokenDispatch) {
            let triggers: Vec<_> = rules.iter().filter_map(|rule| rule.0.token()).collect();
            let ways = [self.any_token(format, end, &triggers, true, start)?, self.one_of(&rules)?, next];
            return ways.iter().try_for_each(|&way| self.builder.jump(start, way)).map(|()| start);
        }
        let triggers: Vec<_> = rules.iter().filter_map(|&(trigger, body)| Some((trigger.text()?, body.1))).collect();
        if format.excludes.iter().any(String::is_empty) || triggers.iter().any(|trigger| trigger.0.is_empty()) {
            return Err(self.invalid("triggers and excluded strings must not be empty"));
        }
        let ends = match end {
            Some(Marker::Text(text)) => std::slice::from_ref(text),
            Some(Marker::Texts(texts)) => texts,
            _ => &[],
        };
        let excludes: Vec<_> =
            format.excludes.iter().chain(ends).map(String::as_str).filter(|text| !text.is_empty()).collect();
        self.spelled.extend(triggers.iter().flat_map(|trigger| [trigger.0, "\0"]));
        FreeText { excludes: &excludes, triggers: &triggers, max_chars: format.max_chars }.build(
            &mut self.builder,
            start,
            next,
        )?;
        Ok(start)
    }
}
