//! Tells changes to the tests from changes to what they test. When unsure, it is the latter.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Harness, mentions};
use crate::Side;
use crate::matching::{ChangeId, Diff, Seed, State};
use crate::module::{ConstOp, FuncId, Module, Placement};
use crate::report::{ChangeKind, Place};
use crate::source::Location;

/// `tests` are the names that either build lists.
pub fn changes_in_test_code(diff: &Diff, harness: Harness, tests: &[String]) -> BTreeSet<ChangeId> {
    let tests = tests.iter().map(String::as_str).collect();
    let code = diff.modules.as_ref().map(|module| TestCode::new(module, harness, &tests));
    let is_test_code = |place: &Place| code[place.side].holds(place);
    let changes = diff.changes.iter().filter(|(_, change)| is_test_code(&change.place));
    let mut found: BTreeSet<ChangeId> = changes.map(|(id, _)| id).collect();
    // A test that is added or removed also has a slot in the table.
    for side in Side::BOTH {
        for Seed { change, state } in &diff.seeds[side] {
            if let State::Table(_, slots) = state
                && diff.changes[*change].kind == ChangeKind::Table
                && let Some(function) = function_in_slot(&diff.modules[side], slots.start)
                && diff.functions.partner(side, function).is_none()
                && code[side].functions.contains_key(&diff.modules[side].function_name(function))
            {
                found.insert(*change);
            }
        }
    }
    found
}

struct TestCode<'a> {
    module: &'a Module,
    harness: Harness,
    /// The functions that are test code by their names.
    functions: FxHashMap<String, Vec<FuncId>>,
    /// The `tests` folder, for a Rust integration test.
    folder: Option<&'a str>,
    may_inline: bool,
}

