//! Tells changes to the tests from changes to what they test. When unsure, it is the latter.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diff::{Change, ChangeId, ChangeKind, Diff, Place, Seed, State};
use crate::suite::harness::{Harness, mentions};
use crate::wasm::ir::{Callee, Op};
use crate::wasm::module::{ConstOp, FuncId, Module, Placement};
use crate::wasm::source::Location;
use crate::{Both, Side};

/// The ids of those changes. `tests` are the names that either build lists.
pub fn changes_in_test_code(diff: &Diff, harness: Harness, tests: &[String]) -> BTreeSet<String> {
    if let Some(known) = &diff.test_code {
        return known.iter().map(|&id| diff.changes[id].id.clone()).collect();
    }
    let tests = tests.iter().map(String::as_str).collect();
    let code = diff.modules.as_ref().map(|module| TestCode::new(module, harness, &tests));
    let mut bytes = BTreeMap::<ChangeId, Vec<_>>::new();
    for side in Side::BOTH {
        for Seed { change, state } in &diff.seeds[side] {
            if let State::Memory(_, range) = state {
                bytes.entry(*change).or_default().push((side, range.clone()));
            }
        }
    }
    let is_placed_in_test = |change: &Change| code[change.place.side].holds(&change.place);
    // Such data is placed at one of its users, which says nothing of the others.
    let is_unnamed = |change: &Change| change.kind == ChangeKind::Data && change.name.is_none();
    let candidates = diff.changes.iter().filter(|(_, it)| is_unnamed(it) || is_placed_in_test(it));
    let mut found: BTreeSet<ChangeId> = candidates.map(|(id, _)| id).collect();
    found.retain(|id| {
        let ranges = bytes.get(id).into_iter().flatten().cloned();
        let mut in_tests = uses_in_tests(diff, &code, ranges).peekable();
        (in_tests.peek().is_some() || !is_unnamed(&diff.changes[*id]))
            && in_tests.all(|is_in_test| is_in_test)
    });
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
    found.into_iter().map(|id| diff.changes[id].id.clone()).collect()
}

/// For each use of some bytes, whether it is in test code. Other code that only one build has is
/// left out: it runs only by way of a change, which is judged by itself.
fn uses_in_tests(
    diff: &Diff,
    code: &Both<TestCode<'_>>,
    ranges: impl Iterator<Item = (Side, Range<u64>)>,
) -> impl Iterator<Item = bool> {
    let uses = ranges
        .flat_map(|(side, bytes)| diff.layouts[side].all_uses(bytes).map(move |it| (side, it)));
    uses.filter_map(move |(side, used)| {
        let place =
            || diff.layouts[side].place_of(side, used, |file| diff.own_code[side].has_file(file)).0;
        let is_in_test = code[side].main == Some(used.function) || code[side].holds(&place());
        let is_shared = diff.functions.partner(side, used.function).is_some();
        (is_in_test || is_shared).then_some(is_in_test)
    })
}

struct TestCode<'a> {
    module: &'a Module,
    harness: Harness,
    /// The functions that are test code by their names.
    functions: FxHashMap<String, Vec<FuncId>>,
    /// The function that hands libtest its table of tests.
    main: Option<FuncId>,
    /// The `tests` folder, for a Rust integration test.
    folder: Option<&'a str>,
    may_inline: bool,
}

