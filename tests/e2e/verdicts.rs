//! What each verdict means for real compiler output. In a fixture, `«old|new»` is the edit.

use std::path::PathBuf;

use ripple_core::{Both, Side};
use ripple_tests::command::{Finished, finish};
use ripple_tests::ripple;
use ripple_tests::toolchain::{clang, tool};
use serde_json::{Value, json};
use tempfile::TempDir;

const C_HEADERS: &str =
    "#include <assert.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";

struct Builds {
    folder: TempDir,
    modules: Both<PathBuf>,
}

impl Builds {
    /// Builds the old version and then the new one at one path, as an edit in a working tree does.
    fn new(file: &str, fixture: &str) -> Builds {
        let folder = tempfile::tempdir().unwrap();
        let modules = Both::from_fn(|side| {
            let pieces = fixture.split(['«', '»']).enumerate().map(|(index, piece)| {
                match piece.split_once('|') {
                    Some((old, new)) if index % 2 == 1 => Both { old, new }[side],
                    _ => piece,
                }
            });
            std::fs::write(folder.path().join(file), pieces.collect::<String>()).unwrap();
            let (mut compiler, flags) = match file.ends_with(".c") {
                true => (clang(), "-mexec-model=reactor -Wl,--export=f"),
                false => (
                    tool("rustc"),
                    "--edition=2024 --crate-type=cdylib --target=wasm32-unknown-unknown",
                ),
            };
            let module = folder.path().join(format!("{side:?}.wasm"));
            compiler.current_dir(&folder).args(flags.split(' ')).args(["-g", file, "-o"]);
            finish(compiler.arg(&module)).succeeded();
            module
        });
        Builds { folder, modules }
    }

    fn c(fixture: &str) -> Builds {
        Builds::new("f.c", &format!("{C_HEADERS}{fixture}"))
    }

    fn rust(fixture: &str) -> Builds {
        Builds::new("f.rs", &fixture.replace("pub fn", "#[unsafe(no_mangle)] pub fn"))
    }

    /// Runs a subcommand on a suite that calls `f` with each input.
    fn run(&self, subcommand: &str, inputs: &[i32], options: &[&str]) -> Finished {
        let test = |input: &i32| json!({"name": input.to_string(), "calls": [{"export": "f", "args": [input]}]});
        let suite = self.folder.path().join("tests.jsonl");
        std::fs::write(
            &suite,
            inputs.iter().map(|input| format!("{}\n", test(input))).collect::<String>(),
        )
        .unwrap();
        let mut command = ripple_tests::command::binary("wasm-ripple");
        command.arg(subcommand).args(Side::BOTH.map(|side| &self.modules[side]));
        finish(command.arg("--tests").arg(suite).args(options))
    }

    #[track_caller]
    fn gives(&self, expected: &[(i32, &str)]) -> Value {
        let inputs: Vec<i32> = expected.iter().map(|(input, _)| *input).collect();
        let report = self.run("check", &inputs, &["--json"]).json();
        let tests = report["tests"].as_array().unwrap();
        let verdicts =
            tests.iter().map(|test| test["mark"].as_str().or(test["verdict"].as_str()).unwrap());
        assert_eq!(inputs.into_iter().zip(verdicts).collect::<Vec<_>>(), expected);
        report
    }
}

