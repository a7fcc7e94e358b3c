//! The steps between the items of an array and the members of an object.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::gap::Gap;
use super::memory::{Frame, decoded};
use super::{Machine, Phase, Role, State, Thread};
use crate::grammar::{Cost, Member, Progress};
use crate::string::Position;

/// The path of a child. It is never zero.
fn extend_path(path: u32, step: &[u8]) -> u32 {
    xxh3_64_with_seed(step, path.into()) as u32 | 1
}

impl Machine<'_> {
    /// Waits for an item, whose text begins at `start`.
    pub(super) fn next_item(&mut self, state: &mut State, start: u32) -> Option<()> {
        let program = self.program;
        state.threads = self.map_threads(state.threads, |machine, _, thread| {
            let Role::Array { rule, state, count } = thread.role else { return };
            let (array, endings) = (&program.arrays[rule as usize], &program.reach.arrays[rule as usize]);
            for edge in &array.states[state as usize].edges {
                if endings.finish(array, edge.to, count + 1).is_possible() {
                    machine.memory.threads.push(Thread {
                        role: Role::Array { rule, state: edge.to, count: count + 1 },
                        child: edge.item,
                        ..thread
                    });
                }
            }
        })?;
        if state.threads.len() > 1 {
            state.threads = super::dedup_newest(&mut self.memory.threads, state.threads, |thread| match thread.role {
                Role::Array { rule, state, .. } => (thread.child, thread.owner, rule, state),
                _ => Default::default(),
            });
        }
        let is_unique = self.threads(state).iter().any(|thread| self.wants_unique(thread));
        if is_unique && state.phase == Phase::AfterItem && !state.is_at_risk() {
            state.risk = state.scope;
        }
        // Items share a path, so that an item is compared with all before it.
        let path = match self.path(state) {
            0 if is_unique => extend_path(state.scope, b""),
            0 => 0,
            path => extend_path(path, b"["),
        };
        self.wait_for_value(state, Phase::AfterItem, is_unique, start, path);
        Some(())
    }

    #[inline]
    pub(super) fn wants_unique(&self, thread: &Thread) -> bool {
        matches!(thread.role, Role::Array { rule, .. } if self.program.arrays[rule as usize].unique)
    }

    #[inline]
    pub(super) fn array_may_close(&self, thread: &Thread) -> bool {
        let Role::Array { rule, state, count } = thread.role else { return false };
        let array = &self.program.arrays[rule as usize];
        array.states[state as usize].accepts && count >= array.length.min
    }

    pub(super) fn close_array(&mut self, state: &mut State) -> Option<()> {
        self.end_value(state, Self::array_may_close)
    }

    pub(super) fn close_object(&mut self, state: &mut State) -> Option<()> {
        self.end_value(state, |machine, thread| match thread.role {
            Role::Object { progress, .. } => progress.may_close(&machine.memory.records),
            _ => false,
        })
    }

    pub(super) fn next_member(&mut self, state: &mut State) -> Option<()> {
        let threads = self.filter_threads(state.threads, |machine, thread| {
            matches!(thread.role, Role::Object { progress, .. } if progress.may_continue(&machine.memory.records))
        })?;
        (state.phase, state.gap, state.threads) =
            (Phase::BeforeKey, Gap::after_separator(self.program.whitespace), threads);
        Some(())
    }

    pub(super) fn begin_key(&mut self, state: &mut State) -> Option<()> {
        let program = self.program;
        let threads = self.map_threads(state.threads, |machine, owner, thread| {
            let Role::Object { rule, progress, .. } = thread.role else { return };
            let object = &program.objects[rule as usize];
            if progress.may_declared(&machine.memory.records) {
                machine.memory.threads.push(Thread {
                    owner,
                    role: Role::Keys { rule, progress, span: object.keys.all() },
                    ..thread
                });
            }
            for member in [Member::Other, Member::Witness] {
                for region in object.regions(progress, member, &machine.memory.records) {
                    // A string pays for its own closing quote, which the colon's price includes.
                    let after = machine.pricing.map_or(Cost::ZERO, |pricing| {
                        let (costs, records) = (pricing.costs, &mut machine.memory.records);
                        let rest = object.finish_after(progress, member, &costs.objects[rule as usize], records);
                        costs.punctuation.colon + costs.nodes[region.value as usize] + rest + thread.after
                    });
                    let role = Role::String { rule: region.key, at: Position::START };
                    machine.memory.threads.push(Thread {
                        owner,
                        role,
                        child: region.value,
                        after,
                        is_witness: member == Member::Witness,
                    });
                }
            }
        })?;
        (state.phase, state.gap, state.threads) = (Phase::Key, Gap::CLOSED, threads);
        (state.start, state.depth, state.escaped) = (state.at, 0, false);
        Some(())
    }

    pub(super) fn after_colon(&mut self, state: &mut State) {
        let path = match self.path(state) {
            0 => 0,
            path => extend_path(path, decoded(&self.memory.text, &mut self.memory.bytes, state)),
        };
        self.wait_for_value(state, Phase::AfterMember, false, state.at, path);
    }

    #[inline]
    fn wait_for_value(&mut self, state: &mut State, resume: Phase, is_unique: bool, start: u32, path: u32) {
        let frames = &mut self.memory.frames;
        frames.push(Frame {
            resume,
            is_unique,
            parent: state.frame,
            waiting: state.threads,
            scope: state.scope,
            start,
            path,
        });
        (state.phase, state.frame) = (Phase::BeforeValue, frames.len() as u32 - 1);
        state.gap = Gap::after_separator(self.program.whitespace);
    }

    #[inline]
    pub(super) fn object_role(&mut self, rule: u32, progress: Progress) -> Role {
        let rest = self.pricing.map_or(Cost::ZERO, |pricing| {
            self.program.objects[rule as usize].finish(
                progress,
                &pricing.costs.objects[rule as usize],
                &mut self.memory.records,
            )
        });
        Role::Object { rule, progress, rest }
    }
}
