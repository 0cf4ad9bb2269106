//! Puts both versions of a file into one list of pieces, in which each edit is there twice.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::prerequisites::{is_import, keeps_its_block};
use super::{change_of, go};
use crate::diff::edits::FileDiff;
use crate::diff::edits::edit::{EditId, Nature};
use crate::diff::edits::project::{File, Files, Role};
use crate::diff::{ChangeId, sequences};
use crate::wasm::source::syntax::{Language, Outline, StatementKind, Token, TokenKind};
use crate::{Both, Side};

pub(super) struct MergedFile {
    pub path: String,
    /// Nothing for a file that is mixed by hunks.
    language: Option<Language>,
    is_deleted: bool,
    pieces: Vec<Piece>,
}

struct Piece {
    text: String,
    /// Nothing for what every mix has.
    owner: Option<(Side, Owner)>,
}

#[derive(Clone)]
enum Owner {
    Change(ChangeId),
    /// An import has its old version wherever old code is on that uses one of these words.
    Import(Vec<String>),
}

/// One version of a file, with the edit that each token belongs to.
struct Version<'a> {
    text: &'a str,
    tokens: &'a [Token],
    edits: Vec<Option<EditId>>,
}

impl MergedFile {
    /// Gives nothing for a file that is not text.
    pub fn new(files: &Files<'_>, file: &File) -> Option<MergedFile> {
        let diff = file.diff.as_ref().filter(|it| it.texts != Both::default())?;
        let outlines = Both::from_fn(|side| file.outline(side)).transpose();
        let outlines = outlines.filter(|_| file.role == Role::Product);
        Some(MergedFile {
            path: file.path.clone(),
            language: outlines.map(|it| it.new.language),
            is_deleted: diff.texts.new.is_none(),
            pieces: match outlines {
                Some(outlines) => by_tokens(files, file, diff, outlines),
                None => by_hunks(file, diff),
            },
        })
    }

    pub fn changes(&self) -> impl Iterator<Item = ChangeId> {
        self.pieces.iter().filter_map(|piece| match piece.owner {
            Some((_, Owner::Change(change))) => Some(change),
            _ => None,
        })
    }

    pub fn text(&self, undone: &BTreeSet<ChangeId>) -> Option<String> {
        if self.is_deleted && !self.changes().any(|it| undone.contains(&it)) {
            return None;
        }
        let restored = self.pieces.iter().filter(|piece| {
            matches!(&piece.owner, Some((Side::Old, Owner::Change(it))) if undone.contains(it))
        });
        let old_words = FxHashSet::from_iter(restored.flat_map(|it| words(&it.text)));
        let mut text = String::new();
        for Piece { text: piece, owner } in &self.pieces {
            let is_on = owner.as_ref().is_none_or(|(side, owner)| {
                let is_old = match owner {
                    Owner::Change(change) => undone.contains(change),
                    Owner::Import(names) => {
                        self.is_deleted || names.iter().any(|it| old_words.contains(it.as_str()))
                    }
                };
                is_old == (*side == Side::Old)
            });
            if is_on {
                text += piece;
            } else if self.language.is_some() {
                text.extend(piece.bytes().map(|it| if it == b'\n' { '\n' } else { ' ' }));
            }
        }
        if self.language == Some(Language::Go) {
            text = go::without_unused_imports(&text, self.pieces.iter().map(|it| &*it.text));
        }
        Some(text)
    }
}

/// A file that is no source code has one edit for each hunk.
fn by_hunks(file: &File, diff: &FileDiff) -> Vec<Piece> {
    let lines = diff
        .texts
        .as_ref()
        .map(|text| Vec::from_iter(text.as_deref().unwrap_or_default().split_inclusive('\n')));
    let text = |side: Side, numbers: Range<u32>| {
        let indices = numbers.start as usize - 1..numbers.end as usize - 1;
        lines[side].get(indices).unwrap_or_default().concat()
    };
    let (mut pieces, mut next) = (Vec::new(), 1);
    for (hunk, &edit) in diff.hunks.iter().zip(&file.edits) {
        pieces.push(Piece { text: text(Side::New, next..hunk.new.start), owner: None });
        pieces.extend(Side::BOTH.map(|side| Piece {
            text: text(side, hunk[side].clone()),
            owner: Some((side, Owner::Change(change_of(edit)))),
        }));
        next = hunk.new.end;
    }
    let end = lines.new.len() as u32 + 1;
    pieces.push(Piece { text: text(Side::New, next..end), owner: None });
    pieces
}

