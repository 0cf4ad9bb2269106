//! Source text, given out only where there is reason to believe that it is what was compiled.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use md5::{Digest, Md5};
use ripple_core::Side;
use ripple_core::diff::{Diff, Place};
use ripple_core::wasm::source::DOCTESTS;

use crate::System;

const MAX_SOURCE_BYTES: u64 = 1 << 26;

type Lines = Option<Rc<[String]>>;
type Reader<'a> = Box<dyn Fn(Side, &str) -> Option<String> + 'a>;

pub struct Sources<'a> {
    diff: Option<&'a Diff>,
    folder: Option<PathBuf>,
    read: Reader<'a>,
    files: RefCell<BTreeMap<(Side, String), Lines>>,
}

impl<'a> Sources<'a> {
    /// Paths are shown relative to the `folder`, if they lie in it.
    pub fn new(
        diff: &'a Diff,
        folder: Option<PathBuf>,
        read: impl Fn(Side, &str) -> Option<String> + 'a,
    ) -> Sources<'a> {
        Sources { diff: Some(diff), folder, read: Box::new(read), files: RefCell::default() }
    }

    /// For a stored report, which holds nothing to check a file against.
    pub fn none() -> Sources<'a> {
        Sources { diff: None, folder: None, read: Box::new(|_, _| None), files: RefCell::default() }
    }

    pub fn on_disk(system: &'a impl System, diff: &'a Diff) -> Sources<'a> {
        Sources::new(diff, system.current_folder(), move |side, path| {
            let module = &diff.modules[side];
            let embedded =
                || module.debug_info().files.values().find(|it| it.path == path)?.text.as_ref();
            match module.text.as_ref().map(|text| &text.source).or_else(embedded) {
                Some(text) => Some(text.clone()),
                None => {
                    let bytes = system.read(Path::new(path), MAX_SOURCE_BYTES).ok()?;
                    was_compiled(system, diff, side, path, &bytes)
                        .then(|| String::from_utf8_lossy(&bytes).into_owned())
                }
            }
        })
    }

    /// The whole file, as it is.
    pub fn file(&self, side: Side, path: &str) -> Option<String> {
        (self.read)(side, path)
    }

    /// The path, safe to print.
    pub fn path(&self, path: &str) -> String {
        let within = self.folder.as_ref().and_then(|it| Path::new(path).strip_prefix(it).ok());
        super::text(within.and_then(Path::to_str).unwrap_or(path))
    }

    /// The line, safe to print.
    pub fn line(&self, place: &Place) -> Option<String> {
        // A doctest's lines are counted from its own start.
        if place.file.as_ref()?.starts_with(DOCTESTS) {
            return None;
        }
        let mut files = self.files.borrow_mut();
        let lines =
            files.entry((place.side, place.file.clone()?)).or_insert_with_key(|(side, path)| {
                let source = (self.read)(*side, path)?;
                Some(source.trim_start_matches('\u{feff}').lines().map(super::text).collect())
            });
        lines.as_ref()?.get(place.line?.checked_sub(1)? as usize).cloned()
    }

    /// Says why some source was not shown, and what to do about it.
    pub fn notes(&self) -> Vec<String> {
        let Some(diff) = self.diff else { return Vec::new() };
        let mut notes = Vec::new();
        let without_lines = Side::BOTH
            .map(|side| &diff.modules[side])
            .into_iter()
            .find(|it| !it.has_source_lines());
        if let Some(module) = without_lines {
            notes.push(format!(
                "{} has no source lines, so places are functions and offsets. To get them, build with `-g` \
                 (clang, Emscripten), `debug = true` in the Cargo profile, `-fno-strip` (Zig) or `--sourceMap` (AssemblyScript)",
                module.name
            ));
        }
        let files = self.files.borrow();
        if let Some(((_, path), _)) =
            files.iter().find(|((side, _), lines)| *side == Side::New && lines.is_none())
        {
            notes.push(format!("some lines are not shown: {path} is missing, or may have been edited since it was built"));
        }
        notes
    }
}

/// Goes by the digest that DWARF 5 records, or else by the times at which the files were written.
fn was_compiled(system: &impl System, diff: &Diff, side: Side, path: &str, bytes: &[u8]) -> bool {
    let file_in =
        |side: Side| diff.modules[side].debug_info().files.values().find(|file| file.path == path);
    if let Some(digest) = file_in(side).and_then(|file| file.md5) {
        return Md5::digest(bytes)[..] == digest;
    }
    let built = |side: Side| (system.modified(Path::new(&diff.modules[side].name)), side);
    // A path that both builds name can hold only one version, which the later build had.
    let is_superseded = file_in(side.other()).is_some() && built(side) < built(side.other());
    let has_change = diff.changes.values().any(|change| change.place.file.as_deref() == Some(path));
    !(is_superseded && has_change)
        && system.modified(Path::new(path)).is_some_and(|edited| Some(edited) <= built(side).0)
}
