//! Applies each mutant to the source and compiles it. The tests must catch just those that we said.

use ripple_tests::command::finish;
use ripple_tests::fixture;
use ripple_tests::scratch::Scratch;
use ripple_tests::toolchain::shell;
use serde_json::{Value, json};

use super::mutants;

const RUN: &str = "run --json --max-steps 20000000";

#[test]
fn rust_mutants_agree_with_a_rebuild() {
    let (scratch, source) = (Scratch::empty(), sample("rs"));
    let build = |text: &str| {
        scratch.write("s.rs", text);
        compile(
            &scratch,
            "rustc --test -g --cap-lints allow --target wasm32-wasip1 s.rs -o m.wasm",
        );
    };
    build(&source);
    let found = mutants(&scratch.ripple("mutate m.wasm --json").succeeded().json());
    // One build holds them all, each in a module of its own.
    let modules = found
        .iter()
        .enumerate()
        .map(|(index, it)| format!("mod m{index}_ {{ {} }}", apply(&source, it)));
    build(&modules.collect::<String>());
    let ran = scratch.ripple(&format!("{RUN} m.wasm")).json();
    assert_agreement(&found, |index| has_failed(&ran, &format!("m{index}_::")), 60);
}

#[test]
fn go_mutants_agree_with_a_rebuild() {
    let scratch = Scratch::with(&[("go.mod", "module example.com/s\ngo 1.24\n")]);
    let source = sample("go");
    let (product, tests) = source.split_at(source.find("func Test").unwrap());
    let product = format!("package s; {product}");
    let build = |product: &str, tests: &str| {
        scratch.write("s.go", product);
        scratch.write("s_test.go", format!("package s; import \"testing\"\n{tests}"));
        compile(&scratch, "GOOS=wasip1 GOARCH=wasm go test -c -vet=off -gcflags=-l -o m.wasm");
    };
    build(&product, tests);
    let found = mutants(&scratch.ripple("mutate m.wasm --json").succeeded().json());
    let numbered =
        |index, text: &str| text.replace("package s;", "").replace("_(", &format!("_{index}_("));
    let products =
        found.iter().enumerate().map(|(index, it)| numbered(index, &apply(&product, it)));
    let all_tests: String = (0..found.len()).map(|index| numbered(index, tests)).collect();
    build(&format!("package s; {}", products.collect::<String>()), &all_tests);
    let ran = scratch.ripple("run --json --max-steps 100000000 m.wasm").json();
    assert_agreement(&found, |index| has_failed(&ran, &format!("TestAll_{index}_")), 15);
}

#[test]
fn c_mutants_agree_with_a_rebuild() {
    let (scratch, source) = (Scratch::empty(), sample("c"));
    let suite = ["1 2 x 3", "9", "no"].map(|text| json!({"name": text, "args": [text]}));
    let suite = scratch.suite(suite).display().to_string();
    let outputs = |text: &str| {
        scratch.write("s.c", text);
        compile(&scratch, "clang-19 --target=wasm32-wasi -w -g s.c -o m.wasm");
        scratch.ripple(&format!("{RUN} m.wasm --tests {suite}")).json()
    };
    let original = outputs(&source);
    let found = mutants(
        &scratch.ripple(&format!("mutate m.wasm --json --tests {suite}")).succeeded().json(),
    );
    assert_agreement(&found, |index| outputs(&apply(&source, &found[index])) != original, 55);
}

fn sample(extension: &str) -> String {
    std::fs::read_to_string(fixture(&format!("mutants/sample.{extension}"))).unwrap()
}

fn compile(scratch: &Scratch, command: &str) {
    finish(shell(command).current_dir(scratch.path())).succeeded();
}

fn apply(source: &str, mutant: &Value) -> String {
    let [line, column] = ["line", "column"].map(|key| mutant[key].as_u64().unwrap() as usize - 1);
    let start = source.split_inclusive('\n').take(line).map(str::len).sum::<usize>() + column;
    let rest = source[start..].strip_prefix(mutant["original"].as_str().unwrap()).unwrap();
    [&source[..start], mutant["replacement"].as_str().unwrap(), rest].concat()
}

fn has_failed(ran: &Value, prefix: &str) -> bool {
    let tests = ran["tests"].as_array().unwrap().iter();
    let own = Vec::from_iter(tests.filter(|it| it["name"].as_str().unwrap().starts_with(prefix)));
    assert!(!own.is_empty(), "no test starts with {prefix}");
    own.iter().any(|it| it["ending"] != json!({"kind": "exit", "status": 0}))
}

/// `least` guards against agreeing only because few mutants are found.
fn assert_agreement(found: &[Value], is_caught: impl Fn(usize) -> bool, least: usize) {
    let said = |mutant: &Value| mutant["verdict"] == "revealed";
    let wrong = found.iter().enumerate().filter(|(index, it)| said(it) != is_caught(*index));
    let wrong = Vec::from_iter(wrong.map(|(_, it)| it.to_string()));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(found.len() >= least, "only {} mutants", found.len());
    assert!(found.iter().any(said) && !found.iter().all(said));
}
