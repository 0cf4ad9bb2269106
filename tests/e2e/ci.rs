//! Shards, `ripple.toml`, and the formats that CI systems read.

use std::fs;
use std::path::Path;
use std::process::Command;

use ripple_tests::command::{Finished, binary, finish};
use tempfile::TempDir;

const ODD: &str = "]]><a href=\"x\">&|`*\u{1b}[2J\u{ffff}\n::error::@all";

/// The demo's pair and suite, with one more test.
fn demo() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for side in ["old", "new"] {
        let module = ripple_tests::demo("").join(side).join("postage.wasm");
        fs::copy(module, folder.path().join(format!("{side}.wasm"))).unwrap();
    }
    let suite = fs::read_to_string(ripple_tests::demo("tests.jsonl")).unwrap();
    let mut odd: serde_json::Value = serde_json::from_str(suite.lines().next().unwrap()).unwrap();
    odd["name"] = ODD.into();
    fs::write(folder.path().join("tests.jsonl"), format!("{suite}{odd}")).unwrap();
    folder
}

fn ripple(folder: &Path, words: &str) -> Finished {
    finish(binary("wasm-ripple").current_dir(folder).args(words.split_whitespace()))
}

fn check(folder: &Path, options: &str) -> Finished {
    ripple(folder, &format!("check old.wasm new.wasm --tests tests.jsonl {options}"))
}

fn write_shard(folder: &Path, name: &str, options: &str) {
    let report = check(folder, &format!("--json --shard {options}")).succeeded().stdout;
    fs::write(folder.join(name), report).unwrap();
}

#[track_caller]
fn assert_refused(finished: Finished, message: &str) {
    assert!(finished.status == 2 && finished.stderr.contains(message), "{}", finished.stderr);
}

#[test]
fn merged_shards_equal_the_whole_run() {
    let folder = demo();
    let whole = check(folder.path(), "--json").succeeded().stdout;
    for count in [1, 2, 3, 7] {
        let names: Vec<String> = (1..=count).rev().map(|index| index.to_string()).collect();
        names.iter().for_each(|name| write_shard(folder.path(), name, &format!("{name}/{count}")));
        let merged = ripple(folder.path(), &format!("merge --json {}", names.join(" ")));
        assert_eq!(merged.succeeded().stdout, whole);
    }
}

