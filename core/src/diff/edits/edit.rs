//! One edit to the sources, before anything is known of what it did to the builds.

use std::ops::Range;

use super::FileDiff;
use super::moves::Moves;
use super::project::{File, Role};
use super::statements::{self, Statements};
use crate::diff::Lines;
use crate::wasm::source::syntax::{
    Language, Outline, Position, StatementId, StatementKind, Token, TokenKind, after_attributes,
    meaningful,
};
use crate::{Both, Side, digest_of};

crate::ids!(EditId);

pub(super) struct Edit {
    /// Its place among the files that differ.
    pub file: usize,
    pub nature: Nature,
    /// None, where a whole hunk is the edit.
    pub statements: Statements,
    /// Nothing on the old side for an addition, and on the new side for a deletion.
    pub lines: Both<Option<Lines>>,
    /// Its first line on each side, or where that would be.
    pub at: Both<u32>,
    /// Of what was edited, and not of where it is.
    pub digest: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Nature {
    /// It is compiled where it stands.
    Code,
    /// A type, constant or macro: it is compiled where it is used.
    Definition,
    /// A manifest, a build script, or a file that is no source code.
    Input,
    /// It seldom alters any code: an import, a hint to the compiler, an item that moved.
    Inert,
    /// Comments and white space.
    Layout,
    Test,
    Outside,
}

/// Every hunk gets at least one edit, so none can go without an account.
pub(super) fn find(index: usize, diff: &FileDiff, file: &File, moves: &Moves) -> Vec<Edit> {
    let whole_file = match file.role {
        Role::Product if file.outlines.is_some() => None,
        Role::Product | Role::Build => Some(Nature::Input),
        Role::Test => Some(Nature::Test),
        Role::Outside => Some(Nature::Outside),
    };
    let outlines = file.outlines.as_ref().map(|it| it.as_ref().map(|it| &**it));
    let mut edits = Vec::new();
    if let Some(outlines) = outlines.filter(|_| whole_file.is_none()) {
        let found = statements::edits(diff, outlines, moves).into_iter();
        edits.extend(found.filter_map(|it| Edit::of_statements(index, diff, outlines, it)));
    }
    let texts = diff.texts.as_ref().map(|it| Vec::from_iter(it.iter().flat_map(|it| it.lines())));
    let mut is_covered = vec![false; diff.hunks.len()];
    edits.iter().flat_map(|it| it.hunks(diff)).for_each(|hunk| is_covered[hunk] = true);
    for (hunk, _) in diff.hunks.iter().zip(is_covered).filter(|(_, is_covered)| !is_covered) {
        let nature = match (whole_file, outlines.map(|it| nature_of_rest(hunk, it))) {
            (Some(Nature::Input), Some(Nature::Layout)) => Nature::Layout,
            (whole_file, rest) => whole_file.or(rest).unwrap_or(Nature::Input),
        };
        let lines = hunk
            .clone()
            .map(|it| (!it.is_empty()).then(|| Lines { line: it.start, end_line: it.end - 1 }));
        let text = |side: Side| {
            texts[side].get(hunk[side].start as usize - 1..hunk[side].end as usize - 1)
        };
        let digest = digest_of(Both::from_fn(text));
        let (statements, at) = (Statements::default(), hunk.clone().map(|it| it.start));
        edits.push(Edit { file: index, nature, statements, lines, at, digest });
    }
    edits.sort_by_key(|it| (it.at.new, it.at.old));
    edits
}

/// For a hunk in which no statement was edited.
fn nature_of_rest(hunk: &Both<Range<u32>>, outlines: Both<&Outline>) -> Nature {
    let tokens = Both::from_fn(|side| {
        let all = &outlines[side].tokens;
        let [start, end] =
            [hunk[side].start, hunk[side].end].map(|line| all.partition_point(|it| it.line < line));
        &all[start..end]
    });
    let is_test = |side: Side| tokens[side].iter().all(|it| outlines[side].is_in_test(it.start()));
    match tokens.map(statements::digest).agree() {
        true => Nature::Layout,
        false if Side::BOTH.into_iter().all(is_test) => Nature::Test,
        false => Nature::Inert,
    }
}

fn defines_include_guard(outline: &Outline, id: StatementId) -> bool {
    matches!((&outline.tokens[..], outline.tokens_of(id)), ([_, test, tested, ..], [_, define, name])
        if test.text == "ifndef" && define.text == "define" && tested.text == name.text)
}

impl Edit {
    fn of_statements(
        file: usize,
        diff: &FileDiff,
        outlines: Both<&Outline>,
        statements: Statements,
    ) -> Option<Edit> {
        let tokens = Both::from_fn(|side| {
            Vec::from_iter(
                statements[side].iter().flat_map(|&it| outlines[side].tokens_of(it)).cloned(),
            )
        });
        let lines = Both::from_fn(|side| {
            let edited = |tokens: &[Token]| {
                let lines = tokens.iter().flat_map(|it| it.line..=it.end().0);
                let lines = lines.filter(|&it| diff.hunk_at(side, it).is_some());
                lines.map(Lines::one).reduce(Lines::with)
            };
            // A brace on the body's line must not bring the header's verdict to that line.
            let without_brace = tokens[side].split_last().filter(|(last, _)| last.text == "{");
            without_brace.and_then(|(_, rest)| edited(rest)).or_else(|| edited(&tokens[side]))
        });
        let (known, first) = lines.iter().map(|(side, it)| (side, it.line)).last()?;
        let at = Both::from_fn(|it| lines[it].map_or(diff.counterpart(known, first), |it| it.line));

        let side = if statements.new.is_empty() { Side::Old } else { Side::New };
        let (outline, lead) = (outlines[side], statements[side][0]);
        let is_rust = outline.language == Language::Rust;
        let nature = match outline.statements[lead].kind {
            _ if outline.statements[lead].is_test => Nature::Test,
            StatementKind::Structure => Nature::Inert,
            _ if defines_include_guard(outline, lead) => Nature::Inert,
            _ if !tokens.as_ref().map(|it| statements::digest(it)).agree()
                && is_rust
                && tokens.as_ref().map(|it| meaningful(it)).agree() =>
            {
                Nature::Inert
            }
            StatementKind::Macro | StatementKind::Type | StatementKind::Declaration => {
                Nature::Definition
            }
            _ if outline.function_of(lead).is_none() => Nature::Definition,
            _ => Nature::Code,
        };
        let function = outline.function_of(lead).map(|it| &outline.statements[it].name);
        let digest = digest_of((function, tokens.as_ref().map(|it| statements::digest(it))));
        Some(Edit { file, nature, statements, lines, at, digest })
    }

