//! Pairs the items of two lists: by their common subsequence, or by key.

use std::collections::VecDeque;
use std::hash::Hash;

use imara_diff::{Algorithm, InternedInput, Interner};
use rustc_hash::FxHashMap;

use crate::Both;

/// The pairs of a long common subsequence of the keys. Its search is cut short where it would take
/// quadratic time.
pub(super) fn common<Item: Copy, Key: Hash + Eq + Copy>(
    lists: &Both<Vec<(Item, Key)>>,
) -> Vec<Both<Item>> {
    if lists.old.is_empty() || lists.new.is_empty() {
        return Vec::new();
    }
    let mut input =
        InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(0) };
    input.update_before(lists.old.iter().map(|(_, key)| *key));
    input.update_after(lists.new.iter().map(|(_, key)| *key));
    let edits = imara_diff::Diff::compute(Algorithm::Myers, &input);
    let old = (0..).zip(&lists.old).filter(|(index, _)| !edits.is_removed(*index));
    let new = (0..).zip(&lists.new).filter(|(index, _)| !edits.is_added(*index));
    old.zip(new).map(|((_, old), (_, new))| Both { old: old.0, new: new.0 }).collect()
}

/// Pairs the items that are alone in having their key.
pub(super) fn unique<Item: Copy, Key: Hash + Eq>(lists: Both<Vec<(Item, Key)>>) -> Vec<Both<Item>> {
    let mut found = FxHashMap::<&Key, (Both<u32>, Option<Item>)>::default();
    for (item, key) in &lists.new {
        let (counts, new) = found.entry(key).or_default();
        (counts.new, *new) = (counts.new + 1, Some(*item));
    }
    for (_, key) in &lists.old {
        found.entry(key).or_default().0.old += 1;
    }
    let pairs = lists.old.iter().filter_map(|(old, key)| match found[key] {
        (Both { old: 1, new: 1 }, Some(new)) => Some(Both { old: *old, new }),
        _ => None,
    });
    pairs.collect()
}

/// Pairs the first item that has a key with the other list's first, and so on.
pub(super) fn in_order<Item, Key: Hash + Eq>(lists: Both<Vec<(Item, Key)>>) -> Vec<Both<Item>> {
    let mut waiting = FxHashMap::<Key, VecDeque<Item>>::default();
    for (item, key) in lists.new {
        waiting.entry(key).or_default().push_back(item);
    }
    let pairs = lists
        .old
        .into_iter()
        .filter_map(|(old, key)| Some(Both { old, new: waiting.get_mut(&key)?.pop_front()? }));
    pairs.collect()
}
