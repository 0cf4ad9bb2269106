//! Asks git how a source file came to be.

use std::path::Path;
use std::process::Command;

use crate::GIT_PATCHES;

pub fn patches(file: &Path) -> Option<String> {
    let file = file.canonicalize().ok()?;
    let mut git = Command::new("git");
    let output = git
        .current_dir(file.parent()?)
        .args(GIT_PATCHES)
        .arg("--")
        .arg(file.file_name()?)
        .output()
        .ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
