//! The folder in which a project is built, inside the user's cache folder:
//!
//! ```text
//! builds/DIGEST/lock
//!               0/doctests/workspace               a link into the copy
//!               0/git/                             our indexes and objects
//!               0/modules/                         see `cache`
//!               0/running                          exists while a build runs
//!               0/target/package/home/ann/project  the copy of /home/ann/project
//! ```
//!
//! A run that is killed can leave its build running, and that goes on writing. So a run that finds
//! `running` moves from folder 0 to a new folder 1, where nothing else writes.

use std::fmt::Debug;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek};
#[cfg(unix)]
use std::os::unix::fs::symlink as link;
#[cfg(windows)]
use std::os::windows::fs::symlink_dir as link;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::git::{Git, Snapshot};
use super::{announce, stop_if_interrupted};
use crate::native::cache_folder;

/// Cargo looks for a workspace no higher than `target/package`, so one around the cache is not found.
const TOP_OF_COPY: &str = "target/package";
const RUNNING: &str = "running";
pub const WORKSPACE_LINK: &str = "workspace";

pub struct BuildFolder {
    pub git: Git,
    pub copy: PathBuf,
    pub path: PathBuf,
    /// The folders that earlier runs were killed in, which have just been removed.
    pub abandoned: Vec<PathBuf>,
    links: Vec<PathBuf>,
    /// Other runs wait for it. The system lets go of it however this one ends.
    _lock: File,
}

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl BuildFolder {
    /// Runs on one repository share a folder if they give the same `purpose`.
    pub fn open(root: &Path, purpose: impl Debug) -> Result<BuildFolder> {
        let cache = cache_folder().context("there is no cache folder to build in")?;
        let top = cache.join("builds").join(digest((root, purpose)));
        fs::create_dir_all(&top).with_context(|| top.display().to_string())?;
        let top = dunce::canonicalize(top)?;
        let lock = File::create(top.join("lock"))?;
        if lock.try_lock().is_err() {
            announce("Waiting", "for another run on this project");
            lock.lock()?;
        }

        let names = fs::read_dir(&top)?.flatten().map(|entry| entry.file_name());
        let numbers = Vec::from_iter(names.filter_map(|name| name.to_str()?.parse::<u32>().ok()));
        let numbered = |number: u32| top.join(number.to_string());
        let last = numbers.iter().copied().max().unwrap_or(0);
        let path = numbered(last + u32::from(numbered(last).join(RUNNING).exists()));
        fs::create_dir_all(&path)?;
        let abandoned = Vec::from_iter(numbers.into_iter().map(numbered).filter(|it| *it != path));
        // This fails if a build still writes there, and then the next run tries again.
        abandoned.iter().for_each(|folder| drop(fs::remove_dir_all(folder)));

        let parts = root.components().filter(|part| matches!(part, Component::Normal(_)));
        let copy = path.join(TOP_OF_COPY).join(PathBuf::from_iter(parts));
        Git::reset(&path.join("git"))?;
        let git = Git::open(root, &path.join("git"))?;
        git.make_repository(&copy)?;
        Ok(BuildFolder { git, copy, path, abandoned, links: Vec::new(), _lock: lock })
    }

    /// Links all that lies beside the repository, and beside the folders above it, to the same
    /// places around the copy. Then a path such as `../shared` leads where it does for the user.
    pub fn link_neighbours(&mut self) {
        // Cargo reads the settings in its home anyway, and would apply them twice.
        let cargo_home = cargo_home();
        for (users, ours) in self.git.root.ancestors().zip(self.copy.ancestors()).skip(1) {
            for entry in fs::read_dir(users).into_iter().flatten().flatten() {
                if Some(entry.path()) != cargo_home {
                    let path = ours.join(entry.file_name());
                    // This fails on the way to the copy. Elsewhere, a build that needs it says so.
                    let _ = link(entry.path(), &path);
                    self.links.extend(path.is_symlink().then_some(path));
                }
            }
        }
    }

    /// Where doctests are compiled.
    pub fn doctests(&self) -> PathBuf {
        self.path.join("doctests")
    }

    /// A doctest's code is credited to the first lines of the file that holds it. If the compiler
    /// sees that file by another path, the two can be told apart.
    pub fn link_for_doctests(&self, workspace: &Path) -> Result<()> {
        let path = self.doctests().join(WORKSPACE_LINK);
        // This removes a link, and never what it leads to.
        let _ = fs::remove_dir_all(&path);
        fs::create_dir_all(self.doctests())?;
        link(workspace, &path).with_context(|| path.display().to_string())
    }

    /// Makes the copy hold the snapshot and no other files, but for those named `kept`.
    pub fn check_out(&self, snapshot: &Snapshot, kept: &[&str]) -> Result<()> {
        stop_if_interrupted()?;
        self.git.check_out(snapshot, &self.copy, kept)
    }

    /// Runs a build, and hands over each line of its standard error as it comes.
    pub fn run(&self, command: &mut Command, on_line: impl FnMut(&str)) -> Result<Finished> {
        self.run_with_input(command, Stdio::null(), on_line)
    }

    pub fn run_with_input(
        &self,
        command: &mut Command,
        input: Stdio,
        mut on_line: impl FnMut(&str),
    ) -> Result<Finished> {
        // In a git hook, these name the user's repository.
        for name in ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"] {
            command.env_remove(name);
        }
        let mut output = tempfile::tempfile()?;
        command.stdin(input).stdout(output.try_clone()?).stderr(Stdio::piped());
        File::create(self.path.join(RUNNING))?;
        let finished = command.spawn().and_then(|mut child| {
            let mut stderr = String::new();
            for line in
                child.stderr.take().into_iter().flat_map(|it| BufReader::new(it).split(b'\n'))
            {
                let line = String::from_utf8_lossy(&line?).into_owned() + "\n";
                on_line(&line);
                stderr += &line;
            }
            Ok((child.wait()?, stderr))
        });
        fs::remove_file(self.path.join(RUNNING))?;
        // A build that Ctrl-C ended says nothing about whether the sources compile.
        stop_if_interrupted()?;
        let program = command.get_program().display();
        let (status, stderr) = finished.with_context(|| format!("{program} cannot be run"))?;
        let mut stdout = Vec::new();
        output.rewind().and_then(|()| output.read_to_end(&mut stdout))?;
        Ok(Finished { status, stdout: String::from_utf8_lossy(&stdout).into_owned(), stderr })
    }
}

/// Whatever later walks the cache should not be led all over the disk.
impl Drop for BuildFolder {
    fn drop(&mut self) {
        // This removes a link of any kind, and never what it leads to.
        self.links.iter().for_each(|link| drop(fs::remove_dir_all(link)));
    }
}

pub fn cargo_home() -> Option<PathBuf> {
    let chosen = std::env::var_os("CARGO_HOME").map(PathBuf::from);
    chosen.or_else(|| Some(dirs::home_dir()?.join(".cargo")))
}

/// A short name for any value, which is the same in every run.
pub fn digest(value: impl Debug) -> String {
    format!("{:.16x}", Sha256::digest(format!("{value:?}")))
}
