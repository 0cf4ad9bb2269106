use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use ripple_tests::command::finish;
use serde_json::{Value, json};

use super::{Project, column};

const WEAK_TEST: &str = "    #[test]\n";
const BOUND_TEST: &str =
    "    #[test]\n    fn bound() {\n        assert!(may_vote(18));\n    }\n\n    #[test]\n";

#[test]
fn a_test_added_with_the_change_reveals_it() {
    let project = Project::new("rust");
    let before = project.state();
    let report = project.run("cargo ripple --base HEAD --json").succeeded().json();
    assert_eq!(column(&report, "changes", "verdict"), ["executed"]);
    assert_eq!(report["changes"][0]["file"], json!(project.path("src/lib.rs")));
    assert_eq!(report["changes"][0]["line"], 2);
    assert_eq!(project.state(), before);

    // The comment moves the tests, whose positions are in the binary.
    project.edit("src/lib.rs", "#[cfg(test)]", "// Tests.\n#[cfg(test)]");
    project.edit("src/lib.rs", WEAK_TEST, BOUND_TEST);
    let report =
        project.run("cargo ripple --base HEAD --json --require revealed").succeeded().json();
    assert_eq!(column(&report, "changes", "witness"), ["tests::bound"]);
    assert_eq!(column(&report, "tests", "verdict"), ["executed", "revealed"]);
    assert_eq!(report["notes"], json!([]));
}

#[test]
fn ctrl_c_leaves_the_repository_as_it_was() {
    let project = Project::new("rust");
    // A build script keeps the build going until the signal comes.
    project.write(
        "build.rs",
        r#"fn main() { while std::env::var_os("STALL").is_some() { std::thread::park() } }"#,
    );
    let before = project.state();
    let mut shell = project.shell("STALL=1 exec cargo-ripple --json");
    let mut child =
        shell.process_group(0).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    lines.find(|line| line.contains("Compiling")).unwrap();
    finish(Command::new("bash").args(["-c", &format!("kill -INT -- -{}", child.id())])).succeeded();
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert_eq!(project.state(), before);
    let report = project.run("cargo ripple --json").succeeded().json();
    assert_eq!(column(&report, "changes", "verdict"), ["executed"]);
}

#[test]
fn an_edit_that_no_test_links_is_unreached() {
    let project = Project::new("rust");
    project.edit("src/lib.rs", "age > 65", "age > 66");
    let report = project.run("cargo ripple --json").succeeded().json();
    assert_eq!(column(&report, "changes", "line"), [2, 6]);
    assert_eq!(column(&report, "changes", "verdict"), ["executed", "unreached"]);
}

#[test]
fn a_constant_that_only_a_test_uses_is_not_test_code() {
    let project = Project::new("rust");
    project.edit("src/lib.rs", "#[cfg(test)]", "pub const ADULT: u32 = 40;\n\n#[cfg(test)]");
    project.edit("src/lib.rs", "may_vote(40)", "may_vote(ADULT)");
    project.run("git commit -qam Name").succeeded();
    project.edit("src/lib.rs", "= 40", "= 4");
    let report = project.run("cargo ripple --json").succeeded().json();
    assert_eq!(column(&report, "changes", "verdict"), ["revealed"]);
}

#[test]
fn a_test_that_needs_new_code_runs_on_the_new_build_alone() {
    let project = Project::new("rust");
    project.edit("src/lib.rs", "#[cfg(test)]", "pub const BOUND: u32 = 18;\n\n#[cfg(test)]");
    project.edit("src/lib.rs", WEAK_TEST, &BOUND_TEST.replace("18", "BOUND"));
    project.edit("src/lib.rs", "may_vote(40)", "may_vote(40) && may_vote(41)");
    let report = project.run("cargo ripple --json --expect-same").succeeded().json();
    assert!(report["notes"][0].as_str().unwrap().contains("cannot find value `BOUND`"), "{report}");
    assert_eq!(column(&report, "changes", "line"), [2]);
    assert_eq!(column(&report, "tests", "onlyIn"), [&Value::Null, &json!("new")]);
    assert_eq!(report["tests"][1]["verdict"], "executed");
}

#[test]
fn a_workspace_gives_one_report_whole_or_in_shards() {
    let project = Project::new("rust");
    project
        .write("Cargo.toml", &(project.read("Cargo.toml") + "[workspace]\nmembers = ['poll']\n"));
    project.write("poll/Cargo.toml", "[package]\nname = 'poll'\nedition = '2024'\n[dependencies]\nvote.path = '..'\n[features]\nstrict = []\n");
    project.write("poll/src/lib.rs", "pub use vote::may_vote;\n");
    project.run("git add Cargo.toml poll && git commit -qm Poll").succeeded();
    project.write("poll/ages/youngest", "18");
    project.write(
        "poll/tests/ages.rs",
        r#"#[test] #[cfg(feature = "strict")] fn youngest() {
            assert!(poll::may_vote(std::fs::read_to_string("ages/youngest").unwrap().parse().unwrap()));
        }
        #[test] #[ignore] fn ignored() {}
        #[test] #[should_panic] fn panics() { panic!() }"#,
    );
    let command = "cargo ripple --workspace --features poll/strict --json";
    let whole = project.run(command).succeeded().json();
    let names = [
        "poll/tests/ages.rs::panics",
        "poll/tests/ages.rs::youngest",
        "src/lib.rs::tests::adults_may_vote",
    ];
    assert_eq!(column(&whole, "tests", "name"), names);
    assert_eq!(
        column(&whole, "changes", "tally"),
        [&json!({"executed": 2, "infected": 1, "revealed": 1})]
    );

    let sharded = format!(
        "cd poll; for k in 1 2 3; do {command} --shard $k/3 > ../.git/$k.json; done; wasm-ripple merge ../.git/?.json --json"
    );
    assert_eq!(project.run(&sharded).succeeded().json(), whole);
}

#[test]
fn a_missing_target_gets_the_command_that_adds_it() {
    let project = Project::new("rust");
    let script = "unset CARGO_UNSTABLE_BUILD_STD CARGO_TARGET_WASM32_WASIP1_RUSTFLAGS; mkdir .git/empty
                  CARGO_TARGET_DIR=.git/target WASM_RIPPLE_CACHE=.git/cache RUSTFLAGS=--sysroot=.git/empty cargo ripple";
    let finished = project.run(script);
    assert_eq!(finished.status, 2);
    assert!(finished.stderr.ends_with("rustup target add wasm32-wasip1\n"), "{}", finished.stderr);
}
