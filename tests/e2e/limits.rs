//! Modules that never end, or that ask for too much, get a clear result in bounded memory.

use ripple_tests::command::{self, Finished};
use ripple_tests::scratch::{Measured, Scratch};
use serde_json::{Value, json};

const GIB_IN_KIB: u64 = 1 << 20;
const CHECK: &str = "check old.wat new.wat --tests tests.jsonl --json";

const ENDLESS_LOOP: &str = "(loop (br 0))";
const ENDLESS_RECURSION: &str = "(drop (call $work (local.get $x)))";
const ENDLESS_ASKING: &str = "(loop (drop (memory.grow (i32.const 1))) (br 0))";
/// Fills each new page with an infected byte, and dies as an allocator does.
const ENDLESS_LEAK: &str = "(loop
  (memory.fill (i32.shl (memory.grow (i32.const 1)) (i32.const 16)) (local.get $x) (i32.const 65536))
  (br 0))";
const ENDLESS_OUTPUT: &str = "(i32.store (i32.const 4) (i32.const 4000)) (loop
  (i32.store8 (i32.const 9) (local.get $x))
  (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 5000))) (br 0))";
const ENDLESS_THROWING: &str = "(loop (try_table (catch_all 0) (throw $error (local.get $x))))";

/// `work` runs the body unless it is given zero. The builds differ in `added`.
fn module(pages: u32, added: u32, body: &str) -> String {
    format!(
        r#"(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") {pages}) (tag $error (param i32))
  (func $work (export "work") (param $n i32) (result i32) (local $x i32)
    (local.set $x (i32.add (local.get $n) (i32.const {added})))
    (if (local.get $n) (then
      {body}))
    (local.get $x)))"#
    )
}

fn pair(pages: u32, [old, new]: [&str; 2], argument: u32) -> Scratch {
    let test = |name, n| json!({"name": name, "calls": [{"export": "work", "args": [n]}]});
    let tests = format!("{}\n{}\n{}", test("before", 0), test("hard", argument), test("after", 0));
    let (old, new) = (module(pages, 1, old), module(pages, 2, new));
    Scratch::with(&[("old.wat", &old), ("new.wat", &new), ("tests.jsonl", &tests)])
}

/// Gives the report on the hard test, and sees that the others keep theirs.
#[track_caller]
fn hard_test(measured: &Measured, most_kib: u64) -> Value {
    let tests = &measured.finished.json()["tests"];
    assert_eq!([&tests[0]["verdict"], &tests[2]["verdict"]], ["revealed"; 2]);
    assert!(measured.peak_kib < most_kib, "{} KiB", measured.peak_kib);
    assert_eq!(tests[1]["mark"], Value::Null);
    tests[1].clone()
}

fn check_endless_bodies(options: &str, most_kib: u64) {
    for (body, limit) in [
        (ENDLESS_LOOP, "steps"),
        (ENDLESS_RECURSION, "callDepth"),
        (ENDLESS_ASKING, "memory"),
        (ENDLESS_LEAK, "memory"),
        (ENDLESS_OUTPUT, "output"),
        (ENDLESS_THROWING, "steps"),
    ] {
        let measured = pair(1, [body; 2], 1).measure(&format!("{CHECK}{options}"));
        let test = hard_test(&measured, most_kib);
        let ending = json!({"kind": "limit", "limit": limit});
        assert_eq!(test["endings"], json!({"old": ending, "new": ending}), "{body}");
        assert_eq!((measured.finished.status, &test["incomplete"]), (3, &json!(true)));
    }
}

#[test]
fn a_test_that_never_ends_is_incomplete_and_names_its_limit() {
    let options = " --max-steps 10000000 --max-memory 8000000 --max-output 1000000";
    check_endless_bodies(options, GIB_IN_KIB / 4);
}

#[test]
fn the_option_that_raises_a_limit_is_named() {
    let scratch = pair(1, [ENDLESS_LOOP; 2], 1);
    for command in ["check old.wat new.wat", "run old.wat"] {
        let said =
            scratch.ripple(&format!("{command} --tests tests.jsonl --max-steps 1000")).stdout;
        assert!(said.contains("raise `--max-steps`"), "{said}");
    }
}

