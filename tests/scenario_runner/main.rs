//! Plays each file `tests/scenarios/GROUP/NAME.txt` as the test `GROUP::NAME`.
//! `tests/scenarios/README.md` gives the format.

mod expectation;
mod scenario;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use ripple_tests::command::{Finished, finish};
use ripple_tests::fixture;
use ripple_tests::scratch::Scratch;
use ripple_tests::toolchain::shell;

use crate::scenario::{Scenario, Step};

/// What every command of a scenario may use.
const PRELUDE: &str = r#"
CC="${RIPPLE_CLANG:-clang-19} --target=wasm32-wasi"
GO_TESTS="GOOS=wasip1 GOARCH=wasm go test -c -gcflags=-l -o m.wasm"
paste_tests() { node "$PASTE_SCRIPT"; }
pair() {
  local side
  for side in old new; do
    (cd "../$side" && eval "$*") || return
    cp "../$side/m.wasm" "$side.wasm" || return
  done
}
"#;

fn main() -> ExitCode {
    let groups = entries(&fixture("scenarios")).into_iter().filter(|path| path.is_dir());
    let trials = groups.flat_map(|group| entries(&group)).map(|path| {
        let stem = |path: &Path| path.file_stem().unwrap().display().to_string();
        let name = format!("{}::{}", stem(path.parent().unwrap()), stem(&path));
        Trial::test(name, move || play(&Scenario::parse(&fs::read_to_string(path)?)?))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
    paths.sort();
    paths
}

fn play(scenario: &Scenario) -> Result<(), Failed> {
    let scratch = Scratch::empty();
    let run = |script: &str| {
        let mut shell = shell(&format!("{PRELUDE}{script}"));
        shell.env("WASM_RIPPLE_CACHE", scratch.path().join("cache")).env("NO_COLOR", "1");
        shell.env("PASTE_SCRIPT", fixture("scenario_runner/paste.mjs"));
        finish(shell.current_dir(scratch.path().join("repo")))
    };
    let files = &scenario.files;
    for (folder, files) in [("old", &files.old), ("new", &files.new), ("repo", &files.old)] {
        for (name, text) in files {
            scratch.write(&format!("{folder}/{name}"), text);
        }
    }
    scratch.write("repo/.gitignore", "target\n*.wasm\n");
    let setup = scenario.setup.join("\n");
    run(&format!("set -e\ngit init -q -b main\n{setup}\ngit add -A\ngit commit -qm base"))
        .succeeded();
    for name in files.old.keys().filter(|&name| !files.new.contains_key(name)) {
        fs::remove_file(scratch.path().join("repo").join(name))?;
    }
    for (name, text) in &files.new {
        scratch.write(&format!("repo/{name}"), text);
    }

    for Step { command, expectations } in &scenario.steps {
        let finished = run(command);
        let faults = expectations.iter().flat_map(|it| it.faults(&finished, scenario));
        let faults = Vec::from_iter(faults);
        if !faults.is_empty() {
            let (faults, Finished { stdout, stderr, .. }) = (faults.join("\n"), finished);
            return Err(format!("{faults}\n\n$ {command}\n{stderr}{stdout}").into());
        }
    }
    Ok(())
}
