//! An outline under construction. It is built backwards: each piece is given the node that follows it.

use foldhash::HashMap;

use super::outline::{Edge, Exit, NodeId, Outline};
use super::writable::Writable;
use crate::error::{ErrorKind, SchemaError};
use crate::options::Limits;
use crate::pattern::{Automaton, MAX_SIZE, Pattern, PatternError, Work};

/// The node at which the output is complete.
pub const ACCEPT: NodeId = 0;
/// The work that a node or an edge is counted as.
const WORK_PER_ITEM: usize = 4;

pub struct Builder {
    pub(super) exits: Vec<Option<Exit>>,
    pub(super) edges: Vec<(NodeId, Edge)>,
    /// Moves that read nothing.
    pub(super) jumps: Vec<(NodeId, NodeId)>,
    /// The JSON pointer of what is being built, for errors.
    pub pointer: String,
    automata: HashMap<String, Option<Automaton>>,
    work: usize,
    pattern_states: usize,
}

impl Builder {
    /// A builder for a constraint that is written in `source_bytes`.
    pub fn new(limits: &Limits, source_bytes: usize) -> Result<Self, SchemaError> {
        if source_bytes > limits.schema_bytes {
            let message = format!(
                "the constraint has {source_bytes} bytes, past the `schema_bytes` limit of {}",
                limits.schema_bytes
            );
            return Err(SchemaError::new(ErrorKind::Limit, "", message));
        }
        Ok(Self {
            exits: vec![Some(Exit::Accept)],
            edges: Vec::new(),
            jumps: Vec::new(),
            pointer: String::new(),
            automata: HashMap::default(),
            work: limits.work,
            pattern_states: limits.pattern_states,
        })
    }

    pub fn error(&self, kind: ErrorKind, message: impl Into<String>) -> SchemaError {
        SchemaError::new(kind, self.pointer.as_str(), message)
    }

    pub fn spend(&mut self, items: usize) -> Result<(), SchemaError> {
        let left = self.work.checked_sub(items.saturating_mul(WORK_PER_ITEM));
        let message = "the constraint needs too large an automaton; lower its counts or raise the `work` limit";
        self.work = left.ok_or_else(|| self.error(ErrorKind::Limit, message))?;
        Ok(())
    }

    /// Adds `count` nodes with no way out, and returns the first.
    pub fn nodes(&mut self, count: usize) -> Result<NodeId, SchemaError> {
        self.spend(count)?;
        let first = self.exits.len();
        self.exits.resize(first + count, None);
        Ok(first as NodeId)
    }

    pub fn exit(&mut self, exit: Exit) -> Result<NodeId, SchemaError> {
        let node = self.nodes(1)?;
        self.exits[node as usize] = Some(exit);
        Ok(node)
    }

    /// A node's edges must be added in order, and any two must have the same characters or none in common.
    pub fn edge(&mut self, source: NodeId, edge: Edge) -> Result<(), SchemaError> {
        self.edges.push((source, edge));
        self.spend(1)
    }

    pub fn jump(&mut self, source: NodeId, target: NodeId) -> Result<(), SchemaError> {
        self.jumps.push((source, target));
        self.spend(1)
    }

    /// A node that goes on as any of `targets`.
    pub fn either(&mut self, targets: &[NodeId]) -> Result<NodeId, SchemaError> {
        let node = self.nodes(1)?;
        targets.iter().try_for_each(|&target| self.jump(node, target))?;
        Ok(node)
    }

    /// One of some texts, each followed by its own node. They share their prefixes.
    pub fn literals(&mut self, mut literals: Vec<(&str, NodeId)>) -> Result<NodeId, SchemaError> {
        literals.sort_unstable();
        literals.dedup();
        let (mut path, mut previous) = (vec![self.nodes(1)?], "");
        for (text, next) in literals {
            let shared = previous.chars().zip(text.chars()).take_while(|(a, b)| a == b).count();
            path.truncate(shared + 1);
            for c in text.chars().skip(shared) {
                let target = self.nodes(1)?;
                self.edge(path[path.len() - 1], Edge { low: c, high: c, target })?;
                path.push(target);
            }
            self.jump(path[path.len() - 1], next)?;
            previous = text;
        }
        Ok(path[0])
    }

    /// A text that `source` matches from end to end.
    pub fn regex(&mut self, source: &str, next: NodeId) -> Result<NodeId, SchemaError> {
        self.spend(source.len() / 128)?;
        let automaton = self.automata.remove(source).map_or_else(|| self.automaton(source), Ok)?;
        let start = match &automaton {
            Some(automaton) => self.copy(automaton, next)?,
            None => self.nodes(1)?,
        };
        self.automata.insert(source.into(), automaton);
        Ok(start)
    }

    fn automaton(&mut self, source: &str) -> Result<Option<Automaton>, SchemaError> {
        let mut size = Work(MAX_SIZE);
        let (built, steps) = match Pattern::parse_whole(source, &mut size) {
            Ok(pattern) => Automaton::build_counted(&[(pattern, false)], self.pattern_states),
            Err(error) => (Err(error), 0),
        };
        self.spend((steps + 2 * (MAX_SIZE - size.0)) / WORK_PER_ITEM)?;
        built.map_err(|error| {
            let kind = match error {
                PatternError::Syntax(_) => ErrorKind::Invalid,
                PatternError::Unsupported(_) => ErrorKind::Unsupported,
                PatternError::TooLarge => {
                    let message = format!("{error} for the `pattern_states` limit of {}", self.pattern_states);
                    return self.error(ErrorKind::Limit, message);
                }
            };
            self.error(kind, error.to_string())
        })
    }

    fn copy(&mut self, automaton: &Automaton, next: NodeId) -> Result<NodeId, SchemaError> {
        let first = self.nodes(automaton.state_count() as usize)?;
        let runs: Vec<_> = automaton.alphabet().runs_in('\0'..=char::MAX).collect();
        for state in 0..automaton.state_count() {
            self.spend(runs.len() / 16)?;
            for alike in runs.chunk_by(|a, b| automaton.next(state, a.1) == automaton.next(state, b.1)) {
                let (low, high) = (*alike[0].0.start(), *alike[alike.len() - 1].0.end());
                for target in automaton.next(state, alike[0].1) {
                    self.edge(first + state, Edge { low, high, target: first + target })?;
                }
            }
            if automaton.accepts(state) {
                self.jump(first + state, next)?;
            }
        }
        Ok(first)
    }

    /// Drops whatever the vocabulary could not finish.
    pub fn finish(self, start: NodeId, writable: &Writable) -> Result<Outline, SchemaError> {
        Outline::new(self, start, writable)
    }
}
