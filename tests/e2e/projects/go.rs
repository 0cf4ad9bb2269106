use super::docs::follow;
use super::{Project, column};

const CHECK: &str = "wasm-ripple check --json --module t.wasm --build 'GOOS=wasip1 GOARCH=wasm go test -c -gcflags=-l -o t.wasm'";

#[test]
fn the_go_page_works() {
    let printed = follow("go.md", &Project::new("go"));
    assert!(printed.contains("executed. Outputs differ in 0 of 3 tests."), "{printed}");
    assert!(printed.contains("3 of 3 tests ended with status 0."), "{printed}");
}

#[test]
fn a_test_added_with_the_change_reveals_it() {
    let project = Project::new("go");
    project.write("testdata/bound", "18");
    project.write(
        "bound_test.go",
        r#"package vote
        import ("os"; "strconv"; "testing")
        func TestBound(t *testing.T) {
            text, _ := os.ReadFile("testdata/bound")
            if age, _ := strconv.Atoi(string(text)); !MayVote(age) { t.Fatal("turned away") }
        }"#,
    );
    let report = project.run(CHECK).succeeded().json();
    assert_eq!(column(&report, "changes", "verdict"), ["revealed"]);
    let names = ["TestBound", "TestAdultsMayVote", "TestNothing", "ExampleMayVote"];
    assert_eq!(column(&report, "tests", "name"), names);
    assert_eq!(
        column(&report, "tests", "verdict"),
        ["revealed", "executed", "unreached", "executed"]
    );
}

#[test]
fn a_change_that_is_inlined_into_tests_is_not_taken_for_test_code() {
    let report = Project::new("go").run(&CHECK.replace("-gcflags=-l", "")).succeeded().json();
    assert_eq!(column(&report, "tests", "verdict"), ["executed", "unreached", "executed"]);
}
