//! Says in a few words how two builds' outputs differ.

use imara_diff::{Algorithm, InternedInput};
use serde::{Deserialize, Serialize};

use super::outputs::Outputs;
use crate::Both;

/// How much of a line is kept before the first byte that differs, and from it on.
const BYTES_BEFORE: usize = 24;
const BYTES_AFTER: usize = 40;
/// How many lines are compared, from the first that differs.
const LINES_COMPARED: usize = 200;

/// The first line that the builds give in different ways. Failing that, the first that one of them
/// lacks, for which it has an empty text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct FirstDifference {
    /// Such as `stdout`, `result 2` or `file out.txt`.
    pub output: String,
    pub old: String,
    pub new: String,
}

impl FirstDifference {
    pub fn of(outputs: Both<&Outputs>) -> Option<FirstDifference> {
        let calls = outputs.old.results.len().min(outputs.new.results.len());
        let result = (0..calls).find(|&call| !outputs.map(|it| &it.results[call]).agree());
        let of_result = |call: usize| {
            let texts = outputs.map(|it| it.results[call].to_string());
            between(&format!("result {}", call + 1), texts.as_ref().map(String::as_bytes))
        };
        let of_file = |path: &String| {
            let contents = outputs.map(|it| it.files.get(path).and_then(Option::as_deref));
            between(&format!("file {path}"), contents.map(|it| it.unwrap_or(b"(none)")))
        };
        let endings = outputs.map(|it| it.ending.to_string());
        (result.and_then(of_result))
            .or_else(|| between("stdout", outputs.map(|it| &it.stdout[..])))
            .or_else(|| between("stderr", outputs.map(|it| &it.stderr[..])))
            .or_else(|| between("imports", outputs.map(|it| &it.imports[..])))
            .or_else(|| outputs.old.files.keys().chain(outputs.new.files.keys()).find_map(of_file))
            .or_else(|| between("ending", endings.as_ref().map(String::as_bytes)))
    }
}

fn between(output: &str, bytes: Both<&[u8]>) -> Option<FirstDifference> {
    if bytes.agree() {
        return None;
    }
    let start = memchr::memrchr(b'\n', &bytes.old[..shared_bytes(bytes)]).map_or(0, |at| at + 1);
    let lines = bytes.map(|bytes| bytes[start..].split(|&it| it == b'\n').take(LINES_COMPARED));
    let lines = differing_lines(lines.map(Vec::from_iter));
    let shared = shared_bytes(lines);
    let start = shared.saturating_sub(BYTES_BEFORE);
    let Both { old, new } = lines.map(|line| {
        let end = line.len().min(shared + BYTES_AFTER);
        let [before, after] = [start > 0, end < line.len()].map(|it| if it { "…" } else { "" });
        format!("{before}{}{after}", String::from_utf8_lossy(&line[start..end]))
    });
    Some(FirstDifference { output: output.to_owned(), old, new })
}

/// A value that has changed says more than a further call or log line before it.
fn differing_lines(lines: Both<Vec<&[u8]>>) -> Both<&[u8]> {
    let mut input = InternedInput::<&[u8]>::default();
    input.update_before(lines.old.iter().copied());
    input.update_after(lines.new.iter().copied());
    let edits = imara_diff::Diff::compute(Algorithm::Myers, &input);
    let hunks = Vec::from_iter(edits.hunks().map(|it| {
        let ranges = Both { old: it.before, new: it.after };
        Both::from_fn(|side| &lines[side][ranges[side].start as usize..ranges[side].end as usize])
    }));
    let replaced = hunks.iter().find_map(|hunk| {
        let old = *hunk.old.first()?;
        let pairs = hunk.new.iter().rev().map(|&new| Both { old, new });
        pairs.max_by_key(|&pair| shared_bytes(pair))
    });
    let first = || hunks.first().map(|hunk| hunk.map(|it| it.first().copied().unwrap_or_default()));
    replaced.or_else(first).unwrap_or_default()
}

fn shared_bytes(bytes: Both<&[u8]>) -> usize {
    bytes.old.iter().zip(bytes.new).take_while(|(old, new)| old == new).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_cut_around_the_first_byte_that_differs() {
        let texts = Both { old: "0.3\nmore", new: "0.30000000000000004" }
            .map(|it| format!("a\n{}{it}", "x".repeat(99)));
        let found = between("stdout", texts.as_ref().map(String::as_bytes)).unwrap();
        let kept = format!("…{}0.3", "x".repeat(21));
        assert_eq!((found.old, found.new), (kept.clone(), kept + "0000000000000004"));
    }

    #[test]
    fn a_changed_line_is_preferred_to_added_ones() {
        let lines = |old: &str, new: &str| {
            let found = between("stdout", Both { old, new }.map(str::as_bytes)).unwrap();
            [found.old, found.new]
        };
        assert_eq!(lines("a\nb\nsum 3\n", "a\nlog\nb\nsize 2\nsum 30\n"), ["sum 3", "sum 30"]);
        assert_eq!(lines("a\nb\n", "a\nlog\nb\n"), ["", "log"]);
    }
}
