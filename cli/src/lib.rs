//! The `logitgate` command. Imports run one way: [`command`] uses [`server`], and both use [`model`].

pub mod command;
pub mod model;
pub mod server;
