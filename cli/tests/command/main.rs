//! Runs the `logitgate` command on files and tiny models that the tests write. Nothing is downloaded.

mod generate;
mod network;
mod schemas;
mod tiny_model;

use std::fs;
use std::process::Command;

use tempfile::TempDir;

const PERSON: &str = include_str!("../../../grammars/examples/person.json");

/// A folder to run the command in.
struct Project(TempDir);

struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Project {
    /// Holds `files`, and a tiny model of the given family in `model`.
    fn new(family: &str, files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        tiny_model::write(family, &folder.path().join("model"));
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Self(folder)
    }

    fn run(&self, arguments: &str) -> Outcome {
        let mut command = Command::new(env!("CARGO_BIN_EXE_logitgate"));
        let output = command.current_dir(&self.0).args(arguments.split(' ')).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code().unwrap(), stdout, stderr }
    }
}

impl Outcome {
    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{}", self.stderr);
        self
    }

    #[track_caller]
    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}", self.stdout))
    }
}
