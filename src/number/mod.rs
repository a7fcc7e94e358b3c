//! Numbers: exact sets of them, and the rules that write their members a byte at a time.
//!
//! A schema's keywords build a [`NumberSet`] of [`Decimal`]s, which compiles to [`NumberRule`]s. A rule is a
//! `range`, a `lattice` of multiples or a `list` of values, each on top of the JSON `syntax`.

mod bounds;
mod decimal;
mod lattice;
mod list;
mod range;
mod rule;
mod set;
mod syntax;
#[cfg(test)]
mod tests;

pub use decimal::{Decimal, write_canonical};
pub use rule::{NumberRule, NumberState};
pub use set::NumberSet;

/// A set of numbers that is beyond the engine's limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    /// Too many single values are left out of a range.
    #[error("more than {0} numbers are excluded; list the allowed ones or use bounds")]
    Exclusions(usize),
    /// Too many values are listed.
    #[error("more than {0} numbers are listed; use bounds")]
    Values(usize),
    /// Too many `multipleOf` are negated at once.
    #[error("more than {0} negated multipleOf apply to one number")]
    NonMultiples(usize),
    /// A `multipleOf` is too fine, or its values too large.
    #[error("numbers under multipleOf have at most {whole} digits before the point and {fraction} after it")]
    Precision {
        /// Digits before the point.
        whole: u32,
        /// Digits after the point.
        fraction: u32,
    },
}