#[test]
#[ignore = "runs up to the default limits, which takes a minute without --release"]
fn the_default_limits_keep_an_endless_test_under_two_gigabytes() {
    check_endless_bodies("", 2 * GIB_IN_KIB - GIB_IN_KIB / 8);
}

#[test]
fn a_build_that_alone_never_ends_is_a_difference() {
    for body in [ENDLESS_RECURSION, ENDLESS_OUTPUT, ENDLESS_LEAK] {
        let measured = pair(1, ["", body], 1).measure(&format!("{CHECK} --track-steps all"));
        let test = hard_test(&measured, GIB_IN_KIB);
        assert_eq!(test["endings"]["new"]["kind"], "limit", "{body}");
        assert_eq!((measured.finished.status, &test["verdict"]), (0, &json!("revealed")));
    }
}

#[test]
fn a_flood_of_lines_is_compared_in_little_memory() {
    let body = "(memory.fill (i32.const 16) (i32.const 10) (i32.const 20_000_000))
      (i32.store8 (i32.const 99) (local.get $x))
      (i32.store (i32.const 0) (i32.const 16)) (i32.store (i32.const 4) (i32.const 20_000_000))
      (return (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))";
    let measured = pair(320, [body; 2], 1).measure(CHECK);
    assert_eq!(hard_test(&measured, GIB_IN_KIB * 3 / 8)["verdict"], "revealed");
}

#[test]
fn growth_past_the_limit_gives_minus_one() {
    let body = "(return (memory.grow (local.get $n)))";
    let run = pair(1, [body; 2], 9000).ripple("run old.wat --tests tests.jsonl --json");
    assert_eq!(run.succeeded().json()["tests"][1]["results"], json!([[-1]]));
}

#[test]
fn a_hundred_thousand_nested_blocks_are_checked() {
    for (open, close) in
        [("block", "local.get $x br_if 0 end"), ("local.get $x if", "end"), ("loop", "end")]
    {
        let body = format!("{open}\n").repeat(100_000) + &format!("{close}\n").repeat(100_000);
        let measured = pair(1, [&body; 2], 1).measure(CHECK);
        assert_eq!(hard_test(&measured, GIB_IN_KIB)["verdict"], "revealed");
    }
}

#[test]
fn four_gigabytes_that_are_hardly_touched_cost_little() {
    let body = "(i32.store (i32.const -4) (local.get $x)) (return (i32.load (i32.const -4)))";
    let measured = pair(65536, [body; 2], 1).measure(CHECK);
    assert_eq!(hard_test(&measured, GIB_IN_KIB / 8)["verdict"], "revealed");
}

#[test]
fn an_infection_is_followed_through_more_memory_than_has_exact_labels() {
    let body = "(memory.fill (i32.const 0) (local.get $x) (i32.const 40_000_000))
      (i32.store8 (i32.const 39_000_001) (i32.const 0)) (return (i32.load (i32.const 39_000_000)))";
    let measured = pair(700, [body; 2], 1).measure(CHECK);
    assert_eq!(hard_test(&measured, GIB_IN_KIB / 2)["verdict"], "revealed");
}

#[test]
#[ignore = "tracks 10^9 steps"]
fn a_hundred_times_the_steps_take_at_most_a_tenth_more_memory() {
    // More than 24 instructions a round, which keep a variable and a megabyte infected.
    let body = "(loop
      (local.set $x (i32.add (i32.mul (local.get $x) (i32.const 5)) (i32.const 1)))
      (i32.store (i32.and (i32.shl (local.get $n) (i32.const 2)) (i32.const 0xffffc))
        (i32.xor (i32.add (local.get $x) (local.get $n)) (i32.rotl (local.get $x) (i32.const 7))))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))";
    let [short, long] = [10_000_000, 1_000_000_000].map(|steps| {
        let measured =
            pair(16, [body; 2], steps / 24).measure(&format!("{CHECK} --jobs 1 --track-steps all"));
        assert_eq!(hard_test(&measured, GIB_IN_KIB)["verdict"], "revealed");
        measured.peak_kib
    });
    println!("{short} KiB for 10^7 steps, {long} KiB for 10^9");
    assert!(long * 10 <= short * 11);
}

#[test]
fn ctrl_c_gives_the_results_so_far() {
    let output = interrupt(&format!("{CHECK} --jobs 1"));
    let report = output.json();
    assert_eq!((output.status, &report["interrupted"]), (3, &json!(true)));
    assert_eq!(report["tests"].as_array().unwrap().len(), 1);
    assert_eq!(report["tests"][0]["verdict"], "revealed");
}

