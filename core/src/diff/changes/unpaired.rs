//! Makes changes of the own functions that only one build has: one for each of their branches.
//!
//! Otherwise a new function would hide behind its call, and one tested path would vouch for all of it.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Draft, Finder};
use crate::diff::{BodyMatch, ChangeKind, Place};
use crate::wasm::ir::{Cfg, ControlDependence, NodeId};
use crate::wasm::module::{FuncId, Module};
use crate::wasm::source::{FileId, Location, is_library_path};
use crate::{Side, digest_of};

impl Finder<'_> {
    pub(super) fn unpaired_functions(&mut self) {
        // Each instance of a generic function has the same lines.
        let mut on_line = FxHashMap::default();
        for side in [Side::New, Side::Old] {
            let module = self.builds.modules[side];
            for (function, start) in self.added_functions(side) {
                let mut matched = BodyMatch::default();
                let name = module.function_name(function);
                for Branch { first, last, nodes } in branches(module, function, start.file) {
                    let change = *on_line.entry((side, start.file, first)).or_insert_with(|| {
                        let file = Some(module.path(start.file).to_owned());
                        let place = Place {
                            side,
                            function: Some(name.clone()),
                            file,
                            line: Some(first),
                            offset: None,
                        };
                        let digest = digest_of((side, first.wrapping_sub(start.line)));
                        let change = self.drafts.push(Draft {
                            kind: ChangeKind::Code,
                            name: None,
                            place,
                            anchor: name.clone(),
                            digest,
                        });
                        self.end_lines[change] = Some(last);
                        change
                    });
                    nodes.into_iter().for_each(|node| matched.changes[side][node] = Some(change));
                }
                self.found.unpaired.insert((side, function), matched);
            }
        }
    }

    /// The own functions of one build that have no partner, each with where it starts. Left out are
    /// those whose source the other build has too, as another instance, inlined or unused.
    fn added_functions(&self, side: Side) -> Vec<(FuncId, Location)> {
        let (module, other) = (self.builds.modules[side], self.builds.modules[side.other()]);
        let is_own =
            |file| self.found.own_code[side].has_file(file) && !is_library_path(module.path(file));
        let start_of = |module: &Module, function: FuncId, is_wanted: &dyn Fn(FileId) -> bool| {
            let start =
                module.innermost_frame_in(module.functions[function].code.start as u32, is_wanted);
            start.filter(|it| it.line > 0)
        };
        let partner = |function| self.builds.functions.partner(side, function);
        let lone =
            module.functions.keys().filter(|&it| partner(it).is_none() && module.text.is_none());
        let mut lone =
            Vec::from_iter(lone.filter_map(|it| Some((it, start_of(module, it, &is_own)?))));
        if lone.is_empty() || !other.has_source_lines() {
            return Vec::new();
        }

        // Where the other build starts each function that both have.
        let shared = BTreeMap::from_iter(module.functions.keys().filter_map(|function| {
            let start = start_of(module, function, &is_own)?;
            Some(((start.file, start.line), start_of(other, partner(function)?, &|_| true)?))
        }));
        let other_files: FxHashSet<FileId> = shared.values().map(|it| it.file).collect();
        let other_code: BTreeSet<Location> = other.lines_with_code(|it| other_files.contains(&it));
        lone.retain(|&(function, start)| {
            let before = shared.range((start.file, 0)..=(start.file, start.line)).next_back();
            let after = shared.range((start.file, start.line)..=(start.file, u32::MAX)).next();
            let own = Vec::from_iter(module.body(function).instructions().filter_map(|node| {
                module
                    .frames(function, node)
                    .pop()
                    .filter(|it| it.file == start.file && it.line > 0)
            }));
            let is_shifted_as = |(&(_, line), there): (&(FileId, u32), &Location)| {
                let shifted = |it: &Location| Location {
                    file: there.file,
                    line: it.line.wrapping_sub(line).wrapping_add(there.line),
                    ..*it
                };
                // Without columns, any lines would seem to be there.
                line == start.line
                    || 2 * own
                        .iter()
                        .filter(|it| it.column > 0 && other_code.contains(&shifted(it)))
                        .count()
                        > own.len()
            };
            let is_only_unused = before.zip(after).is_some_and(|(before, after)| {
                let between = Location {
                    line: before.1.line + (start.line - before.0.1),
                    column: 0,
                    ..*before.1
                };
                let first_with_code = other_code.range(between..).next();
                after.1.line.wrapping_sub(before.1.line) == after.0.1 - before.0.1
                    && first_with_code.is_none_or(|it| it.line != between.line)
            });
            !is_only_unused && !before.into_iter().chain(after).any(is_shifted_as)
        });
        lone
    }
}

/// Lines that follow each other, and that the same runs reach.
struct Branch {
    first: u32,
    last: u32,
    nodes: Vec<NodeId>,
}

fn branches(module: &Module, function: FuncId, file: FileId) -> Vec<Branch> {
    let body = module.body(function);
    let mut lines = BTreeMap::<u32, Vec<NodeId>>::new();
    for node in body.instructions().filter(|&it| !body.nodes[it].op.is_label()) {
        let frame = module.frames(function, node).pop().filter(|it| it.file == file && it.line > 0);
        frame.into_iter().for_each(|it| lines.entry(it.line).or_default().push(node));
    }
    let cfg = Cfg::new(body);
    let dependence = ControlDependence::new(body, &cfg);
    let deciders = |nodes: &[NodeId]| dependence.deciders(cfg.block_of(nodes[0]));
    // The two arms of a branch have the same decider, but the first does not lead to the second.
    let leads_to = |from: &[NodeId], to: &[NodeId]| {
        let later = std::iter::successors(Some(cfg.block_of(from[0])), |&it| dependence.join(it));
        later.take(cfg.blocks.len()).any(|it| it == cfg.block_of(to[0]))
    };
    let lines = Vec::from_iter(lines);
    let runs = lines.chunk_by(|(_, left), (_, right)| {
        deciders(left) == deciders(right) && leads_to(left, right)
    });
    let branch = |run: &[(u32, Vec<NodeId>)]| Branch {
        first: run[0].0,
        last: run[run.len() - 1].0,
        nodes: run.iter().flat_map(|(_, nodes)| nodes).copied().collect(),
    };
    runs.map(branch).collect()
}
