//! Small pairs in the text format: a consistent renaming is no change, and one that is broken is.

use std::sync::Arc;

use ripple_core::Both;
use ripple_core::diff::ChangeKind::{self, Code, Data, Global, Interface, Table};
use ripple_core::diff::Diff;
use ripple_core::wasm::module::Module;

#[track_caller]
fn check(old: &str, edits: &[(&str, &str)], expected: &[ChangeKind]) {
    let new = edits.iter().fold(old.to_owned(), |text, (from, to)| {
        assert!(text.contains(from), "{from}");
        text.replace(from, to)
    });
    let load = |text: &str| Arc::new(Module::load("test", text.into()).unwrap());
    let diff = Diff::new(Both { old, new: &new }.map(load));
    let kinds: Vec<_> = diff.changes.values().map(|change| change.kind).collect();
    assert_eq!(kinds, expected, "{new}");
}

const SUM: &str = r#"
    (func (export "f") (param $n i32) (result i32) (local $i i32) (local $sum i32)
      (block $done (loop $next
        (br_if $done (i32.ge_u (local.get $i) (local.get $n)))
        (local.set $sum (i32.add (local.get $sum) (local.get $i)))
        (local.set $i (i32.add (local.get $i) (i32.const 1)))
        (br $next)))
      (local.get $sum))"#;

#[test]
fn locals_and_branch_depths() {
    check(
        SUM,
        &[("(local $i i32) (local $sum i32)", "(local f64) (local $sum i32) (local $i i32)")],
        &[],
    );
    check(SUM, &[("(loop $next", "(loop $next (block"), ("(br $next)", "(br $next))")], &[]);
    check(SUM, &[("(local.get $sum) (local.get $i)", "(local.get $sum) (local.get $n)")], &[Code]);
    check(SUM, &[("(local.get $sum))", "(local.get $i))")], &[Code]);
    check(SUM, &[("(br_if $done", "(br_if $next")], &[Code]);
    check(SUM, &[("i32.ge_u", "i32.gt_u"), ("i32.const 1", "i32.const 2")], &[Code, Code]);
}

#[test]
fn an_instruction_that_is_listed_twice_is_said_to_have_moved() {
    let module = |calls| {
        let callee = |name| format!("(import \"m\" \"{name}\" (func ${name} (result i32)))");
        let sum = format!("(func (export \"sum\") (result i32) {calls} i32.add)");
        Arc::new(Module::load("test", (callee("a") + &callee("b") + &sum).into()).unwrap())
    };
    let calls = Both { old: "call $a call $b", new: "call $b call $a" };
    let listings = Diff::new(calls.map(module)).listings();
    let firsts = listings.values().flatten().next().unwrap().lines.as_ref().map(|it| &it[0].text);
    assert_eq!(*firsts.new, format!("{}  ;; moved", firsts.old));
}

#[test]
fn a_round_that_leaves_a_long_chain_takes_no_other_with_it() {
    let round = |step| {
        format!("(local.set 0 (i32.mul (i32.xor (local.get 0) (i32.const 9)) (i32.const {step})))")
    };
    let rounds: String = (100..200).map(round).collect();
    let hash = format!("(func (export \"hash\") (param i32) (result i32) {rounds} (local.get 0))");
    let texts = Both { old: hash.clone(), new: hash.replace(&round(150), "") };
    let diff = Diff::new(texts.map(|text| Arc::new(Module::load("test", text.into()).unwrap())));
    let listed: usize = diff.listings().values().flatten().map(|it| it.lines.old.len()).sum();
    // Its two instructions, and the one that used its value.
    assert!((2..=3).contains(&listed), "{listed}");
}

const FRAME: &str = r#"
    (import "env" "use" (func $use (param i32)))
    (memory 1)
    (global $__stack_pointer (mut i32) (i32.const 4096))
    (func (export "f") (param $x i32) (result i32) (local $frame i32)
      (global.set 0 (local.tee $frame (i32.sub (global.get 0) (i32.const 32))))
      (i32.store offset=28 (local.get $frame) (local.get $x))
      (i32.store offset=24 (local.get $frame) (i32.const 5))
      (i32.store offset=8 (local.get $frame) (i32.const 6))
      (call $use (i32.add (local.get $frame) (i32.const 4)))
      (global.set 0 (i32.add (local.get $frame) (i32.const 32)))
      (i32.sub (i32.load offset=28 (local.get $frame)) (i32.load offset=24 (local.get $frame))))"#;

#[test]
fn stack_slots() {
    check(FRAME, &[("const 32", "const 48"), ("=28", "=44"), ("=24", "=40")], &[]);
    check(FRAME, &[("=28", "=99"), ("=24", "=28"), ("=99", "=24")], &[]);
    check(FRAME, &[("load offset=24", "load offset=28")], &[Code]);
    check(FRAME, &[("store offset=8", "store offset=12")], &[Code]);
    check(FRAME, &[("(global.get 0) (i32.const 32)", "(global.get 0) (i32.const 48)")], &[Code]);
}

const STATE: &str = r#"
    (import "env" "log" (func $log (param i32)))
    (memory 1)
    (table 3 funcref)
    (global $low i32 (i32.const 1))
    (global $high i32 (i32.const 2))
    (data (i32.const 2000) "greeting\00")
    (data $later "abc")
    (elem (i32.const 0) $one $two)
    (func $one (call $log (i32.const 2000)) (call $log (global.get $low)))
    (func $two (memory.init $later (global.get $high) (i32.const 0) (i32.const 3)))
    (export "one" (func $one))"#;

#[test]
fn state_and_interface() {
    let globals = "(global $low i32 (i32.const 1))";
    check(STATE, &[(globals, ""), ("(data $later", &format!("{globals} (data $later"))], &[]);
    check(STATE, &[("i32.const 2000", "i32.const 3000")], &[]);
    check(STATE, &[("$two", "$second")], &[]);
    check(STATE, &[("greeting", "greetinG")], &[Data]);
    check(STATE, &[("\"abc\"", "\"abd\"")], &[Data]);
    check(STATE, &[("(i32.const 2))", "(i32.const 3))")], &[Global]);
    check(STATE, &[("$one $two)", "$two $one)")], &[Table, Table]);
    check(STATE, &[("(table 3", "(table 4")], &[Table]);
    check(STATE, &[("(memory 1)", "(memory 2)")], &[Interface]);
    check(STATE, &[("(memory 1)", "(import \"env\" \"more\" (func)) (memory 1)")], &[Interface]);
    check(STATE, &[("(export \"one\"", "(start $two) (export \"uno\"")], &[Interface; 3]);
    check(STATE, &[("(func $one (call", "(func $one (param i64) (call")], &[Interface]);
}
