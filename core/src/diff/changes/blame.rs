//! Finds the source line that an edited node is to be blamed on.
//!
//! An inlined node has a line in each function that it was inlined through. The one that changed is
//! the innermost, unless the call that brought it in is itself new, or the code is a library's.

use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::diff::BodyMatch;
use crate::diff::site::OwnCode;
use crate::diff::toolchain::file_name;
use crate::wasm::ir::NodeId;
use crate::wasm::module::{FuncId, Module};
use crate::wasm::source::{FileId, Location, Package};
use crate::{Both, Side};

/// In the new build, unless only the old one has it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Line {
    pub side: Side,
    pub file: FileId,
    pub number: u32,
}

/// The files that can have been edited: own code, and dependencies whose version changed.
pub(super) fn editable_files(
    modules: Both<&Module>,
    own_code: &Both<OwnCode>,
) -> Both<SecondaryMap<FileId, bool>> {
    let versions = modules.map(|module| {
        let mut versions = FxHashMap::<&str, FxHashSet<&str>>::default();
        for package in module.debug_info().files.values().filter_map(|it| Package::of(&it.path)) {
            versions.entry(package.name).or_default().insert(package.version);
        }
        versions
    });
    Both::from_fn(|side| {
        let mut editable_files = SecondaryMap::new();
        for (id, file) in &modules[side].debug_info().files {
            let is_updated = Package::of(&file.path).is_some_and(|package| {
                versions[side.other()]
                    .get(package.name)
                    .is_some_and(|it| !it.contains(package.version))
            });
            editable_files[id] = is_updated || own_code[side].has_file(id);
        }
        editable_files
    })
}

pub(super) struct Blame<'a> {
    modules: Both<&'a Module>,
    /// Outermost first.
    frames: Both<SecondaryMap<NodeId, Vec<Location>>>,
    /// Where the new build has each old line that kept some of its code.
    lines: BTreeMap<(FileId, u32), Location>,
    inlined: Both<FxHashSet<InlinedCall<'a>>>,
}

/// Its depth, its line in the new build, and the name of the callee's file.
type InlinedCall<'a> = (usize, u32, &'a str);

impl<'a> Blame<'a> {
    pub fn new(modules: Both<&'a Module>, functions: Both<FuncId>, matched: &BodyMatch) -> Self {
        let frames = Both::from_fn(|side| {
            let mut frames = SecondaryMap::<NodeId, Vec<Location>>::new();
            for node in modules[side].body(functions[side]).instructions() {
                frames[node] = modules[side].statement_frames(functions[side], node);
                frames[node].reverse();
            }
            frames
        });
        let mut counts = BTreeMap::<_, u32>::new();
        for pair in matched.nodes.iter() {
            let both = frames.old[pair.old].iter().zip(&frames.new[pair.new]);
            let name = |side: Side, at: &Location| file_name(modules[side].path(at.file));
            let alike = both.filter(|(old, new)| {
                name(Side::Old, old) == name(Side::New, new)
                    || modules.old.debug_info().files.len() == 1
            });
            for (old, new) in alike.filter(|(old, new)| old.line > 0 && new.line > 0) {
                *counts
                    .entry(((old.file, old.line), Location { column: 0, ..*new }))
                    .or_default() += 1;
            }
        }
        let mut ranked: Vec<_> = counts.into_iter().collect();
        ranked.sort_by_key(|(_, count)| *count);
        let mut lines = BTreeMap::new();
        lines.extend(ranked.into_iter().map(|(pair, _)| pair));

        let mut blame = Blame { modules, frames, lines, inlined: Both::default() };
        blame.inlined = Both::from_fn(|side| {
            let calls = |frames| blame.inlined_calls(side, frames);
            blame.frames[side].values().map(Vec::as_slice).flat_map(calls).collect()
        });
        blame
    }

    pub fn line_of(
        &self,
        side: Side,
        node: NodeId,
        editable_files: &SecondaryMap<FileId, bool>,
    ) -> Option<Line> {
        let frames = &self.frames[side][node];
        let calls = self.inlined_calls(side, frames);
        let kept = calls.take_while(|call| self.inlined[side.other()].contains(call)).count();
        let (outer, inner) = frames.split_at(frames.len().min(kept + 1));
        let editable = outer.iter().rev().chain(inner).find(|frame| editable_files[frame.file]);
        let frame = editable.or(frames.first()).filter(|frame| frame.line > 0)?;
        Some(match self.lines.get(&(frame.file, frame.line)).filter(|_| side == Side::Old) {
            Some(new) => Line { side: Side::New, file: new.file, number: new.line },
            None => Line { side, file: frame.file, number: frame.line },
        })
    }

    /// A line's file name, and the number that it has in the new build, or would if it were still
    /// there.
    pub fn place_in_new(&self, line: Line) -> (&'a str, u32) {
        (file_name(self.modules[line.side].path(line.file)), self.new_number(line))
    }

    /// Whether both builds have code on one of some lines of the new build.
    pub fn has_kept_line(&self, file: &str, lines: Range<u32>) -> bool {
        let is_in_file = |it: &Location| file_name(self.modules.new.path(it.file)) == file;
        self.lines.values().any(|it| lines.contains(&it.line) && is_in_file(it))
    }

    fn new_number(&self, line: Line) -> u32 {
        let before = self.lines.range((line.file, 0)..=(line.file, line.number)).next_back();
        let after = || self.lines.range((line.file, line.number)..=(line.file, u32::MAX)).next();
        let nearest = before.or_else(after).filter(|_| line.side == Side::Old);
        nearest.map_or(line.number, |((_, old), new)| {
            line.number.wrapping_sub(*old).wrapping_add(new.line)
        })
    }

    fn inlined_calls(
        &self,
        side: Side,
        frames: &[Location],
    ) -> impl Iterator<Item = InlinedCall<'a>> {
        frames.windows(2).enumerate().map(move |(depth, pair)| {
            let call = Line { side, file: pair[0].file, number: pair[0].line };
            (depth, self.new_number(call), file_name(self.modules[side].path(pair[1].file)))
        })
    }
}
