//! Finds the paired functions that really differ, and with them which addresses stand for each
//! other.

use rustc_hash::FxHashMap;

use super::BodyMatch;
use super::builds::Builds;
use super::code::{Comparison, Functions, KnownAddresses};
use super::data::Statics;
use super::outline::Reference;
use super::votes::Votes;
use crate::pause::{collect_with_pauses, pause};
use crate::wasm::module::FuncId;
use crate::{Both, Side};

pub(super) struct Edits {
    pub statics: Statics,
    pub edited: Vec<(Both<FuncId>, Comparison)>,
    /// By old function: those that differ only in what they keep for a debugger.
    pub respilled: FxHashMap<FuncId, BodyMatch>,
    /// Functions that hold the number of a line which moved.
    pub with_moved_lines: Vec<Both<FuncId>>,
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

    let statics = Statics::compare(builds, &votes);
    let refers_elsewhere = |&ids: &_| numbers(builds, ids).any(|it| !statics.is_same(builds, it));
    aligned.extend(relocated.into_iter().filter(refers_elsewhere).map(align));
    aligned.sort_by_key(|(_, functions)| functions.ids.new);

    let (mut edited, mut with_moved_lines) = (Vec::new(), Vec::new());
    let mut respilled = FxHashMap::default();
    for (alignment, functions) in aligned {
        pause().await;
        let comparison = functions.compare(alignment, &statics);
        if comparison.has_moved_line {
            with_moved_lines.push(functions.ids);
        }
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
    Edits { statics, edited, respilled, with_moved_lines }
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
) -> impl Iterator<Item = Both<u32>> + 'a {
    let Both { old, new } = Both::from_fn(|side| builds.outlines[side][functions[side]].numbers());
    old.zip(new).map(|(old, new)| Both { old, new })
}
