//! JSON strings: the [`Decoder`] turns bytes into characters, and a [`StringRule`] constrains the characters.

mod decoder;
mod lengths;
mod rule;
mod samples;
#[cfg(test)]
mod tests;

pub use decoder::{Char, Decoded, Decoder, unescape};
pub use rule::{Position, StringRule};