fn verdicts_of_changes(report: &Value) -> Vec<&str> {
    report["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|change| change["verdict"].as_str().unwrap())
        .collect()
}

#[test]
fn a_detour_inside_one_line_is_no_infection() {
    Builds::c("int f(int x) {\n if (x > «10|11» && x % 2 == 0)\n  return 1;\n return 0;\n}")
        .gives(&[(11, "executed")]);
}

#[test]
fn an_argument_that_a_library_absorbs_is_no_infection() {
    Builds::rust("pub fn f(x: i32) -> i32 {\n x.min(«10|11»)\n}").gives(&[
        (3, "executed"),
        (10, "executed"),
        (11, "revealed"),
    ]);
    Builds::c("int f(int x) {\n char text[] = \"abc\";\n return strncmp(text, \"abd\", x + «0|1») != 0;\n}")
        .gives(&[(1, "executed"), (2, "revealed")]);
}

#[test]
fn extracting_a_function_is_no_infection() {
    let helper = "static int twice(int x) {\n int sum = x + x;\n return sum;\n}\n";
    Builds::c(&format!("{helper}int f(int x) {{\n return «2 * x|twice(x)»;\n}}"))
        .gives(&[(4, "executed")]);
}

#[test]
fn an_added_early_return_infects_only_when_it_is_taken() {
    Builds::c("int f(int x) {\n«| if (x < 0) return 0;»\n int y = x / 10;\n return y;\n}")
        .gives(&[(5, "executed"), (-5, "infected"), (-50, "revealed")]);
}

#[test]
fn a_store_to_another_element_shows_only_where_one_is_read() {
    Builds::c("int cells[9];\nint f(int x) {\n cells[«1|2»] = 7;\n return cells[x];\n}").gives(&[
        (0, "infected"),
        (1, "revealed"),
        (2, "revealed"),
    ]);
}

#[test]
fn a_change_that_only_moves_the_heap_is_not_credited_with_the_output() {
    let source = "void *kept;\nint f(int x) {\n kept = malloc(«8|800»);\n char *text = malloc(32);\n \
        int shown = x + «1|2»;\n sprintf(text, \"%d\", shown);\n puts(text);\n return fflush(stdout);\n}";
    assert_eq!(
        verdicts_of_changes(&Builds::c(source).gives(&[(4, "revealed")])),
        ["executed", "revealed"]
    );
}

#[test]
fn a_change_is_not_credited_with_another_line_of_the_output() {
    let source = "int f(int x) {\n int a = x + «1|2»;\n int b = x + «3|4»;\n \
        printf(\"%d\\n%d\\n\", a / 100, b);\n return fflush(stdout);\n}";
    assert_eq!(
        verdicts_of_changes(&Builds::c(source).gives(&[(4, "revealed")])),
        ["infected", "revealed"]
    );
}

#[test]
fn a_changed_string_is_revealed_where_it_is_printed() {
    Builds::c("int f(int x) {\n if (x)\n  puts(\"«colour|color»\");\n return fflush(stdout);\n}")
        .gives(&[(0, "unreached"), (1, "revealed")]);
}

#[test]
fn a_moved_line_number_in_the_output_is_layout() {
    Builds::c("«|// A comment.\n»int f(int x) {\n assert(x);\n return 0;\n}")
        .gives(&[(1, "unreached"), (0, "layout")]);
}

#[test]
fn a_new_panic_is_revealed() {
    Builds::rust("pub fn f(x: usize) -> u8 {\n [1, 2, 3][x.min(«2|3»)]\n}")
        .gives(&[(1, "executed"), (5, "revealed")]);
}

const LOOP: &str = "int f(int x) {\n int sum = 0;\n for (int i = 0; i «<|<=» x; i++)\n  sum += i;\n int tens = sum / 10;\n return tens;\n}";

#[test]
fn explain_follows_control_and_then_data() {
    let report = Builds::c(LOOP).run("explain", &[5], &["--test", "5", "--json"]).json();
    let steps = report["steps"].as_array().unwrap();
    let steps: Vec<Value> = steps
        .iter()
        .map(|it| json!([it["line"], it["dependence"], it["old"], it["new"]]))
        .collect();
    assert_eq!(report["verdict"], "infected");
    assert_eq!(steps[0][0], 7);
    assert_eq!(steps[1], json!([8, "control", null, "15"]));
    assert_eq!(
        (&report["end"]["line"], &report["end"]["cause"]),
        (&json!(9), &json!("both sides compute 1"))
    );
}

#[test]
fn gates_decide_the_exit_status() {
    let builds = Builds::c(LOOP);
    let status = |inputs: &[i32], gate: &[&str]| builds.run("check", inputs, gate).status;
    assert_eq!(
        [
            status(&[5], &[]),
            status(&[5], &["--require", "infected"]),
            status(&[5], &["--expect-same"])
        ],
        [0; 3]
    );
    assert_eq!(
        [status(&[5], &["--require", "revealed"]), status(&[5, 6], &["--expect-same"])],
        [1; 2]
    );
}

#[test]
fn the_report_does_not_depend_on_the_number_of_jobs() {
    let (builds, inputs) = (Builds::c(LOOP), Vec::from_iter(0..200));
    let [one, many] = ["1", "4"]
        .map(|jobs| builds.run("check", &inputs, &["--json", "--jobs", jobs]).succeeded().stdout);
    assert_eq!(one, many);
}

#[test]
fn a_source_file_that_was_edited_after_the_build_is_not_shown() {
    let builds = Builds::c(LOOP);
    assert!(builds.run("check", &[5], &[]).stdout.contains("i <= x"));

    let source = builds.folder.path().join("f.c");
    std::fs::write(&source, "stale\n".repeat(20)).unwrap();
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(5);
    std::fs::File::options().append(true).open(source).unwrap().set_modified(later).unwrap();
    let text = builds.run("check", &[5], &[]).stdout;
    assert!(
        !text.contains("stale")
            && text.contains("f.c:7")
            && text.contains("edited since it was built"),
        "{text}"
    );
}

#[test]
fn the_demo_was_built_from_its_sources() {
    for side in ["old", "new"] {
        let (folder, scratch) = (ripple_tests::demo("").join(side), tempfile::tempdir().unwrap());
        let fresh = scratch.path().join("postage.wasm");
        let flags =
            "--target=wasm32 -nostdlib -g -fdebug-compilation-dir=. -Wl,--no-entry postage.c -o";
        finish(clang().current_dir(&folder).args(flags.split(' ')).arg(&fresh)).succeeded();
        assert_eq!(
            ripple!("diff", folder.join("postage.wasm"), fresh, "--json").json()["changes"],
            json!([])
        );
    }
}

#[test]
fn a_difference_that_passes_an_overflow_check_does_not_die_there() {
    let builds = Builds::rust(
        "pub fn f(mut owed: i32) -> i32 {
           let mut months = 0;
           while owed > 0 {
             let yearly = owed * 6;
             let fee = (yearly + «0|600») / 1200;
             owed = owed + fee - 400;
             months += 1;
           }
           months
         }",
    );
    assert_eq!(builds.gives(&[(900, "infected")])["changes"][0]["end"]["line"], 3);
}

