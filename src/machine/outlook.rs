//! Whether a state can be finished within an allowance, as far as can be told without trying.

use super::gap::Gap;
use super::seen::Shelf;
use super::{Machine, Phase, Pricing, Role, State, Thread};
use crate::grammar::{Cost, Member, Span, WORDS};

/// With room for this many free characters, a string has more endings than any text could have used up.
const PLENTY_OF_CHARS: u32 = 2;

/// The same for a number, in free digits.
pub const PLENTY_OF_DIGITS: u32 = 10;

/// In this many tokens of one free character, a string can be made to differ from all known ones and be closed.
pub const CHARS_TO_DIFFER: u32 = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outlook {
    Hopeless,
    /// It depends on finding a value that has not been used.
    Open,
    Certain,
}

impl Outlook {
    fn new(fits: bool, is_certain: bool) -> Self {
        match (fits, is_certain) {
            (false, _) => Self::Hopeless,
            (true, false) => Self::Open,
            (true, true) => Self::Certain,
        }
    }
}

impl<'a> Machine<'a> {
    /// Whether the output can be finished from `state`, for at most `allowance` tokens if there is an allowance.
    #[inline]
    pub fn is_viable(&mut self, state: &State, allowance: Option<Cost>) -> bool {
        let may_run_out =
            self.program.has_finite_keys && matches!(state.phase, Phase::ObjectStart | Phase::BeforeKey | Phase::Key);
        if allowance.is_none() && !state.is_at_risk() && !may_run_out {
            return true;
        }
        match self.outlook(state, allowance) {
            Outlook::Open => self.search(*state, allowance),
            outlook => outlook == Outlook::Certain,
        }
    }

    /// Whether the output can be finished after `bytes`. It leaves the memory as it was.
    #[inline]
    pub fn admits(&mut self, state: &State, bytes: &[u8], allowance: Option<Cost>) -> bool {
        let mark = self.memory.mark();
        let is_viable = self.run(*state, bytes).is_some_and(|next| self.is_viable(&next, allowance));
        self.memory.truncate(mark);
        is_viable
    }

    pub(super) fn outlook(&mut self, state: &State, allowance: Option<Cost>) -> Outlook {
        let budget = self.pricing.zip(allowance);
        let mut best = Outlook::Hopeless;
        for index in state.threads.start..state.threads.end {
            let thread = self.memory.threads[index as usize];
            best = best.max(match (state.phase, thread.role) {
                (Phase::String | Phase::Key, Role::String { rule, at }) => {
                    let rule = &self.program.strings[rule as usize];
                    let cost = budget.map(|(pricing, allowance)| {
                        (pricing.tariff.rest_of_string(rule, at, state.decoder) + Cost::ONE + thread.after, allowance)
                    });
                    let fits_with = |extra: u32| {
                        cost.is_none_or(|(cost, allowance)| self.memory.fits(cost + Cost(extra), allowance))
                    };
                    let may_be_known = state.phase == Phase::Key || state.is_at_risk();
                    let is_certain = match budget {
                        _ if !may_be_known => true,
                        None => rule.is_endless() || rule.free_room(at) > PLENTY_OF_CHARS,
                        Some(_) => {
                            rule.automaton().is_none() && rule.room(at) > CHARS_TO_DIFFER && fits_with(CHARS_TO_DIFFER)
                        }
                    };
                    let fits = fits_with(0);
                    Outlook::new(fits, !fits || is_certain || !self.may_repeat(state, &thread))
                }
                (Phase::String | Phase::Key, _) => self.outlook_of_choices(state, &thread, allowance),
                (Phase::ObjectStart | Phase::BeforeKey, _) => self.outlook_before_key(state, index, budget),
                _ => {
                    let fits = budget.is_none_or(|(pricing, allowance)| {
                        self.memory.fits(self.cost(state, &thread, pricing), allowance)
                    });
                    let has_plenty = |rule: u32, number| {
                        self.program.numbers[rule as usize].free_digits(number, self.memory.lexeme(state))
                            >= PLENTY_OF_DIGITS
                    };
                    Outlook::new(
                        fits,
                        !state.is_at_risk()
                            || budget.is_none()
                                && matches!(thread.role, Role::Number { rule, state } if has_plenty(rule, state)),
                    )
                }
            });
            if best == Outlook::Certain {
                break;
            }
        }
        best
    }

