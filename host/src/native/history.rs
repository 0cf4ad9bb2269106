//! Asks git how a source file came to be.

use std::path::Path;
use std::process::Command;

const MOST_COMMITS: &str = "--max-count=2000";

/// The last two options keep a repository's settings from running other programs.
const LOG: [&str; 11] = [
    "--literal-pathspecs",
    "log",
    MOST_COMMITS,
    "--first-parent",
    "--follow",
    "--format=",
    "--unified=0",
    "--inter-hunk-context=0",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
];

pub fn patches(file: &Path) -> Option<String> {
    let file = file.canonicalize().ok()?;
    let mut git = Command::new("git");
    let output =
        git.current_dir(file.parent()?).args(LOG).arg("--").arg(file.file_name()?).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
