use std::process::Command;

#[test]
fn the_demo_shows_a_change_that_is_revealed_one_that_dies_and_one_that_only_runs() {
    let output = Command::new(env!("CARGO_BIN_EXE_wasm-ripple")).arg("demo").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success());
    assert!(text.contains("3 changes: 1 revealed, 1 infected, 1 executed"), "{text}");
    assert!(text.contains("int route = metres + detour;  old 30600, new 30750"), "{text}");
}