#[test]
fn a_revealed_change_does_not_excuse_a_moved_line_number() {
    let source = "«|// A comment.\n»int f(int x) {\n printf(\"%d\\n\", x + «1|2»);\n fflush(stdout);\n \
        assert(x);\n return 0;\n}";
    assert_eq!(verdicts_of_changes(&Builds::c(source).gives(&[(0, "layout")])), ["revealed"]);
}

#[test]
fn a_printed_heap_address_reveals_the_change_that_moved_it() {
    let source = "void *kept;\nint f(int x) {\n kept = malloc(«8|800»);\n \
        if (x) printf(\"%p\\n\", malloc(8));\n return fflush(stdout);\n}";
    Builds::c(source).gives(&[(0, "executed"), (1, "revealed")]);
}

#[test]
fn lines_far_apart_in_a_long_output_each_get_their_cause() {
    let source = "int f(int x) {\n if (x > «9|1»)\n  puts(\"first\");\n for (int i = 0; i < 3000; i++)\n  \
        printf(\"%d\\n\", i);\n printf(\"%d\\n\", x * «10000|20000»);\n return fflush(stdout);\n}";
    assert_eq!(verdicts_of_changes(&Builds::c(source).gives(&[(5, "revealed")])), ["revealed"; 2]);
}

#[test]
fn a_death_shows_neither_an_address_nor_a_condition_as_a_number() {
    let cause =
        |source| Builds::c(source).gives(&[(1, "executed")])["changes"][0]["end"]["cause"].clone();
    assert_eq!(
        cause(
            "int f(int x) {\n int cells[2] = {3, 4};\n int *p = «cells + 1|&cells[2] - 1»;\n return *p;\n}"
        ),
        "both sides point to the same thing"
    );
    assert_eq!(
        cause("int f(int x) {\n if (x > «5|6»)\n  return 1;\n return 0;\n}"),
        "both sides go the same way"
    );
}
