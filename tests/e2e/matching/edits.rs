//! Programs in six languages, rebuilt with an edit or with none.

use ripple_core::diff::ChangeKind::{self, Code, Data};
use ripple_tests::rebuilds::{Recipe, Replacement};
use ripple_tests::subjects::{self, Level};

use super::{changes, edited_functions};

pub const C: [Recipe; 2] =
    [Recipe::new("stock.c", &["-O0", "-g"]), Recipe::new("stock.c", &["-O2", "-gdwarf-5"])];
pub const SHRUNK_C: Recipe = Recipe::new("stock.c", &["-O2"]).shrunk();
const CPP: [Recipe; 2] =
    [Recipe::new("shapes.cpp", &["-O0", "-g"]), Recipe::new("shapes.cpp", &["-O2", "-g"])];
const RUST: [Recipe; 3] = [
    Recipe::new("stages.rs", &["-g"]),
    Recipe::new("stages.rs", &["-g", "-O"]),
    Recipe::new("stages.rs", &["-g", "-O", "-Clto"]),
];
const SHRUNK_RUST: Recipe = Recipe::new("stages.rs", &["-O"]).shrunk();
const GO: Recipe = Recipe::new("words.go", &[]);
const ZIG: [Recipe; 2] =
    [Recipe::new("words.zig", &["-ODebug"]), Recipe::new("words.zig", &["-OReleaseSafe"])];
const ASSEMBLYSCRIPT: Recipe = Recipe::new("words.as", &["--debug", "--sourceMap"]);

pub const C_COMMENT: Replacement =
    ("  assert(item_count", "  // One.\n  // Two.\n  assert(item_count");
const C_PRICE: &str =
    "static void price(struct item *item, int amount) {\n  item->price = amount;\n}\n";
const RUST_COMMENT: Replacement = ("        assert!(", "        // One.\n        assert!(");

#[test]
fn a_comment_another_folder_and_another_order_are_no_change() {
    let moved_price = format!("{C_PRICE}static void buy(");
    let c_order = [(C_PRICE, ""), ("static void buy(", &moved_price)];
    let c_variables = [("int sold;\n", ""), ("static int vat", "int sold;\nstatic int vat")];
    let spread = "#[inline]\nfn spread(value: u32) -> u32 {\n    value ^ (value >> 3)\n}\n";
    let moved_spread = format!("{spread}trait Stage");
    let rust_order = [(spread, ""), ("trait Stage", &moved_spread)];

    let c_recipes = [C[0], C[1], Recipe::new("stock.c", &["-O0"]), SHRUNK_C];
    expect_none(&c_recipes, &[&[], &[C_COMMENT], &c_order, &c_variables]);
    expect_none(&[RUST[0], RUST[1], RUST[2], SHRUNK_RUST], &[&[RUST_COMMENT], &rust_order]);
    expect_none_from_moving(&CPP, ["struct Circle", "template <"], "struct Square");
    expect_none_from_moving(
        &[GO],
        ["//go:noinline\nfunc bonus", "func main"],
        "//go:noinline\nfunc score",
    );
}

#[test]
#[ignore = "needs Zig and AssemblyScript"]
fn nor_are_they_in_zig_and_assemblyscript() {
    expect_none_from_moving(&ZIG, ["noinline fn bonus", "export fn run"], "noinline fn score");
    let item = ["export function bonus", "export function run"];
    expect_none_from_moving(&[ASSEMBLYSCRIPT], item, "function score");
}

/// Puts a comment before `target`, and then also the text from `start` up to `end`.
fn expect_none_from_moving(recipes: &[Recipe], [start, end]: [&str; 2], target: &str) {
    let source = recipes[0].source(&[]);
    let item = &source[source.find(start).unwrap()..source.find(end).unwrap()];
    let (commented, moved) = (format!("// One.\n{target}"), format!("{item}{target}"));
    expect_none(recipes, &[&[(target, &commented)], &[(item, ""), (target, &moved)]]);
}

/// Each set of edits is built in another folder than the original.
fn expect_none(recipes: &[Recipe], sets: &[&[Replacement]]) {
    let mut wrong = Vec::new();
    for (recipe, edits) in recipes.iter().flat_map(|it| sets.iter().map(move |edits| (it, edits))) {
        let [old, new] = [recipe.build(&[]), recipe.build_in("somewhere/else/entirely", edits)];
        let found = changes(&old, &new).into_iter();
        wrong.extend(found.map(|it| format!("{} {}: {it:?}", old.display(), new.display())));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_test_that_moves_down_a_line_is_no_change_but_one_that_is_ignored_is() {
    let recipe = Recipe::new("checks.rs", &["-g", "--test"]);
    let after = |edit| changes(&recipe.build(&[]), &recipe.build(&[edit])).len();
    assert_eq!(after(("#[test]\nfn adds", "// One.\n#[test]\nfn adds")), 0);
    assert_eq!(after(("#[should_panic]", "#[should_panic] #[ignore]")), 1);
}

/// One edit, on the line of its last replacement. Others only declare what that one uses.
struct Case<'a> {
    edits: &'a [Replacement<'a>],
    kind: ChangeKind,
    /// The end of the name of each function that is edited, where no inlining blurs that.
    functions: Option<&'a [&'a str]>,
}

