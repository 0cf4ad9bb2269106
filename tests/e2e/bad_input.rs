//! Bad input exits 2 and names the file and the cause. Odd input gives what clean input does.

use ripple_tests::command::finish;
use ripple_tests::scratch::Scratch;
use ripple_tests::{demo, fixture};
use serde_json::{Value, json};

const MODULE: &str = r#"(module (global (import "env" "base") i32) (memory 1)
  (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1))))"#;
const GOOD: &str = r#"{"name": "good", "calls": [{"export": "add", "args": [1, 2]}]}"#;

#[track_caller]
fn assert_refused(scratch: &Scratch, words: &str, place: &str, cause: &str) {
    let run = scratch.ripple(words);
    assert_eq!((run.status, &*run.stdout), (2, ""), "{cause}: {}", run.stderr);
    let says = run.stderr.starts_with(&format!("error: {place}: ")) && run.stderr.contains(cause);
    assert!(says, "expected {place} and `{cause}` in {}", run.stderr);
}

#[test]
fn a_bad_module_is_refused_with_its_cause() {
    let real = std::fs::read(demo("old/postage.wasm")).unwrap();
    let modules: [(&[u8], &str); 10] = [
        (b"", "empty"),
        (&real[..real.len() / 2], "cut short"),
        (&real[..6], "cut short"),
        (&real[..2], "not WebAssembly"),
        (b"\x7fELF\x02\x01", "not WebAssembly"),
        (b"<!doctype html>", "not WebAssembly"),
        (b"(module\n (func i32.sum))", "line 2"),
        (b"(module (func (result i32)))", "type mismatch"),
        (b"\0asm\x0d\0\x01\0", "component"),
        (
            br#"(import "wasi_snapshot_preview1" "fd_close" (func))"#,
            "WASI has it as [i32] -> [i32]",
        ),
    ];
    let scratch = Scratch::with(&[("good.wat", MODULE), ("tests.jsonl", GOOD)]);
    let check = "check good.wat bad.wasm --tests tests.jsonl";
    assert_refused(&scratch, check, "bad.wasm", "No such file");
    for (bytes, cause) in modules {
        scratch.write("bad.wasm", bytes);
        assert_refused(&scratch, check, "bad.wasm", cause);
    }
}

