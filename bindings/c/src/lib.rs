//! The C API. `include/logitgate.h` is generated from this crate.
//!
//! Every function has one safety contract, stated at the top of the header: a pointer is NULL, or is valid for the
//! call and for the length passed with it.
#![allow(clippy::missing_safety_doc)]

mod arguments;
mod compiler;
mod grammar;
mod logits;
mod matcher;
mod status;
mod vocabulary;
