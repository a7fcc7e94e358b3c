//! ECMA-262 syntax as under the `u` flag, plus the Annex B spellings that every dialect reads alike.
//!
//! Real schemas mix the two (`[\p{L}\_]`), which a conforming parser refuses in either mode.

use super::ast::Node;
use super::charset::{CharSet, LAST_CODE_POINT};
use super::{PatternError, Work};

const MAX_NESTING: usize = 64;
/// Bounds the trees of one automaton, in bytes of source and ranges of Unicode properties.
pub const MAX_SIZE: usize = 1 << 20;

/// What looking up a Unicode property counts for, beside its ranges.
const PROPERTY_SIZE: usize = 64;

type Parsed<T> = Result<T, PatternError>;

pub fn parse(source: &str, size: &mut Work) -> Parsed<Node> {
    let mut parser = Parser { source, rest: source, size };
    parser.size.spend(source.len())?;
    let node = parser.disjunction(0)?;
    if parser.rest.is_empty() { Ok(node) } else { parser.fail("unmatched `)`") }
}

struct Parser<'a> {
    source: &'a str,
    rest: &'a str,
    size: &'a mut Work,
}

/// What a character or an escape stands for.
enum Item {
    One(u32),
    Many(CharSet),
}

impl Item {
    fn into_set(self) -> CharSet {
        match self {
            Item::One(code_point) => CharSet::single(code_point),
            Item::Many(set) => set,
        }
    }
}

