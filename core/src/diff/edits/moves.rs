//! Finds the items that left one file and came to another as they were. They are no edits.

use rustc_hash::{FxHashMap, FxHashSet};

use super::statements::digest;
use crate::wasm::source::syntax::{Language, Outline, StatementId, StatementKind, meaningful};
use crate::{Both, Side, digest_of};

#[derive(Default)]
pub(super) struct Moves {
    keys: FxHashSet<u64>,
}

impl Moves {
    /// An item that was also copied to a third file does not count, since one of the copies is new.
    pub fn between<'a>(files: impl Iterator<Item = Both<&'a Outline>>) -> Moves {
        let mut counts = FxHashMap::<u64, Both<u32>>::default();
        for outlines in files {
            let keys = outlines.map(|outline| {
                FxHashSet::from_iter(outline.statements.keys().filter_map(|it| key(outline, it)))
            });
            for side in Side::BOTH {
                let lone = keys[side].difference(&keys[side.other()]);
                lone.for_each(|&key| counts.entry(key).or_default()[side] += 1);
            }
        }
        let moved = counts.into_iter().filter(|(_, count)| *count == Both { old: 1, new: 1 });
        Moves { keys: moved.map(|(key, _)| key).collect() }
    }

    pub fn holds(&self, outline: &Outline, id: StatementId) -> bool {
        !self.keys.is_empty() && key(outline, id).is_some_and(|it| self.keys.contains(&it))
    }
}

/// Whether the place of a statement among its neighbours does not matter, unlike that of a field.
pub(super) fn is_item(outline: &Outline, id: StatementId) -> bool {
    let statement = &outline.statements[id];
    let parent = statement.parent.map(|it| outline.statements[it].kind);
    statement.kind == StatementKind::Function
        || matches!(parent, None | Some(StatementKind::Structure))
}

/// A move to another module often needs more visibility, so that takes no part.
fn key(outline: &Outline, id: StatementId) -> Option<u64> {
    let statement = is_item(outline, id).then(|| &outline.statements[id])?;
    let owner = statement.parent.filter(|&it| !outline.words_of(it).any(|word| word == "mod"));
    let text = match outline.language {
        Language::Rust => digest_of(meaningful(outline.all_tokens_of(id))),
        _ => digest(outline.all_tokens_of(id)),
    };
    Some(digest_of((owner.map(|it| digest(outline.tokens_of(it))), statement.is_test, text)))
}
