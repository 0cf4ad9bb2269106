//! Where code came from: files, lines and inlined calls.

mod dwarf;
mod external;
mod go;
mod locals;
mod own_code;
mod patched;
mod path_map;
mod source_map;
pub mod syntax;
pub mod types;
mod variables;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use cranelift_entity::{EntityRef, PrimaryMap};

pub use external::{embed_debug_file, embed_glue, named_debug_file};
pub(crate) use locals::Locals;
pub use own_code::{Package, PathFilter, is_library_path};
pub use path_map::{DOCTESTS, PathMapping};
pub use variables::Variable;

use crate::wasm::ir::{NodeId, Op};
use crate::wasm::module::{FuncId, Module};

crate::ids!(FileId);

/// A module's source files and line tables. Empty where it has none, or only broken ones.
#[derive(Default)]
pub struct DebugInfo {
    pub files: PrimaryMap<FileId, SourceFile>,
    units: dwarf::Units,
    /// From a source map, which stands in for DWARF.
    rows: source_map::Rows,
    /// Go writes no DWARF for WebAssembly.
    go: Option<go::LineTable>,
    /// Stands in for all of those.
    patched: Option<patched::Patched>,
    path_map: Vec<PathMapping>,
    /// Sorted by address.
    variables: OnceLock<Vec<Variable>>,
}

#[derive(Clone)]
pub struct SourceFile {
    pub path: String,
    /// The digest of the text that was compiled, which DWARF 5 can carry.
    pub md5: Option<[u8; 16]>,
    /// That text itself, which a source map can carry.
    pub text: Option<String>,
}

impl SourceFile {
    fn at(path: String) -> SourceFile {
        SourceFile { path, md5: None, text: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub file: FileId,
    /// From 1, or 0 for code that the compiler credits to no line.
    pub line: u32,
    /// From 1, or 0 where unknown.
    pub column: u32,
}

impl DebugInfo {
    pub(crate) fn read(module: &Module) -> DebugInfo {
        if module.text.is_some() {
            let file = SourceFile::at(module.name.clone());
            return DebugInfo { files: [file].into_iter().collect(), ..DebugInfo::default() };
        }
        if let Some((files, rows)) = source_map::read(module) {
            DebugInfo { files: files.into_iter().collect(), rows, ..DebugInfo::default() }
        } else if let Some((files, table)) = go::read(module) {
            DebugInfo { files, go: Some(table), ..DebugInfo::default() }
        } else {
            dwarf::read(module)
        }
    }

    /// Innermost first. It may give nothing where no frame is wanted.
    fn frames<'a>(
        &'a self,
        module: &'a Module,
        offset: u32,
        is_wanted: impl Fn(FileId) -> bool,
    ) -> impl Iterator<Item = Location> {
        let (module, offset) = match &self.patched {
            Some(patched) => (&*patched.original, patched.original_offset(module, offset)),
            None => (module, Some(offset)),
        };
        let frames = offset.map(|offset| module.debug_info().own_frames(module, offset, is_wanted));
        frames.into_iter().flatten()
    }

    fn own_frames(
        &self,
        module: &Module,
        offset: u32,
        is_wanted: impl Fn(FileId) -> bool,
    ) -> impl Iterator<Item = Location> {
        let go = self.go.as_ref().map(|table| table.frames(module, offset, &is_wanted));
        entry_at(&self.rows, offset.into())
            .into_iter()
            .chain(go.into_iter().flatten().copied())
            .chain(self.units.frames(module, offset, is_wanted))
    }
}

impl Module {
    /// A node's location, then that of each call that it was inlined through, innermost first.
    pub fn frames(&self, function: FuncId, node: NodeId) -> Vec<Location> {
        let node = &self.body(function).nodes[node];
        let Some(text) = &self.text else {
            return self.debug_info().frames(self, node.offset, |_| true).collect();
        };
        let defined = function.index().checked_sub(self.functions.len() - text.functions.len());
        let lines = defined.and_then(|index| text.functions.get(index));
        let line = lines.and_then(|lines| lines.get(node.step as usize));
        line.map(|&line| Location::in_text(line)).into_iter().collect()
    }

    /// The same, but for the jump at the end of a loop's body. That has the line of the loop's head,
    /// and yet it is laid out with the last statement, and moves when that is edited.
    pub fn statement_frames(&self, function: FuncId, node: NodeId) -> Vec<Location> {
        let (body, frames) = (self.body(function), self.frames(function, node));
        if body.nodes[node].op != Op::Jump || body.targets(node)[0] > node {
            return frames;
        }
        let before = NodeId::new(node.index() - 1);
        let last = self.frames(function, before);
        let is_above = frames
            .first()
            .zip(last.first())
            .is_some_and(|(head, last)| head.file == last.file && head.line < last.line);
        if is_above && !body.nodes[before].op.is_label() { last } else { frames }
    }

