//! Programs that work on files give the same outputs here as under wasmtime's own WASI.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use ripple_core::suite::Bytes;
use ripple_core::suite::outputs::{Ending, Outputs};
use ripple_tests::command::finish;
use ripple_tests::toolchain::{clang, tool, wasip1_variables};
use ripple_tests::{build_folder, fixture, ripple};
use serde_json::json;

const ARGS: [&str; 3] = ["--flag", "two words", "é"];
const STDIN: &str = "first line\nsecond line\n";
const FILES: [(&str, &str); 5] = [
    ("empty/", ""),
    ("input.txt", "some input\n"),
    ("notes/", ""),
    ("notes/a.txt", "alpha"),
    ("notes/b.txt", "beta"),
];

#[test]
fn a_c_program_does_as_under_wasmtime() {
    let module = build_folder("wasi").join("c.wasm");
    finish(clang().arg(fixture("wasi/files.c")).arg("-o").arg(&module)).succeeded();
    compare(&module, 3);
}

#[test]
fn files_made_during_a_listing_neither_repeat_nor_hide_entries() {
    let folder = build_folder("wasi");
    let (module, suite) = (folder.join("listing.wasm"), folder.join("listing.jsonl"));
    finish(clang().arg(fixture("wasi/listing.c")).arg("-o").arg(&module)).succeeded();
    fs::write(&suite, r#"{"name": "listing"}"#).unwrap();
    let report = ripple!("run", module, "--tests", suite, "--json").json();
    let names = (0..300).map(|number| format!("file with a long name, number {number:03}\n"));
    assert_eq!(report["tests"][0]["stdout"], names.collect::<String>());
}

#[test]
fn a_go_program_does_as_under_wasmtime() {
    let module = build_folder("wasi").join("go.wasm");
    let mut go = tool("go");
    go.envs([("GOOS", "wasip1"), ("GOARCH", "wasm")]).args(["build", "-o"]).arg(&module);
    finish(go.arg(fixture("wasi/files.go"))).succeeded();
    compare(&module, 3);
}

#[test]
#[ignore = "may have to build Rust's standard library"]
fn a_rust_program_does_as_under_wasmtime() {
    let (mut cargo, target) = (tool("cargo"), build_folder("projects/target"));
    cargo.current_dir(fixture("wasi/rust")).envs(wasip1_variables());
    finish(cargo.args(["build", "--target=wasm32-wasip1", "--target-dir"]).arg(&target))
        .succeeded();
    compare(&target.join("wasm32-wasip1/debug/files.wasm"), 3);
}

/// WASI 0.2 tells only whether a program failed, so the status is 1.
#[test]
fn a_rust_component_does_as_under_wasmtime() {
    let (mut rustc, module) = (tool("rustc"), build_folder("wasi").join("component.wasm"));
    rustc.args(["--target=wasm32-wasip2", "--edition=2024", "-o"]).arg(&module);
    finish(rustc.arg(fixture("wasi/rust/files.rs"))).succeeded();
    compare(&module, 1);
}

fn compare(module: &Path, status: u8) {
    let folder = tempfile::tempdir().unwrap();
    let (suite, root) = (folder.path().join("tests.jsonl"), folder.path().join("root"));
    let test = json!({
        "name": "files", "args": ARGS, "stdin": STDIN,
        "env": {"GREETING": "grüß dich"}, "files": BTreeMap::from(FILES),
    });
    fs::write(&suite, test.to_string()).unwrap();
    let report = ripple!("run", module, "--tests", suite, "--engine", "interp", "--json").json();
    let ours: Outputs = serde_json::from_value(report["tests"][0].clone()).unwrap();

    for (path, text) in FILES {
        match path.ends_with('/') {
            true => fs::create_dir_all(root.join(path)).unwrap(),
            false => fs::write(root.join(path), text).unwrap(),
        }
    }
    let (stdin, mut pipe) = std::io::pipe().unwrap();
    pipe.write_all(STDIN.as_bytes()).unwrap();
    drop(pipe);
    let mut python = Command::new("python3");
    python.env("PYTHONPATH", std::env::home_dir().unwrap().join(".cache/wasm-ripple/wasmtime"));
    python.arg(fixture("wasi/under_wasmtime.py")).arg(module).arg(&root).args(ARGS);
    let theirs = finish(python.stdin(stdin));

    assert_eq!(theirs.status, i32::from(status), "{}", theirs.stderr);
    assert_eq!(
        ours.ending,
        Ending::Exit { status: status.into() },
        "{}",
        ours.stderr.escape_ascii()
    );
    let stdout = str::from_utf8(&ours.stdout).unwrap();
    let unequal = stdout.lines().zip(theirs.stdout.lines()).filter(|(ours, theirs)| ours != theirs);
    assert_eq!(unequal.collect::<Vec<_>>(), []);
    assert_eq!((stdout, &*ours.stderr), (&*theirs.stdout, theirs.stderr.as_bytes()));
    let mut left: BTreeMap<_, _> = FILES.map(|(it, text)| (it.into(), Some(text.into()))).into();
    left.extend(ours.files);
    left.retain(|_, bytes| bytes.is_some());
    assert_eq!(left, listing(&root, ""));
}

fn listing(folder: &Path, prefix: &str) -> BTreeMap<String, Option<Bytes>> {
    let mut found = BTreeMap::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let (path, name) = (entry.path(), format!("{prefix}{}", entry.file_name().display()));
        let (name, bytes) = if let Ok(target) = path.read_link() {
            (name + "@", target.into_os_string().into_encoded_bytes())
        } else if path.is_dir() {
            found.extend(listing(&path, &format!("{name}/")));
            (name + "/", Vec::new())
        } else {
            (name, fs::read(path).unwrap())
        };
        found.insert(name, Some(bytes.into()));
    }
    found
}
