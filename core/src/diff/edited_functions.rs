//! Finds the paired functions that really differ, and with them which addresses stand for each
//! other.

use rustc_hash::FxHashMap;

use super::builds::Builds;
use super::code::{Comparison, Functions, KnownAddresses};
use super::data::Statics;
use super::outline::Reference;
use super::votes::Votes;
use super::{BodyMatch, Evidence, Suspect};
use crate::pause::{collect_with_pauses, pause};
use crate::wasm::ir::NodeId;
use crate::wasm::module::FuncId;
use crate::{Both, Side};

pub(super) struct Edits {
    pub statics: Statics,
    pub edited: Vec<(Both<FuncId>, Comparison)>,
    /// By old function: those that differ only in what they keep for a debugger, or that the
    /// linker wrote to put the data in place.
    pub respilled: FxHashMap<FuncId, BodyMatch>,
    /// The nodes that take the number of a line which moved.
    pub moved_lines: Vec<Both<(FuncId, NodeId)>>,
    pub moved_frames: Vec<Both<FuncId>>,
    pub suspects: Vec<Suspect>,
}

pub(super) async fn find(builds: &Builds<'_>) -> Edits {
    let can_compare_bytes = builds.items.keep_their_indices(builds);
    let (relocated, others): (Vec<_>, Vec<_>) = builds
        .functions
        .iter()
        .partition(|&ids| can_compare_bytes && is_only_relocated(builds, ids));

    let mut votes = Votes::default();
    relocated.iter().flat_map(|&ids| numbers(builds, ids)).for_each(|pair| votes.add(pair));
    let winners = votes.winners();
    let known: KnownAddresses =
        Both::from_fn(|side| winners.iter().map(|pair| (pair[side], pair.old)).collect());
    let align = |ids| {
        let functions = Functions::new(builds, &known, ids);
        (functions.align(), functions)
    };
    let mut aligned: Vec<_> = collect_with_pauses(others.into_iter().map(align)).await;
    aligned.iter().for_each(|(alignment, functions)| functions.vote(alignment, &mut votes));

    let statics = Statics::compare(builds, votes);
    let mut guesses = Vec::new();
    for ids in relocated {
        let judged = numbers(builds, ids).map(|it| Some((it, statics.judge(builds, it)?)));
        match judged.collect::<Option<Vec<_>>>() {
            None => aligned.push(align(ids)),
            Some(judged) => {
                let guessed = judged.into_iter().filter(|(_, it)| *it == Evidence::Guessed);
                guesses.extend(guessed.map(|(numbers, _)| (ids, numbers)));
            }
        }
    }
    aligned.sort_by_key(|(_, functions)| functions.ids.new);

    let (mut edited, mut moved_lines, mut moved_frames) = (Vec::new(), Vec::new(), Vec::new());
    let mut respilled = FxHashMap::default();
    for (alignment, functions) in aligned {
        pause().await;
        let comparison = functions.compare(alignment, &statics);
        let ids = functions.ids;
        if builds.layouts().map(|it| it.facts.loader) == ids.map(Some) {
            respilled.insert(ids.old, comparison.matched.without_rewiring());
            continue;
        }
        guesses.extend(comparison.guesses.iter().map(|&numbers| (ids, numbers)));
        moved_frames
            .extend((comparison.is_frame_resized || comparison.has_moved_slot).then_some(ids));
        let users = comparison.moved_lines.iter();
        moved_lines.extend(users.map(|nodes| Both::from_fn(|side| (ids[side], nodes[side]))));
        let differs = |side: Side| {
            functions.bodies[side].instructions().any(|node| {
                comparison.matched.nodes.partner(side, node).is_none()
                    || comparison.matched.is_edited(functions.bodies, side, node)
            })
        };
        if !Side::BOTH.into_iter().any(differs) {
            continue;
        }
        if functions.only_respill(&comparison.matched) {
            respilled.insert(functions.ids.old, comparison.matched.without_rewiring());
        } else {
            edited.push((functions.ids, comparison));
        }
    }
    guesses.retain(|&(functions, numbers)| !is_return_address(builds, functions, numbers));
    guesses.sort_unstable_by_key(|(functions, numbers)| (functions.new, numbers.new, numbers.old));
    guesses.dedup();
    let suspects =
        guesses.into_iter().map(|(functions, numbers)| Suspect::Number { functions, numbers });
    Edits { statics, edited, respilled, moved_lines, moved_frames, suspects: suspects.collect() }
}

/// Where pointers lead to blocks, the table proves those that lead into the function that holds them.
fn is_return_address(builds: &Builds<'_>, functions: Both<FuncId>, numbers: Both<u64>) -> bool {
    Side::BOTH.into_iter().all(|side| {
        let layout = &builds.layouts[side];
        layout.block_of(numbers[side]) > 0
            && layout.function_in(numbers[side]) == Some(functions[side])
    })
}

/// Whether two functions differ in nothing but indices of partners, and numbers that may be
/// addresses.
fn is_only_relocated(builds: &Builds<'_>, functions: Both<FuncId>) -> bool {
    builds.references_in_step(functions).is_some_and(|mut references| {
        references.all(|pair| match (pair.old, pair.new) {
            (Reference::Function(old), Reference::Function(new)) => {
                builds.functions.contains(Both { old, new })
            }
            (Reference::Global(old), Reference::Global(new)) => {
                builds.items.globals.contains(Both { old, new })
            }
            (old, new) => matches!((old, new), (Reference::Number(_), Reference::Number(_))),
        })
    })
}

fn numbers<'a>(
    builds: &'a Builds<'_>,
    functions: Both<FuncId>,
) -> impl Iterator<Item = Both<u64>> + 'a {
    let Both { old, new } = Both::from_fn(|side| builds.outlines[side][functions[side]].numbers());
    old.zip(new).map(|(old, new)| Both { old, new })
}
