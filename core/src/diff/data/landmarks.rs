//! The addresses at which no object lies, but a part of the memory begins or ends.

use rustc_hash::{FxHashMap, FxHashSet};

use super::image::{initial_value, stack_top};
use crate::diff::builds::Builds;
use crate::diff::votes::{Votes, shift};
use crate::wasm::module::{Item, PAGE_BYTES, Type};
use crate::{Both, Side};

pub(super) const HEAP_ALIGNMENT: u32 = 16;
const SMALLEST_STACK: u32 = 1 << 12;

/// The addresses that the linker itself defines. Other globals that may hold one get a vote.
pub(super) fn landmarks(builds: &Builds<'_>, votes: &mut Votes) -> FxHashSet<Both<u32>> {
    let modules = builds.modules;
    let sizes =
        modules.map(|it| it.memories.values().next().map(|it| it.pages.initial * PAGE_BYTES));
    let sizes = sizes.transpose().filter(|_| builds.marking.is_exact());
    let mut landmarks: FxHashSet<_> =
        sizes.map(|it| it.map(|size| size as u32)).into_iter().collect();
    // A linker may move the stack, but never into the data, to its other side, or without the heap
    // that starts where the stack ends.
    let tops = modules.map(stack_top).transpose().filter(|tops| {
        let places = Both::from_fn(|side| {
            let segments = &builds.images[side].segments;
            let is_below = segments.first().is_none_or(|first| tops[side] <= first.start);
            (is_below, segments.last().is_none_or(|last| tops[side] >= last.end))
        });
        let is_clear = (places.old.0 && places.new.0) || (places.old.1 && places.new.1);
        let is_left_behind = |used: &Both<u32>| used.old == tops.old && used.new != tops.new;
        tops.agree()
            || (is_clear && shift(*tops) % 4 == 0 && !votes.ranked().iter().any(is_left_behind))
    });
    landmarks.extend(tops);
    let go = builds.images.as_ref().map(|image| image.go.as_ref()).transpose();
    go.into_iter().for_each(|go| votes.add(go.map(|it| it.types.start)));
    landmarks.extend(go.map(|go| go.map(|it| it.types.start)));
    let exported: FxHashMap<_, _> = (modules.new.exports.iter())
        .filter_map(|(name, item)| match item {
            Item::Global(global) if name.starts_with("__") => Some((*global, name)),
            _ => None,
        })
        .collect();
    for pair in builds.items.globals.iter() {
        let globals = Both::from_fn(|side| &modules[side].globals[pair[side]]);
        let values = Both::from_fn(|side| initial_value(modules[side], &globals[side].init) as u32);
        let name = exported.get(&pair.new).copied().or(globals.new.symbol.as_ref());
        let is_landmark = name.is_some_and(|name| {
            ["__data_end", "__heap_base", "__heap_end", "__stack_low", "__stack_high"]
                .iter()
                .any(|landmark| name.ends_with(landmark))
        });
        if globals.new.ty != Type::I32 || values.agree() {
            continue;
        } else if is_landmark {
            landmarks.insert(values);
        }
        if landmarks.contains(&values) || builds.has_layout_changed {
            votes.add(values);
        }
    }
    landmarks
}

/// AssemblyScript's code holds the bottom of the stack, and addresses just past its top.
pub(super) fn is_beside_stack(
    builds: &Builds<'_>,
    landmarks: &FxHashSet<Both<u32>>,
    pair: Both<u32>,
) -> bool {
    let tops = builds.images.as_ref().map(|image| image.top_past_data).transpose();
    let tops = tops.filter(|tops| !builds.marking.is_exact() && landmarks.contains(tops));
    tops.is_some_and(|tops| {
        let below = Both::from_fn(|side| tops[side].wrapping_sub(pair[side]));
        let is_past = |it: Side| (tops[it]..=*builds.images[it].statics.end()).contains(&pair[it]);
        let is_bottom = below.agree() && below.old.is_power_of_two() && below.old >= SMALLEST_STACK;
        let is_aligned_alike = shift(tops).abs_diff(shift(pair)) < HEAP_ALIGNMENT.into();
        !tops.agree() && (is_bottom || (Side::BOTH.into_iter().all(is_past) && is_aligned_alike))
    })
}

pub(super) fn heap_sizes<'a>(
    builds: &Builds<'_>,
    ends: impl Iterator<Item = &'a Both<u32>>,
) -> Vec<Both<u32>> {
    let room = |ends: &Both<u32>| {
        Both::from_fn(|side| builds.images[side].memory_bytes.checked_sub(ends[side])).transpose()
    };
    ends.filter(|_| !builds.marking.is_exact() && builds.has_layout_changed)
        .filter_map(room)
        .collect()
}