    /// The innermost frame at a file offset that lies in one of the wanted files.
    pub fn innermost_frame_in(
        &self,
        offset: u32,
        is_wanted: impl Fn(FileId) -> bool,
    ) -> Option<Location> {
        self.debug_info().frames(self, offset, &is_wanted).find(|frame| is_wanted(frame.file))
    }

    /// Some place of a function, if that is in one of the wanted files. The line table of a function
    /// that needs no frame begins only at its first instruction.
    pub fn place_of(
        &self,
        function: FuncId,
        is_wanted: impl Fn(FileId) -> bool,
    ) -> Option<Location> {
        let code = &self.functions[function].code;
        let offsets = [code.start, code.end.checked_sub(1)?].into_iter();
        offsets
            .filter_map(|it| self.innermost_frame_in(it as u32, &is_wanted))
            .find(|it| it.line > 0)
    }

    /// The lines of the wanted files that some code comes from, also by an inlined call.
    pub fn lines_with_code(&self, is_wanted: impl Fn(FileId) -> bool) -> BTreeSet<Location> {
        let info = self.debug_info();
        let mapped = info.rows.iter().filter_map(|(_, location)| *location);
        let go = info.go.iter().flat_map(|table| table.locations(&is_wanted));
        let all = mapped.chain(go).chain(info.units.locations(self, &is_wanted));
        all.filter(|it| it.line > 0 && is_wanted(it.file)).collect()
    }

    pub fn is_go(&self) -> bool {
        let producers = self.custom_section("producers").unwrap_or_default();
        memchr::memmem::find(producers, b"Go cmd/compile").is_some()
    }

    /// A function's name as Go's source spells it. The name section has `_` for most punctuation.
    pub(super) fn go_name(&self, function: FuncId) -> Option<&str> {
        self.is_go().then(|| self.debug_info().go.as_ref()?.name(function))?
    }

    /// The static variable that holds an address, where debug information describes it.
    pub fn variable_at(&self, address: u32) -> Option<&Variable> {
        let info = self.debug_info();
        let variables = info.variables.get_or_init(|| {
            let mut variables = variables::read(self);
            let paths = variables.iter_mut().filter_map(|variable| variable.defined.as_mut());
            paths.for_each(|(path, _)| path_map::apply(&info.path_map, path));
            variables
        });
        let after = variables.partition_point(|variable| variable.bytes.start <= address);
        variables[..after].last().filter(|variable| variable.bytes.contains(&address))
    }

    pub fn path(&self, file: FileId) -> &str {
        &self.debug_info().files[file].path
    }

    /// Whether any code outside the toolchain's libraries has source lines.
    pub fn has_source_lines(&self) -> bool {
        self.debug_info().files.values().any(|file| !is_library_path(&file.path))
    }
}

impl Location {
    /// A line of a module that was given as text.
    pub fn in_text(line: u32) -> Location {
        Location { file: FileId::new(0), line, column: 0 }
    }
}

/// In a table whose entries each hold from their address to the next one's.
fn entry_at<T: Copy>(table: &[(u64, Option<T>)], address: u64) -> Option<T> {
    table[..table.partition_point(|(start, _)| *start <= address)].last()?.1
}

/// Joins paths as text, since they are those of the machine that built the module.
fn join_path(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut path = String::new();
    for part in parts {
        let part = part.as_ref();
        if part.starts_with(['/', '\\']) || part.get(1..2) == Some(":") {
            path.clear();
        }
        if !path.is_empty() && !part.is_empty() && !path.ends_with('/') {
            path.push('/');
        }
        path.push_str(part);
    }
    let mut kept: Vec<&str> = Vec::new();
    for step in path.split_inclusive(['/', '\\']) {
        let name = |step: &str| step.trim_end_matches(['/', '\\']).to_owned();
        let is_left = name(step) == ".."
            && kept.pop_if(|it| !["", ".."].contains(&name(it).as_str())).is_some();
        kept.extend((!is_left && name(step) != ".").then_some(step));
    }
    kept.concat()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_joined_path_has_no_dots_but_those_that_lead_out() {
        assert_eq!(super::join_path(["/app/build", "./../src", "a.c"]), "/app/src/a.c");
        assert_eq!(super::join_path(["/app", r"C:\b\..\a.c"]), r"C:\a.c");
        assert_eq!(super::join_path([".", "b/../../a.c"]), "../a.c");
    }
}
