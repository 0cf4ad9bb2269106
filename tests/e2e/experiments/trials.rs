//! Several edits at once, judged by compiling the source with each one undone, and made alone.

use std::path::{Path, PathBuf};

use fastrand::Rng;
use ripple_core::suite::Test;
use ripple_tests::command::{Finished, finish};
use ripple_tests::scratch::Scratch;
use ripple_tests::subjects::{self, Level, compile, compile_command, suite_file};
use ripple_tests::toolchain::shell;
use ripple_tests::{command, ripple};
use serde_json::Value;

use super::edits::{Edit, all_edits, apply};

const TESTS_PER_TRIAL: usize = 3;
/// Many times what any test takes, unless a slip makes it endless.
const MAX_STEPS: &str = "--max-steps=20000000";

#[test]
fn a_few_trials_agree_with_rebuilding_each_edit() {
    for (is_rust, level, trials) in
        [(false, Level::O0, 6), (false, Level::O2, 2), (true, Level::O0, 2)]
    {
        let [score, _] = scores(is_rust, level, 0..trials);
        assert!(score.revealed > 0 && score.revealed < score.edits, "{score:?}");
        assert_eq!((score.wrong, score.wrong_passes), (0, 0), "{score:?}");
    }
}

#[test]
#[ignore = "takes minutes, and prints figures for docs/experiments.md"]
fn many_trials_of_unoptimised_c() {
    judge_many(false, Level::O0);
}

#[test]
#[ignore = "takes minutes, and prints figures for docs/experiments.md"]
fn many_trials_of_optimised_c() {
    judge_many(false, Level::O2);
}

#[test]
#[ignore = "takes minutes, and prints figures for docs/experiments.md"]
fn many_trials_of_unoptimised_rust() {
    judge_many(true, Level::O0);
}

#[test]
#[ignore = "takes minutes, and prints figures for docs/experiments.md"]
fn many_trials_of_optimised_rust() {
    judge_many(true, Level::O2);
}

