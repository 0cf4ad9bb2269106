//! The edits that no test can be asked to notice.

use super::edit::{Edit, EditId, Nature};
use super::project::{File, Files};
use super::statements::only_leads_in;
use super::traces::Trace;
use crate::wasm::source::syntax::{Language, TokenKind};
use crate::{Both, Side};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excuse {
    MarkedUnreachable,
    Version,
    DeletedUnused,
}

impl Excuse {
    pub(super) fn of(files: &Files<'_>, id: EditId, trace: &Trace) -> Option<Excuse> {
        let (edit, file) = (&files.edits[id], files.file_of(id));
        if *trace == Trace::NotLinked && goes_with_its_function(files, edit, file) {
            Some(Excuse::DeletedUnused)
        } else if marks_unreachable(edit, file) {
            Some(Excuse::MarkedUnreachable)
        } else {
            (is_metadata(edit, file) || sets_own_version(edit, file)).then_some(Excuse::Version)
        }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Excuse::MarkedUnreachable => "the source marks it as unreachable",
            Excuse::Version => "it only gives the project's version or description",
            Excuse::DeletedUnused => "its function is gone, so no test can be written for it",
        }
    }
}

/// Whether its whole function was deleted, and callers cannot silently get another in its place, as
/// they do for the method of a trait, an interface or a base class.
fn goes_with_its_function(files: &Files<'_>, edit: &Edit, file: &File) -> bool {
    let Some((Side::Old, outline, lead)) = edit.lead(file) else { return false };
    let Some(function) = outline.function_of(lead) else { return false };
    let header = outline.tokens_of(function);
    let owner = outline.statements[function].parent.map_or(&[][..], |it| outline.tokens_of(it));
    let may_override = match outline.language {
        Language::Rust => owner.iter().any(|it| it.is_any(&["for", "trait"])),
        Language::Go => header[1].text == "(",
        _ => !owner.is_empty() || header.iter().any(|it| it.text == "::"),
    };
    !may_override && file.edit_of.old[function].is_some_and(|it| !files.edits[it].is_in_place())
}

/// Whether all that it does, on each side, is to say that the program never gets there.
fn marks_unreachable(edit: &Edit, file: &File) -> bool {
    const MARKS: &[&str] =
        &["unreachable", "\"unreachable\"", "unreachable_unchecked", "__builtin_unreachable"];
    const AROUND: &[&str] = &["::", "(", "{", "core", "std", "hint", "panic", "return", "unsafe"];
    let holds_on = |side: Side| {
        let (Some(outline), [before @ .., last]) = (file.outline(side), &edit.statements[side][..])
        else {
            return true;
        };
        let first = outline.tokens_of(*last).iter().find(|it| !it.is_any(AROUND));
        first.is_some_and(|it| it.is_any(MARKS))
            && before.iter().all(|&it| only_leads_in(outline, it))
    };
    edit.nature == Nature::Code && Side::BOTH.into_iter().all(holds_on)
}

/// Whether it only describes one of the repository's own packages to cargo, as its version does.
pub(super) fn is_metadata(edit: &Edit, file: &File) -> bool {
    let rest = Both::from_fn(|side| {
        let text = file.diff.as_ref().and_then(|it| it.texts[side].as_deref()).unwrap_or_default();
        let lines = Vec::from_iter(text.lines());
        let numbers = edit.lines[side].into_iter().flat_map(|it| it.numbers());
        Vec::from_iter(numbers.filter_map(|it| without_metadata(&lines, it as usize - 1)))
    });
    ["Cargo.toml", "Cargo.lock"].contains(&file.name()) && rest.agree()
}

/// What is left of a line of a manifest or a lock file, in two parts.
fn without_metadata<'a>(lines: &[&'a str], index: usize) -> Option<[&'a str; 2]> {
    const KEYS: &str = "version authors description documentation homepage repository readme \
        license keywords categories exclude include rust-version";
    let line = *lines.get(index)?;
    let is_own = match lines[..index].iter().rfind(|it| it.starts_with('[')).map(|it| it.trim()) {
        Some("[package]" | "[workspace.package]") => true,
        Some("[[package]]") => !lines.get(index + 1).is_some_and(|it| it.starts_with("source")),
        _ => false,
    };
    if is_own && KEYS.split(' ').any(|key| line.split([' ', '=']).next() == Some(key)) {
        return None;
    }
    // A dependency that is taken from a folder is the same under any version.
    let around_version = line.split_once("version = \"").filter(|_| line.contains("path = \""));
    let parts = around_version.and_then(|(before, rest)| Some([before, rest.split_once('"')?.1]));
    Some(parts.unwrap_or([line, ""]))
}

/// As `#define VOTE_VERSION_MINOR 2` in vote.h does, or `const Version = "1.2.0"`. The version of
/// anything else, such as a protocol, is behaviour.
fn sets_own_version(edit: &Edit, file: &File) -> bool {
    const PARTS: [&str; 3] = ["major", "minor", "patch"];
    let (literals, others): (Vec<_>, Vec<_>) = (edit.tokens(file, Side::New))
        .partition(|it| matches!(it.kind, TokenKind::Number | TokenKind::Text));
    let old = edit
        .tokens(file, Side::Old)
        .filter(|it| !matches!(it.kind, TokenKind::Number | TokenKind::Text));
    let (Nature::Definition, [value]) = (edit.nature, &literals[..]) else { return false };
    let is_version = |name: &str| {
        let name = name.to_lowercase().replace('_', "");
        let words = PARTS.into_iter().chain(["version", "string", "impl"]);
        let owner = words.fold(name.clone(), |rest, it| rest.replace(it, ""));
        name.contains("version")
            && file.name().to_lowercase().replace(['_', '-'], "").starts_with(&owner)
            && (value.text.matches('.').count() == 2 || PARTS.iter().any(|it| name.contains(it)))
    };
    others.iter().map(|it| &it.text).eq(old.map(|it| &it.text))
        && others.iter().any(|it| is_version(&it.text))
}
