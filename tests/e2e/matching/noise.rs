//! Edits that look like a rebuild's noise, on top of real noise. Whenever one alters a test's
//! outputs, the test reveals a change and `select` takes it.

use fastrand::Rng;
use ripple_core::Both;
use ripple_core::diff::Diff;
use ripple_tests::rebuilds::Recipe;
use ripple_tests::ripple;
use ripple_tests::scratch::Scratch;
use serde_json::json;

use super::load;

const RECIPES: [Recipe; 6] = [
    Recipe::new("noise.c", &["-O0", "-g"]),
    Recipe::new("noise.c", &["-O0", "-Wl,--strip-all"]),
    Recipe::new("noise.c", &["-O2", "-g"]),
    Recipe::new("noise.c", &["-O2", "-Wl,--emit-relocs"]),
    Recipe::new("noise.c", &["-O0"]).shrunk(),
    Recipe::new("noise.c", &["-O2"]).shrunk(),
];
/// The arguments that the program knows. The first two show only the noise.
const TESTS: &str = "pfabcdeghijkl";

type Edits = Both<Vec<(&'static str, String)>>;

#[test]
fn an_edit_that_looks_like_noise_is_revealed_and_selected() {
    judge(0..6);
}

#[test]
#[ignore = "builds 90 modules"]
fn many_edits_that_look_like_noise_are_revealed_and_selected() {
    judge(6..36);
}

fn judge(seeds: std::ops::Range<usize>) {
    let lines = TESTS.chars().map(|it| format!("{}\n", json!({"name": it, "args": [it]})));
    let scratch = Scratch::with(&[("tests.jsonl", &lines.collect::<String>())]);
    let [tests, coverage] = ["tests.jsonl", "coverage"].map(|name| scratch.path().join(name));
    let (mut missed, mut differing) = (Vec::new(), 0);
    for seed in seeds {
        let recipe = RECIPES[seed % RECIPES.len()];
        let (edits, edited_tests) = disguised_edits(recipe, &mut Rng::with_seed(seed as u64));
        let Both { old, new } = edits.as_ref().map(|edits| build(recipe, edits));
        let checked = ripple!("check", old, new, "--tests", tests, "--json").json();
        ripple!("record", old, "--tests", tests, "-o", coverage).succeeded();
        let selected = ripple!("select", coverage, new, "--tests", tests).succeeded().stdout;
        for (name, test) in TESTS.chars().zip(checked["tests"].as_array().unwrap()).skip(2) {
            let differs = edited_tests.contains(&name);
            differing += usize::from(differs);
            let found = [test["differs"] == true, test["verdict"] == "revealed"];
            if found != [differs; 2] || (differs && !selected.contains(name)) {
                missed.push(format!("seed {seed}, {} {}: {test}", old.display(), new.display()));
            }
        }
    }
    println!("{differing} tests differ, and {} are judged wrongly", missed.len());
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

/// Also gives the tests whose outputs the edits alter.
fn disguised_edits(recipe: Recipe, random: &mut Rng) -> (Edits, Vec<char>) {
    // The noise moves the data, the table's slots and the lines.
    let padding = "PADDING".to_owned() + &"-".repeat(16 * random.usize(1..4));
    let noise = vec![
        ("PADDING", padding),
        ("call(one)", "call(spare) + call(one)".to_owned()),
        ("#include", "// One.\n#include".to_owned()),
    ];
    let mut edits = Both { old: Vec::new(), new: noise };
    let moved = Diff::new(edits.as_ref().map(|edits| load(&build(recipe, edits)))).addresses;
    let mut address = || {
        let (range, distance) = random.choice(moved.moves()).unwrap();
        let old = range.start + 4 * random.u64(..(range.end - range.start).div_ceil(4).min(4));
        [old, old.wrapping_add_signed(*distance)].map(|it| it.to_string())
    };
    let (size, stored_size, slot) = (address(), address(), random.u32(1..4));
    let slots = [slot, slot + 1].map(|it| it.to_string());
    let replace = |old: &'static str, new: String| (old, [old.to_owned(), new]);
    let swap = |old: &'static str, left: &str, right: &str| {
        replace(old, old.replace(left, "\0").replace(right, left).replace('\0', right))
    };
    let path = random.choice(["\"src/noise.c\", 80", "\"lib/noise.c\", 81"]).unwrap();
    let mut candidates = vec![
        ('a', ("900003", size)),
        ('b', ("900001", stored_size)),
        ('c', ("900004", slots.clone())),
        ('d', ("900002", slots)),
        (
            'e',
            swap(
                "box.width = seed; box.height = 480; if (box.width > box.height)",
                "width",
                "height",
            ),
        ),
        ('g', swap("row[1] = seed; row[4] = 7; if (row[1] == row[4])", "1", "4")),
        ('h', swap("shared.width = count; shared.height = 9", "width", "height")),
        ('i', swap("cells[2] = count; cells[3] = 9", "2", "3")),
        ('j', replace("\"lib/noise.c\", 80", path.to_owned())),
        ('k', replace("c:8080", "c:8081".to_owned())),
        ('l', replace("show(53)", "show(54)".to_owned())),
    ];
    random.shuffle(&mut candidates);
    candidates.truncate(random.usize(3..=candidates.len()));
    for (_, (text, [old, new])) in &candidates {
        edits.old.push((text, old.clone()));
        edits.new.push((text, new.clone()));
    }
    (edits, candidates.into_iter().map(|(test, _)| test).collect())
}

fn build(recipe: Recipe, edits: &[(&str, String)]) -> std::path::PathBuf {
    recipe.build(&Vec::from_iter(edits.iter().map(|(old, new)| (*old, new.as_str()))))
}
