//! Says in a few words how two builds' outputs differ.

use serde::{Deserialize, Serialize};

use super::outputs::Outputs;
use crate::Both;

/// How much of a line is kept before the first byte that differs, and from it on.
const BYTES_BEFORE: usize = 24;
const BYTES_AFTER: usize = 40;

/// The first place at which two builds' outputs differ.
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
    let shared = bytes.old.iter().zip(bytes.new).take_while(|(old, new)| old == new).count();
    let line_start = memchr::memrchr(b'\n', &bytes.old[..shared]).map_or(0, |at| at + 1);
    let start = line_start.max(shared.saturating_sub(BYTES_BEFORE));
    let Both { old, new } = bytes.map(|bytes| {
        let line_end =
            memchr::memchr(b'\n', &bytes[shared..]).map_or(bytes.len(), |at| shared + at);
        let end = line_end.min(shared + BYTES_AFTER);
        let [before, after] =
            [start > line_start, end < line_end].map(|it| if it { "…" } else { "" });
        format!("{before}{}{after}", String::from_utf8_lossy(&bytes[start..end]))
    });
    Some(FirstDifference { output: output.to_owned(), old, new })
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
}