    /// The side that it is shown on.
    pub fn side(&self) -> Side {
        if self.lines.new.is_some() { Side::New } else { Side::Old }
    }

    /// Its first statement, on the new side if it has one there.
    pub fn lead<'a>(&self, file: &'a File) -> Option<(Side, &'a Outline, StatementId)> {
        [Side::New, Side::Old]
            .into_iter()
            .find_map(|side| Some((side, file.outline(side)?, *self.statements[side].first()?)))
    }

    /// Whether it has statements on both sides, and so is no addition or deletion.
    pub fn is_in_place(&self) -> bool {
        !self.statements.old.is_empty() && !self.statements.new.is_empty()
    }

    /// The indices of the hunks that it has lines in.
    pub fn hunks(&self, diff: &FileDiff) -> impl Iterator<Item = usize> {
        self.lines.iter().flat_map(move |(side, lines)| {
            lines.numbers().filter_map(move |it| diff.hunk_at(side, it))
        })
    }

    /// The tokens of its statements that lie on edited lines.
    pub fn tokens<'a>(&self, file: &'a File, side: Side) -> impl Iterator<Item = &'a Token> {
        let all = self.statements[side].iter().flat_map(move |&it| {
            file.outline(side).map_or(&[][..], |outline| outline.tokens_of(it))
        });
        all.filter(move |it| {
            self.lines[side]
                .is_some_and(|lines| it.line <= lines.end_line && lines.line <= it.end().0)
        })
    }

    pub fn start(&self, file: &File) -> Position {
        self.tokens(file, self.side()).next().map_or((self.at[self.side()], 1), Token::start)
    }

    /// Whether it alters a number, a character or a string.
    pub fn alters_literal(&self, file: &File) -> bool {
        let is_literal = |it: &&Token| matches!(it.kind, TokenKind::Number | TokenKind::Text);
        let literals = |side| self.tokens(file, side).filter(is_literal).map(|it| &it.text);
        !literals(Side::Old).eq(literals(Side::New))
    }

    /// As they are written, without their quotes.
    pub fn strings<'a>(&self, file: &'a File, side: Side) -> impl Iterator<Item = &'a str> {
        let literals = self.tokens(file, side).filter(|it| it.kind == TokenKind::Text);
        literals.filter_map(|it| Some(it.text.split_once(['"', '`'])?.1.rsplit_once(['"', '`'])?.0))
    }

    /// Whether it puts one string in the place of another.
    pub fn alters_string(&self, file: &File) -> bool {
        let strings = |side| self.strings(file, side);
        strings(Side::Old).zip(strings(Side::New)).any(|(old, new)| old != new)
            && !self.alters_attributes_alone(file)
    }

    /// As an edit to a `cfg` does.
    pub fn alters_attributes_alone(&self, file: &File) -> bool {
        let rest = Both::from_fn(|side| match self.statements[side][..] {
            [only] => {
                Some(statements::digest(after_attributes(file.outline(side)?.tokens_of(only))))
            }
            _ => None,
        });
        rest.new.is_some() && rest.agree()
    }

    /// Whether it adds, deletes or switches an import, and gives no name another meaning.
    pub fn is_plain_import(&self, file: &File) -> bool {
        let is_import = self.lead(file).is_some_and(|(_, outline, it)| {
            let mut start = after_attributes(outline.tokens_of(it)).iter().take(2);
            start.any(|it| it.is_any(&["use", "crate", "include"]))
        });
        self.nature == Nature::Inert
            && is_import
            && (!self.is_in_place() || self.alters_attributes_alone(file))
    }

    /// The names by which other code uses what it defines or is part of. A field or a variant moves
    /// the others of its type, so it goes by their names too.
    pub fn defined_names<'a>(&self, file: &'a File) -> Vec<&'a str> {
        let mut names = Vec::new();
        for (side, &id) in
            Side::BOTH.into_iter().filter_map(|it| Some((it, self.statements[it].first()?)))
        {
            let Some(outline) = file.outline(side) else { continue };
            let is_named = |&it: &StatementId| outline.statements[it].name.is_some();
            let mut around = outline.ancestors(id).filter(is_named).peekable();
            let Some(item) = around.next() else { continue };
            let whole = around
                .next_if(|&it| outline.statements[it].kind == StatementKind::Type)
                .unwrap_or(item);
            names.extend(outline.names_defined_by(whole));
        }
        names
    }
}