#[test]
fn merge_refuses_what_is_not_one_whole_run() {
    let folder = demo();
    let folder = folder.path();
    let shards = [("a", "1/2"), ("b", "2/2"), ("third", "2/3"), ("limited", "2/2 --max-depth 99")];
    shards.iter().for_each(|(name, options)| write_shard(folder, name, options));
    fs::write(folder.join("whole"), check(folder, "--json").stdout).unwrap();
    fs::write(folder.join("later"), r#"{"formatVersion": 99}"#).unwrap();
    let suite = fs::read_to_string(folder.join("tests.jsonl")).unwrap();
    fs::write(folder.join("tests.jsonl"), suite.replace("@all", "@")).unwrap();
    write_shard(folder, "other", "2/2");
    let refusals = [
        ("b", "shard 1/2 is missing"),
        ("a", "shard 2/2 is missing"),
        ("a b a", "shard 1/2 is repeated"),
        ("a third", "third: it is shard 2/3"),
        ("a limited", "limited: its builds, suite or limits"),
        ("a other", "other: its builds, suite or limits"),
        ("a whole", "whole: this is the report of a whole suite"),
        ("a later", "later: its format is version 99"),
        ("a old.wasm", "old.wasm: this is no report"),
    ];
    for (reports, message) in refusals {
        assert_refused(ripple(folder, &format!("merge {reports}")), message);
    }
    assert_refused(check(folder, "--shard 0/2"), "K is from 1 to N");
}

#[test]
fn accepted_changes_pass_the_gate() {
    let folder = demo();
    let folder = folder.path();
    let report = check(folder, "--json").json();
    let accepting = |gate: &str, is_revealed: bool| {
        let changes = report["changes"].as_array().unwrap().iter();
        let entries = changes.filter(|it| (it["verdict"] == "revealed") == is_revealed).map(|it| {
            format!(
                "[[accept]]\r\nfile = 'postage.c'\r\nline = {}\r\nreason = 'Known.'\r\n",
                it["line"]
            )
        });
        let config = format!("\u{feff}{gate}\r\n{}", entries.collect::<String>());
        fs::write(folder.join("ripple.toml"), config).unwrap();
        check(folder, "").status
    };
    assert_eq!([false, true].map(|it| accepting("require = 'revealed'", it)), [0, 1]);
    assert_eq!([false, true].map(|it| accepting("expect-same = true", it)), [1, 0]);

    let with = |config: &str| {
        fs::write(folder.join("ripple.toml"), config).unwrap();
        check(folder, "")
    };
    let stale = with("\n[[accept]]\nfile = 'stage.c'\nreason = 'Gone.'").succeeded();
    assert!(stale.stdout.contains("ripple.toml:2: this `accept` matches no change"));
    assert_refused(with("[[accept]]\nfile = 'postage.c'"), "missing field `reason`");
    assert_refused(with("[[accept]]\nreason = 'All.'"), "needs a `file`");
    assert_refused(with("\nrequires = 'revealed'"), "ripple.toml:2: unknown field `requires`");
}

#[test]
fn junit_is_read_by_pythons_parser() {
    let folder = demo();
    assert_eq!(check(folder.path(), "--require infected --junit junit.xml").status, 1);
    let script = "import xml.etree.ElementTree as tree\n\
                  for suite in tree.parse('junit.xml').getroot():\n \
                  print(suite.get('name'), len(suite), suite.get('tests'), len(suite.findall('*/failure')), suite.get('failures'))\n\
                  print(suite[-1].get('name')[:16])";
    let parsed = finish(Command::new("python3").args(["-c", script]).current_dir(folder.path()));
    assert_eq!(
        parsed.succeeded().stdout,
        format!("changes 3 3 1 1\ntests 5 5 0 0\n{}\n", &ODD[..16])
    );
}

#[test]
fn a_reason_stays_text_in_markdown_and_a_name_in_annotations() {
    let folder = demo();
    let folder = folder.path();
    let annotations = check(folder, "--json --github --require infected").stderr;
    let levels: Vec<_> = annotations.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(levels, ["::error", "::warning", "failed:"]);

    let reason = serde_json::to_string(ODD).unwrap();
    fs::write(
        folder.join("ripple.toml"),
        format!("[[accept]]\nfile = 'postage.c'\nreason = {reason}"),
    )
    .unwrap();
    let printed = check(folder, "--markdown summary.md --github").succeeded().stdout;
    assert!(!printed.lines().any(|line| line.trim_start().starts_with("::")), "{printed}");
    let markdown = fs::read_to_string(folder.join("summary.md")).unwrap();
    let rows: Vec<_> = markdown.lines().filter(|line| line.contains("accepted")).collect();
    assert!(rows.len() == 3 && rows.iter().all(|row| row.matches('|').count() == 5), "{markdown}");
    assert!(!["<a", "@all", "\u{1b}", "`"].iter().any(|it| markdown.contains(it)), "{markdown}");
}

#[test]
fn lcov_counts_the_tests_that_run_infect_and_reveal() {
    let folder = demo();
    let report = check(folder.path(), "--json --lcov lcov.info").succeeded().json();
    let lcov = fs::read_to_string(folder.path().join("lcov.info")).unwrap();
    for change in report["changes"].as_array().unwrap() {
        let (line, tally) = (&change["line"], &change["tally"]);
        let [executed, infected, revealed] =
            ["executed", "infected", "revealed"].map(|it| &tally[it]);
        let record = format!(
            "DA:{line},{executed}\nBRDA:{line},0,0,{infected}\nBRDA:{line},0,1,{revealed}\n"
        );
        assert!(lcov.contains(&record), "{lcov}");
    }
    assert!(lcov.ends_with("BRF:6\nBRH:3\nLF:3\nLH:3\nend_of_record\n"), "{lcov}");
}

#[test]
fn bash_completes_options() {
    let script = "source <($0 completions bash); COMP_WORDS=(wasm-ripple check --sh); COMP_CWORD=2
                  $(complete -p wasm-ripple | grep -o '_wasm[a-z_-]*') wasm-ripple --sh check; echo ${COMPREPLY[@]}";
    let completed =
        finish(Command::new("bash").args(["-c", script]).arg(binary("wasm-ripple").get_program()));
    assert_eq!(completed.succeeded().stdout, "--shard\n");
}
