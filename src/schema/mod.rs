//! Reads JSON Schema into a normal form: for each subschema, or its complement, a union of per-type shapes.
//!
//! Every applicator reduces to intersection, union and complement. A complement is taken keyword by keyword and
//! never from an approximation, so whatever is cut for size only ever removes values.

mod algebra;
mod applicators;
mod arguments;
mod complement;
mod document;
mod draft;
mod emptiness;
mod formula;
mod keywords;
mod languages;
mod references;
pub mod shape;
mod subset;
mod unevaluated;
mod wrappers;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::rc::Rc;

use bumpalo::Bump;
use foldhash::HashMap;

pub use self::algebra::TOO_MANY_CASES;
use self::document::Documents;
pub use self::document::Place;
pub use self::formula::Formula;
use self::formula::Formulas;
pub use self::languages::LanguageCache;
use self::references::References;
use self::shape::{Source, Term, Union, kind};
use crate::error::{ErrorKind, SchemaError};
use crate::options::{Dialect, Limits, Options};
use crate::pattern::Work;
use crate::report::{Note, NoteKind, Report};

/// Why reading stopped.
pub enum Stop {
    /// A look for emptiness met a schema that is still being expanded, and so has no answer.
    Busy,
    Refused(Box<SchemaError>),
}

impl From<SchemaError> for Stop {
    fn from(error: SchemaError) -> Self {
        Self::Refused(Box::new(error))
    }
}

pub type Result<T> = std::result::Result<T, Stop>;

/// How many bytes of JSON may be scanned for each step of the work limit.
const BYTES_PER_STEP: usize = 8;

/// Runs one level of a recursion whose depth the input decides.
pub fn with_stack<T>(run: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(96 << 10, 1 << 20, run)
}

#[derive(Clone, Default)]
enum Expansion<'a> {
    #[default]
    NotStarted,
    /// It was started under this many nested looks for emptiness.
    Started(u32),
    Done(Rc<Union<'a>>),
}

