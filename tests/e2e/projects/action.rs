//! The GitHub Action, in shallow clones such as `actions/checkout` makes.

use ripple_tests::command::finish;
use ripple_tests::fixture;

use super::Project;

/// `topic` leaves `main` at `fork`, `main` moves on, and `pull` is their merge. The topic bumps a
/// submodule.
const HISTORY: &str = r#"
    git init -q -b main .git/lib; commit() { git commit -q --allow-empty "$@"; }
    (cd .git/lib; commit -m one; commit -m two; commit -m three)
    git submodule -q add "file://$PWD/.git/lib" lib; git -C lib checkout -q HEAD~2
    commit -am fork; git tag fork
    for n in $(seq 20); do commit -m "main $n"; done
    git checkout -qb topic fork; git -C lib checkout -q main
    commit -am bump; commit -m last
    git checkout -qb pull main; git merge -q --no-ff topic -m merge"#;

#[test]
fn the_base_is_found_and_fetched_in_a_shallow_clone() {
    let project = Project::new("c");
    project.run(HISTORY).succeeded();
    let id = |revision: &str| {
        project.run(&format!("git rev-parse {revision}")).succeeded().stdout.trim().to_owned()
    };
    let (zeros, merge) = ("0".repeat(40), id("pull"));
    let cases = [
        // The branch, the input, the event's base, and the commit to compare with.
        ("topic", "main", &zeros, "fork"),
        ("topic", "origin/main", &zeros, "fork"),
        ("topic", "main..", &zeros, "main"),
        ("topic", "HEAD~1", &zeros, "topic~1"),
        ("topic", "", &zeros, "fork"),
        ("topic", "", &id("topic~1"), "topic~1"),
        ("topic", "", &"1".repeat(40), "fork"),
        ("pull", "", &id("fork"), "main"),
    ];
    for (branch, input, event_base, expected) in cases {
        let mut shell = project.shell(&format!(
            r#"rm -rf .git/clone
            git clone -q --depth=1 --recurse-submodules --shallow-submodules -b {branch} "file://$PWD" .git/clone
            cd .git/clone; base=$("$SCRIPT"); git -C lib cat-file -e "$(git rev-parse "$base:lib")"; echo "$base""#
        ));
        shell.env("SCRIPT", fixture("../scripts/action-base")).envs([
            ("RIPPLE_BASE", input),
            ("RIPPLE_EVENT_BASE", event_base),
            ("RIPPLE_MERGE_COMMIT", &merge),
            ("RIPPLE_DEFAULT_BRANCH", "main"),
        ]);
        assert_eq!(finish(&mut shell).succeeded().stdout.trim(), id(expected), "{branch} {input}");
    }
}
