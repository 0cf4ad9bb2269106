//! An edit that alters only literals is no refactoring, so the old text is a slip of the new. That
//! gives a mutant to lines such as `const LIMIT: u32 = 40` and `greet("hello")`, which have no other.
//! It needs no run of its own: the comparison with the base has tried it.

use super::find::skipped_tokens;
use super::slips::quoted;
use super::source::{Code, Span};
use super::{Mutant, MutantKind};
use crate::diff::edits::FileDiff;
use crate::diff::{Change, Place};
use crate::wasm::source::syntax::{Language, Outline, Token, TokenKind};
use crate::{Both, Side};

pub struct EditedLiterals<'a> {
    diff: &'a FileDiff,
    code: Both<Code<'a>>,
    /// For each token of the new file.
    is_skipped: Vec<bool>,
}

impl<'a> EditedLiterals<'a> {
    /// Gives the mutants of those changes that lie in the file and alter only literals. Each has
    /// its change's id.
    pub fn find<'b>(diff: &FileDiff, changes: impl Iterator<Item = &'b Change>) -> Vec<Mutant> {
        let changes =
            Vec::from_iter(changes.filter(|it| it.place.file.as_ref() == Some(&diff.path)));
        let texts = diff.texts.as_ref().map(Option::as_deref).transpose();
        let Some((texts, language)) =
            texts.zip(Language::of(&diff.path)).filter(|_| !changes.is_empty())
        else {
            return Vec::new();
        };
        let outlines = texts.map(|text| Outline::new(text, language));
        let code = Both::from_fn(|side| Code::new(texts[side], &outlines[side]));
        let file = EditedLiterals { diff, is_skipped: skipped_tokens(&code.new), code };
        changes.into_iter().filter_map(|change| file.mutant(change)).collect()
    }

    fn mutant(&self, change: &Change) -> Option<Mutant> {
        let line = change.place.line?;
        let lines = line..change.end_line.unwrap_or(line) + 1;
        let mut edited = Vec::new();
        for hunk in &self.diff.hunks {
            if hunk.new.start < lines.end && lines.start < hunk.new.end {
                let spans =
                    Both::from_fn(|side| self.tokens_on(side, hunk[side].start, hunk[side].end));
                spans.as_ref().map(Span::len).agree().then_some(())?;
                let pairs = spans.old.zip(spans.new).map(|(old, new)| Both { old, new });
                edited.extend(pairs.filter(|it| {
                    lines.contains(&self.code.new.position(it.new).0)
                        && self.code.old.word(it.old) != self.code.new.word(it.new)
                }));
            }
        }
        let is_slip = |it: &Both<usize>| {
            Side::BOTH.into_iter().all(|side| is_literal(&self.code[side].tokens[it[side]]))
                && !self.is_skipped[it.new]
        };
        let (first, last) =
            edited.first().zip(edited.last()).filter(|_| edited.iter().all(is_slip))?;
        let Both { old, new } =
            Both::from_fn(|side| self.code[side].source(first[side]..last[side] + 1));
        Some(Mutant {
            id: change.id.clone(),
            kind: MutantKind::Constant,
            place: Place {
                line: Some(self.code.new.position(first.new).0),
                ..change.place.clone()
            },
            column: Some(self.code.new.column(first.new)),
            original: Some(new.to_owned()),
            replacement: Some(old.to_owned()),
            description: format!("{} could still be {}", quoted(new), quoted(old)),
        })
    }

    fn tokens_on(&self, side: Side, first_line: u32, end_line: u32) -> Span {
        let before = |line| self.code[side].tokens.partition_point(|it| it.line < line);
        before(first_line)..before(end_line)
    }
}

fn is_literal(token: &Token) -> bool {
    matches!(token.kind, TokenKind::Number | TokenKind::Text) || token.is_any(&["true", "false"])
}
