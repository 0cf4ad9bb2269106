//! Two versions of a file, and the runs of lines in which they differ.

use std::ops::Range;

use imara_diff::{Algorithm, InternedInput};
use serde::{Deserialize, Serialize};

use crate::{Both, Side};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct FileDiff {
    pub path: String,
    /// Nothing where the file is absent, or is not text.
    pub texts: Both<Option<String>>,
    /// Line numbers, from 1. A side that has no lines in a hunk has an empty range where they would be.
    pub hunks: Vec<Both<Range<u32>>>,
}

/// What became of one hunk of the source diff. Its lines are in the new file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct AccountedHunk {
    pub file: String,
    pub line: u32,
    pub end_line: u32,
    pub account: Account,
    /// For a hunk with the same code, where LCOV was asked for: each of its lines that has code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<LineCount>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct LineCount {
    pub line: u32,
    /// How many tests run it.
    pub tests: u32,
}

impl AccountedHunk {
    /// Adds what other tests did.
    pub fn add(&mut self, count: LineCount) {
        match self.lines.binary_search_by_key(&count.line, |it| it.line) {
            Ok(at) => self.lines[at].tests = self.lines[at].tests.saturating_add(count.tests),
            Err(at) => self.lines.insert(at, count),
        }
    }
}

/// A hunk that holds several edits has the first of these that any of them has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub enum Account {
    /// It is a change, or part of one.
    Change,
    /// It compiles to the code that was there before.
    SameCode,
    TestCode,
    /// Comments, layout, imports and the like, from which nothing follows.
    NoCode,
    NotInBuild,
}

impl FileDiff {
    /// Line endings and byte order marks make no difference. The hunks are those that git gives.
    pub fn new(path: String, texts: Both<Option<String>>) -> FileDiff {
        let mut input = InternedInput::<&str>::default();
        input.update_before(lines(&texts.old));
        input.update_after(lines(&texts.new));
        let mut diff = imara_diff::Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_lines(&input);
        let from_one = |lines: Range<u32>| lines.start + 1..lines.end + 1;
        let hunks = diff.hunks().map(|it| Both { old: it.before, new: it.after }.map(from_one));
        FileDiff { path, hunks: hunks.collect(), texts }
    }

    /// The index of the hunk that holds a line.
    pub fn hunk_at(&self, side: Side, line: u32) -> Option<usize> {
        let index = self.hunks.partition_point(|hunk| hunk[side].end <= line);
        self.hunks.get(index).filter(|hunk| hunk[side].contains(&line)).map(|_| index)
    }

    /// The number that a line has on the other side. An edited one gets the start of its hunk.
    pub fn counterpart(&self, side: Side, line: u32) -> u32 {
        let next = self.hunks.partition_point(|hunk| hunk[side].start <= line);
        match self.hunks[..next].last() {
            None => line,
            Some(hunk) if hunk[side].contains(&line) => hunk[side.other()].start,
            Some(hunk) => line - hunk[side].end + hunk[side.other()].end,
        }
    }

    /// For a file that is known to differ: if no line shows that, the whole of it is one hunk.
    pub fn or_whole_file(mut self) -> FileDiff {
        let is_binary = self.texts == Both::default();
        if self.hunks.is_empty() && (is_binary || !self.texts.agree()) {
            self.hunks.push(Both::from_fn(|side| 1..1 + self.line_count(side).max(1)));
        }
        self
    }

    /// A line of the new file, or its last where that would be past the end.
    pub fn nearest_line(&self, line: u32) -> u32 {
        line.min(self.line_count(Side::New)).max(1)
    }

    pub fn line_count(&self, side: Side) -> u32 {
        lines(&self.texts[side]).count() as u32
    }
}

fn lines(text: &Option<String>) -> std::str::Lines<'_> {
    text.as_deref().unwrap_or_default().trim_start_matches('\u{feff}').lines()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_keep_their_counterparts_around_hunks() {
        let texts = Both { old: "a\nb\nc\nd\n", new: "\u{feff}x\r\ny\r\na\r\nb\r\nd" };
        let diff = FileDiff::new(String::new(), texts.map(|it| Some(it.to_owned())));
        assert_eq!(diff.hunks, [Both { old: 1..1, new: 1..3 }, Both { old: 3..4, new: 5..5 }]);
        assert_eq!([1, 2, 3, 4].map(|line| diff.counterpart(Side::Old, line)), [3, 4, 5, 5]);
        assert_eq!([2, 3, 5].map(|line| diff.hunk_at(Side::New, line)), [Some(0), None, None]);
    }
}
