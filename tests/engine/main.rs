//! The engine through its public API. One binary, so that the large vocabulary is loaded once.

mod budget;
mod cases;
mod masks;
mod matcher;
mod random_schema;
mod reports;
mod schemas;
mod support;
