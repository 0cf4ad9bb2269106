//! In a test binary, a change is test code only if nothing that is tested can see it.

use ripple_core::Both;
use ripple_core::diff::{Diff, changes_in_test_code};
use ripple_core::suite::harness::Harness;
use ripple_tests::rebuilds::{Recipe, Replacement};

use super::load;

const MANGLINGS: [Recipe; 2] = [
    Recipe::new("ranks.rs", &["-g", "--test"]),
    Recipe::new("ranks.rs", &["-g", "--test", "-Csymbol-mangling-version=v0"]),
];
const TESTS: [&str; 4] = ["is_first", "is_worst", "tests::agrees", "tests::added"];

/// How many changes there are in tests, and how many elsewhere.
fn counts(recipe: Recipe, edits: &[Replacement<'_>]) -> (usize, usize) {
    let paths = Both { old: recipe.build(&[]), new: recipe.build(edits) };
    let diff = Diff::new(paths.map(|path| load(&path)));
    let in_tests = changes_in_test_code(&diff, Harness::Libtest, &TESTS.map(str::to_owned)).len();
    (in_tests, diff.changes.len() - in_tests)
}

#[test]
fn what_tests_share_with_the_program_is_not_test_code() {
    let renamed = [("\"is_first\"", "\"is_worst\""), ("fn is_first", "fn is_worst")];
    let edits = [&[("22, 33", "23, 33")][..], &renamed, &[("(2)", "(3)")], &[("> 7", "> 8")]];
    for (recipe, edits) in MANGLINGS.into_iter().flat_map(|it| edits.map(|edits| (it, edits))) {
        assert_eq!(counts(recipe, edits).1, 1, "{recipe:?} {edits:?}");
    }
}

#[test]
fn an_edited_or_added_test_is_test_code() {
    let edits = [
        ("len(), 8", "len(), 9"),
        ("is lost", "is gone"),
        ("mod tests {", "mod tests {\n    #[test]\n    fn added() { println!(\"{:?}\", 0.5) }"),
    ];
    for (recipe, edit) in MANGLINGS.into_iter().flat_map(|it| edits.map(|edit| (it, edit))) {
        let (in_tests, elsewhere) = counts(recipe, &[edit]);
        assert!(in_tests > 0 && elsewhere == 0, "{recipe:?} {edit:?}: {in_tests}, {elsewhere}");
    }
}
