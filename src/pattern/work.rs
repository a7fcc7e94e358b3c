//! Counted work, so that a refusal does not depend on the machine's speed.

use super::PatternError;

/// The steps that a construction may still take.
pub(crate) struct Work(pub usize);

impl Work {
    /// Takes `steps`, or else all that are left.
    pub fn spend(&mut self, steps: usize) -> Result<(), PatternError> {
        let left = self.0.checked_sub(steps);
        self.0 = left.unwrap_or(0);
        left.map(drop).ok_or(PatternError::TooLarge)
    }
}
