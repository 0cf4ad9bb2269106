//! Test binaries: modules that hold their own tests, and a harness that runs them.
//!
//! The harness is asked for its list, and then for one test in each fresh instance. Calling the
//! test functions directly was declined: it would skip the set-up that a harness does for them.

mod binary;
mod should_panic;
mod surroundings;

use std::sync::Arc;

pub use binary::TestBinary;
pub use should_panic::ExpectedPanic;
pub(crate) use should_panic::{FAILED, panic_message};
pub use surroundings::{FileKind, FileNode, FileTree, LazyBytes, Surroundings};

use crate::suite::{Bytes, Test};
use crate::wasm::module::Module;

/// Names the test to a program without a harness, which may hold several, as one of doctests does.
pub const TEST_VARIABLE: &str = "WASM_RIPPLE_TEST";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harness {
    /// Rust's.
    Libtest,
    Go,
    /// None: a run of the program is a test, which passes if it exits with 0.
    Program,
}

/// The tests that a harness can be asked to list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    All,
    Ignored,
    ExpectingNoPanic,
}

impl TestBinary {
    /// The run that prints a list, unless the harness makes no such distinction.
    pub fn listing(self: &Arc<Self>, listing: Listing) -> Option<Test> {
        let args: &[&str] = match (self.harness, listing) {
            (Harness::Libtest, Listing::All) => &["--list", "--format=terse"],
            (Harness::Libtest, Listing::Ignored) => &["--list", "--format=terse", "--ignored"],
            (Harness::Libtest, Listing::ExpectingNoPanic) => {
                &["--list", "--format=terse", "-Zunstable-options", "--exclude-should-panic"]
            }
            (Harness::Go, Listing::All) => &["-test.list=."],
            (Harness::Go | Harness::Program, _) => return None,
        };
        let mut test = self.run("", args.iter().map(|&arg| arg.to_owned()).collect());
        test.env.insert("RUSTC_BOOTSTRAP".to_owned(), "1".to_owned());
        Some(test)
    }
}

impl Harness {
    /// Goes by the names of options that the harness reads, which stripping leaves in.
    pub fn of(module: &Module) -> Option<Harness> {
        module.exported_function(module.command())?;
        let marks = [("RUST_TEST_NOCAPTURE", Harness::Libtest), ("test.paniconexit0", Harness::Go)];
        marks.into_iter().find(|(mark, _)| mentions(module, mark)).map(|(_, harness)| harness)
    }

    /// The names in a list, without benchmarks. `is_constant` says whether the module has a text.
    pub fn names(self, list: &[u8], is_constant: impl Fn(&str) -> bool) -> Vec<String> {
        let list = String::from_utf8_lossy(list);
        let names = list.lines().filter_map(|line| match self {
            Harness::Libtest | Harness::Program => line.strip_suffix(": test"),
            // `TestMain` may print lines of its own, and may not end the last. But the runtime's
            // table of functions has each test's name, between its package's and a NUL.
            Harness::Go => line.char_indices().map(|(start, _)| &line[start..]).find(|name| {
                ["Test", "Example", "Fuzz"].iter().any(|prefix| name.starts_with(prefix))
                    && *name != "TestMain"
                    && is_constant(&format!(".{name}\0"))
            }),
        });
        names.map(str::to_owned).collect()
    }

    /// The arguments that run one test.
    fn args_for(self, name: &str) -> Vec<String> {
        match self {
            Harness::Libtest => vec![name.into(), "--exact".into(), "--nocapture".into()],
            Harness::Go => vec![format!("-test.run=^{name}$"), "-test.paniconexit0".into()],
            Harness::Program => Vec::new(),
        }
    }

    /// Standard output without the harness's counts and times.
    pub fn without_chatter(self, stdout: &[u8]) -> Bytes {
        match self {
            Harness::Libtest => {
                let summary = memchr::memmem::rfind(stdout, b"\ntest result: ");
                let is_last = |&start: &usize| !stdout[start..].trim_ascii().contains(&b'\n');
                stdout[..summary.filter(is_last).unwrap_or(stdout.len())].into()
            }
            Harness::Go => {
                let lines = stdout.split_inclusive(|&byte| byte == b'\n').map(without_duration);
                lines.flatten().collect::<Vec<_>>().concat().into()
            }
            Harness::Program => stdout.into(),
        }
    }
}

/// Whether a text is among a module's constants.
pub fn mentions(module: &Module, text: &str) -> bool {
    let finder = memchr::memmem::Finder::new(text);
    module.data.keys().any(|data| finder.find(module.data_bytes(data)).is_some())
}

/// Cuts the time from a line such as `--- FAIL: TestParse (0.25s)`.
fn without_duration(line: &[u8]) -> [&[u8]; 2] {
    let is_result = line.trim_ascii_start().starts_with(b"--- FAIL: ") && line.ends_with(b"s)\n");
    match memchr::memmem::rfind(line, b" (").filter(|_| is_result) {
        Some(duration) => [&line[..duration], b"\n"],
        None => [line, b""],
    }
}

#[cfg(test)]
mod tests {
    use super::Harness;

    fn quiet(harness: Harness, stdout: &str) -> String {
        String::from_utf8(harness.without_chatter(stdout.as_bytes()).to_vec()).unwrap()
    }

    #[test]
    fn counts_and_times_are_chatter() {
        let libtest = "test a ... ok\n\ntest result: ok. 1 passed; 4 filtered out\n\n";
        assert_eq!(quiet(Harness::Libtest, libtest), "test a ... ok\n");
        let go = "--- FAIL: TestA (0.25s)\n    --- FAIL: TestA/b (0.00s)\nFAIL\n";
        assert_eq!(quiet(Harness::Go, go), "--- FAIL: TestA\n    --- FAIL: TestA/b\nFAIL\n");
    }

    #[test]
    fn what_a_test_prints_is_kept() {
        let aborted = "test a ... \ntest result: 3\nmore\n";
        assert_eq!(quiet(Harness::Libtest, aborted), aborted);
        assert_eq!(quiet(Harness::Go, "took (3s)\n"), "took (3s)\n");
    }

    #[test]
    fn only_tests_are_listed() {
        assert_eq!(Harness::Libtest.names(b"a::b: test\nc: benchmark\n", |_| true), ["a::b"]);
        let go = b"Testing\nTest set-up... TestA\nBenchmarkB\nExample_c\n";
        let is_constant = |text: &str| "a.TestA\0a.BenchmarkB\0a.Example_c\0".contains(text);
        assert_eq!(Harness::Go.names(go, is_constant), ["TestA", "Example_c"]);
    }
}