/// Expands the subschemas of one schema, as they are asked for.
pub struct Reader<'a> {
    pub arena: &'a Bump,
    pub limits: Limits,
    pub formulas: Formulas<'a>,
    /// The place that notes and refusals are about, unless they name another.
    pub current: Place,
    documents: Documents<'a>,
    references: References<'a>,
    languages: languages::Languages<'a>,
    subset: Option<subset::Subset>,
    root: Place,
    sources: Vec<Source>,
    terms: HashMap<Source, Term>,
    expansions: Vec<Expansion<'a>>,
    /// The dynamic anchors in force, outermost first, for each scope.
    scopes: Vec<Vec<(&'a str, Place)>>,
    tracks_scope: bool,
    tracks_evaluation: bool,
    depth: usize,
    probes: u32,
    work_left: usize,
    notes: BTreeSet<(Place, NoteKind, Cow<'static, str>)>,
}

impl<'a> Reader<'a> {
    pub fn new(
        arena: &'a Bump,
        schema: &'a str,
        options: &'a Options,
        limits: Limits,
        cache: &'a LanguageCache,
    ) -> Result<Self> {
        let texts = || options.documents.iter().map(|(_, text)| text.as_str()).chain([schema]);
        let bytes: usize = texts().map(str::len).sum();
        if bytes > limits.schema_bytes {
            let message = format!("{bytes} bytes are past the `schema_bytes` limit of {}", limits.schema_bytes);
            return Err(SchemaError::new(ErrorKind::Limit, "", message).into());
        }
        let mut documents = Documents::new(arena, limits.nesting, limits.work.saturating_mul(BYTES_PER_STEP));
        let mut references = References::default();
        let root = documents.add("", schema)?;
        references.add_document(root);
        for (uri, text) in &options.documents {
            references.add_document(documents.add(uri, text)?);
        }
        wrappers::refuse_wrapper(&mut documents, root)?;
        let subset = (options.dialect == Dialect::Subset).then(|| subset::Subset::new(&mut documents)).transpose()?;
        // A keyword can be spelled with escapes, so any escaped ASCII might hide one.
        let may_use = |word: &str| texts().any(|text| text.contains(word));
        let hidden = may_use("\\u006") || may_use("\\u007") || may_use("\\u005") || may_use("\\u004");
        Ok(Self {
            arena,
            limits,
            formulas: Formulas::default(),
            current: root,
            documents,
            references,
            languages: languages::Languages::new(cache),
            subset,
            root,
            sources: vec![Source::Either([Term::ANY].into_iter().collect())],
            terms: HashMap::default(),
            expansions: [kind::ALL, 0].map(|whole| Expansion::Done(Rc::new(Union::of(whole)))).into(),
            scopes: vec![Vec::new()],
            tracks_scope: hidden || may_use("dynamicRef") || may_use("recursiveRef"),
            tracks_evaluation: hidden || may_use("unevaluated"),
            depth: 0,
            probes: 0,
            work_left: limits.work,
            notes: BTreeSet::new(),
        })
    }

    pub fn root_term(&mut self) -> Result<Term> {
        self.subschema(self.root, 0)
    }

    fn term(&mut self, source: Source) -> Term {
        *self.terms.entry(source).or_insert_with_key(|source| {
            self.sources.push(source.clone());
            self.expansions.resize(self.sources.len() * 2, Expansion::NotStarted);
            Term(self.expansions.len() as u32 - 2)
        })
    }

    /// Where `term` is written, if anywhere.
    pub fn place_of(&self, term: Term) -> Option<Place> {
        match self.sources[term.0 as usize / 2] {
            Source::Schema(place, _) | Source::Value(place) => Some(place),
            Source::Either(_) => None,
        }
    }

    /// The values that satisfy `term`.
    pub fn expand(&mut self, term: Term) -> Result<Rc<Union<'a>>> {
        let slot = term.0 as usize;
        match &self.expansions[slot] {
            Expansion::Done(union) => return Ok(union.clone()),
            Expansion::Started(probes) if *probes < self.probes => return Err(Stop::Busy),
            Expansion::Started(_) => {
                self.narrow("the schema applies itself to the same value without end, so that case is left out");
                return Ok(Rc::new(Union { narrowed: kind::ALL, ..Union::default() }));
            }
            Expansion::NotStarted if self.depth < self.limits.nesting => {}
            Expansion::NotStarted if self.probes > 0 => return Err(Stop::Busy),
            Expansion::NotStarted => {
                let message = format!("applicators chain deeper than the `nesting` limit of {}", self.limits.nesting);
                return Err(self.refuse(ErrorKind::Limit, message));
            }
        }
        self.charge(32)?;
        self.expansions[slot] = Expansion::Started(self.probes);
        let outer = self.current;
        self.current = self.place_of(term).unwrap_or(outer);
        self.depth += 1;
        let result = with_stack(|| self.expand_source(self.sources[slot / 2].clone(), term.is_negated()));
        self.depth -= 1;
        self.current = outer;
        self.expansions[slot] = result.as_ref().map_or(Expansion::NotStarted, |union| Expansion::Done(union.clone()));
        result
    }

    /// Counts `steps` against the work limit.
    pub fn charge(&mut self, steps: usize) -> Result<()> {
        match self.work_left.checked_sub(steps) {
            Some(left) if !self.formulas.is_exhausted() => self.work_left = left,
            _ => {
                let message =
                    format!("expanding the schema takes more than the `work` limit of {} steps", self.limits.work);
                return Err(self.refuse(ErrorKind::Limit, message));
            }
        }
        Ok(())
    }

    /// How many of `cases` to keep. Once a schema has taken a good part of the work limit, it is narrowed to fewer,
    /// so that it still compiles.
    pub fn afford(&self, cases: usize) -> usize {
        if self.limits.work - self.work_left < self.limits.work / 16 { cases } else { cases.div_ceil(32) }
    }

    /// The steps so far, with those of reading the text.
    pub fn steps_taken(&self) -> usize {
        self.limits.work - self.work_left + self.documents.bytes_spent() / BYTES_PER_STEP
    }

    /// Runs something that counts its own steps, and stops early when they run out.
    pub fn counted<T>(&mut self, run: impl FnOnce(&mut Work) -> T) -> Result<T> {
        let mut work = Work(self.work_left);
        let result = run(&mut work);
        self.work_left = work.0;
        self.charge(1).map(|()| result)
    }

    pub fn refuse(&self, kind: ErrorKind, message: impl Into<String>) -> Stop {
        self.documents.error(kind, self.current, message).into()
    }

    /// Reports that some values of the current place are left out.
    pub fn narrow(&mut self, why: impl Into<Cow<'static, str>>) {
        self.note(NoteKind::Narrowed, self.current, why);
    }

    fn note(&mut self, kind: NoteKind, place: Place, message: impl Into<Cow<'static, str>>) {
        let message = message.into();
        // The next charge refuses the schema if its report has grown too large.
        let steps = 32 + message.len() / 16 + self.documents.pointer_steps(place);
        let is_new = self.notes.insert((place, kind, message));
        self.work_left = self.work_left.saturating_sub(if is_new { steps } else { 2 });
    }

    pub fn report(&self) -> Report {
        let mut notes: Vec<_> = self.notes.iter().collect();
        notes.sort_by_cached_key(|&&(place, ..)| self.documents.position(place));
        let describe = |(place, kind, message): &(Place, NoteKind, Cow<str>)| Note {
            kind: *kind,
            pointer: self.documents.pointer(*place),
            message: message.to_string(),
        };
        Report { notes: notes.into_iter().map(describe).collect() }
    }
}
