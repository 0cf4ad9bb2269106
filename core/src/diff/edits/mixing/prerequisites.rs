//! Which edits do not compile without others, as far as their words and their nesting tell. A mix
//! that lacks a prerequisite fails to build, and then proves nothing.

use rustc_hash::{FxHashMap, FxHashSet};

use super::change_of;
use crate::Side;
use crate::diff::Prerequisites;
use crate::diff::edits::edit::{EditId, Nature};
use crate::diff::edits::project::{File, Files};
use crate::wasm::source::syntax::{
    Language, Outline, StatementId, StatementKind, Token, TokenKind,
};

pub(super) fn find(files: &Files<'_>) -> Prerequisites {
    let mut prerequisites = Prerequisites::default();
    for side in Side::BOTH {
        let mut finder = Finder { files, side, prerequisites: &mut prerequisites };
        finder.add_items();
        for file in &files.edited {
            let Some(outline) = file.outline(side) else { continue };
            for id in outline.statements.keys() {
                finder.add_nesting(file, outline, id);
                if outline.statements[id].kind == StatementKind::Function {
                    finder.add_variables(file, outline, id);
                }
            }
        }
    }
    prerequisites
}

struct Finder<'a> {
    files: &'a Files<'a>,
    side: Side,
    prerequisites: &'a mut Prerequisites,
}

impl Finder<'_> {
    fn add(&mut self, user: EditId, provider: EditId) {
        let is_switched =
            |it: EditId| self.files.edits[it].nature != Nature::Test && !is_import(self.files, it);
        if is_switched(user) && is_switched(provider) {
            self.prerequisites.add(self.side, Some(change_of(user)), Some(change_of(provider)));
        }
    }

    /// Code needs the functions, types and constants that it names, if the other side lacks those or
    /// gives the function another signature.
    fn add_items(&mut self) {
        let (files, side) = (self.files, self.side);
        let names = |id: EditId, side: Side| {
            let statements = files.edits[id].statements[side].iter();
            statements.filter_map(move |&it| {
                let statement = &files.file_of(id).outline(side)?.statements[it];
                Some((statement.name.as_deref()?, statement.kind))
            })
        };
        let mut providers = FxHashMap::<&str, Vec<EditId>>::default();
        for id in files.edits.keys() {
            for item @ (name, kind) in names(id, side) {
                if kind == StatementKind::Function || !names(id, side.other()).any(|it| it == item)
                {
                    providers.entry(name).or_default().push(id);
                }
            }
        }
        for (user, edit) in &files.edits {
            let Some(outline) = files.file_of(user).outline(side) else { continue };
            let words = edit.statements[side].iter().flat_map(|&it| outline.words_of(it));
            let used = words.filter(|word| !names(user, side).any(|(name, _)| name == *word));
            for &provider in used.filter_map(|word| providers.get(word)).flatten() {
                self.add(user, provider);
            }
        }
    }

    /// A statement needs the block that came or went with it, and an `else` its `if`.
    fn add_nesting(&mut self, file: &File, outline: &Outline, id: StatementId) {
        let edits = &file.edit_of[self.side];
        let edit_of = |it: StatementId| edits[it];
        let Some(edit) = edit_of(id) else { return };
        let (statement, first) = (&outline.statements[id], &outline.tokens_of(id)[0]);
        let before = id.as_u32().checked_sub(1).map(StatementId::from_u32);
        let sibling = before.and_then(|before| {
            outline.ancestors(before).find(|&it| outline.statements[it].parent == statement.parent)
        });
        let continued = sibling.filter(|_| first.is_any(&["else", ")", "]", ".", ","]));
        let around = outline.ancestors(id).skip(1).find(|&it| edit_of(it).is_some());
        for other in continued.into_iter().chain(around) {
            let Some(provider) = edit_of(other).filter(|&it| !keeps_its_block(self.files, it))
            else {
                continue;
            };
            self.add(edit, provider);
            let has_braces = outline.tokens_of(other).last().is_some_and(|it| it.text == "{");
            let is_whole = Some(other) == statement.parent && !has_braces;
            if is_whole || outline.statements[other].kind == StatementKind::Function {
                self.add(provider, edit);
            }
        }
    }

    /// A use of a variable needs the edit that declares it. In Go, that needs a use too.
    fn add_variables(&mut self, file: &File, outline: &Outline, function: StatementId) {
        let statements =
            Vec::from_iter([function].into_iter().chain(outline.descendants(function)));
        if statements.iter().all(|&it| file.edit_of[self.side][it].is_none()) {
            return;
        }
        let mut seen = FxHashSet::default();
        let mut variables = FxHashMap::<&str, (EditId, Vec<EditId>)>::default();
        for id in statements {
            let (edit, tokens) = (file.edit_of[self.side][id], outline.tokens_of(id));
            for (index, token) in tokens.iter().enumerate() {
                let is_first = token.kind == TokenKind::Word && seen.insert(&token.text);
                let Some(edit) = edit else { continue };
                let is_on_both_sides = || {
                    let mut other = self.files.edits[edit].tokens(file, self.side.other());
                    other.any(|it| it.text == token.text)
                };
                if is_first && is_declared(tokens, index) && !is_on_both_sides() {
                    variables.insert(&token.text, (edit, Vec::new()));
                } else if let Some((_, users)) = variables.get_mut(token.text.as_str()) {
                    users.push(edit);
                }
            }
        }
        for (provider, mut users) in variables.into_values() {
            users.dedup();
            users.iter().for_each(|&user| self.add(user, provider));
            let &[only] = &users[..] else { continue };
            // `return a;` was split into `b = a; return b;`, and neither half stands alone.
            let is_split =
                [provider, only].map(|it| self.files.edits[it].is_in_place()) == [true, false];
            if is_split || outline.language == Language::Go {
                self.add(provider, only);
            }
        }
    }
}

