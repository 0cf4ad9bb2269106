//! `predict` against the paper's coverage patterns, and against what `select` really takes.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use ripple_core::instrument::probes::Entity;
use ripple_core::selection::prediction::{Entities, Scope};
use ripple_core::wasm::module::Module;
use ripple_interp::engine::NO_CLOCK;
use ripple_interp::jobs::{self, Question};
use ripple_tests::command::finish;
use ripple_tests::ripple;
use ripple_tests::subjects::{self, Level};
use serde_json::{Value, json};

use super::{Recorded, Scratch, load};

/// The number of covered entities in each pattern. One more is never covered.
const N: usize = 8;

fn module() -> String {
    let functions =
        (0..=N).map(|id| format!("(func (export \"e{id}\") (result i32) (i32.const {id}))\n"));
    format!("(module\n{})\n", functions.collect::<String>())
}

fn record(scratch: &Scratch, name: &str, rows: impl IntoIterator<Item = Vec<usize>>) -> PathBuf {
    let tests = rows.into_iter().enumerate().map(|(index, row)| {
        let calls: Vec<Value> = row.iter().map(|id| json!({"export": format!("e{id}")})).collect();
        json!({"name": format!("t{index}"), "calls": calls})
    });
    scratch.record(name, &module(), &scratch.suite(tests))
}

fn pattern_a(scratch: &Scratch) -> PathBuf {
    record(scratch, "a", (0..N).map(|id| vec![id, (id + 1) % N]))
}

fn pattern_b(scratch: &Scratch) -> PathBuf {
    record(scratch, "b", (0..N).map(|id| vec![id]).chain([(0..N).collect()]))
}

fn pattern_c(scratch: &Scratch) -> PathBuf {
    record(scratch, "c", (1..N).map(|id| vec![0, id]))
}

/// Each number of changed entities, with the expected sizes of safe and of minimizing selection.
fn selections(coverage: &Path) -> impl Iterator<Item = (f64, f64, f64)> {
    (1..=N).map(move |changed| {
        let report =
            ripple!("predict", coverage, "--changed", changed.to_string(), "--json").json();
        let size = |strategy: &str| report[strategy]["selectedTests"].as_f64().unwrap();
        (changed as f64, size("safe"), size("minimizing"))
    })
}

#[track_caller]
fn assert_near(found: impl Into<Value>, expected: f64) {
    let found = found.into().as_f64().unwrap();
    assert!((found - expected).abs() < 1e-9, "{found} is not {expected}");
}

#[test]
fn pattern_a_gives_the_papers_values() {
    let (scratch, n) = (Scratch::empty(), N as f64);
    let coverage = pattern_a(&scratch);
    let report = ripple!("predict", coverage, "--json").json();
    assert_eq!(report["cumulativeCoverage"], 2 * N);
    assert_near(report["testsPerEntity"].clone(), 2.0 * n / (n + 1.0));
    assert_near(report["testsPerCoveredEntity"].clone(), 2.0);
    assert_near(report["coverageRate"].clone(), 2.0 / n);
    assert_near(report["selectionRate"].clone(), 2.0 / n);
    for (k, safe, minimizing) in selections(&coverage) {
        assert!(((k + 1.0).min(n) - 1e-9..=2.0 * k + 1e-9).contains(&safe), "{k} {safe}");
        assert!((k / 2.0..=k).contains(&minimizing), "{k} {minimizing}");
    }
}

#[test]
fn pattern_b_gives_the_papers_values() {
    let scratch = Scratch::empty();
    for (k, safe, minimizing) in selections(&pattern_b(&scratch)) {
        assert_near(safe, k + 1.0);
        assert_near(minimizing, 1.0);
    }
}

#[test]
fn pattern_c_gives_the_papers_values() {
    let (scratch, n) = (Scratch::empty(), N as f64);
    for (k, safe, minimizing) in selections(&pattern_c(&scratch)) {
        assert_near(safe, k / n * (2.0 * n - k - 1.0));
        assert_near(minimizing, if k == 1.0 { 1.0 } else { k / n * (n - 1.0) });
    }
}

#[test]
fn costs_given_by_hand_decide_how_large_a_change_still_pays() {
    let scratch = Scratch::empty();
    let coverage = pattern_b(&scratch);
    let predict = |record_cost: &str| {
        let mut command = ripple_tests::command::binary("wasm-ripple");
        command.arg("predict").arg(&coverage).args(["--test-cost", "10", "--select-cost", "15"]);
        command.args(["--record-cost", record_cost]);
        (finish(&mut command).stdout, finish(command.arg("--json")).json()["safe"].clone())
    };
    // k + 1 of 9 tests are selected, so it pays while 5 (k + 1) + 15 < 10 (8 - k).
    let (text, safe) = predict("5");
    assert!(text.starts_with("Safe selection pays.\n"), "{text}");
    assert_eq!([&safe["mostChanged"], &safe["mostChangedInCriticalPhase"]], [3, 6]);
    assert_near(safe["analysisLimit"].clone(), 35.0);
    let (text, safe) = predict("30");
    assert!(
        text.contains("only if recording can be done in idle time") && safe["mostChanged"] == 0
    );
}

