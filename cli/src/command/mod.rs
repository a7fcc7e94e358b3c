//! The subcommands, one a module.

mod bench;
mod check;
mod compile;
mod generate;
mod input;
mod serve;

/// Makes a language model write only JSON that is valid for a schema
#[derive(clap::Parser)]
#[command(name = "logitgate", version)]
pub enum Command {
    /// Answer a prompt with JSON that is valid for a schema
    Generate(generate::Generate),
    /// Say what a schema enforces exactly, narrows or ignores; or why it refuses a text
    Check(check::Check),
    /// Compile schemas to files that load with their slow masks ready
    Compile(compile::Compile),
    /// Time the first mask and each step on your own schemas
    Bench(bench::Bench),
    /// Serve models over the Chat Completions, Responses and Messages APIs
    Serve(serve::Serve),
}

impl Command {
    /// Runs the command. `Ok(false)` means that it ran, and named a schema or text that failed.
    pub fn run(self) -> anyhow::Result<bool> {
        match self {
            Self::Generate(command) => command.run().map(|()| true),
            Self::Check(command) => command.run(),
            Self::Compile(command) => command.run(),
            Self::Bench(command) => command.run(),
            Self::Serve(command) => command.run().map(|()| true),
        }
    }
}