impl<'a> TestCode<'a> {
    fn new(module: &'a Module, harness: Harness, tests: &FxHashSet<&str>) -> TestCode<'a> {
        let mut functions = FxHashMap::<_, Vec<_>>::default();
        let (mut main, mut folder) = (None, None);
        let names = module.functions.keys().filter(|_| harness == Harness::Go);
        let go_tests = go_test_functions(names.map(|it| module.function_name(it)), tests);
        for function in module.functions.keys() {
            let name = module.function_name(function);
            let is_test_code = match harness {
                Harness::Libtest | Harness::Program => {
                    is_rust_test_code(&name, tests) && !may_be_provided(module, function, &name)
                }
                Harness::Go => is_go_test_code(&name, &go_tests),
            };
            if harness == Harness::Libtest && path_in_crate(&name) == "main" {
                folder = start(module, function).and_then(|it| tests_folder(module.path(it.file)));
                main = main.or(starts_libtest(module, function).then_some(function));
            }
            if is_test_code || main == Some(function) {
                functions.entry(name).or_default().push(function);
            }
        }
        // Go records its flags in the binary.
        let flags = ["-gcflags=-l\n", "-gcflags=all=-l\n", "-gcflags=\"all=-N -l\"\n"];
        let may_inline = harness != Harness::Go || !flags.iter().any(|it| mentions(module, it));
        TestCode { module, harness, functions, main, folder, may_inline }
    }

    fn holds(&self, place: &Place) -> bool {
        let functions = place.function.as_ref().and_then(|name| self.functions.get(name));
        match (place.file.as_deref().zip(place.line), self.harness) {
            // Without lines, what was inlined into a test cannot be told from the test.
            (None, _) => functions.is_some() && !self.may_inline,
            // Go's lines are too coarse for that: an inlined comparison gets the line of its `if`.
            (Some((file, _)), Harness::Go) => {
                (file.ends_with("_test.go") && !self.may_inline) || file.ends_with("_testmain.go")
            }
            (Some((file, line)), Harness::Libtest | Harness::Program) => {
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

/// A program's own `main` has the same name as the one that is generated for its tests.
fn starts_libtest(module: &Module, function: FuncId) -> bool {
    module.body(function).nodes.values().any(|node| match node.op {
        Op::Call { callee: Callee::Direct(callee), .. } => {
            module.function_name(callee).starts_with("test::test_main")
        }
        _ => false,
    })
}

/// Rust's v0 mangling names a trait's own methods, and blanket ones, by the type that they serve.
fn may_be_provided(module: &Module, function: FuncId, name: &str) -> bool {
    let symbol = module.functions[function].symbol.as_deref().unwrap_or_default();
    !symbol.starts_with("_ZN") && name.starts_with('<') && name.contains(" as ")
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

/// Each test with what is nested in it, and modules of tests.
fn is_rust_test_code(name: &str, tests: &FxHashSet<&str>) -> bool {
    let path = path_in_crate(name);
    let mut parents = path.match_indices("::").map(|(end, _)| &path[..end]);
    let is_test_module =
        |parent: &str| matches!(parent.rsplit("::").next(), Some("test" | "tests"));
    tests.contains(path) || parents.any(|it| tests.contains(it) || is_test_module(it))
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

/// The whole names of Go's tests. A method can have a test's name, as in `db.Pool.TestConnection`
/// beside `db.TestConnection`. So can a function of another package, and then neither is taken.
fn go_test_functions(
    functions: impl Iterator<Item = String>,
    tests: &FxHashSet<&str>,
) -> FxHashSet<String> {
    let mut owners = BTreeMap::<String, BTreeSet<String>>::new();
    for function in functions {
        let Some((owner, name)) = function.rsplit_once('.') else { continue };
        if name == "TestMain" || tests.contains(name) {
            owners.entry(name.to_owned()).or_default().insert(format!("{owner}."));
        }
    }
    let whole_name = |(name, owners): (String, BTreeSet<String>)| {
        let package = owners.first()?;
        owners.iter().all(|owner| owner.starts_with(package)).then(|| format!("{package}{name}"))
    };
    // With the test in `db_test`, there is a second package, so the method is not taken for it.
    owners.into_iter().filter_map(whole_name).collect()
}

/// `go test` generates the package `main`, and puts external tests in a package `NAME_test`.
fn is_go_test_code(name: &str, tests: &FxHashSet<String>) -> bool {
    let mut outer = name.match_indices('.').map(|(end, _)| &name[..end]);
    name.starts_with("main.")
        || tests.contains(name)
        || outer.any(|outer| outer.ends_with("_test") || tests.contains(outer))
}

#[cfg(test)]
mod tests {
    use super::{go_test_functions, is_go_test_code, is_rust_test_code, tests_folder};

    #[test]
    fn rust_functions_are_told_apart_by_name() {
        let tests = ["parser::parses"].into_iter().collect();
        let is_test_code = |name| is_rust_test_code(name, &tests);
        let test_code = [
            "app::parser::parses::{{closure}}",
            "app::tests::helper",
            "<app::tests::Mock as app::Store>::get",
        ];
        assert!(test_code.into_iter().all(is_test_code));
        let product = [
            "app::main",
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
        let functions = ["example.com_age.TestAge", "example.com_age.__DB_.TestAge"];
        let listed = ["TestAge"].into_iter().collect();
        let tests = go_test_functions(functions.map(String::from).into_iter(), &listed);
        assert!(!is_go_test_code(functions[1], &tests));
        assert!(is_go_test_code("example.com_age.TestAge.func1", &tests));
        assert!(is_go_test_code("example.com_age_test.helper", &tests));
        assert!(!is_go_test_code("example.com_age.TestedValue", &tests));
    }
}