#[test]
fn ctrl_c_ends_a_command_that_has_nothing_to_show() {
    // The second waits for a module that never comes.
    for words in
        ["explain old.wat new.wat --tests tests.jsonl --test hard", "diff old.wat /dev/stdin"]
    {
        let output = interrupt(words);
        assert_eq!((output.status, &*output.stdout), (3, ""));
        assert!(output.stderr.contains("interrupted"));
    }
}

#[test]
fn ctrl_c_ends_a_stage_that_comes_after_the_tests() {
    // Nothing reads the pipe, so writing the report never ends.
    let scratch = pair(1, ["(nop)"; 2], 1);
    command::finish(std::process::Command::new("mkfifo").arg(scratch.file("pipe"))).succeeded();
    let output = command::interrupt(&mut scratch.command(&format!("{CHECK} --junit pipe")));
    assert!(output.status == 3 && output.stderr.contains("interrupted"), "{}", output.stderr);
}

#[test]
fn ctrl_c_ends_each_command_that_runs_tests() {
    let commands = [
        "run old.wat --tests tests.jsonl",
        "mutate old.wat --tests tests.jsonl",
        "augment old.wat new.wat --tests tests.jsonl --pool tests.jsonl",
    ];
    for words in commands {
        let output = interrupt(&format!("{words} --max-steps 1000000000000000"));
        let said = (output.stdout + &output.stderr).to_lowercase();
        assert!(output.status == 3 && said.contains("interrupted"), "{words}: {said}");
    }
}

fn interrupt(words: &str) -> Finished {
    command::interrupt(&mut pair(1, [ENDLESS_LOOP; 2], 1).command(words))
}

#[test]
fn after_ctrl_c_a_report_says_that_it_is_partial_or_is_not_written() {
    let scratch = pair(1, [ENDLESS_LOOP; 2], 1);
    let reports = "--junit junit.xml --markdown summary.md --lcov lcov.info --github";
    let finished = command::interrupt(&mut scratch.command(&format!("{CHECK} {reports}")));
    assert!(finished.stderr.contains("::error title=interrupted::"), "{}", finished.stderr);
    let read = |name| std::fs::read_to_string(scratch.file(name)).unwrap();
    assert!(read("junit.xml").contains(r#"<error message="the run was interrupted"#));
    assert!(read("summary.md").contains("Interrupted"));
    assert!(!scratch.file("lcov.info").exists());

    scratch.write("figures.svg", "earlier");
    let study = "study old.wat new.wat --tests tests.jsonl --svg figures.svg";
    assert_eq!(command::interrupt(&mut scratch.command(study)).status, 3);
    assert_eq!(read("figures.svg"), "earlier");
}

/// With this limit, the compiled test would run for years.
#[test]
fn ctrl_c_does_not_wait_for_a_test_that_is_being_recorded() {
    let limit = "--max-steps 1000000000000000000";
    let output =
        interrupt(&format!("record old.wat --tests tests.jsonl -o c --engine wasmtime {limit}"));
    let said = (output.stdout + &output.stderr).to_lowercase();
    assert!(output.status == 3 && said.contains("interrupted"), "{said}");
}

#[test]
fn only_a_test_that_spawns_a_thread_is_incomplete() {
    let module = r#"(module
      (import "wasi" "thread-spawn" (func $spawn (param i32) (result i32)))
      (import "env" "memory" (memory 1 1 shared))
      (func (export "f") (param i32) (if (local.get 0) (then (drop (call $spawn (i32.const 0)))))))"#;
    let suite = r#"{"name": "alone", "calls": [{"export": "f", "args": [0]}]}
                   {"name": "spawns", "calls": [{"export": "f", "args": [1]}]}"#;
    let scratch = Scratch::with(&[("m.wat", module), ("tests.jsonl", suite)]);
    let checked = scratch.ripple("check m.wat m.wat --tests tests.jsonl");
    assert_eq!(checked.status, 3);
    assert!(checked.stdout.contains("in 1 test, both builds were cut short"), "{}", checked.stdout);
    assert!(checked.stdout.contains("`spawns`") && checked.stdout.contains("spawns a thread"));
}
