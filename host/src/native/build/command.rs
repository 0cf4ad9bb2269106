//! Builds with the user's own command. Each build starts from sources alone, since an arbitrary
//! build system cannot be trusted to notice every file that changed.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use ripple_core::Both;

use super::git::{Tree, root_of};
use super::graft;
use super::workshop::{Shelf, Workshop, announce, stop_if_interrupted};
use crate::revisions::Built;

const SHELL: [&str; 2] = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] };

pub fn build(base: &str, command: &str, folder: &Path, module: &Path) -> Result<Built> {
    let folder = dunce::canonicalize(Path::new(".").join(folder))?;
    let root = root_of(&folder)?;
    let folder = folder.strip_prefix(&root)?;
    let workshop = Workshop::open(&root, &root)?;
    let git = &workshop.git;
    let trees = Both { old: git.revision(base)?, new: git.working_tree(&[])? };
    let label = module.display().to_string();

    let build = |tree: &Tree, what: &str, shelf: &mut Shelf| -> Result<()> {
        announce("Building", what);
        workshop.check_out(tree, &[])?;
        let folder = workshop.copy.join(folder);
        let mut shell = Command::new(SHELL[0]);
        shell.args([SHELL[1], command]).current_dir(&folder).stdin(Stdio::null());
        let status =
            shell.stdout(std::io::stderr()).status().with_context(|| format!("building {what}"))?;
        stop_if_interrupted()?;
        ensure!(
            status.success(),
            "`{command}` failed on {what} ({status}). It runs in a copy that lacks the files which git ignores"
        );
        shelf
            .put(&label, &folder.join(module))
            .with_context(|| format!("{label}, after building {what}"))
    };
    let mut new = workshop.shelf()?;
    build(&trees.new, "the working tree", &mut new)?;

    let grafted = graft::go_tests(git, &trees)?;
    let old =
        workshop.base((&trees.old, &grafted, command, folder, module, environment()), |shelf| {
            if let Some(grafted) = &grafted {
                let built = build(grafted, "the base, with today's tests", shelf);
                if built.is_ok() || *grafted == trees.old {
                    shelf.with_todays_tests.insert(label.clone());
                    return built;
                }
                shelf
                    .notes
                    .push("today's tests do not build on the base, so it has its own".to_owned());
            }
            build(&trees.old, "the base", shelf)
        })?;
    workshop.finish(trees, Both { old, new }, [(label, folder.to_owned())])
}

/// What else a command's result may depend on: any variable, and which programs are installed.
fn environment() -> impl Debug {
    let mut variables: BTreeMap<_, _> = std::env::vars_os().collect();
    variables
        .retain(|name, _| !["_", "OLDPWD", "PWD", "SHLVL"].iter().any(|shells| name == shells));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let installed =
        std::env::split_paths(&path).map(|it| it.metadata().and_then(|it| it.modified()).ok());
    (variables, installed.collect::<Vec<_>>())
}
