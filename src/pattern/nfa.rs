//! Thompson's construction, built backwards so that alternatives share what follows them.

use foldhash::HashMap;

use super::ast::Node;
use super::charset::CharSet;
use super::{PatternError, Work};

pub type StateId = u32;
/// An index into [`Nfa::classes`].
pub type ClassId = u32;

/// The state that has matched, whatever follows.
pub const MATCH: StateId = 0;
/// The state that matches only at the end of the text.
const END: StateId = 1;

#[derive(Clone, Copy)]
pub enum State {
    Match,
    End,
    Class(ClassId, StateId),
    Split(StateId, StateId),
    Start(StateId),
    /// `word` is the state that matches one word character.
    Boundary {
        word: StateId,
        negated: bool,
        next: StateId,
    },
    Lookahead {
        body: StateId,
        negated: bool,
        next: StateId,
    },
}

pub struct Nfa {
    pub states: Vec<State>,
    pub classes: Vec<CharSet>,
    /// The class of word characters, if a boundary needs it.
    pub word: Option<ClassId>,
    class_ids: HashMap<CharSet, ClassId>,
    max_size: usize,
    room: Work,
}

impl Nfa {
    pub fn new(max_size: usize) -> Nfa {
        let states = vec![State::Match, State::End];
        Nfa { states, classes: Vec::new(), word: None, class_ids: HashMap::default(), max_size, room: Work(max_size) }
    }

    /// How much of its `max_size` is used.
    pub fn size(&self) -> usize {
        self.max_size - self.room.0
    }

    /// Adds a search for `node` anywhere in the text, and returns its first state.
    pub fn add_search(&mut self, node: &Node) -> Result<StateId, PatternError> {
        let start = self.compile(node, MATCH)?;
        if node.is_anchored() { Ok(start) } else { self.star(&Node::Class(CharSet::any()), start).map(|ids| ids.0) }
    }

    fn compile(&mut self, node: &Node, next: StateId) -> Result<StateId, PatternError> {
        self.room.spend(1)?;
        Ok(match *node {
            Node::Class(ref class) => self.class(class, next)?,
            Node::Literals(ref texts) => self.trie(texts, next)?,
            Node::Concat(ref parts) => parts.iter().try_rfold(next, |next, part| self.compile(part, next))?,
            Node::Either(ref branches) => {
                let mut start = None;
                for branch in branches {
                    let branch = self.compile(branch, next)?;
                    start = Some(self.either(start, branch));
                }
                start.unwrap_or(next)
            }
            Node::Repeat { ref node, min, max } => self.repeat(node, min, max, next)?,
            Node::Start => self.push(State::Start(next)),
            Node::End if next == MATCH || next == END => END,
            Node::End => self.push(State::Lookahead { body: END, negated: false, next }),
            Node::Boundary { negated } => {
                let class = self.class_id(&CharSet::word());
                self.word = Some(class);
                let word = self.push(State::Class(class, MATCH));
                self.push(State::Boundary { word, negated, next })
            }
            Node::Lookahead { ref node, negated } => {
                let body = self.compile(node, MATCH)?;
                self.push(State::Lookahead { body, negated, next })
            }
        })
    }

    fn repeat(&mut self, node: &Node, min: u32, max: u32, next: StateId) -> Result<StateId, PatternError> {
        let (mut start, mut copies) = (next, min);
        if max == u32::MAX {
            let (skip, enter) = self.star(node, next)?;
            (start, copies) = if min == 0 { (skip, 0) } else { (enter, min - 1) };
        } else if next != MATCH {
            // Optional copies just before the match change nothing.
            for _ in min..max {
                let body = self.compile(node, start)?;
                start = self.push(State::Split(body, next));
            }
        }
        (0..copies).try_fold(start, |next, _| self.compile(node, next))
    }

    /// A loop over `node`: the state that may skip it, and the one that must enter it.
    fn star(&mut self, node: &Node, next: StateId) -> Result<(StateId, StateId), PatternError> {
        let split = self.push(State::Match);
        let body = self.compile(node, split)?;
        self.states[split as usize] = State::Split(body, next);
        Ok((split, body))
    }

    /// Sorted strings with their prefixes shared. `open[depth]` is what may follow the last string's prefix.
    fn trie(&mut self, texts: &[Box<str>], next: StateId) -> Result<StateId, PatternError> {
        let (mut path, mut open): (Vec<char>, _) = (Vec::new(), vec![None]);
        for text in texts.iter().map(Some).chain([None]) {
            let chars = text.map_or("", |text| text).chars();
            let shared = path.iter().zip(chars.clone()).take_while(|(a, b)| *a == b).count();
            while path.len() > shared
                && let (Some(c), Some(Some(rest))) = (path.pop(), open.pop())
            {
                let branch = self.compile(&Node::Class(CharSet::single(c.into())), rest)?;
                open[path.len()] = Some(self.either(open[path.len()], branch));
            }
            if text.is_some() {
                path.extend(chars.skip(shared));
                open.resize(path.len(), None);
                open.push(Some(next));
            }
        }
        open[0].map_or_else(|| self.class(&CharSet::new(Vec::new()), next), Ok)
    }

    fn either(&mut self, others: Option<StateId>, branch: StateId) -> StateId {
        others.map_or(branch, |others| self.push(State::Split(others, branch)))
    }

    fn class(&mut self, class: &CharSet, next: StateId) -> Result<StateId, PatternError> {
        self.room.spend(class.ranges().len() / 256)?;
        let class = self.class_id(class);
        Ok(self.push(State::Class(class, next)))
    }

    fn class_id(&mut self, class: &CharSet) -> ClassId {
        self.class_ids.get(class).copied().unwrap_or_else(|| {
            let id = self.classes.len() as ClassId;
            self.class_ids.insert(class.clone(), id);
            self.classes.push(class.clone());
            id
        })
    }

    fn push(&mut self, state: State) -> StateId {
        self.states.push(state);
        self.states.len() as StateId - 1
    }
}
