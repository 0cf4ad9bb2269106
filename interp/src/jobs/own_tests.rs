//! Makes a suite of the tests that a test binary holds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ripple_core::diff::{Diff, changes_in_test_code};
use ripple_core::suite::harness::{Harness, Listing, Surroundings, TestBinary, mentions};
use ripple_core::suite::outputs::Ending;
use ripple_core::suite::{Suite, SuiteError};
use ripple_core::wasm::module::Module;
use ripple_core::{Both, Side};

use crate::{Limits, Solo};

/// Each test starts the harness anew. One that makes its tests from data may take this many steps to
/// start, and this many for all its starts. Past both, the whole binary is one test.
const SLOW_START: u64 = 10_000_000;
const SLOW_STARTS: u64 = 20_000_000_000;

/// One build, or two that are to be compared.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    One(&'a Arc<Module>),
    Pair(&'a Arc<Diff>),
}

/// The tests that the harness would run if it were given no options. There must be some.
pub async fn own_tests(
    subject: Subject<'_>,
    surroundings: Surroundings,
    limits: Limits,
) -> Result<Suite, SuiteError> {
    let suite = own_tests_if_any(subject, surroundings, limits).await?;
    match suite.tests.is_empty() {
        true => Err(error(subject.newest(), "the test binary has no tests".to_owned())),
        false => Ok(suite),
    }
}

pub async fn own_tests_if_any(
    subject: Subject<'_>,
    surroundings: Surroundings,
    limits: Limits,
) -> Result<Suite, SuiteError> {
    let module = subject.newest();
    let Listed { mut binary, mut names, steps_to_start } =
        list(module, &surroundings, limits).await?;
    if let Subject::Pair(diff) = subject {
        let Listed { binary: old, names: old_names, .. } =
            list(&diff.modules.old, &surroundings, limits).await?;
        if old.harness != binary.harness {
            return Err(error(module, "its test harness is not that of the old build".to_owned()));
        }
        let sets = Both { old: &old_names, new: &names }.map(BTreeSet::from_iter);
        for side in Side::BOTH {
            let lone = sets[side].difference(&sets[side.other()]);
            binary.only_in.extend(lone.map(|&name| (name.clone(), side)));
        }
        names.extend(old_names.into_iter().filter(|name| binary.only_in.contains_key(name)));
        binary.should_panic.extend(old.should_panic);
        binary.test_code = changes_in_test_code(diff, binary.harness, &names);
    }
    // Run as a whole, libtest would pass over the tests that expect a panic.
    if steps_to_start > SLOW_START.max(SLOW_STARTS / names.len().max(1) as u64)
        && binary.should_panic.is_empty()
    {
        let whole = TestBinary { harness: Harness::Program, only_in: BTreeMap::new(), ..binary };
        return Ok(whole.into_suite(&module.name, std::slice::from_ref(&module.name)));
    }
    Ok(binary.into_suite(&module.name, &names))
}

impl Subject<'_> {
    pub fn newest(&self) -> &Arc<Module> {
        match self {
            Subject::One(module) => module,
            Subject::Pair(diff) => &diff.modules.new,
        }
    }
}

struct Listed {
    binary: TestBinary,
    names: Vec<String>,
    /// Zero where the harness cannot be made to start and list next to nothing.
    steps_to_start: u64,
}

async fn list(
    module: &Arc<Module>,
    surroundings: &Surroundings,
    limits: Limits,
) -> Result<Listed, SuiteError> {
    let cause = "no suite was given, and this is no test binary of Rust's or Go's for WASI";
    let harness = Harness::of(module).ok_or_else(|| error(module, cause.to_owned()))?;
    let binary = Arc::new(TestBinary::new(harness, surroundings.clone()));
    let mut solo = Solo::new(module, limits);
    let mut steps_to_start = 0;
    let mut ask = async |listing| {
        let Some(test) = binary.listing(listing) else { return Ok(None) };
        let outputs = solo.run(&test).await;
        if outputs.ending != Ending::SUCCESS {
            let said = String::from_utf8_lossy(outputs.stderr.trim_ascii());
            let said = said.lines().take(2).flat_map(|line| [": ", line]).collect::<String>();
            return Err(error(
                module,
                format!("its tests cannot be listed: {}{said}", outputs.ending),
            ));
        }
        if listing == Listing::Ignored {
            steps_to_start = solo.steps();
        }
        Ok(Some(harness.names(&outputs.stdout, |text| mentions(module, text))))
    };
    let mut names = ask(Listing::All).await?.unwrap_or_default();
    let ignored = BTreeSet::from_iter(ask(Listing::Ignored).await?.unwrap_or_default());
    let mut seen = BTreeSet::new();
    names.retain(|name| !ignored.contains(name) && seen.insert(name.clone()));
    let mut binary = TestBinary::clone(&binary);
    if let Some(others) = ask(Listing::ExpectingNoPanic).await?.map(BTreeSet::from_iter) {
        binary.should_panic = names.iter().filter(|&it| !others.contains(it)).cloned().collect();
    }
    Ok(Listed { binary, names, steps_to_start })
}

fn error(module: &Module, cause: String) -> SuiteError {
    SuiteError { suite: module.name.clone(), line: None, cause }
}