/// What differs and is no edit, such as a test or an item that moved, stays as it is today.
fn by_tokens(
    files: &Files<'_>,
    file: &File,
    diff: &FileDiff,
    outlines: Both<&Outline>,
) -> Vec<Piece> {
    let versions = Both::from_fn(|side| Version {
        text: diff.texts[side].as_deref().unwrap_or_default(),
        tokens: &outlines[side].tokens,
        edits: edits_of_tokens(files, file, side, outlines[side]),
    });
    let imported_today = imported_words(outlines.new);
    let owner = |edit: EditId| match is_import(files, edit) {
        true => {
            let tokens = files.edits[edit].tokens(file, Side::Old);
            let names = tokens.flat_map(|it| words(&it.text));
            Owner::Import(names.filter(|it| !imported_today.contains(it)).map(Into::into).collect())
        }
        false => Owner::Change(change_of(edit)),
    };
    let mut pieces = Vec::new();
    let mut add = |side: Side, tokens: Range<usize>| {
        let edit = versions[side].edits[tokens.start];
        if edit.is_some() || side == Side::New {
            let owner = edit.map(|it| (side, owner(it)));
            pieces.push(Piece { text: versions[side].text_of(tokens), owner });
        }
    };

    let unedited = versions.as_ref().map(|version| {
        let tokens = version.tokens.iter().enumerate();
        let unedited = tokens.filter(|(index, _)| version.edits[*index].is_none());
        Vec::from_iter(unedited.map(|(index, token)| (index, token.text.as_str())))
    });
    let ends = versions.as_ref().map(|it| it.tokens.len());
    let mut start = Both::<usize>::default();
    for anchor in sequences::common(&unedited).into_iter().chain([ends]) {
        let runs = Both::from_fn(|side| versions[side].runs(start[side]..anchor[side]));
        interleave(runs.as_ref().map(Vec::as_slice), &mut add);
        if anchor != ends {
            add(Side::New, anchor.new..anchor.new + 1);
        }
        start = anchor.map(|it| it + 1);
    }
    pieces.push(Piece { text: "\n".to_owned(), owner: None });
    pieces
}

type Run = (Range<usize>, Option<EditId>);

/// Gives out the runs of both sides, so that the two versions of each edit are adjacent.
fn interleave(runs: Both<&[Run]>, add: &mut impl FnMut(Side, Range<usize>)) {
    let keyed = runs.map(|runs| Vec::from_iter(runs.iter().map(|it| it.1).enumerate()));
    let mut start = Both::<usize>::default();
    for pair in sequences::common(&keyed).into_iter().chain([runs.map(<[_]>::len)]) {
        for side in Side::BOTH {
            runs[side][start[side]..pair[side]].iter().for_each(|it| add(side, it.0.clone()));
        }
        for side in Side::BOTH {
            runs[side].get(pair[side]).into_iter().for_each(|it| add(side, it.0.clone()));
        }
        start = pair.map(|it| it + 1);
    }
}

impl Version<'_> {
    fn runs(&self, tokens: Range<usize>) -> Vec<Run> {
        let mut start = tokens.start;
        let runs = self.edits[tokens].chunk_by(PartialEq::eq).map(|run| {
            start += run.len();
            (start - run.len()..start, run[0])
        });
        runs.collect()
    }

    /// With the space and comments before them.
    fn text_of(&self, tokens: Range<usize>) -> String {
        let end_of = |index: usize| self.tokens[index].offset + self.tokens[index].text.len();
        let end = end_of(tokens.end - 1);
        match tokens.start.checked_sub(1) {
            Some(before) => self.text[end_of(before)..end].to_owned(),
            None => format!("\n{}", self.text[..end].trim_start_matches('\u{feff}')),
        }
    }
}

/// A closing bracket that is in no statement comes and goes with the one that opened it.
fn edits_of_tokens(
    files: &Files<'_>,
    file: &File,
    side: Side,
    outline: &Outline,
) -> Vec<Option<EditId>> {
    let mut of_statements = vec![None; outline.tokens.len()];
    for (id, statement) in &outline.statements {
        let edit = file.edit_of[side][id].filter(|&it| files.edits[it].nature != Nature::Test);
        of_statements[statement.tokens.clone()].fill(Some(edit));
    }
    let (mut open, mut last) = (Vec::new(), None);
    let edits = outline.tokens.iter().zip(of_statements).map(|(token, own)| {
        let opener = token.is_any(&[")", "]", "}"]).then(|| open.pop().flatten());
        let of_block = opener.map(|edit| edit.filter(|&it| !keeps_its_block(files, it)));
        last = own.or(of_block).unwrap_or(last);
        open.extend(token.is_any(&["(", "[", "{"]).then_some(last));
        last
    });
    edits.collect()
}

fn imported_words(outline: &Outline) -> FxHashSet<&str> {
    let arranging = outline.statements.iter().filter(|(_, it)| it.kind == StatementKind::Structure);
    let tokens = arranging.flat_map(|(id, _)| outline.tokens_of(id));
    tokens.filter(|it| it.kind != TokenKind::Punct).flat_map(|it| words(&it.text)).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|it| !it.is_empty())
}
