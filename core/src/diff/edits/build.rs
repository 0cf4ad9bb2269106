//! One module, seen from the sources: which statement its code came from, and what has code in it.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Base;
use super::project::{File, Files, Role, key};
use crate::diff::Place;
use crate::wasm::ir::NodeId;
use crate::wasm::module::{FuncId, Module};
use crate::wasm::source::syntax::{Outline, Position, StatementId, StatementKind, TokenKind};
use crate::wasm::source::{FileId, Location, is_library_path};
use crate::{Both, Side};

pub(super) struct Build<'a> {
    pub module: &'a Module,
    /// The version of the sources that it was built from.
    pub side: Side,
    files: &'a Files<'a>,
    by_id: Vec<OnceCell<Option<Rc<File>>>>,
    /// By the path's key.
    code: OnceCell<FxHashMap<String, BTreeSet<u32>>>,
    used_names: OnceCell<FxHashSet<String>>,
}

/// A position in one of the repository's files.
#[derive(Clone)]
pub(super) struct Origin {
    pub file: Rc<File>,
    pub side: Side,
    pub position: Position,
}

impl<'a> Build<'a> {
    pub fn both(
        modules: &'a Both<Arc<Module>>,
        base: Base,
        files: &'a Files<'a>,
    ) -> Both<Build<'a>> {
        Both::from_fn(|side| {
            let module = &*modules[side];
            let side = if base == Base::Missing { Side::New } else { side };
            let by_id = vec![OnceCell::new(); module.debug_info().files.len()];
            Build { module, side, files, by_id, code: OnceCell::new(), used_names: OnceCell::new() }
        })
    }

    /// Where a node is in the repository, and then each call that it was inlined through.
    pub fn origins(&self, function: FuncId, node: NodeId) -> Vec<Origin> {
        let frames =
            self.module.statement_frames(function, node).into_iter().filter(|it| it.line > 0);
        let origins = frames.filter_map(|it| {
            let file = self.file(it.file)?.clone();
            Some(Origin { file, side: self.side, position: (it.line, it.column) })
        });
        origins.collect()
    }

    pub fn origin_of(&self, place: &Place) -> Option<Origin> {
        let file = self.files.get(place.file.as_deref()?)?;
        Some(Origin { file, side: self.side, position: (place.line?, 0) })
    }

    fn file(&self, id: FileId) -> Option<&Rc<File>> {
        self.by_id[id.index()].get_or_init(|| self.files.get(self.module.path(id))).as_ref()
    }

    /// The repository's files that its debug information names.
    pub fn source_files(&self) -> impl Iterator<Item = &Rc<File>> {
        self.module.debug_info().files.keys().filter_map(|it| self.file(it))
    }

    /// Whether it says which statement of a line each instruction is from. Go's table is far coarser.
    pub fn has_exact_lines(&self) -> bool {
        self.module.has_source_lines() && !self.module.is_go()
    }

    pub fn has_code(&self, file: &File, lines: RangeInclusive<u32>) -> bool {
        let code = self.code.get_or_init(|| {
            let files = &self.module.debug_info().files;
            let is_own = Vec::from_iter(files.values().map(|it| !is_library_path(&it.path)));
            let is_wanted = |id: FileId| is_own[id.index()] || self.file(id).is_some();
            let mut by_file = FxHashMap::<FileId, BTreeSet<u32>>::default();
            // rustc credits the `main` that it writes for a test binary to the start of the crate.
            let locations = self.module.lines_with_code(is_wanted).into_iter();
            let is_generated = |it: &Location| {
                (it.line, it.column) <= (1, 1) && files[it.file].path.ends_with(".rs")
            };
            for location in locations.filter(|it| !is_generated(it)) {
                by_file.entry(location.file).or_default().insert(location.line);
            }
            by_file.into_iter().map(|(id, lines)| (key(&files[id].path), lines)).collect()
        });
        code.get(&key(&file.path)).is_some_and(|it| it.range(lines).next().is_some())
    }

    /// Whether it holds a function, by itself or inlined. Without lines, only the name tells.
    pub fn has_function(&self, file: &File, outline: &Outline, function: StatementId) -> bool {
        if self.module.has_source_lines() {
            return self.has_code(file, outline.lines(function));
        }
        let name = outline.statements[function].name.as_deref();
        self.module
            .functions
            .keys()
            .any(|it| Some(last_name(&self.module.function_name(it))) == name)
    }

    /// Whether any function that it holds uses a name, also by way of other definitions.
    pub fn uses(&self, name: &str) -> bool {
        self.used_names.get_or_init(|| self.find_used_names()).contains(name)
    }

    fn find_used_names(&self) -> FxHashSet<String> {
        let mut pending = Vec::new();
        let mut definitions = FxHashMap::<&str, Vec<&str>>::default();
        let mut seen = FxHashSet::default();
        for file in self.source_files().chain(&self.files.edited).filter(|it| seen.insert(&it.path))
        {
            let Some(outline) = file.outline(self.side) else { continue };
            outline
                .definitions()
                .for_each(|(user, name)| definitions.entry(user).or_default().push(name));
            for (id, statement) in &outline.statements {
                if statement.kind == StatementKind::Function && self.has_function(file, outline, id)
                {
                    let words =
                        outline.all_tokens_of(id).iter().filter(|it| it.kind == TokenKind::Word);
                    pending.extend(words.map(|it| it.text.as_str()));
                }
            }
        }
        let mut used = FxHashSet::default();
        while let Some(name) = pending.pop() {
            if used.insert(name) {
                pending.extend(definitions.get(name).into_iter().flatten());
            }
        }
        used.into_iter().map(str::to_owned).collect()
    }
}