    /// The cost of finishing outside strings and keys.
    #[inline]
    fn cost(&self, state: &State, thread: &Thread, pricing: Pricing<'a>) -> Cost {
        let (costs, owed) = (pricing.costs, Cost((state.gap == Gap::OWED).into()));
        let rest = self.cost_after(thread);
        match (state.phase, thread.role) {
            (Phase::BeforeValue, _) => owed + costs.nodes[thread.child as usize] + rest,
            (Phase::AfterKey, _) => Cost::ONE + costs.punctuation.space + costs.nodes[thread.child as usize] + rest,
            (Phase::Word(word), _) => {
                pricing.tariff.raw(&WORDS[usize::from(word)].0[(state.at - state.start) as usize..]) + rest
            }
            (_, Role::Number { rule, state: number }) => {
                Cost(self.program.numbers[rule as usize].finish_cost(number, self.memory.lexeme(state))) + rest
            }
            (Phase::ArrayStart, _) if !self.array_may_close(thread) => rest.without(costs.punctuation.comma),
            _ => rest,
        }
    }

    /// The cost of the output after the child of an array or object, or after a scalar.
    #[inline]
    pub fn cost_after(&self, thread: &Thread) -> Cost {
        match (thread.role, self.pricing) {
            (Role::Array { rule, state, count }, Some(pricing)) => {
                pricing.costs.arrays[rule as usize].finish(&self.program.arrays[rule as usize], state, count)
                    + Cost::ONE
                    + thread.after
            }
            (Role::Object { rest, .. }, _) => rest + Cost::ONE + thread.after,
            _ => thread.after,
        }
    }

    /// The least cost after the child that the threads from `first` on wait for.
    #[inline]
    pub(super) fn cost_after_child(&self, first: u32, end: u32) -> Cost {
        if self.pricing.is_none() {
            return Cost::ZERO;
        }
        let waiting = &self.memory.threads[first as usize..end as usize];
        let same_child = waiting.iter().take_while(|thread| thread.child == waiting[0].child);
        same_child.map(|thread| self.cost_after(thread)).min().unwrap_or(Cost::NEVER)
    }