/// `RIPPLE_TRIALS` gives other seeds, as in `100..150`.
fn judge_many(is_rust: bool, level: Level) {
    let seeds = std::env::var("RIPPLE_TRIALS").unwrap_or("0..100".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    let [score, _] = scores(is_rust, level, first.parse().unwrap()..end.parse().unwrap());
    let percent_wrong = if level == Level::O0 { 2 } else { 5 };
    assert!(score.wrong * 100 <= score.edits * percent_wrong, "{score:?}");
    assert!(score.harmless_revealed * 100 <= score.harmless * 2, "{score:?}");
    assert!(level == Level::O2 || score.wrong_passes == 0, "{score:?}");
}

#[derive(Debug, Default)]
struct Score {
    edits: u32,
    /// By the rebuilds.
    revealed: u32,
    wrong: u32,
    /// Called revealed without an experiment.
    unconfirmed: u32,
    harmless: u32,
    harmless_revealed: u32,
    /// Trials in which `--require revealed` should have failed, and did not.
    wrong_passes: u32,
}

/// With the sources and their compiler, and with the two modules alone.
fn scores(is_rust: bool, level: Level, seeds: std::ops::Range<u64>) -> [Score; 2] {
    let mut scores = <[Score; 2]>::default();
    seeds.for_each(|seed| Trial::new(is_rust, level, seed).judge(seed, &mut scores));
    println!("{} {level:?}: {scores:#?}", if is_rust { "Rust" } else { "C" });
    scores
}

struct Trial {
    file: &'static str,
    source: &'static str,
    level: Level,
    edits: Vec<Edit>,
    suite: PathBuf,
}

impl Trial {
    fn new(is_rust: bool, level: Level, seed: u64) -> Trial {
        let mut random = Rng::with_seed(seed);
        let in_c = subjects::ALL[seed as usize % subjects::ALL.len()];
        let (file, source, mut pool) = match is_rust {
            true => {
                ("ledger.rs", include_str!("../../subjects/ledger.rs"), ledger_tests(&mut random))
            }
            false => ("subject.c", in_c.source, in_c.pool(50)),
        };
        random.shuffle(&mut pool);
        let suite = suite_file(&pool[..TESTS_PER_TRIAL]);
        let mut trial = Trial { file, source, level, edits: Vec::new(), suite };

        // Half of the trials keep to a few lines, so that edits share functions and statements' values.
        let mut candidates = all_edits(source, is_rust);
        let centre = random.choice(&candidates).unwrap().line;
        let is_clustered = random.bool();
        candidates.retain(|edit| !is_clustered || edit.line.abs_diff(centre) <= 10);
        random.shuffle(&mut candidates);
        let count = random.usize(2..=5);
        for edit in candidates {
            let is_free = trial.edits.iter().all(|other| other.line != edit.line);
            if trial.edits.len() < count && is_free && trial.build([&edit]).is_some() {
                trial.edits.push(edit);
            }
        }
        trial
    }

    fn judge(&self, seed: u64, scores: &mut [Score; 2]) {
        let (old, Some(new)) = (self.build([]).unwrap(), self.build(&self.edits)) else { return };
        let [on_old, on_new] = [&old, &new].map(|module| self.run(module));
        let is_revealed = |edit: &Edit| {
            let alters = |module: Option<PathBuf>, before: &[Value]| {
                let after = module.map(|module| self.run(&module));
                after.is_some_and(|after| {
                    (0..TESTS_PER_TRIAL)
                        .any(|it| on_old[it] != on_new[it] && after[it] != before[it])
                })
            };
            let others = self.edits.iter().filter(|other| other.line != edit.line);
            on_old != on_new
                && (alters(self.build([edit]), &on_old) || alters(self.build(others), &on_new))
        };
        let truth = Vec::from_iter(self.edits.iter().map(|edit| (edit, is_revealed(edit))));
        let is_same_code = |edit: &Edit| {
            let alone = self.build([edit]).unwrap();
            ripple!("diff", old, alone, "--json").json()["changes"] == Value::Array(Vec::new())
        };

        let suite = &self.suite;
        let of_modules =
            ripple!("check", old, new, "--tests", suite, "--json", "--require=revealed", MAX_STEPS);
        let checks = [("--base", self.check()), ("two modules", of_modules)];
        for ((mode, finished), score) in checks.into_iter().zip(scores) {
            let report: Value = serde_json::from_str(&finished.stdout).expect(&finished.stderr);
            for &(edit, is_revealed) in &truth {
                let revealed = self.revealed_at(edit, &report);
                let is_said = !revealed.is_empty();
                score.edits += 1;
                score.revealed += u32::from(is_revealed);
                score.wrong += u32::from(is_said != is_revealed);
                score.unconfirmed +=
                    u32::from(is_said && revealed.iter().all(|it| it["tally"]["revealed"] == 0));
                score.harmless += u32::from(edit.is_refactoring && !is_revealed);
                score.harmless_revealed +=
                    u32::from(edit.is_refactoring && !is_revealed && is_said);
                if is_said != is_revealed {
                    println!("seed {seed}, {mode}: revealed is {is_revealed} for {edit:?}");
                    println!("  {old:?} {new:?} {suite:?}");
                }
            }
            let should_fail =
                || truth.iter().any(|&(it, is_revealed)| !is_revealed && !is_same_code(it));
            if finished.status == 0 && should_fail() {
                score.wrong_passes += 1;
                println!("seed {seed}, {mode}: the gate passes\n  {old:?} {new:?} {suite:?}");
            }
        }
    }

    /// The revealed changes that a report has on the lines of an edit.
    fn revealed_at<'a>(&self, edit: &Edit, report: &'a Value) -> Vec<&'a Value> {
        let all = Vec::from_iter(&self.edits);
        let is_here = |change: &&Value| {
            let first = change["line"].as_u64().unwrap_or(0) as u32;
            let mut lines = first..=change["endLine"].as_u64().map_or(first, |it| it as u32);
            match change["side"] == "old" {
                true => lines.contains(&edit.line),
                false => lines.any(|line| edit.new_lines(&all).contains(&line)),
            }
        };
        let changes = report["changes"].as_array().unwrap().iter().filter(is_here);
        changes.filter(|it| it["verdict"] == "revealed").collect()
    }

    /// With the edits in a working tree, so that each is a change at its own lines.
    fn check(&self) -> Finished {
        let project = Scratch::with(&[(self.file, self.source)]);
        let run = |script: &str| {
            finish(
                shell(script)
                    .current_dir(project.path())
                    .env("WASM_RIPPLE_CACHE", project.file(".git/cache"))
                    .arg(&self.suite),
            )
        };
        run("git init -q && git add -A && git commit -qm Begin").succeeded();
        project.write(self.file, apply(self.source, &self.edits));
        let build = compile_command(self.file, self.level, "m.wasm");
        let options = format!("--json --no-mutants --require revealed {MAX_STEPS}");
        run(&format!(
            "wasm-ripple check --build '{build}' --module m.wasm --tests \"$1\" {options}"
        ))
    }

    fn build<'a>(&self, edits: impl IntoIterator<Item = &'a Edit>) -> Option<PathBuf> {
        compile(self.file, &apply(self.source, edits), self.level)
    }

    /// What each test shows, but for a panic's message, whose line moves with the edits above it.
    fn run(&self, module: &Path) -> Vec<Value> {
        let mut run = command::binary("wasm-ripple");
        run.arg("run").arg(module).arg("--tests").arg(&self.suite).args(["--json", MAX_STEPS]);
        let report: Value = serde_json::from_str(&finish(&mut run).stdout).unwrap();
        let shown = |test: &Value| match test["ending"]["kind"].as_str().unwrap() {
            "exit" => test.clone(),
            "trap" => [&test["ending"], &test["stdout"]].map(Value::clone).into(),
            _ => "endless".into(),
        };
        report["tests"].as_array().unwrap().iter().map(shown).collect()
    }
}

fn ledger_tests(random: &mut Rng) -> Vec<Test> {
    let mut test = |index| {
        let count = random.usize(3..16);
        let line = |_| {
            let [from, to] = [(); 2].map(|()| random.choice(["ash", "birch", "cedar"]).unwrap());
            match random.u32(0..10) {
                0..4 => format!("deposit {from} {}\n", random.u32(0..20) * 50),
                4..9 => format!("transfer {from} {to} {}\n", random.u32(1..200)),
                _ => format!("wait {}\n", random.u32(1..9)),
            }
        };
        let stdin: String = (0..count).map(line).collect();
        Test { name: format!("ledger-{index}"), stdin: stdin.as_str().into(), ..Test::default() }
    };
    (0..TESTS_PER_TRIAL).map(&mut test).collect()
}
