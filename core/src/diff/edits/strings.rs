//! Gives the bytes of an edited string to its edit, by what they say.
//!
//! The code that uses the string may not differ at all. Go keeps all its strings in one object, and a
//! linker merges equal ones, so the object that differs does not tell the edits apart either.

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::edit::{EditId, Nature};
use super::project::Files;
use crate::Side;
use crate::diff::{Diff, State};

/// A shorter text may be found by chance.
const TELLING_BYTES: usize = 4;

/// For each piece of data that differs, the edits whose strings lie there.
pub(super) fn owners(files: &Files<'_>, diff: &Diff) -> FxHashMap<(Side, State), Vec<EditId>> {
    let mut owners = FxHashMap::<_, Vec<_>>::default();
    for side in Side::BOTH {
        let texts = edited_texts(files, side);
        let Some(margin) = texts.iter().map(|(_, it)| it.len() as u64 - 1).max() else { continue };
        for seed in &diff.seeds[side] {
            let State::Memory(_, bytes) = &seed.state else { continue };
            let start = bytes.start.saturating_sub(margin);
            let around = diff.layouts[side].contents.bytes(start..bytes.end + margin);
            let lies_there = |text: &str| {
                let mut starts = memmem::find_iter(&around, text).map(|it| start + it as u64);
                starts.any(|it| it < bytes.end && bytes.start < it + text.len() as u64)
            };
            for &(edit, _) in texts.iter().filter(|(_, it)| lies_there(it)) {
                owners.entry((side, seed.state.clone())).or_default().push(edit);
            }
        }
    }
    owners
}

/// The runs between escapes, in the strings that only one side of an edit has.
fn edited_texts<'a>(files: &'a Files<'_>, side: Side) -> Vec<(EditId, &'a str)> {
    let mut texts = Vec::new();
    for (id, edit) in &files.edits {
        let runs = |side| {
            edit.strings(files.file_of(id), side).flat_map(|string| {
                let runs = string.split('\\').enumerate();
                runs.filter_map(|(index, it)| it.get(usize::from(index > 0)..))
            })
        };
        if matches!(edit.nature, Nature::Code | Nature::Definition) && edit.is_in_place() {
            let others = Vec::from_iter(runs(side.other()));
            let own = runs(side).filter(|it| it.len() >= TELLING_BYTES && !others.contains(it));
            texts.extend(own.map(|it| (id, it)));
        }
    }
    texts
}
