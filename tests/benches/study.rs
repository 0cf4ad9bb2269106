//! Repeats Santelices and Harrold's study on the C subjects and the real pairs, and times `prop`.
//!
//! With `subjects`, `held-out`, `pairs` or `cost` as an argument, it does only that part. A number sets the size
//! of the study's pools, and the names of some seeded changes limit `cost` to those.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use fastrand::Rng;
use ripple_core::augment::criteria::Criterion::{self, Branch, Chain, Du, Flow, Prop, Random};
use ripple_core::augment::study::{StudiedVersion, StudyReport};
use ripple_core::report::AugmentReport;
use ripple_core::suite::Test;
use ripple_tests::command::{binary, finish};
use ripple_tests::pairs::{self, Pair, Profile};
use ripple_tests::subjects::{self, Level, POOL_SIZE, Subject, suite_file};
use ripple_tests::timing::usage_once;
use serde_json::json;

/// Table II of the paper: differences, size and ds-ratio.
const PAPER: [(Criterion, Option<u32>, Option<[f64; 3]>); 9] = [
    (Random, None, Some([0.24, 1.00, 0.24])),
    (Branch, None, Some([1.35, 6.69, 0.24])),
    (Du, None, Some([6.81, 39.71, 0.26])),
    (Chain, Some(2), Some([0.45, 2.42, 0.29])),
    (Chain, Some(10), Some([8.15, 71.11, 0.30])),
    (Prop, Some(2), Some([1.54, 4.51, 0.45])),
    (Prop, Some(5), Some([5.73, 21.09, 0.48])),
    (Prop, Some(10), Some([17.98, 89.11, 0.41])),
    (Flow, None, None),
];
const TIMED_TESTS: usize = 4_000;

fn main() {
    let parts: [(&str, fn()); 4] = [
        ("subjects", || seeded_changes("C subjects", &subjects::ALL)),
        ("held-out", || seeded_changes("Held-out subjects", &subjects::HELD_OUT)),
        ("pairs", real_pairs),
        ("cost", cost),
    ];
    let runs_all = !parts.iter().any(|(name, _)| is_named(name));
    parts.iter().filter(|(name, _)| runs_all || is_named(name)).for_each(|(_, run)| run());
}

fn is_named(name: &str) -> bool {
    std::env::args().any(|arg| arg == name)
}

fn pool_size() -> usize {
    std::env::args().find_map(|arg| arg.parse().ok()).unwrap_or(POOL_SIZE)
}

fn seeded_changes(title: &str, subjects: &[&Subject]) {
    let seeded = subjects.iter().flat_map(|subject| {
        let edited = subject.edits.iter().map(|edit| subject.module(Some(edit), Level::O0));
        study(&subject.module(None, Level::O0), edited, &subject.pool_file(pool_size()))
    });
    print(title, seeded.collect());
}

fn real_pairs() {
    let real = pairs::ALL.iter().filter(|pair| pair.differing.is_some()).flat_map(|pair| {
        let modules = pair.build(Profile::Release);
        study(&modules.old, [modules.new], &pool_of(pair))
    });
    print("Real pairs", real.collect());
}

fn study(old: &Path, new: impl IntoIterator<Item = PathBuf>, pool: &Path) -> Vec<StudiedVersion> {
    let mut command = binary("wasm-ripple");
    command.arg("study").arg(old).args(new).arg("--tests").arg(pool).arg("--json");
    serde_json::from_value::<StudyReport>(finish(&mut command).json()).unwrap().versions
}

/// Short strings of printable ASCII. A third of their characters are those of the
/// input on which the releases agree, so that some have its structure.
fn pool_of(pair: &Pair) -> PathBuf {
    let mut random = Rng::with_seed(1);
    let test = |index: usize| {
        let characters = (0..random.u32(1..9)).map(|_| match random.u32(..3) {
            0 => random.choice(pair.agreeing.as_bytes()).copied().unwrap().into(),
            _ => random.char(' '..='~'),
        });
        let input: String = characters.collect();
        let call = json!({"export": "run", "args": [{"bytes": input}], "returns": "bytes"});
        serde_json::from_value(json!({"name": index.to_string(), "calls": [call]})).unwrap()
    };
    suite_file(&(0..pool_size()).map(test).collect::<Vec<Test>>())
}

fn print(title: &str, versions: Vec<StudiedVersion>) {
    let report = StudyReport::new(versions, false);
    let revealed = report.versions.iter().filter(|it| it.differing > 0).count();
    let distance = report.versions.iter().map(|it| it.distance).min().unwrap();
    let chains = report.versions.iter().map(|it| it.chains).max().unwrap();
    println!("\n{title}: the pools reveal {revealed} of {} versions.", report.versions.len());
    println!("All reached d = {distance}, and the most chains for one were {chains}.\n");
    println!(
        "| strategy | differences | size | ds-ratio | the paper's |\n| --- | ---: | ---: | ---: | ---: |"
    );
    for (criterion, distance, paper) in PAPER {
        let found = report
            .strategies
            .iter()
            .find(|it| (it.criterion, it.distance) == (criterion, distance));
        let Some(found) = found else { continue };
        let distance = distance.map(|it| format!(", d = {it}")).unwrap_or_default();
        let paper = paper.map(|it| it.map(|it| format!("{it:.2}")).join(" / ")).unwrap_or_default();
        let (differences, size, ratio) = (found.differences, found.size, found.ds_ratio);
        println!(
            "| `{criterion}`{distance} | {differences:.2} | {size:.2} | {ratio:.2} | {paper} |"
        );
    }
    for test in report.t_tests.iter().filter(|it| it.against == Random || it.criterion == Flow) {
        println!(
            "{} - {}: {:+.3}, p = {:.1e}",
            test.criterion,
            test.against,
            test.mean_difference,
            test.p.unwrap_or(f64::NAN)
        );
    }
    for class in report.by_detectability.iter().filter(|it| it.versions > 0) {
        let ratios = class.ds_ratios.iter().map(|it| format!("{} {:.3}", it.criterion, it.value));
        let ratios = ratios.collect::<Vec<_>>().join(", ");
        println!("detectability up to {}, {} versions: {ratios}", class.limit, class.versions);
    }
}

fn cost() {
    println!("\n| `prop` on {TIMED_TESTS} tests | CPU seconds | MB | distance |");
    println!("| --- | ---: | ---: | ---: |");
    let times_all = !subjects::ALL.iter().flat_map(|it| it.edits).any(|edit| is_named(edit.name));
    for subject in subjects::ALL {
        for edit in subject.edits.iter().filter(|edit| times_all || is_named(edit.name)) {
            let mut command = binary("wasm-ripple");
            command.arg("augment").args(subject.pair(edit, Level::O0));
            command
                .arg("--tests")
                .arg(subject.pool_file(1))
                .arg("--pool")
                .arg(subject.pool_file(TIMED_TESTS));
            command.args(["--criterion", "prop", "--jobs", "1", "--json"]);
            let (usage, finished) = usage_once(&command, Stdio::piped());
            let after = serde_json::from_value::<AugmentReport>(finished.json()).unwrap().after;
            println!(
                "| {} {} | {:.1} | {:.0} | {} |",
                subject.name,
                edit.name,
                usage.cpu_seconds,
                usage.peak_megabytes,
                after.distance.unwrap()
            );
        }
    }
}
