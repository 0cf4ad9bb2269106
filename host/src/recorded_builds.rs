//! Finds the old and the new build in a folder of recordings, which holds a copy of each module.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use ripple_core::Both;
use ripple_core::suite::recording;
use ripple_core::wasm::module::Module;

use crate::{System, inputs, render};

struct RecordedBuild {
    path: PathBuf,
    module: Arc<Module>,
    last_recorded: Duration,
}

/// The two builds of one program, of which the one that was recorded last is the new one. Gives
/// nothing if `folder` holds no recordings.
pub fn pair(system: &impl System, folder: &Path) -> Result<Option<Both<PathBuf>>> {
    let Some(files) = system.files_under(folder) else { return Ok(None) };
    let files = files.with_context(|| folder.display().to_string())?;
    let with_extension = |extension: &str| -> Vec<PathBuf> {
        let files = files.iter().filter(|file| file.extension().is_some_and(|it| it == extension));
        files.map(|file| folder.join(file)).collect()
    };
    let recordings = with_extension(recording::EXTENSION);
    if recordings.is_empty() {
        return Ok(None);
    }

    let mut builds = Vec::new();
    for path in with_extension("wasm") {
        // A test framework may have modules of its own, with features that cannot be analysed.
        let Ok(module) = inputs::module(system, &path) else { continue };
        let own = recordings.iter().filter(|it| is_recording_of(it, &module));
        if let Some(last_recorded) = own.filter_map(|it| system.modified(it)).max() {
            builds.push(RecordedBuild { path, module, last_recorded });
        }
    }
    builds.sort_by_key(|build| build.last_recorded);
    let is_rebuilt = |build: &&RecordedBuild| {
        builds.iter().any(|other| are_builds_of_one_program(&build.module, &other.module))
    };
    let rebuilt: Vec<_> = builds.iter().filter(is_rebuilt).collect();
    match rebuilt[..] {
        [old, new] if old.last_recorded < new.last_recorded => {
            let paths = Both { old, new }.map(|build| build.path.clone());
            let Both { old, new } =
                paths.as_ref().map(|path| render::text(&path.to_string_lossy()));
            system.print_error(&format!("Comparing {old} with {new}, which was recorded later.\n"));
            Ok(Some(paths))
        }
        [] => bail!(
            "{}: no module was recorded in two builds: run the tests again after your change, \
             or name OLD and NEW",
            folder.display()
        ),
        _ => bail!(
            "{}: name OLD and NEW, since it is unclear which of these they are (earliest first):{}",
            folder.display(),
            String::from_iter(rebuilt.iter().map(|it| format!(" {}", it.path.display())))
        ),
    }
}

/// The name of a recording begins with the first digits of its module's fingerprint.
fn is_recording_of(recording: &Path, module: &Module) -> bool {
    let name = recording.file_name().unwrap_or_default().to_string_lossy();
    name.split_once('-').is_some_and(|(digits, _)| module.fingerprint().starts_with(digits))
}

/// Two modules are taken for such if they share more than half of the smaller one's exports.
fn are_builds_of_one_program(one: &Module, other: &Module) -> bool {
    let shared = one.exports.keys().filter(|name| other.exports.contains_key(*name)).count();
    one.fingerprint() != other.fingerprint()
        && 2 * shared > one.exports.len().min(other.exports.len())
}
