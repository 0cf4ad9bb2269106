//! Times each job from the command, from Node and in Chromium, on a small and a large input.
//! It needs `npm run build`. An argument keeps only the rows whose names contain it.

use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use ripple_core::Both;
use ripple_tests::command::{binary, finish};
use ripple_tests::pairs::{Pair, Profile};
use ripple_tests::timing::{cpu_seconds, least};
use ripple_tests::{build_folder, fixture};
use serde_json::json;

/// Two releases of a crate, with tests that are strung together from fragments.
struct Input {
    name: &'static str,
    versions: Both<&'static str>,
    profile: Profile,
    test_count: usize,
    most_fragments: usize,
    /// With `~` between them.
    fragments: &'static str,
}

const INPUTS: [Input; 2] = [
    Input {
        name: "humantime",
        versions: Both { old: "2.1.0", new: "2.2.0" },
        profile: Profile::Dev,
        test_count: 20,
        most_fragments: 3,
        fragments: "2h~15min ~3 days ~40ms~7 weeks ~1y~9~2wk",
    },
    Input {
        name: "pulldown-cmark",
        versions: Both { old: "0.12.1", new: "0.12.2" },
        profile: Profile::Release,
        test_count: 1000,
        most_fragments: 30,
        fragments: "word ~two words~\n~\n\n~# ~- ~1. ~> ~    ~*~**~`~```\n~[link](to)~[^note]~: ~|a|b|\n~|-|-|\n~<b>~&amp;~$",
    },
];

/// Each job's command line, in the folder of an input. `jobs.mjs` has the same jobs for the package.
const JOBS: [&str; 8] = [
    "diff old.wasm new.wasm",
    "check old.wasm new.wasm --tests tests.jsonl",
    "explain old.wasm new.wasm --tests tests.jsonl --test 0",
    "augment old.wasm new.wasm --tests first.jsonl --pool tests.jsonl",
    "record old.wasm --tests tests.jsonl -o coverage",
    "select coverage new.wasm --tests tests.jsonl",
    "predict coverage",
    "study old.wasm new.wasm --tests tests.jsonl --distance 3",
];

fn main() {
    let filter = ripple_tests::bench_filter();
    println!(
        "| input | job | command | Node, first | Node, later | Chromium, first | Chromium, later |"
    );
    println!("| --- | --- |{}", " ---: |".repeat(5));
    for input in INPUTS {
        let folder = input.write();
        for line in JOBS {
            let job = line.split(' ').next().unwrap();
            if format!("{} {job}", input.name).contains(&filter) {
                let native = least(|| run_command(&folder, line));
                let packaged = ["node", "chromium"].map(|host| run_package(&folder, job, host));
                let seconds = [native].into_iter().chain(packaged.into_iter().flatten());
                let cells: Vec<_> = seconds.map(|it| format!("{:.0}", it * 1e3)).collect();
                println!("| {} | `{job}` | {} |", input.name, cells.join(" | "));
            }
        }
    }
}

fn run_command(folder: &Path, line: &str) -> f64 {
    let mut command = binary("wasm-ripple");
    command.current_dir(folder).args(line.split(' ')).arg("--json");
    cpu_seconds(|| drop(finish(&mut command).succeeded()))
}

fn run_package(folder: &Path, job: &str, host: &str) -> [f64; 2] {
    let mut node = Command::new("node");
    node.arg(fixture(&format!("benches/interfaces/{host}.mjs"))).arg(job).arg(folder);
    serde_json::from_value(finish(&mut node).succeeded().json()).unwrap()
}

impl Input {
    fn write(&self) -> PathBuf {
        let folder = build_folder(&format!("interfaces/{}", self.name));
        let pair = Pair { name: self.name, versions: self.versions, differing: None, agreeing: "" };
        let modules = pair.build(self.profile);
        std::fs::copy(modules.old, folder.join("old.wasm")).unwrap();
        std::fs::copy(modules.new, folder.join("new.wasm")).unwrap();

        let (mut random, fragments) =
            (Rng::with_seed(1), Vec::from_iter(self.fragments.split('~')));
        let line = |index: usize| {
            let count = random.usize(1..=self.most_fragments);
            let text: String = (0..count).map(|_| *random.choice(&fragments).unwrap()).collect();
            let call = json!({"export": "run", "args": [{"bytes": text}], "returns": "bytes"});
            json!({"name": index.to_string(), "calls": [call]}).to_string() + "\n"
        };
        let lines: Vec<String> = (0..self.test_count).map(line).collect();
        std::fs::write(folder.join("tests.jsonl"), lines.concat()).unwrap();
        std::fs::write(folder.join("first.jsonl"), &lines[0]).unwrap();
        run_command(&folder, JOBS.iter().find(|line| line.starts_with("record")).unwrap());
        folder
    }
}