#[test]
fn several_versions_show_how_stable_the_rate_is() {
    let scratch = Scratch::empty();
    let text = ripple!("predict", pattern_a(&scratch), pattern_b(&scratch)).succeeded().stdout;
    assert!(text.contains("between 22.2% and 25.0% over 2 versions"), "{text}");
}

#[test]
fn history_weighs_an_entity_by_the_commits_to_its_line() {
    let scratch = Scratch::empty();
    let coverage = pattern_c(&scratch);
    assert_eq!(ripple!("predict", coverage, "--history").status, 2);
    let git = |args: &str| {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]);
        finish(git.args(args.split(' ')).current_dir(scratch.path())).succeeded()
    };
    git("init");
    // The core entity is written three times, and then moves down a line.
    let core =
        |value: &str| module().replace("(i32.const 0)", value).replacen("(module\n", "(module ", 1);
    for version in [core("(i32.const 10)"), core("(i32.const 11)"), module()] {
        scratch.write("c.wat", version);
        git("add c.wat");
        git("commit -m edit");
    }
    let report = ripple!("predict", coverage, "--history", "--json").json();
    assert_near(report["selectionRate"].clone(), (3.0 + 1.0) / (3.0 + (N - 1) as f64));
}

#[test]
fn the_predicted_rate_is_the_mean_real_rate_over_single_block_changes() {
    check_rate(&subjects::SCHEDULER, Level::O2, 60);
}

#[test]
#[ignore = "takes minutes; it prints the figures in docs/select.md"]
fn the_predicted_rate_is_the_mean_real_rate_on_every_subject() {
    for subject in subjects::ALL {
        Level::ALL.into_iter().for_each(|level| check_rate(subject, level, subjects::POOL_SIZE));
    }
}

/// Changes each covered block of own code in turn, by making it begin with a store.
fn check_rate(subject: &subjects::Subject, level: Level, pool_size: usize) {
    let old = load(&subject.module(None, level));
    let recorded = Recorded::new(&old, subject.pool(pool_size), Entity::Block);
    let coverage = &recorded.coverage;
    let predicted = jobs::predict(coverage, &[], &Question::default(), NO_CLOCK).unwrap();
    let own = Entities::new(coverage, Scope::OwnCode);
    let blocks = coverage.covered_entities().filter(|&it| own.weight(it) > 0);
    let sizes = blocks.map(|it| {
        recorded
            .select(&with_store_at(&old, coverage.probe_map.entities[it as usize] as usize))
            .len()
    });
    let sizes: Vec<usize> = sizes.collect();
    let real = sizes.iter().sum::<usize>() as f64 / (sizes.len() * pool_size) as f64;
    let (rate, pi) = (predicted.selection_rate, predicted.coverage_rate);
    println!(
        "{} {level:?}: {} blocks, π_M {pi:.3}, predicted {rate:.3}, real {real:.3}",
        subject.name,
        sizes.len()
    );
    assert!((rate - real).abs() < 0.02);
}

fn with_store_at(module: &Module, offset: usize) -> Arc<Module> {
    const STORE: [u8; 7] = [0x41, 0, 0x41, 0x55, 0x3a, 0, 0];
    let (mut output, mut code) = (wasm_encoder::Module::new(), wasm_encoder::CodeSection::new());
    for payload in wasmparser::Parser::new(0).parse_all(&module.bytes).map(Result::unwrap) {
        if let wasmparser::Payload::CodeSectionEntry(body) = &payload {
            let mut bytes = body.as_bytes().to_vec();
            if body.range().contains(&offset) {
                let first = body.get_operators_reader().unwrap().original_position();
                let at = offset.max(first) - body.range().start;
                bytes.splice(at..at, STORE);
            }
            code.raw(&bytes);
            if body.range().end == module.functions.values().last().unwrap().code.end {
                output.section(&code);
            }
        }
        let is_kept = |id: &u8| *id != wasm_encoder::SectionId::Code as u8;
        if let Some((id, range)) = payload.as_section().filter(|(id, _)| is_kept(id)) {
            output.section(&wasm_encoder::RawSection { id, data: &module.bytes[range] });
        }
    }
    Arc::new(Module::load("edited", output.finish()).unwrap())
}