#[test]
fn a_bad_test_is_refused_with_its_line_and_cause() {
    let call = |call: Value| json!({"name": "x", "calls": [call]}).to_string();
    let with = |key: &str, value: Value| json!({"name": "x", "calls": [], key: value}).to_string();
    let lines = [
        (r#"{"name": "x", "#.to_owned(), "one JSON object on each line"),
        (r#"["x"]"#.to_owned(), "one JSON object on each line"),
        (r#"{"name": x}"#.to_owned(), "column 10"),
        ("{}".to_owned(), "missing field `name`"),
        (GOOD.to_owned(), "a second test is named `good`"),
        (r#"{"name": "x"}"#.to_owned(), "exports no `_start`"),
        (with("stdn", json!("")), "unknown field `stdn`"),
        (with("stdin", json!({"base64": "?"})), "bad base64"),
        (with("stdin", json!({"path": "lost.bin"})), "lost.bin"),
        (with("args", json!(["a\0b"])), "NUL"),
        (with("env", json!({"A=B": ""})), "`A=B`"),
        (with("files", json!({"../up": ""})), "`../up`"),
        (with("files", json!({"a": "", "a/b": ""})), "both as a file and as a folder"),
        (with("files", json!({"a": "", "./a": ""})), "given twice"),
        (with("imports", json!({"env.base": [0.5]})), "`0.5` is not a value of type i32"),
        (call(json!({"export": "sum"})), "exports no function `sum`"),
        (call(json!({"export": "add", "arg": []})), "unknown field `arg`"),
        (call(json!({"export": "add", "args": [1]})), "takes 2 arguments, and the call gives 1"),
        (call(json!({"export": "add", "args": [1, 1u64 << 32]})), "not a value of type i32"),
        (call(json!({"export": "add", "args": [{"bytes": "a"}]})), "no allocator"),
    ];
    let scratch = Scratch::with(&[("m.wat", MODULE)]);
    for (line, cause) in lines {
        scratch.write("tests.jsonl", format!("{GOOD}\n\n{line}\n"));
        for command in ["check m.wat m.wat", "run m.wat"] {
            assert_refused(
                &scratch,
                &format!("{command} --tests tests.jsonl"),
                "tests.jsonl:3",
                cause,
            );
        }
    }
}

#[test]
fn an_empty_suite_is_refused() {
    let scratch =
        Scratch::with(&[("m.wat", MODULE), ("empty.jsonl", ""), ("blank.jsonl", "\n \n")]);
    std::fs::create_dir(scratch.path().join("folder")).unwrap();
    for suite in ["empty.jsonl", "blank.jsonl", "folder"] {
        assert_refused(&scratch, &format!("check m.wat m.wat --tests {suite}"), suite, "no tests");
    }
}

#[test]
fn broken_debug_information_costs_only_the_locations() {
    let scratch = Scratch::with(&[]);
    let outcome = |damage: &dyn Fn(&mut [u8])| {
        for side in ["old", "new"] {
            let bytes = std::fs::read(demo(&format!("{side}/postage.wasm"))).unwrap();
            let module = ripple_core::wasm::module::Module::load(side, bytes.clone()).unwrap();
            let mut damaged = bytes;
            for name in [".debug_info", ".debug_line", ".debug_abbrev"] {
                let section = module.custom_section(name).unwrap();
                let start = section.as_ptr().addr() - module.bytes.as_ptr().addr();
                damage(&mut damaged[start..][..section.len()]);
            }
            scratch.write(side, damaged);
        }
        let mut command = scratch.command("check old new --json --tests");
        let report = finish(command.arg(demo("tests.jsonl"))).succeeded().json();
        let tests = report["tests"].as_array().unwrap().iter();
        tests
            .map(|it| (it["differs"].clone(), it["mark"].clone(), it["verdict"] == "revealed"))
            .collect::<Vec<_>>()
    };
    let whole = outcome(&|_| ());
    assert_eq!(outcome(&|section| section.fill(0xff)), whole);
    for seed in 0..10 {
        let damage = |section: &mut [u8]| {
            let mut random = fastrand::Rng::with_seed(seed);
            (0..3).for_each(|_| section[random.usize(..section.len())] = random.u8(..));
        };
        assert_eq!(outcome(&damage), whole, "{seed}");
    }
}

#[test]
fn odd_files_give_what_clean_ones_do() {
    let read = |name| std::fs::read_to_string(fixture("cases/extra-read").join(name)).unwrap();
    let tests = r#"{"name": "größe 一", "stdin": {"path": "my inputs/é 1.txt"}}"#.to_owned()
        + "\n"
        + &read("tests.jsonl");
    let scratch = Scratch::with(&[]);
    let report = |folder: &str, save: &dyn Fn(&str) -> String| {
        let files = [
            ("old.wat", read("old.wat")),
            ("new.wat", read("new.wat")),
            ("tests.jsonl", tests.clone()),
        ];
        files
            .iter()
            .for_each(|(name, text)| _ = scratch.write(&format!("{folder}/{name}"), save(text)));
        scratch.write(&format!("{folder}/my inputs/é 1.txt"), "xy");
        let [old, new, tests] = files.map(|(name, _)| format!("{folder}/{name}"));
        let report = finish(scratch.command("check --json").args([&old, &new, "--tests", &tests]));
        report.succeeded().json()["tests"].clone()
    };
    let clean = report("clean", &str::to_owned);
    assert_eq!((&clean[0]["name"], &clean[0]["verdict"]), (&json!("größe 一"), &json!("revealed")));
    assert_eq!(
        report("from windows", &|it| format!("\u{feff}{}", it.replace('\n', "\r\n"))),
        clean
    );
    assert_eq!(report("großzügig", &|it| format!("\n{}", it.replace('\n', " \n\t\n"))), clean);
}

#[test]
fn nothing_from_a_module_or_a_suite_reaches_the_terminal_as_an_escape_sequence() {
    const HOSTILE: &str = "\u{1b}]0;title\u{7}\u{1b}[2J\u{9b}31m\r\u{202e}";
    let quoted: String = HOSTILE.bytes().map(|byte| format!("\\{byte:02x}")).collect();
    let module = |fd| {
        format!(
            r#"(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_create_directory" (func $make (param i32 i32 i32) (result i32)))
  (import "env" "{quoted}" (func $stuck (result i32)))
  (memory 1) (data (i32.const 0) "\08\00\00\00\17\00\00\00{quoted}")
  (func $"{quoted}" (export "_start")
    (drop (call $make (i32.const 3) (i32.const 8) (i32.const 23)))
    (drop (call $write (i32.const {fd}) (i32.const 0) (i32.const 1) (i32.const 99))) ;; {escape}[2J
    (drop (call $stuck))))"#,
            escape = '\u{1b}'
        )
    };
    let (tests, bad) = (json!({"name": HOSTILE}).to_string(), json!({HOSTILE: 1}).to_string());
    let scratch = Scratch::with(&[
        ("old", &module(1)),
        ("new", &module(2)),
        ("tests", &tests),
        ("bad", &bad),
    ]);
    for words in [
        "diff old new".to_owned(),
        "run old --tests tests".to_owned(),
        "run old --tests tests --json".to_owned(),
        "run old --tests bad".to_owned(),
        "check old new --tests tests --expect-same".to_owned(),
        format!("explain old new --tests tests --test {HOSTILE}"),
    ] {
        // With colour off, escape sequences are stripped, which would hide a leak.
        let run = finish(scratch.command(&words).env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1"));
        let shown = run.stdout + &run.stderr;
        assert!(shown.contains("]0;title"), "{words}: {shown}");
        for sequence in ["\u{1b}]", "\u{1b}[2J", "\u{7}", "\u{9b}", "\r", "\u{202e}"] {
            assert!(!shown.contains(sequence), "{words}: {sequence:?} in {shown:?}");
        }
    }
}