const fn code<'a>(edits: &'a [Replacement<'a>], functions: &'a [&'a str]) -> Case<'a> {
    Case { edits, kind: Code, functions: Some(functions) }
}

const fn data<'a>(edits: &'a [Replacement<'a>]) -> Case<'a> {
    Case { edits, kind: Data, functions: Some(&[]) }
}

const C_CASES: &[Case] = &[
    code(&[("(100 - discount)", "(99 - discount)")], &["cost"]),
    code(
        &[("  item->price = amount;", "  item->price = amount; puts(\"a new price\");")],
        &["price"],
    ),
    code(
        &[
            ("int sold;", "int visits[5] = {1}; int sold;"),
            ("  item->price = amount;", "  item->price = amount + visits[amount & 3]++;"),
        ],
        &["price"],
    ),
    code(&[("    refused++;", "    sold++;")], &["sell"]),
    code(&[("history[1] += count", "history[2] += count")], &["buy"]),
    data(&[("5, 8, 13", "5, 9, 13")]),
    data(&[("\"enough\"", "\"sufficient\"")]),
    data(&[("\"not in stock\"", "\"out of stock\"")]),
    data(&[("{\"price\", price}", "{\"price\", buy}")]),
];

#[test]
fn an_edit_to_c_is_one_change_on_its_line() {
    expect_each(&C, C_CASES);
    // These functions bring zeroed variables along, which displace the library's others.
    let linking = [("  item->price = amount;", "  item->price = amount; fflush(0); perror(\"\");")];
    expect_each(&C, &[code(&linking, &["price"])]);
}

#[test]
fn an_edit_to_cpp_is_one_change_on_its_line() {
    let cases = [
        code(&[("3.14 * radius", "3.1416 * radius")], &["Circle::area() const"]),
        code(&[("value > 100 ? 100", "value > 90 ? 90")], &["(double)", "(int)"]),
    ];
    expect_each(&CPP, &cases);
}

const RUST_CASES: &[Case] = &[
    code(&[("wrapping_add(7)", "wrapping_sub(9)")], &["apply"]),
    // The closure is also inlined into the shim that calls it by value.
    Case {
        edits: &[("rotate_left(5) ^ seed", "rotate_left(5) | seed")],
        kind: Code,
        functions: None,
    },
    code(&[("wrapping_mul(31)", "wrapping_mul(37)")], &["total", "total"]),
    Case { edits: &[("value >> 3", "value >> 4")], kind: Code, functions: None },
];

#[test]
fn other_instances_of_a_generic_library_belong_to_the_edit_that_calls_them() {
    let edits = [("= values.map(|value| mix", "= values.skip(1).map(|value| mix")];
    expect_each(&RUST[..1], &[Case { edits: &edits, kind: Code, functions: None }]);
}

#[test]
fn an_edit_to_rust_is_one_change_on_its_line() {
    expect_each(&RUST, RUST_CASES);
    // This takes the address of `limit`, which moves it into the frame on every line that uses it.
    let printing =
        [("    total(describe(", "    black_box(format!(\"{limit}\")); total(describe(")];
    expect_each(&RUST[..1], &[code(&printing, &["run"])]);
}

#[test]
fn an_edit_stays_in_its_function_after_wasm_opt_strips_the_names() {
    expect_each(&[SHRUNK_C], C_CASES);
    expect_each(&[SHRUNK_RUST], &RUST_CASES[..3]);
    // The pointer takes a slot of the table, and so moves those of the formatters.
    let pointer = [("wrapping_add(7)", "wrapping_add(black_box(spread as fn(u32) -> u32)(7))")];
    expect_each(&[SHRUNK_RUST], &[code(&pointer, &["apply"])]);
}

const BONUS: Case = code(&[("length > 6", "length > 7")], &["bonus"]);

#[test]
#[ignore = "needs Zig"]
fn an_edit_to_zig_is_one_change_on_its_line() {
    expect_each(&ZIG, &[BONUS, code(&[("3 else 1", "3 else letter / 9")], &["score"])]);
}

#[test]
fn an_edit_to_go_is_one_change_in_its_function() {
    let cases = [
        BONUS,
        code(&[("total += 3", "total += 3 + len(word)/2")], &["score"]),
        code(&[("\"word\", word,", "\"word\", word, len(word),")], &["main"]),
        data(&[("\"word\"", "\"the next word\"")]),
    ];
    expect_each(&[GO], &cases);
    // Each function that this links in moves the code addresses of all the later ones.
    let found =
        changes(&GO.build(&[]), &GO.build(&[("range word {", "range strings.ToUpper(word) {")]));
    let names: Vec<_> =
        found.iter().map(|it| it.name.clone().or(it.place.function.clone())).collect();
    assert_eq!(names, ["main.score", "types and constants"].map(|it| Some(it.to_owned())));
}

#[test]
#[ignore = "needs AssemblyScript"]
fn an_edit_to_assemblyscript_is_one_change_on_its_line() {
    let longer = code(&[("? 3 : 1", "? 3 : \"xyz\".indexOf(word)")], &["score"]);
    let callee = code(&[("score(words[index])", "score(words[index].toLowerCase())")], &["run"]);
    expect_each(&[ASSEMBLYSCRIPT], &[BONUS, longer, callee]);
}

#[test]
#[ignore = "builds 66 modules"]
fn a_seeded_change_to_a_subject_is_nearly_always_one_change() {
    let (mut split, mut elsewhere) = (Vec::new(), Vec::new());
    for subject in subjects::ALL {
        for (edit, level) in subject.edits.iter().flat_map(|it| Level::ALL.map(|level| (it, level)))
        {
            let [old, new] = subject.pair(edit, level);
            let lines: Vec<_> = changes(&old, &new).iter().filter_map(|it| it.place.line).collect();
            let first = subject.line_of(edit);
            let edited = first..=first + edit.from.matches('\n').count() as u32;
            assert!(!lines.is_empty(), "{} {level:?}", edit.name);
            if lines.len() > 1 {
                split.push((edit.name, level, lines));
            } else if !edited.contains(&lines[0]) {
                elsewhere.push((edit.name, level, lines));
            }
        }
    }
    // The optimiser rebuilds a loop around some edits, and copies or merges the constants of others.
    println!("split: {split:?}\non another line: {elsewhere:?}");
    assert!(split.len() <= 3 && split.iter().all(|(_, level, _)| *level == Level::O2));
    assert!(elsewhere.len() <= 8);
}

#[test]
fn an_id_survives_a_rebuild_and_other_edits() {
    for (recipe, edit, noise) in [
        (C[0], C_CASES[0].edits[0], [C_COMMENT, C_CASES[1].edits[0]]),
        (C[1], C_CASES[5].edits[0], [C_COMMENT, C_CASES[1].edits[0]]),
        (RUST[0], RUST_CASES[2].edits[0], [RUST_COMMENT, RUST_CASES[0].edits[0]]),
    ] {
        let alone = changes(&recipe.build(&[]), &recipe.build(&[edit]));
        let among =
            changes(&recipe.build(&[]), &recipe.build_in("else", &[edit, noise[0], noise[1]]));
        assert_eq!((alone.len(), among.len()), (1, 2), "{recipe:?}");
        assert!(among.iter().any(|change| change.id == alone[0].id), "{alone:?} {among:?}");
    }
}

fn expect_each(recipes: &[Recipe], cases: &[Case]) {
    let mut wrong = Vec::new();
    for (recipe, case) in recipes.iter().flat_map(|it| cases.iter().map(move |case| (it, case))) {
        let [old, new] = [recipe.build(&[]), recipe.build(case.edits)];
        let (found, functions) = (changes(&old, &new), edited_functions(&old, &new));
        let source = recipe.source(case.edits);
        let before = source.split(case.edits[case.edits.len() - 1].1).next().unwrap();
        let line = before.matches('\n').count() as u32 + 1;

        let has_lines = !recipe.is_shrunk && !recipe.file.ends_with(".go");
        let is_in_functions = case.functions.is_none_or(|expected| {
            let is_named = |(name, end): (&String, &&str)| name.ends_with(end);
            match recipe.is_shrunk {
                // wasm-opt can inline the instances of a generic function into one caller.
                true => {
                    functions.len() == expected.len()
                        || (functions.len() == 1 && expected.len() > 1)
                }
                false => {
                    functions.len() == expected.len()
                        && functions.iter().zip(expected).all(is_named)
                }
            }
        });
        let is_on_line = !has_lines || matches!(&found[..], [it] if it.place.line == Some(line));
        // Without lines, only their functions tell that the instances of a generic are one edit.
        let count = if has_lines { 1 } else { functions.len().max(1) };
        let is_of_kind = found.len() == count && found.iter().all(|it| it.kind == case.kind);
        if !(is_in_functions && is_on_line && is_of_kind) {
            let found: Vec<_> =
                found.iter().map(|it| format!("{:?} {}", it.kind, it.place)).collect();
            wrong.push(format!(
                "{} {}: {:?} gave {found:?} in {functions:?}",
                old.display(),
                new.display(),
                case.edits
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
