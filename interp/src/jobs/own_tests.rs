//! Makes a suite of the tests that a test binary holds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ripple_core::diff::{Diff, changes_in_test_code};
use ripple_core::suite::harness::{Harness, Listing, TestBinary};
use ripple_core::suite::outputs::Ending;
use ripple_core::suite::{Bytes, Suite, SuiteError, Test};
use ripple_core::wasm::module::Module;
use ripple_core::{Both, Side};

use crate::{Limits, Solo};

/// One build, or two that are to be compared.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    One(&'a Arc<Module>),
    Pair(&'a Arc<Diff>),
}

/// Every test is given the `fixtures` as files. The suite may be empty.
pub async fn own_tests(
    subject: Subject<'_>,
    fixtures: BTreeMap<String, Bytes>,
    limits: Limits,
) -> Result<Suite, SuiteError> {
    let module = subject.newest();
    let Listed { harness, mut names, skips_panics } = list(module, &fixtures, limits).await?;
    let (mut only_in, mut test_code) = (BTreeMap::new(), BTreeSet::new());
    if let Subject::Pair(diff) = subject {
        let old = list(&diff.modules.old, &fixtures, limits).await?;
        if old.harness != harness {
            return Err(error(module, "its test harness is not that of the old build".to_owned()));
        }
        let sets = Both { old: &old.names, new: &names }.map(BTreeSet::from_iter);
        for side in Side::BOTH {
            let lone = sets[side].difference(&sets[side.other()]);
            only_in.extend(lone.map(|&name| (name.clone(), side)));
        }
        names.extend(old.names.into_iter().filter(|name| only_in.contains_key(name)));
        test_code = changes_in_test_code(diff, harness, &names);
    }
    let binary = Arc::new(TestBinary { harness, fixtures, only_in, test_code, skips_panics });
    let test = |name: &String| Test { binary: Some(binary.clone()), ..harness.test(name) };
    Ok(Suite { name: module.name.clone(), tests: names.iter().map(test).collect() })
}

impl Subject<'_> {
    pub fn newest(&self) -> &Arc<Module> {
        match self {
            Subject::One(module) => module,
            Subject::Pair(diff) => &diff.modules.new,
        }
    }
}

/// The tests that the harness would run if it were given no options.
struct Listed {
    harness: Harness,
    names: Vec<String>,
    skips_panics: bool,
}

async fn list(
    module: &Arc<Module>,
    fixtures: &BTreeMap<String, Bytes>,
    limits: Limits,
) -> Result<Listed, SuiteError> {
    let cause = "no suite was given, and this is no test binary of Rust's or Go's for wasip1";
    let harness = Harness::of(module).ok_or_else(|| error(module, cause.to_owned()))?;
    let mut solo = Solo::new(module, limits);
    let mut ask = async |listing| {
        let Some(mut test) = harness.listing(listing) else { return Ok(None) };
        test.files.extend(fixtures.clone());
        let outputs = solo.run(&test).await;
        if outputs.ending != Ending::SUCCESS {
            let said = String::from_utf8_lossy(outputs.stderr.trim_ascii());
            let said = said.lines().take(2).flat_map(|line| [": ", line]).collect::<String>();
            return Err(error(
                module,
                format!("its tests cannot be listed: {}{said}", outputs.ending),
            ));
        }
        Ok(Some(harness.names(&outputs.stdout)))
    };
    let mut names = ask(Listing::All).await?.unwrap_or_default();
    let ignored = BTreeSet::from_iter(ask(Listing::Ignored).await?.unwrap_or_default());
    let mut seen = BTreeSet::new();
    names.retain(|name| !ignored.contains(name) && seen.insert(name.clone()));
    let wanted = names.len();
    if let Some(runnable) = ask(Listing::ExpectingNoPanic).await?.map(BTreeSet::from_iter) {
        names.retain(|name| runnable.contains(name));
    }
    Ok(Listed { harness, skips_panics: names.len() < wanted, names })
}

fn error(module: &Module, cause: String) -> SuiteError {
    SuiteError { suite: module.name.clone(), line: None, cause }
}
