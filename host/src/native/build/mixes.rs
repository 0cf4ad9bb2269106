//! Builds the working tree again with some files replaced, for the experiments that need that.

use std::rc::Rc;

use anyhow::Result;

use super::announce;
use super::cache::Modules;
use super::folder::BuildFolder;
use super::git::Snapshot;
use crate::inputs::portable_name;
use crate::revisions::Rebuilder;

/// Makes the modules of some labels from a snapshot, as far as they build.
pub type BuildMix = Box<dyn Fn(&BuildFolder, Snapshot, &[&str], &mut Modules) -> Result<()>>;

/// `today` is the working tree as it was built, without what does not build for WASI.
pub fn rebuilder(folder: Rc<BuildFolder>, today: Snapshot, build: BuildMix) -> Rebuilder {
    Box::new(move |replacements, labels| {
        announce("Building", "with some edits undone, to see which cause a difference");
        let (mut mix, mut modules) = (today.clone(), Modules::uncached(&folder, "mix")?);
        for (path, text) in replacements {
            folder.git.replace(&mut mix.files, &portable_name(path), *text)?;
        }
        build(&folder, mix, labels, &mut modules)?;
        Ok(labels.iter().filter_map(|&it| Some((it.to_owned(), modules.get(it)?))).collect())
    })
}