    fn outlook_before_key(&mut self, state: &State, index: u32, budget: Option<(Pricing<'a>, Cost)>) -> Outlook {
        let thread = self.memory.threads[index as usize];
        let Role::Object { rule, progress, .. } = thread.role else { return Outlook::Hopeless };
        let (object, records) = (&self.program.objects[rule as usize], &self.memory.records);
        let may_close = state.phase == Phase::ObjectStart && progress.may_close(records);
        let mut regions = [Member::Other, Member::Witness]
            .map(|member| object.regions(progress, member, records))
            .into_iter()
            .flatten();
        let Some((pricing, allowance)) = budget else {
            let is_endless = regions.any(|region| self.program.strings[region.key as usize].is_endless());
            return Outlook::new(
                true,
                is_endless || !state.is_at_risk() && (may_close || progress.may_declared(records)),
            );
        };
        if may_close {
            return Outlook::new(self.memory.fits(Cost::ONE + thread.after, allowance), !state.is_at_risk());
        }
        let quote = if state.gap == Gap::OWED { pricing.costs.punctuation.space_and_quote } else { Cost::ONE };
        let Some(allowance) = allowance.0.checked_sub(quote.0).map(Cost) else { return Outlook::Hopeless };
        let keys = Thread { owner: index, role: Role::Keys { rule, progress, span: object.keys.all() }, ..thread };
        if self.any_choice(&State { depth: 0, ..*state }, &keys, Some(allowance), |_, _| true) {
            return Outlook::new(true, !state.is_at_risk());
        }
        Outlook::new(regions.next().is_some(), false)
    }

    fn outlook_of_choices(&mut self, state: &State, thread: &Thread, allowance: Option<Cost>) -> Outlook {
        if allowance.is_none() && !state.is_at_risk() {
            return Outlook::Certain;
        }
        let mut fits = false;
        let is_certain = self.any_choice(state, thread, allowance, |machine, text| {
            fits = true;
            !machine.is_repeated_part(state, text)
        });
        Outlook::new(fits, is_certain)
    }

    /// Whether the string in hand, if it became `text`, would leave its item at risk of being a repeat.
    #[inline]
    pub fn is_repeated_part(&self, state: &State, text: &[u8]) -> bool {
        state.is_at_risk() && self.memory.seen.contains(Shelf::Parts(self.path(state)), text, state.at + 1)
    }

    /// Whether some literal or declared key of `thread` fits the allowance and passes `test`.
    fn any_choice(
        &mut self,
        state: &State,
        thread: &Thread,
        allowance: Option<Cost>,
        mut test: impl FnMut(&Self, &[u8]) -> bool,
    ) -> bool {
        let Some((literals, mut span)) = self.literals(thread) else { return false };
        while let Some(index) = self.choices(thread).and_then(|choices| choices.first(span)) {
            span = Span { start: index + 1, ..span };
            let mut text = &literals.get(index)[state.depth as usize..];
            let mut begun = Cost::ZERO;
            if !state.decoder.is_clean() {
                let Some(c) = text.chars().next().filter(|c| state.decoder.candidates().any(|range| range.contains(c)))
                else {
                    continue;
                };
                (text, begun) = (&text[c.len_utf8()..], Cost(state.decoder.bytes_to_finish(c)));
            }
            let fits = allowance.is_none_or(|allowance| {
                let fixed = begun + self.cost_after_choice(thread, index);
                match (thread.role, self.pricing) {
                    (Role::Keys { rule, .. }, Some(pricing)) if state.depth == 0 && begun == Cost::ZERO => {
                        self.memory.fits(fixed + pricing.costs.objects[rule as usize].key(index), allowance)
                    }
                    _ => self.text_fits(text, fixed, allowance),
                }
            });
            if fits && test(self, literals.bytes(index)) {
                return true;
            }
        }
        false
    }

    /// The cost of the output from the closing quote of a literal or declared key on.
    #[inline]
    pub fn cost_after_choice(&mut self, thread: &Thread, index: u32) -> Cost {
        let (Role::Keys { rule, progress, .. }, Some(Pricing { costs, .. })) = (thread.role, self.pricing) else {
            return Cost::ONE + thread.after;
        };
        let Role::Object { rest, .. } = self.memory.threads[thread.owner as usize].role else { return Cost::NEVER };
        let (object, prices) = (&self.program.objects[rule as usize], &costs.objects[rule as usize]);
        let others = object.finish_after_key(progress, index, rest, prices, &mut self.memory.records);
        costs.punctuation.colon
            + costs.nodes[object.values[index as usize] as usize]
            + others
            + Cost::ONE
            + thread.after
    }

    /// Whether `text`, as a string's content, and then output that costs `after`, fit the allowance.
    #[inline]
    pub fn text_fits(&self, text: &str, after: Cost, allowance: Cost) -> bool {
        // Plain text never costs more than its length, which mostly settles it without counting tokens.
        let is_plain = || text.bytes().all(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\'));
        let by_bytes = after + Cost(text.len() as u32);
        match self.pricing {
            _ if by_bytes <= allowance && is_plain() => self.memory.fits(by_bytes, allowance),
            Some(pricing) if after < allowance => self.memory.fits(after + pricing.tariff.content(text), allowance),
            _ => false,
        }
    }
}
