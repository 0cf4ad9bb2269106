//! What `augment` says of the requirements that are still open.

use ripple_tests::subjects::{Level, STATISTICS};

use super::augment::{Augment, list, numbers, versions};

#[test]
fn it_follows_the_tests_until_nothing_is_left() {
    let builds = versions(
        r#"(global $size (mut i32) (i32.const 0))
           (func (export "f") (param $x i32) (result i32) (local $len i32)
             (if (i32.lt_s (local.get $x) (i32.const 0)) (then (return (i32.const -1))))
             (local.set $len (i32.mul (local.get $x) (i32.const VERSION)))
             (global.set $size (i32.div_u (local.get $len) (i32.const 8)))
             (return (i32.div_u (global.get $size) (i32.const 8))))"#,
    );
    let file = builds[1].file_name().unwrap().to_str().unwrap();
    for (number, expected) in [
        (-5, "no test runs the change at :4"),
        (0, "tests run the change, but none makes `len` at :4 differ"),
        (1, "the difference reaches `len` at :4, but no test makes `size` at :5 differ"),
        (
            8,
            "the difference reaches `size` at :5, but no test makes the result of `f` at :6 differ",
        ),
        (64, "Nothing in the static slice is left."),
    ] {
        let text = Augment::from_pool(&builds, &numbers([number]), &numbers([number])).text();
        assert!(text.replace(file, "").contains(expected), "{text}");
    }
}

#[test]
fn it_names_the_variables_of_compiled_code() {
    let open = |level, criterion| {
        let builds = STATISTICS.pair(STATISTICS.edit("stirling"), level);
        let tests = STATISTICS.pool_file(3);
        let report = Augment::from_pool(&builds, &tests, &tests).with(criterion).report();
        let advice = list(&report["after"], "open").iter().map(|it| it["advice"].as_str().unwrap());
        Vec::from_iter(advice).join("\n").replace("statistics.c:", "")
    };
    let in_frame = open(Level::O0, "--criterion flow");
    assert!(in_frame.contains("`p` at 183, but no test makes the branch at 185"), "{in_frame}");
    // What one `printf` leaves in the stream's buffer for the next is nothing to aim for.
    assert!(!in_frame.contains("at 184, but"), "{in_frame}");

    let in_local = open(Level::O2, "--criterion du");
    assert!(in_local.contains("`value` from 119"), "{in_local}");
}

#[test]
fn what_a_plain_call_runs_can_be_met() {
    let builds = versions(
        r#"(global $mark (mut i32) (i32.const 0))
           (func $inner (param $value i32)
             (global.set $mark (local.get $value)))
           (func $outer (param $value i32)
             (call $inner (local.get $value)))
           (func (export "f") (param $x i32)
             (if (i32.gt_s (local.get $x) (i32.const VERSION)) (then
               (call $outer (local.get $x)))))"#,
    );
    for criterion in ["chain", "prop", "flow"] {
        let augment = Augment::from_pool(&builds, &numbers([0]), &numbers(1..4));
        let after = &augment.with("--criterion").with(criterion).report()["after"];
        assert_eq!(after["covered"], after["total"], "{after:#}");
    }
}
