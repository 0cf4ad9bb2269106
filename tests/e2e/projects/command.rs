use ripple_tests::command::finish;
use ripple_tests::fixture;
use serde_json::json;

use super::{Project, column};

const CHECK: &str = "wasm-ripple check --tests inputs --module vote.wasm --build 'clang-19 --target=wasm32-wasi -g vote.c -o vote.wasm'";

#[test]
fn the_base_is_built_once_and_the_repository_is_only_read() {
    let project = Project::new("c");
    project.write("inputs/bound", "18");
    let before = project.state();
    let first = project.run(&format!("{CHECK} --base main --json")).succeeded();
    assert_eq!(column(&first.json(), "changes", "verdict"), ["revealed"]);
    assert_eq!(first.json()["changes"][0]["file"], json!(project.path("vote.c")));
    let second = project.run(&format!("{CHECK} --base main --json")).succeeded();
    assert!(
        first.stderr.contains("Building the base") && second.stderr.contains("Cached the base")
    );
    assert_eq!(first.stdout, second.stdout);
    assert_eq!(project.state(), before);
}

#[test]
fn a_removed_line_is_shown_from_git() {
    let project = Project::new("c");
    project.edit("vote.c", "  puts(", "  puts(\"a farewell\");\n  puts(");
    project.run("git commit -qam Farewell").succeeded();
    project.edit("vote.c", "  puts(\"a farewell\");\n", "");
    let shown = project.run(CHECK).succeeded().stdout;
    assert!(shown.contains("puts(\"a farewell\");"), "{shown}");
}

#[test]
fn an_edit_in_a_submodule_is_a_change() {
    let (project, library) = (Project::new("c"), Project::new("c"));
    let add =
        format!("git submodule -q add '{}' lib && git commit -qam Lib", library.path("").display());
    project.run(&add).succeeded();
    project.edit("lib/vote.c", "age > 18", "age > 41");
    let report =
        project.run(&(CHECK.replace("vote.c", "lib/vote.c") + " --json")).succeeded().json();
    assert_eq!(column(&report, "changes", "file"), [&json!(project.path("lib/vote.c"))]);
    assert_eq!(column(&report, "changes", "verdict"), ["revealed"]);
}

#[test]
fn mistakes_are_named() {
    let project = Project::new("c");
    let mistakes = [
        (format!("{CHECK} --base nowhere"), "has no revision `nowhere`"),
        (CHECK.replace("vote.c", "absent.c"), "failed on the working tree"),
        (CHECK.replace("--module vote", "--module other"), "other.wasm, after building"),
        (CHECK.replace("--tests inputs", ""), "no suite was given"),
        ("wasm-ripple check".to_owned(), "name the two builds"),
        (format!("rm -rf .git; {CHECK}"), "needs a git repository"),
    ];
    for (script, message) in mistakes {
        let finished = project.run(&script);
        assert!(finished.status == 2 && finished.stderr.contains(message), "{}", finished.stderr);
    }
}

#[test]
fn the_action_runs_shards_and_holds_their_merger_to_the_gate() {
    let project = Project::new("c");
    let step = |shard: &str, merge: &str| {
        let mut shell = project.shell("\"$ACTION\"");
        shell.env("ACTION", fixture("../scripts/action")).env("RUNNER_TEMP", project.path(".git"));
        shell.envs([("GITHUB_OUTPUT", ".git/output"), ("GITHUB_STEP_SUMMARY", ".git/summary")]);
        shell.env("RIPPLE_COMMAND", format!("{CHECK} --require revealed\n"));
        finish(shell.envs([
            ("RIPPLE_BASE", "main"),
            ("RIPPLE_SHARD", shard),
            ("RIPPLE_MERGE", merge),
        ]))
    };
    step("1/2", "false").succeeded();
    step("2/2", "false").succeeded();
    assert_eq!(project.read(".git/output"), "shard=shard-1-2\nshard=shard-2-2\n");
    for finished in [step("", "true"), step("", "false")] {
        assert_eq!(finished.status, 1, "{}", finished.stderr);
        assert!(finished.stdout.contains("vote.c,line=4,title=executed"), "{}", finished.stdout);
    }
    assert_eq!(project.read(".git/summary").matches("| **executed** |").count(), 2);
}