impl<'a> TestCode<'a> {
    fn new(module: &'a Module, harness: Harness, tests: &FxHashSet<&str>) -> TestCode<'a> {
        let mut functions = FxHashMap::<_, Vec<_>>::default();
        let mut folder = None;
        for function in module.functions.keys() {
            let name = module.function_name(function);
            let is_test_code = match harness {
                Harness::Libtest => is_rust_test_code(&name, tests),
                Harness::Go => is_go_test_code(&name, tests),
            };
            if harness == Harness::Libtest && path_in_crate(&name) == "main" {
                folder = start(module, function).and_then(|it| tests_folder(module.path(it.file)));
            }
            if is_test_code {
                functions.entry(name).or_default().push(function);
            }
        }
        // Go records its flags in the binary.
        let flags = ["-gcflags=-l\n", "-gcflags=all=-l\n", "-gcflags=\"all=-N -l\"\n"];
        let may_inline = harness != Harness::Go || !flags.iter().any(|it| mentions(module, it));
        TestCode { module, harness, functions, folder, may_inline }
    }

    fn holds(&self, place: &Place) -> bool {
        let functions = place.function.as_ref().and_then(|name| self.functions.get(name));
        match (place.file.as_deref().zip(place.line), self.harness) {
            // Without lines, what was inlined into a test cannot be told from the test.
            (None, _) => functions.is_some() && !self.may_inline,
            (Some((file, _)), Harness::Go) => {
                file.ends_with("_test.go") || file.ends_with("_testmain.go")
            }
            (Some((file, line)), Harness::Libtest) => {
                self.folder.is_some_and(|folder| file.starts_with(folder))
                    || functions.into_iter().flatten().any(|&it| self.is_own_line(it, file, line))
            }
        }
    }

    /// A test function also holds the code that was inlined into it, and the macros that it uses.
    fn is_own_line(&self, function: FuncId, file: &str, line: u32) -> bool {
        let module = self.module;
        start(module, function).is_some_and(|start| {
            let is_at_line = |node| {
                let frames = module.frames(function, node);
                frames.last().is_some_and(|it| (it.file, it.line) == (start.file, line))
            };
            module.path(start.file) == file
                && (line == start.line
                    || line > start.line && module.body(function).instructions().any(is_at_line))
        })
    }
}

/// A function's line table may begin only at its first instruction.
fn start(module: &Module, function: FuncId) -> Option<Location> {
    module.innermost_frame_in(module.functions[function].code.start as u32, |_| true).or_else(
        || {
            let mut nodes = module.body(function).instructions();
            nodes.find_map(|node| module.frames(function, node).pop().filter(|it| it.line > 0))
        },
    )
}

fn function_in_slot(module: &Module, slot: u64) -> Option<FuncId> {
    module.elements.values().find_map(|element| {
        let Placement::Active { offset, .. } = &element.placement else { return None };
        let index = slot.checked_sub(offset.evaluate(|_| 0, |_| 0) as u64)?;
        match element.items.get(index as usize)?.0[..] {
            [ConstOp::Function(function)] => Some(function),
            _ => None,
        }
    })
}

/// The `main` that runs the tests, each test with what is nested in it, and modules of tests.
fn is_rust_test_code(name: &str, tests: &FxHashSet<&str>) -> bool {
    let path = path_in_crate(name);
    let mut parents = path.match_indices("::").map(|(end, _)| &path[..end]);
    let is_test_module =
        |parent: &str| matches!(parent.rsplit("::").next(), Some("test" | "tests"));
    path == "main"
        || tests.contains(path)
        || parents.any(|it| tests.contains(it) || is_test_module(it))
}

/// Without the crate and any type arguments. For a trait's method, it is the path of the type.
fn path_in_crate(name: &str) -> &str {
    let path = name.trim_start_matches('<').split(['<', '>', ' ']).next().unwrap_or_default();
    path.split_once("::").map_or("", |(_, path)| path.trim_end_matches("::"))
}

/// Cargo's integration tests start at `tests/NAME.rs` or `tests/NAME/main.rs`.
fn tests_folder(root: &str) -> Option<&str> {
    let (start, _) = root.rmatch_indices("tests").find(|&(start, _)| {
        (start == 0 || root[..start].ends_with(['/', '\\']))
            && root[start + 5..].starts_with(['/', '\\'])
    })?;
    let (folder, rest) = root.split_at(start + "tests/".len());
    let parts: Vec<&str> = rest.split(['/', '\\']).collect();
    matches!(parts[..], [_] | [_, "main.rs"] if parts[0] != "src").then_some(folder)
}

/// `go test` generates the package `main`, and puts external tests in a package `NAME_test`.
fn is_go_test_code(name: &str, tests: &FxHashSet<&str>) -> bool {
    name.starts_with("main.")
        || name
            .split('.')
            .any(|part| part.ends_with("_test") || part == "TestMain" || tests.contains(part))
}

#[cfg(test)]
mod tests {
    use super::{is_go_test_code, is_rust_test_code, tests_folder};

    #[test]
    fn rust_functions_are_told_apart_by_name() {
        let tests = ["parser::parses"].into_iter().collect();
        let is_test_code = |name| is_rust_test_code(name, &tests);
        let test_code = [
            "app::main",
            "app::parser::parses::{{closure}}",
            "app::tests::helper",
            "<app::tests::Mock as app::Store>::get",
        ];
        assert!(test_code.into_iter().all(is_test_code));
        let product = [
            "app::parser::parse",
            "app::Filter::test",
            "app::sort::<app::tests::Mock>",
            "test::run",
        ];
        assert!(!product.into_iter().any(is_test_code));
    }

    #[test]
    fn a_project_inside_a_tests_folder_is_not_test_code() {
        assert_eq!(tests_folder("/app/tests/cli.rs"), Some("/app/tests/"));
        assert_eq!(tests_folder("tests/cli/main.rs"), Some("tests/"));
        assert_eq!(tests_folder("/home/tests/app/src/lib.rs"), None);
        assert_eq!(tests_folder("/home/tests/src/main.rs"), None);
        assert_eq!(tests_folder("/app/contests/lib.rs"), None);
    }

    #[test]
    fn go_functions_are_told_apart_by_name() {
        let tests = ["TestAge"].into_iter().collect();
        assert!(is_go_test_code("example.com_age.TestAge.func1", &tests));
        assert!(is_go_test_code("example.com_age_test.helper", &tests));
        assert!(!is_go_test_code("example.com_age.TestedValue", &tests));
    }
}
