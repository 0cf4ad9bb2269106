//! Runs the command as a user would. `cargo test --workspace` builds it first.

use std::ffi::OsStr;
use std::process::Command;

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

pub fn binary(name: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(crate::profile_folder().join(name.as_ref()));
    command.env_remove("CLICOLOR_FORCE");
    command
}

pub fn finish(command: &mut Command) -> Finished {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    Finished {
        status: output.status.code().unwrap_or(-1),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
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
