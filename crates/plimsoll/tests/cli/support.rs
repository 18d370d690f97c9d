//! Running the program in a scratch folder.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A path from the root of the repository.
pub(crate) fn in_repository(path: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path).display().to_string()
}

/// A path under `../shared/data`, for ignored tests.
pub(crate) fn shared_data(path: &str) -> String {
    in_repository(&format!("../shared/data/{path}"))
}

/// The program under test. `PLIMSOLL` names another build, as the slow tests on real data want.
fn program() -> PathBuf {
    std::env::var_os("PLIMSOLL").unwrap_or(env!("CARGO_BIN_EXE_plimsoll").into()).into()
}

/// A folder that the program runs in, removed when dropped.
pub(crate) struct Scratch(TempDir);

/// How a run ended.
#[derive(Debug)]
pub(crate) struct Finished {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The program with its arguments, not yet started.
    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(program());
        command.current_dir(self.0.path()).args(arguments);
        command
    }

    pub(crate) fn run_with(&self, arguments: &[&str]) -> Finished {
        Finished::of(&mut self.command(arguments))
    }

    /// Runs a command line, split into words as a shell would.
    pub(crate) fn run(&self, line: &str) -> Finished {
        let words = shlex::split(line).unwrap();
        self.run_with(&words.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// The JSON answer of a command line that must succeed.
    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> Value {
        self.run(&format!("--json {line}")).expect_code(0).json()
    }
}

impl Finished {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub(crate) fn expect_code(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Asserts the exit code, and that the message has each of `words`.
    #[track_caller]
    pub(crate) fn expect_error(self, code: i32, words: &[&str]) {
        assert!(words.iter().all(|word| self.stderr.contains(word)), "expected {words:?} in {self:#?}");
        self.expect_code(code);
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// The codes of an answer's warnings.
pub(crate) fn warning_codes(answer: &Value) -> Vec<&str> {
    answer["warnings"].as_array().unwrap().iter().map(|warning| warning["code"].as_str().unwrap()).collect()
}