impl Origin {
    /// One, or several where the column is unknown, or none at a closing brace.
    pub fn statements(&self) -> impl Iterator<Item = (&Outline, StatementId)> {
        let outline = self.file.outline(self.side).into_iter();
        outline
            .flat_map(|outline| outline.statements_at(self.position).map(move |it| (outline, it)))
    }

    /// The function that it is in, or else the outermost type or macro.
    pub fn item(&self) -> Option<(&Outline, StatementId)> {
        let outline = self.file.outline(self.side)?;
        let statement = outline.statement_around(self.position)?;
        let is_item = |&it: &StatementId| outline.statements[it].kind != StatementKind::Structure;
        let outermost = || outline.ancestors(statement).filter(is_item).last();
        Some((outline, outline.function_of(statement).or_else(outermost)?))
    }

    pub fn is_in_test(&self) -> bool {
        // A base that was given today's tests has them after its last line.
        let is_appended = self.file.diff.as_ref().is_some_and(|it| {
            self.side == Side::Old
                && self.item().is_none()
                && it.texts.old.is_some()
                && self.position.0 > it.line_count(Side::Old)
        });
        self.file.role == Role::Test
            || is_appended
            || self.file.outline(self.side).is_some_and(|it| it.is_in_test(self.position))
    }

    /// Its line in the new file, unless that was edited.
    pub fn unedited_line(&self) -> Option<u32> {
        let (side, (line, _)) = (self.side, self.position);
        match &self.file.diff {
            Some(diff) if diff.hunk_at(side, line).is_some() => None,
            Some(diff) if side == Side::Old => Some(diff.counterpart(side, line)),
            _ => Some(line),
        }
    }
}

/// Without what tells apart a function's closures in Rust, or its generic instances in Go.
pub(super) fn plain_name(name: &str) -> String {
    match name.find("[go.shape.").zip(name.rfind(']')) {
        Some((open, close)) if open < close => format!("{}{}", &name[..open], &name[close + 1..]),
        _ => name.replace("::{{closure}}", ""),
    }
}

/// A function's own name, without its path, type arguments and parameters.
pub(super) fn last_name(name: &str) -> &str {
    let mut depth = 0;
    let outside = name.split(|it: char| {
        depth += i32::from("<({[".contains(it)) - i32::from(">)}]".contains(it));
        depth > 0 || !(it.is_alphanumeric() || it == '_')
    });
    outside.filter(|it| !it.is_empty() && *it != "const").last().unwrap_or(name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_function_has_its_name_in_the_source() {
        let names =
            ["<a::B as c::D>::f::{{closure}}", "a::f::<u8>", "A::f(int) const", "a/b.(*T).f"];
        assert_eq!(names.map(super::last_name), ["f"; 4]);
    }
}
