//! Says whether a pair of builds holds an edit at all, and if not, why.

use std::rc::Rc;

use super::build::Build;
use super::edit::{EditId, Nature};
use super::project::{File, Files};
use crate::wasm::source::syntax::{
    Condition, Language, Outline, Statement, StatementId, StatementKind,
};
use crate::{Both, Side};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Presence {
    Present,
    NotLinked,
    NotBuilt {
        condition: String,
        /// Otherwise no code comes from under it, as none would from a definition in any case.
        is_known_to_be_off: bool,
    },
    /// It is in another program, or in a language that the builds have nothing of.
    NotInBuild,
}

/// The endings of a file's name by which Go builds it for one system alone.
const GO_SYSTEMS: &str = "aix android darwin dragonfly freebsd illumos ios linux netbsd openbsd \
    plan9 solaris windows 386 amd64 arm arm64 loong64 mips mips64 ppc64 ppc64le riscv64 s390x";

pub(super) fn presence(files: &Files<'_>, builds: Both<&Build<'_>>, id: EditId) -> Presence {
    let (edit, file) = (&files.edits[id], files.file_of(id));
    let Some((side, outline, lead)) = edit.lead(file) else { return Presence::Present };
    let build = builds[side];
    let has_code = |condition: &Condition| {
        let is_under = |file: &File, it: &Condition| {
            it.text == condition.text && build.has_code(file, it.span.start.0..=it.span.end.0)
        };
        // What a header declares under an `#if`, another file often defines under the same one.
        let is_on_elsewhere = |other: &Rc<File>| {
            let mut conditions = other.outline(side).into_iter().flat_map(|it| &it.conditions);
            other.path != file.path && conditions.any(|it| is_under(other, it))
        };
        is_under(file, condition)
            || (edit.nature == Nature::Definition
                && condition.text.starts_with("#if")
                && build.source_files().any(is_on_elsewhere))
    };
    let is_in_function = |condition: &Condition| {
        outline.function_of(lead).is_some_and(|it| outline.span(it).start < condition.span.start)
    };
    // A statement that only lost a `cfg` is no longer under it.
    let (shown, start) = match edit.alters_attributes_alone(file) {
        true => (Side::New, outline.span(lead).start),
        false => (edit.side(), edit.start(file)),
    };
    let around = file.outline(shown).into_iter().flat_map(|it| &it.conditions);
    let off = around.filter(|it| it.span.contains(&start)).find(|it| {
        match it.holds(files.project.features) {
            Some(true) if !is_in_function(it) => false,
            Some(false) => true,
            // An import has no code even where it is built.
            _ => edit.nature != Nature::Inert && build.module.has_source_lines() && !has_code(it),
        }
    });
    let module = || {
        let has_none = outline.language == Language::Rust && !build.has_code(file, 1..=u32::MAX);
        let condition = has_none.then(|| condition_of_module(files, &file.path, build.side))?;
        condition.filter(|it| it.holds(files.project.features) == Some(false))
    };
    if let Some(condition) = off.cloned().or_else(module) {
        let was_built = || {
            let old = file.outline(Side::Old).zip(edit.statements.old.first());
            old.filter(|_| builds.old.side == Side::Old).is_some_and(|(outline, &id)| {
                let mut around = outline.conditions.iter();
                let is_plain = !around.any(|it| it.span.contains(&outline.span(id).start));
                let is_definition = is_plain && edit.nature == Nature::Definition;
                builds
                    .old
                    .has_code(file, if is_definition { 1..=u32::MAX } else { outline.lines(id) })
            })
        };
        return if condition.is_for_documentation() || edit.is_plain_import(file) {
            Presence::NotInBuild
        } else if edit.alters_attributes_alone(file) && was_built() {
            // To switch code off is to delete it from these builds.
            Presence::Present
        } else {
            let is_known_to_be_off = condition.holds(files.project.features) == Some(false);
            Presence::NotBuilt { condition: condition.text, is_known_to_be_off }
        };
    }
    let is_held = |side: Side| {
        let (build, outline) = (builds[side], file.outline(side)?);
        let statement = *edit.statements[side].first().filter(|_| build.side == side)?;
        Some(match (edit.nature, outline.function_of(statement)) {
            (Nature::Inert, _) => true,
            (_, Some(function)) => build.has_function(file, outline, function),
            // A macro that is used may still have a rule that is not.
            _ if is_in_macro(outline, statement) => build.has_code(file, outline.lines(statement)),
            _ => edit.defined_names(file).into_iter().any(|it| build.uses(it)),
        })
    };
    if Side::BOTH.into_iter().any(|side| is_held(side) == Some(true)) {
        Presence::Present
    } else if build.has_code(file, 1..=u32::MAX) {
        Presence::NotLinked
    } else {
        of_file_without_code(files, build, file, outline)
    }
}

fn is_in_macro(outline: &Outline, statement: StatementId) -> bool {
    outline
        .ancestors(statement)
        .skip(1)
        .any(|it| outline.statements[it].kind == StatementKind::Macro)
}

fn of_file_without_code(
    files: &Files<'_>,
    build: &Build<'_>,
    file: &File,
    outline: &Outline,
) -> Presence {
    let is_main =
        |it: &Statement| it.kind == StatementKind::Function && it.name.as_deref() == Some("main");
    let is_foreign = build.module.has_source_lines()
        && !build
            .module
            .debug_info()
            .files
            .values()
            .any(|it| Language::of(&it.path) == Some(outline.language));
    let condition = match outline.language {
        Language::Rust => condition_of_module(files, &file.path, build.side).map(|it| it.text),
        Language::Go => {
            let ending = file.name().trim_end_matches(".go").rsplit_once('_').map(|it| it.1);
            GO_SYSTEMS.split(' ').find(|&it| Some(it) == ending).map(|it| format!("_{it}.go"))
        }
        _ => None,
    };
    let is_other_program =
        build.module.has_source_lines() && outline.statements.values().any(is_main);
    match condition {
        _ if is_foreign || is_other_program => Presence::NotInBuild,
        Some(condition) => Presence::NotBuilt { condition, is_known_to_be_off: true },
        None => Presence::NotLinked,
    }
}

/// The `cfg` on the `mod` item that brings a file in, or on that of a module around it.
fn condition_of_module(files: &Files<'_>, path: &str, side: Side) -> Option<Condition> {
    let mut module = path.trim_end_matches(".rs").trim_end_matches("/mod");
    loop {
        let (folder, name) = module.rsplit_once(['/', '\\'])?;
        let parents = ["/mod.rs", ".rs", "/lib.rs", "/main.rs"].map(|it| format!("{folder}{it}"));
        let parents = Vec::from_iter(parents.iter().filter_map(|it| files.get(it)));
        let (outline, item) = parents.iter().find_map(|parent| {
            let outline = parent.outline(side)?;
            let mut items = outline.tokens.array_windows();
            Some((
                outline,
                items.find(|[word, next]| word.text == "mod" && next.text == name)?[0].start(),
            ))
        })?;
        let mut around = outline.conditions.iter().filter(|it| it.span.contains(&item));
        if let Some(off) = around.find(|it| it.holds(files.project.features) != Some(true)) {
            return Some(off.clone());
        }
        module = folder;
    }
}
