//! Counted work, so that a refusal does not depend on the machine's speed.

use super::PatternError;

/// The steps that a construction may still take.
pub(crate) struct Work(pub usize);

impl Work {
    pub fn spend(&mut self, steps: usize) -> Result<(), PatternError> {
        self.0 = self.0.checked_sub(steps).ok_or(PatternError::TooLarge)?;
        Ok(())
    }
}