impl<'a> Parser<'a> {
    fn disjunction(&mut self, depth: usize) -> Parsed<Node> {
        if depth > MAX_NESTING {
            return Err(PatternError::TooLarge);
        }
        let mut branches = Vec::new();
        loop {
            let mut parts = Vec::new();
            while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
                let atom = self.atom(depth)?;
                parts.push(self.quantified(atom)?);
            }
            branches.push(Node::concat(parts));
            if !self.eat("|") {
                return Ok(Node::either(branches));
            }
        }
    }

    fn atom(&mut self, depth: usize) -> Parsed<Node> {
        if self.quantifier().is_some() {
            return self.fail("nothing to repeat");
        }
        Ok(match self.next()? {
            '^' => Node::Start,
            '$' => Node::End,
            '.' => Node::Class(CharSet::dot()),
            '(' => self.group(depth)?,
            '[' => Node::Class(self.class()?),
            '\\' if self.eat("b") => Node::Boundary { negated: false },
            '\\' if self.eat("B") => Node::Boundary { negated: true },
            '\\' if self.rest.starts_with(|c| matches!(c, '1'..='9' | 'k')) => return unsupported("a backreference"),
            '\\' => Node::Class(self.escape()?.into_set()),
            c => Node::Class(CharSet::single(c.into())),
        })
    }

    fn quantified(&mut self, atom: Node) -> Parsed<Node> {
        let Some((min, max)) = self.quantifier() else { return Ok(atom) };
        if min > max {
            return self.fail("the counts are out of order");
        }
        self.eat("?");
        Ok(Node::Repeat { node: Box::new(atom), min, max })
    }

    /// Takes a quantifier if one comes next. Any other `{` is an ordinary character.
    fn quantifier(&mut self) -> Option<(u32, u32)> {
        fn count(text: &str) -> Option<(u32, &str)> {
            let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
            let digits = &text[..text.len() - rest.len()];
            (!digits.is_empty()).then(|| (digits.parse().unwrap_or(u32::MAX).min(u32::MAX - 1), rest))
        }
        let after = self.rest.get(1..)?;
        let (counts, rest) = match self.rest.as_bytes()[0] {
            b'*' => ((0, u32::MAX), after),
            b'+' => ((1, u32::MAX), after),
            b'?' => ((0, 1), after),
            b'{' => {
                let (min, rest) = count(after)?;
                let (max, rest) = rest.strip_prefix(',').map_or((min, rest), |r| count(r).unwrap_or((u32::MAX, r)));
                ((min, max), rest.strip_prefix('}')?)
            }
            _ => return None,
        };
        self.rest = rest;
        Some(counts)
    }

    fn group(&mut self, depth: usize) -> Parsed<Node> {
        let negated = self.eat("?!");
        let lookahead = negated || self.eat("?=");
        if !lookahead && !self.eat("?:") {
            if self.eat("?<=") || self.eat("?<!") {
                return unsupported("lookbehind");
            } else if self.eat("?<") || self.eat("?P<") {
                let name = self.until('>')?;
                if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '$')) {
                    return self.fail("invalid group name");
                }
            } else if self.eat("?") {
                let flags = self.rest.starts_with(['i', 'm', 's', '-']);
                return if flags { unsupported("inline flags") } else { self.fail("unknown kind of group") };
            }
        }
        let node = self.disjunction(depth + 1)?;
        if !self.eat(")") {
            return self.fail("unclosed `(`");
        }
        Ok(if lookahead { Node::Lookahead { node: Box::new(node), negated } } else { node })
    }

    fn class(&mut self) -> Parsed<CharSet> {
        let negated = self.eat("^");
        let mut ranges = Vec::new();
        while !self.eat("]") {
            let first = self.class_item()?;
            if self.rest.starts_with("-]") || !self.eat("-") {
                ranges.extend(first.into_set().ranges());
                continue;
            }
            match (first, self.class_item()?) {
                (Item::One(low), Item::One(high)) if low <= high => ranges.push((low, high)),
                (Item::One(_), Item::One(_)) => return self.fail("the range is out of order"),
                (first, second) => {
                    for item in [first, Item::One('-'.into()), second] {
                        ranges.extend(item.into_set().ranges());
                    }
                }
            }
        }
        let set = CharSet::new(ranges);
        Ok(if negated { set.complement() } else { set })
    }

    fn class_item(&mut self) -> Parsed<Item> {
        match self.next()? {
            '\\' => self.escape(),
            c => Ok(Item::One(c.into())),
        }
    }

    fn escape(&mut self) -> Parsed<Item> {
        let letter = self.next()?;
        let set = match letter {
            'd' | 'D' => CharSet::digit(),
            'w' | 'W' => CharSet::word(),
            's' | 'S' => CharSet::space(),
            'p' | 'P' if self.eat("{") => match CharSet::property(self.until('}')?) {
                Some(set) => self.size.spend(PROPERTY_SIZE).map(|()| set)?,
                None => return self.fail("unknown Unicode property"),
            },
            _ => return self.character_escape(letter).map(Item::One),
        };
        self.size.spend(set.ranges().len())?;
        Ok(Item::Many(if letter.is_ascii_uppercase() { set.complement() } else { set }))
    }

    fn character_escape(&mut self, letter: char) -> Parsed<u32> {
        let code_point = match letter {
            'b' => Some(0x08),
            't' => Some(0x09),
            'n' => Some(0x0A),
            'v' => Some(0x0B),
            'f' => Some(0x0C),
            'r' => Some(0x0D),
            '0' if !self.rest.starts_with(|c: char| c.is_ascii_digit()) => Some(0),
            'c' => Some(self.next()?).filter(char::is_ascii_alphabetic).map(|c| u32::from(c) % 32),
            'x' => self.hex(2),
            'u' if self.eat("{") => hex_value(self.until('}')?).filter(|&value| value <= LAST_CODE_POINT),
            'u' => self.hex(4).map(|unit| self.surrogate_pair(unit).unwrap_or(unit)),
            // Dialects disagree on `\A`, `\z`, `\h` and the like, so any reading could loosen the pattern.
            _ => (!letter.is_ascii_alphanumeric()).then_some(letter.into()),
        };
        code_point.map_or_else(|| self.fail(&format!("invalid escape `\\{letter}`")), Ok)
    }

    fn surrogate_pair(&mut self, high: u32) -> Option<u32> {
        let low = hex_value(self.rest.strip_prefix("\\u")?.get(..4)?)?;
        ((0xD800..0xDC00).contains(&high) && (0xDC00..0xE000).contains(&low)).then(|| {
            self.rest = &self.rest[6..];
            0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00)
        })
    }

    fn hex(&mut self, digits: usize) -> Option<u32> {
        let (text, rest) = self.rest.split_at_checked(digits)?;
        self.rest = rest;
        hex_value(text)
    }

    fn until(&mut self, end: char) -> Parsed<&'a str> {
        let Some((text, rest)) = self.rest.split_once(end) else { return self.fail(&format!("missing `{end}`")) };
        self.rest = rest;
        Ok(text)
    }

    fn next(&mut self) -> Parsed<char> {
        let Some(c) = self.rest.chars().next() else { return self.fail("unexpected end") };
        self.rest = &self.rest[c.len_utf8()..];
        Ok(c)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn fail<T>(&self, cause: &str) -> Parsed<T> {
        Err(PatternError::Syntax(format!("{cause} at byte {}", self.source.len() - self.rest.len())))
    }
}

fn hex_value(text: &str) -> Option<u32> {
    u32::from_str_radix(text, 16).ok().filter(|_| !text.starts_with('+'))
}

fn unsupported<T>(construct: &str) -> Parsed<T> {
    Err(PatternError::Unsupported(construct.into()))
}
