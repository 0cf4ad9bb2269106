//! Finds the hunks that are no edit by themselves, but what a compiler made of an edit elsewhere.
//!
//! Nobody edits the toolchain's libraries. Their code differs because an edit gave a generic
//! function other types, or led the optimiser another way, so it goes with the own code that calls
//! it.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::Finder;
use super::blame::Line;
use super::hunks::Hunk;
use crate::diff::code::number;
use crate::wasm::ir::{Callee, NodeId, Op};
use crate::wasm::module::FuncId;
use crate::wasm::source::is_library_path;
use crate::{Both, Side};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    /// The edit that this hunk belongs to.
    Hunk(usize),
    /// A line that reads as it did, but calls another instance of a generic function.
    Call(FuncId, Line),
    Unknown,
}

/// The hunks of each function of the new build.
type Placed = FxHashMap<FuncId, Vec<usize>>;

impl Finder<'_> {
    /// Gives nothing for a hunk that is an edit. `leader` stands for the hunks that share its
    /// lines.
    pub(super) fn causes(
        &self,
        hunks: &[(Both<FuncId>, &Hunk)],
        leader: impl Fn(usize) -> usize,
    ) -> Vec<Option<Cause>> {
        let mut own = Placed::default();
        let mut foreign = Vec::new();
        for (index, (functions, hunk)) in hunks.iter().enumerate() {
            match self.is_in_library(hunk) {
                true => foreign.push(functions.new),
                false => own.entry(functions.new).or_default().push(index),
            }
        }
        let at_call = |function: FuncId, line: Line| {
            let distance = |index: &&usize| {
                let lines = hunks[**index].1.lines.iter().filter(|it| it.file == line.file);
                lines.map(|it| it.number.abs_diff(line.number)).min().unwrap_or(u32::MAX)
            };
            let nearest = own.get(&function).into_iter().flatten().min_by_key(distance);
            nearest.map_or(Cause::Call(function, line), |&index| Cause::Hunk(leader(index)))
        };
        let inherited = self.causes_from_callers(foreign, at_call);
        let causes = hunks.iter().map(|&(functions, hunk)| {
            let symbols =
                Both::from_fn(|it| &self.builds.modules[it].functions[functions[it]].symbol);
            if self.is_in_library(hunk) {
                let cause = inherited.get(&functions.new).copied();
                let is_plausible = |it: &Cause| !matches!(it, Cause::Call(..)) || !symbols.agree();
                return Some(cause.filter(is_plausible).unwrap_or(Cause::Unknown));
            }
            Some(Cause::Hunk(own.get(&self.retyped_callee(hunk, functions)?)?[0]))
        });
        causes.collect()
    }

    /// Builds by different toolchains do have different libraries.
    pub(super) fn is_in_library(&self, hunk: &Hunk) -> bool {
        let modules = self.builds.modules;
        let is_foreign = |line: &Line| {
            !self.editable_files[line.side][line.file]
                && is_library_path(modules[line.side].path(line.file))
        };
        !hunk.lines.is_empty()
            && hunk.lines.iter().all(is_foreign)
            && modules.map(|module| module.custom_section("producers")).agree()
    }

    /// For each library function, the cause that all the own code which leads to it agrees on.
    fn causes_from_callers(
        &self,
        mut pending: Vec<FuncId>,
        at_call: impl Fn(FuncId, Line) -> Cause,
    ) -> FxHashMap<FuncId, Cause> {
        let mut callers = FxHashMap::<FuncId, Vec<FuncId>>::default();
        for (caller, outline) in self.builds.outlines.new.iter().filter(|_| !pending.is_empty()) {
            let pointed_to =
                outline.numbers().filter_map(|it| self.builds.layouts.new.function_in(it));
            for callee in outline.callees().chain(pointed_to) {
                callers.entry(callee).or_default().push(caller);
            }
        }
        let mut arriving = Vec::new();
        let mut passes_on = FxHashMap::<FuncId, Vec<FuncId>>::default();
        let module = self.builds.modules.new;
        while let Some(callee) = pending.pop() {
            let mut callers = callers.remove(&callee).unwrap_or_default();
            callers.dedup();
            for caller in callers {
                let own_line = |call: NodeId| {
                    let mut frames = module.frames(caller, call).into_iter();
                    let frame =
                        frames.find(|it| it.line > 0 && self.editable_files.new[it.file])?;
                    Some(Line { side: Side::New, file: frame.file, number: frame.line })
                };
                match self.mentions(caller, callee).find_map(own_line) {
                    Some(line) => arriving.push((callee, at_call(caller, line))),
                    None => {
                        passes_on.entry(caller).or_default().push(callee);
                        pending.push(caller);
                    }
                }
            }
        }

        let mut causes = FxHashMap::default();
        while let Some((function, cause)) = arriving.pop() {
            let cause = match causes.entry(function) {
                Entry::Vacant(entry) => *entry.insert(cause),
                Entry::Occupied(entry) if [cause, Cause::Unknown].contains(entry.get()) => continue,
                Entry::Occupied(entry) => {
                    *entry.into_mut() = Cause::Unknown;
                    Cause::Unknown
                }
            };
            arriving.extend(passes_on.get(&function).into_iter().flatten().map(|&it| (it, cause)));
        }
        causes
    }

    /// `wasm-opt` drops a parameter that every caller agrees on, so one new call alters all the
    /// others.
    fn retyped_callee(&self, hunk: &Hunk, functions: Both<FuncId>) -> Option<FuncId> {
        let modules = self.builds.modules;
        let (side, node) = hunk.subject;
        let Op::Call { callee: Callee::Direct(new), .. } =
            modules[side].body(functions[side]).nodes[node].op
        else {
            return None;
        };
        let is_unplaced = side == Side::New && hunk.lines.is_empty() && modules.new.text.is_none();
        let old = self.builds.functions.partner(side, new).filter(|_| is_unplaced)?;
        (modules.old.signature(old) != modules.new.signature(new)).then_some(new)
    }

    /// The nodes of the new build that call a function, or take its address.
    fn mentions(&self, caller: FuncId, callee: FuncId) -> impl Iterator<Item = NodeId> {
        let nodes = self.builds.modules.new.body(caller).nodes.iter();
        let mentions = nodes.filter(move |(_, node)| match node.op {
            Op::Call { callee: Callee::Direct(called), .. } => called == callee,
            _ => number(node).is_some_and(|slot| {
                self.builds.marking.marks(slot, node.padded)
                    && self.builds.layouts.new.function_in(slot) == Some(callee)
            }),
        });
        mentions.map(|(id, _)| id)
    }
}
