//! Groups differences into changes, one for each source line or statement.

use rustc_hash::FxHashMap;

use super::{Diff, Seed, instructions, state};
use crate::report::{Change, ChangeKind, Place};
use crate::site::Sites;
use crate::{Both, Side};

pub(super) fn find(diff: &mut Diff) {
    let mut by_site = FxHashMap::default();
    for functions in diff.functions.iter().collect::<Vec<_>>() {
        let modules = diff.modules.clone();
        let bodies = Both::from_fn(|side| modules[side].body(functions[side]));
        let mut matched = instructions::compare(diff, functions);
        let nodes = [Side::New, Side::Old]
            .into_iter()
            .flat_map(|side| bodies[side].instructions().map(move |node| (side, node)));
        let edits: Vec<_> =
            nodes.filter(|&(side, node)| matched.is_edited(bodies, side, node)).collect();
        if edits.is_empty() {
            continue;
        }
        for &(side, node) in &edits {
            diff.own_code[side].include(&modules[side], functions[side], node);
        }
        let sites = Sites::new(diff, functions.map(Some), &matched);
        for (side, node) in edits {
            let site = sites.of(side, node).expect("an edited node is own code");
            let change = *by_site.entry(site).or_insert_with(|| {
                let place = Place {
                    function: Some(modules[side].function_name(functions[side])),
                    ..diff.place(site)
                };
                let id = format!("c{}", diff.changes.len() + 1);
                diff.changes.push(Change { id, kind: ChangeKind::Code, name: None, place })
            });
            matched.changes[side][node] = Some(change);
        }
        diff.edited.insert(functions.old, matched);
    }

    let mut by_name = FxHashMap::default();
    for state::Difference { kind, name, state } in state::compare(diff) {
        let change = *by_name.entry((kind, name.clone())).or_insert_with(|| {
            let id = format!("c{}", diff.changes.len() + 1);
            diff.changes.push(Change { id, kind, name: Some(name), place: Place::default() })
        });
        for side in Side::BOTH {
            diff.seeds[side].push(Seed { change, state: state.clone() });
        }
    }
}
