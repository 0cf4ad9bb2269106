//! Runs the command as a user would.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use ripple_core::suite::Test;
use serde_json::Value;

pub struct Finished {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `wasm-ripple` with arguments of any mix of string and path types.
#[macro_export]
macro_rules! ripple {
    ($($arg:expr),* $(,)?) => {
        $crate::command::finish($crate::command::binary("wasm-ripple")$(.arg(&$arg))*)
    };
}

/// Cargo does not build another package's binaries for a test or a benchmark, so this does, once.
pub fn binary(name: impl AsRef<OsStr>) -> Command {
    static BUILT: LazyLock<Finished> = LazyLock::new(|| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(crate::fixture("..")).args(["build", "--workspace", "--bins"]);
        // Build scripts watch these, and would run again for the values that cargo gave this process.
        let own = std::env::vars_os().map(|(name, _)| name);
        let is_own =
            |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
        own.filter(|name| name.to_str().is_some_and(is_own))
            .for_each(|name| _ = cargo.env_remove(name));
        // Naming a test or benchmark keeps the features that it was built with, so nothing is built twice.
        let like_this: &[&str] = if cfg!(debug_assertions) {
            &["--test", "scenarios"]
        } else {
            &["--release", "--bench", "speed"]
        };
        finish(cargo.args(like_this))
    });
    assert_eq!(BUILT.status, 0, "{}", BUILT.stderr);
    let mut command = Command::new(crate::profile_folder().join(name.as_ref()));
    command.env_remove("CLICOLOR_FORCE").env("WASM_RIPPLE_CACHE", crate::build_folder("cache"));
    command
}

pub fn finish(command: &mut Command) -> Finished {
    command.output().unwrap_or_else(|error| panic!("{command:?}: {error}")).into()
}

/// Presses Ctrl-C once the command is under way. Its standard input stays open.
pub fn interrupt(command: &mut Command) -> Finished {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let _open_input = child.stdin.take();
    std::thread::sleep(Duration::from_secs(2));
    let signal = format!("kill -INT {}", child.id());
    finish(Command::new("sh").args(["-c", &signal])).succeeded();
    child.wait_with_output().unwrap().into()
}

impl From<Output> for Finished {
    fn from(output: Output) -> Finished {
        Finished {
            status: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

/// A process for each test, whose outputs are dropped.
pub fn run_natively(program: &Path, tests: &[Test]) {
    for test in tests {
        let mut command = Command::new(program);
        command.args(&test.args).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        // A program may refuse its arguments and end without reading.
        let _ = child.stdin.take().unwrap().write_all(&test.stdin);
        child.wait().unwrap();
    }
}

impl Finished {
    #[track_caller]
    pub fn succeeded(self) -> Finished {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}: {}", self.stderr))
    }
}
