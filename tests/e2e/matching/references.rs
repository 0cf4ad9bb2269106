//! What is proven to have moved, what is only a suspect, and what a reference leads to.

use std::sync::Arc;

use ripple_core::diff::{Diff, Target};
use ripple_core::wasm::module::{Module, assemble};
use ripple_core::{Both, Side};
use ripple_tests::rebuilds::Recipe;
use ripple_tests::ripple;

use super::edits::SHRUNK_C;
use super::load;

const RELOCATED: Recipe = Recipe::new("stock.c", &["-O2", "-g", "-Wl,--emit-relocs"]);
const LONGER: &str = "a/folder/whose/name/is/long/enough/to/move/the/data";

fn rebuilt_elsewhere(recipe: Recipe) -> Diff {
    Diff::new(
        Both { old: recipe.build(&[]), new: recipe.build_in(LONGER, &[]) }.map(|it| load(&it)),
    )
}

#[test]
fn relocations_prove_what_is_otherwise_a_suspect() {
    let [proven, guessed] = [RELOCATED, SHRUNK_C].map(rebuilt_elsewhere);
    assert!(!proven.addresses.moves().is_empty());
    assert_eq!((proven.changes.len(), proven.described_suspects()), (0, vec![]));
    assert!(guessed.changes.is_empty() && !guessed.suspects.is_empty());
}

#[test]
fn suspects_are_counted_and_listed_on_request() {
    let [old, new] = [SHRUNK_C.build(&[]), SHRUNK_C.build_in(LONGER, &[])];
    let report = ripple!("diff", old, new, "--all", "--json").json();
    let count = report["suspects"].as_array().unwrap().len();
    assert_eq!(report["suspectCount"], count);
    let counted = ripple!("diff", old, new).stdout;
    assert!(counted.contains(&format!("{count} suspects")) && !counted.contains("suspect["));
    assert_eq!(ripple!("diff", old, new, "--all").stdout.matches("suspect[").count(), count);
}

#[test]
fn a_reference_leads_to_its_object_and_to_the_partner_of_that() {
    let diff = rebuilt_elsewhere(RELOCATED);
    let module = &diff.modules.old;
    let show = module.functions.keys().find(|&it| module.function_name(it) == "show").unwrap();
    let targets =
        module.body(show).nodes.keys().filter_map(|it| diff.reference(Side::Old, show, it));
    let objects = targets.filter_map(|target| match target {
        Target::Address(address) => Some(diff.object(Side::Old, address)),
        Target::Function(_) => None,
    });
    let [levels] = &Vec::from_iter(objects.filter(|it| !it.references.is_empty()))[..] else {
        panic!()
    };
    let partner = diff.object(Side::New, levels.partner.unwrap());
    assert_ne!(partner.bytes, levels.bytes);
    let Target::Address(third) = partner.references[2].1 else { panic!() };
    assert!(diff.object(Side::New, third).contents.starts_with(b"enough\0"));
}

#[test]
fn passive_segments_are_compared_as_the_memory_that_they_fill() {
    const FLAGS: &[&str] = &[
        "-O1",
        "-g",
        "-nostdlib",
        "-matomics",
        "-mbulk-memory",
        "-Wl,--shared-memory,--max-memory=1048576,--no-entry,--export=letter,--export=weight",
    ];
    let recipe = Recipe::new("shared.c", FLAGS);
    let [old, new] =
        [recipe.build(&[]), recipe.build(&[("\"one\"", "\"only one, and a long one\"")])];
    let scratch = ripple_tests::scratch::Scratch::with(&[(
        "tests.jsonl",
        r#"{"name": "letter", "calls": [{"export": "letter", "args": [0, 2]}]}
           {"name": "weight", "calls": [{"export": "weight", "args": [1]}]}"#,
    )]);
    let report =
        ripple!("check", old, new, "--tests", scratch.path().join("tests.jsonl"), "--json").json();
    assert_eq!(report["changes"].as_array().unwrap().len(), 1, "{report}");
    assert_eq!(report["changes"][0]["name"], "words", "{report}");
    assert_eq!(report["tests"][0]["verdict"], "revealed", "{report}");
    assert_eq!(report["tests"][1]["differs"], false, "{report}");
}

#[test]
fn minified_exports_pair_by_their_functions() {
    let module = |names: [&str; 3]| {
        let export = |(name, op)| {
            format!("(func (export \"{name}\") (param i32) (result i32) local.get 0 i32.{op})")
        };
        let text: String = names.into_iter().zip(["clz", "ctz", "popcnt"]).map(export).collect();
        let (bytes, _) = assemble("test", text.as_bytes()).unwrap();
        Arc::new(Module::load("test", bytes).unwrap())
    };
    let diff = Diff::new(Both { old: ["a", "b", "c"], new: ["b", "d", "c"] }.map(module));
    let suspects = Vec::from_iter(diff.described_suspects().into_iter().filter_map(|it| it.name));
    assert_eq!((diff.changes.len(), suspects), (0, vec!["a".to_owned(), "b".to_owned()]));
}
