//! Which edits' code may be lined up with each other's. If a node of one edit had its partner in
//! another, undoing the first would undo a part of the second.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::build::Build;
use super::edit::{EditId, Nature};
use super::project::Files;
use crate::diff::code::Provenance;
use crate::wasm::ir::NodeId;
use crate::wasm::module::FuncId;
use crate::wasm::source::syntax::StatementKind;

const BRANCHES: &[&str] = &["if", "else", "match", "switch", "for", "while", "loop"];

/// For each edit, the one that stands for all whose code it may share.
pub(super) struct Families(SecondaryMap<EditId, Option<EditId>>);

impl Families {
    /// A statement that is added or deleted beside an edited one has often traded code with it, as
    /// when a part of an expression gets a variable of its own.
    pub fn new(files: &Files<'_>) -> Families {
        let mut heads = SecondaryMap::new();
        for file in &files.edited {
            let diff = file.diff.as_ref().expect("an edited file has a diff");
            let hunk_of = |id: &EditId| files.edits[*id].hunks(diff).next();
            for edits in file.edits.chunk_by(|left, right| hunk_of(left) == hunk_of(right)) {
                for (index, &id) in edits.iter().enumerate() {
                    let mut around = edits[index..].iter().chain(edits[..index].iter().rev());
                    let head = around.find(|&&it| files.edits[it].is_in_place());
                    heads[id] = head.copied().filter(|_| !is_in_own_branch(files, id));
                }
            }
        }
        Families(heads)
    }

    pub fn provenance(
        &self,
        files: &Files<'_>,
        build: &Build<'_>,
        function: FuncId,
        node: NodeId,
    ) -> Option<Provenance> {
        if !build.module.has_source_lines()
            || build.module.frames(function, node).first()?.line == 0
        {
            return None;
        }
        let edit = build.origins(function, node).iter().find_map(|origin| {
            let mut edits = origin.statements().map(|(_, it)| origin.file.edit_of[origin.side][it]);
            edits.find_map(|edit| edit.filter(|&it| files.edits[it].nature == Nature::Code))
        });
        Some(Provenance(edit.map(|it| self.0[it].unwrap_or(it).index())))
    }
}

/// Whether an added or deleted statement is a branch, or lies in one that came or went with it.
fn is_in_own_branch(files: &Files<'_>, id: EditId) -> bool {
    let file = files.file_of(id);
    files.edits[id].lead(file).is_some_and(|(side, outline, lead)| {
        let is_one_sided = |edit: EditId| !files.edits[edit].is_in_place();
        let around = outline.ancestors(lead);
        around.take_while(|&it| file.edit_of[side][it].is_some_and(is_one_sided)).any(|it| {
            outline.statements[it].kind != StatementKind::Code
                || outline.tokens_of(it)[0].is_any(BRANCHES)
        })
    })
}
