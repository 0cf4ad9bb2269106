//! Makes one change of the hunks that share a source line, in however many functions.

use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::blame::Line;
use super::consequences::Cause;
use super::hunks::{self, Hunk};
use super::owners::Lead;
use super::{Draft, Finder};
use crate::diff::code::Comparison;
use crate::diff::{BodyMatch, ChangeId, ChangeKind, Place};
use crate::wasm::ir::{Callee, NodeId, Op};
use crate::wasm::module::FuncId;
use crate::wasm::source::{FileId, Package};
use crate::{Both, Side};

impl Finder<'_> {
    pub(super) fn code(&mut self, mut edited: Vec<(Both<FuncId>, Comparison)>) {
        let modules = self.builds.modules;
        let mut hunks = Vec::new();
        for (index, (functions, comparison)) in edited.iter().enumerate() {
            let found = hunks::divide(modules, *functions, comparison, &self.editable_files);
            hunks
                .extend(found.into_iter().map(|hunk| (index, self.draft(*functions, &hunk), hunk)));
        }
        hunks.sort_by(|left, right| order(&left.1).cmp(&order(&right.1)));

        self.include_files(hunks.iter().flat_map(|(.., hunk)| &hunk.lines));

        let mut groups = UnionFind::new(hunks.len());
        let mut first_on = FxHashMap::default();
        for (index, (.., hunk)) in hunks.iter().enumerate() {
            for line in hunk.lines.iter().filter(|_| !self.is_in_library(hunk)) {
                groups.union(*first_on.entry(*line).or_insert(index), index);
            }
        }
        let placed: Vec<_> =
            hunks.iter().map(|(index, _, hunk)| (edited[*index].0, hunk)).collect();
        let causes = self.causes(&placed, |index| groups.find(index));
        let mut first_unexplained = None;
        for (index, cause) in causes.iter().enumerate() {
            let other = match *cause {
                None => continue,
                Some(Cause::Hunk(other)) => other,
                Some(Cause::Call(function, line)) => {
                    self.move_to_call(&mut hunks[index].1, function, line);
                    *first_on.entry(line).or_insert(index)
                }
                Some(Cause::Unknown) => *first_unexplained.get_or_insert(index),
            };
            groups.union(other, index);
        }

        // A change is named after its first hunk that is an edit.
        let mut hunks: Vec<_> = hunks.into_iter().enumerate().collect();
        hunks.sort_by_key(|(index, _)| causes[*index].is_some());
        let mut ids = FxHashMap::default();
        for (index, (function, draft, hunk)) in hunks {
            let change =
                *ids.entry(groups.find_mut(index)).or_insert_with(|| self.drafts.push(draft));
            for &line in &hunk.lines {
                self.on_line.insert(
                    (line.side, modules[line.side].path(line.file).to_owned(), line.number),
                    change,
                );
            }
            let (functions, Comparison { matched, .. }) = &mut edited[function];
            for (side, node, is_incidental) in hunk.nodes {
                matched.incidental[side][node] = is_incidental;
                matched.changes[side][node] = Some(change);
                self.found.own_code[side].include(modules[side], functions[side], node);
                self.follow(*functions, matched, side, node, change);
                if hunk.lines.is_empty() && matched.nodes.partner(side, node).is_some() {
                    self.note_addresses_beside(side, functions[side], node, change);
                }
            }
        }
        for (functions, Comparison { matched, reused_numbers, .. }) in edited {
            for (node, number) in reused_numbers {
                self.seed_reused_number(
                    number,
                    matched.changes.new[node].expect("its user is rewired"),
                );
            }
            self.found.edited.insert(functions.old, matched);
        }
    }

    fn draft(&self, functions: Both<FuncId>, hunk: &Hunk) -> Draft {
        let (side, node) = hunk.subject;
        let side = hunk.lines.first().map_or(side, |line| line.side);
        let (module, function) = (self.builds.modules[side], functions[side]);
        let mut place =
            Place { side, function: Some(module.function_name(function)), ..Place::default() };
        if let Some(line) = hunk.lines.first() {
            (place.file, place.line) = (Some(module.path(line.file).to_owned()), Some(line.number));
        } else {
            let frame = module.frames(function, node).into_iter().find(|frame| frame.line > 0);
            (place.file, place.line) =
                frame.map(|it| (module.path(it.file).to_owned(), it.line)).unzip();
            place.offset = Some(module.body(function).nodes[node].offset);
        }
        let anchor = module.given_name(function).unwrap_or_default();
        Draft { kind: ChangeKind::Code, name: None, place, anchor, digest: hunk.digest }
    }

    fn move_to_call(&self, draft: &mut Draft, function: FuncId, line: Line) {
        let module = self.builds.modules[line.side];
        draft.anchor = module.given_name(function).unwrap_or_default();
        draft.place = Place {
            function: Some(module.function_name(function)),
            file: Some(module.path(line.file).to_owned()),
            line: Some(line.number),
            offset: None,
            side: line.side,
        };
    }

    /// Makes the files that hold changes own code, in both builds.
    fn include_files<'a>(&mut self, lines: impl Iterator<Item = &'a Line>) {
        let modules = self.builds.modules;
        let unversioned = |side: Side, file: FileId| {
            let path = modules[side].path(file);
            Package::of(path).map_or(("", path), |package| (package.name, package.file))
        };
        let changed: FxHashSet<_> = lines.map(|line| unversioned(line.side, line.file)).collect();
        for side in Side::BOTH {
            let files = modules[side].debug_info().files.keys();
            for file in files.filter(|&file| changed.contains(&unversioned(side, file))) {
                self.found.own_code[side].include_file(file);
            }
        }
    }

    /// Gives the change whatever the node alone leads to.
    fn follow(
        &mut self,
        functions: Both<FuncId>,
        matched: &BodyMatch,
        side: Side,
        node: NodeId,
        change: ChangeId,
    ) {
        let body = self.builds.modules[side].body(functions[side]);
        if let Op::Call { callee: Callee::Direct(callee), .. } | Op::RefFunc(callee) =
            body.nodes[node].op
        {
            self.owners.spread(side, Lead::Function(callee), Some(change));
        }
        let old =
            matched.nodes.partner(side, node).map(|it| if side == Side::Old { node } else { it });
        let is_edited = |operand: usize| old.is_none_or(|old| matched.is_rewired(old, operand));
        let operands = body.operands(node).iter().enumerate();
        let constants =
            operands.filter(|(index, it)| is_edited(*index) && body.constant(**it).is_some());
        for holder in constants.map(|(_, &it)| it).chain(is_edited(0).then_some(node)) {
            for number in self.builds.possible_references(&body.nodes[holder]) {
                self.owners.spread(side, Lead::Number(number), Some(change));
            }
        }
    }
}

/// By place, and among copies of one edit by name, which a rebuild does not alter.
fn order(draft: &Draft) -> impl Ord {
    let Place { file, line, offset, side, .. } = &draft.place;
    (file.is_none(), file, *side == Side::Old, line, offset, draft.anchor.len(), &draft.anchor)
}