/// For the first mention of a word in a function.
fn is_declared(tokens: &[Token], index: usize) -> bool {
    let (before, after) = (tokens[..index].last(), tokens.get(index + 1));
    let follows_type = before.is_some_and(|it| {
        (it.kind == TokenKind::Word && !it.is_any(&["return", "else", "in", "if", "case", "as"]))
            || it.text == "*"
    });
    let is_in_pattern = tokens[..index].iter().any(|it| it.is_any(&["let", "for", "fn", "func"]))
        && !tokens[..index].iter().any(|it| it.is_any(&["=", ":=", "in"]));
    let is_assigned = tokens[index..].iter().any(|it| it.text == ":=");
    let is_path = after.is_some_and(|it| it.is_any(&["(", "::", ".", "!", "->", "<", "{"]));
    (follows_type || is_in_pattern || is_assigned) && !is_path
}

/// Whether an edit alters the head of a statement and leaves it the same kind of statement, with
/// the same end, so that its body fits either version.
pub(super) fn keeps_its_block(files: &Files<'_>, id: EditId) -> bool {
    let (edit, file) = (&files.edits[id], files.file_of(id));
    let ends = |side: Side| match edit.statements[side][..] {
        [only] => {
            let (outline, diff) = (file.outline(side)?, file.diff.as_ref()?);
            let has_body = outline.descendants(only).next().is_some();
            let closing =
                outline.all_tokens_of(only).last().filter(|it| has_body && it.text == "}");
            let unedited = closing.map(|it| it.line).filter(|&it| diff.hunk_at(side, it).is_none());
            let end =
                unedited.map(|it| if side == Side::Old { diff.counterpart(side, it) } else { it });
            Some((has_body, end, &outline.tokens_of(only).last()?.text))
        }
        _ => None,
    };
    ends(Side::Old).is_some() && ends(Side::Old) == ends(Side::New)
}

/// Whether an edit only arranges names, as `use`, `import` and `#include` do. A prototype does more.
pub(super) fn is_import(files: &Files<'_>, id: EditId) -> bool {
    files.edits[id].lead(files.file_of(id)).is_some_and(|(_, outline, lead)| {
        let has = |text: &str| outline.tokens_of(lead).iter().any(|it| it.text == text);
        outline.statements[lead].kind == StatementKind::Structure
            && !has("impl")
            && outline.descendants(lead).next().is_none()
            && !(outline.language == Language::C && has("("))
    })
}
