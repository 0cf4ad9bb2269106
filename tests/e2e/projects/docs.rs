//! Runs the shell blocks of the manual's pages. A TOML block becomes the project's `ripple.toml`.

use std::fs;

use ripple_tests::fixture;

use super::Project;

pub fn follow(page: &str, project: &Project) -> String {
    let text = fs::read_to_string(fixture("../docs").join(page)).unwrap();
    let mut printed = String::new();
    for block in text.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("toml", settings) => project.write("ripple.toml", settings),
            ("sh", script) => printed += &project.run(script).succeeded().stdout,
            _ => {}
        }
    }
    printed
}

#[test]
fn the_rust_page_works() {
    let printed = follow("rust.md", &Project::new("rust"));
    assert_eq!(printed.matches("1 change: 1 executed").count(), 2, "{printed}");
    assert!(printed.contains("The outputs are the same."), "{printed}");
}

#[test]
fn the_c_page_works() {
    let printed = follow("c.md", &Project::new("c"));
    assert_eq!(printed.matches("1 change: 1 executed").count(), 3, "{printed}");
}

#[test]
fn the_mutants_page_works() {
    let printed = follow("mutants.md", &Project::new("c"));
    assert!(printed.contains("never 18"), "{printed}");
}

#[test]
fn the_ci_page_works() {
    let project = Project::new("c");
    follow("ci.md", &project);
    assert!(project.read("summary.md").contains("accepted: The bound is covered"));
    assert!(project.read("coverage/index.html").contains("100.0"));
}

#[test]
fn the_sharded_workflow_and_its_use_of_the_action_pass_actionlint() {
    let project = Project::new("c");
    let copies = [
        ("action.yml", ".github/actions/wasm-ripple/action.yml"),
        ("docs/examples/sharded.yml", ".github/workflows/ripple.yml"),
    ];
    for (from, to) in copies {
        project.write(to, &fs::read_to_string(fixture("..").join(from)).unwrap());
    }
    project.run("actionlint").succeeded();
    project.edit(copies[1].1, "merge: true", "no-such-input: true");
    assert!(project.run("actionlint").stdout.contains("no-such-input"));
}
