//! The jobs: each runs a suite and fills a report, the same for the command and the npm package.

mod augment;
mod augmenter;
mod budget;
mod calls;
mod check;
mod compare;
mod experiments;
mod explain;
mod generate;
mod mutate;
mod own_tests;
mod rebuilds;
mod record;
mod ripple;
mod run;
mod same_code;
mod search;
mod select;
mod study;
mod suspects;
mod workers;

use ripple_core::suite::{Suite, SuiteError};
use ripple_core::wasm::module::Module;

pub use augment::{DEFAULT_EXTRA_TESTS, augment};
pub use augmenter::Augmenter;
pub use budget::Budget;
pub use calls::UnitTests;
pub use explain::explain;
pub use generate::{Generated, SearchOptions, SearchProgress, generate};
pub use mutate::{Mutation, Target};
pub use own_tests::{Subject, own_tests, own_tests_if_any};
pub use rebuilds::Rebuilds;
pub use record::{Basis, RecordError, record};
pub use ripple::ripple;
pub use run::run;
pub use same_code::count_same_code;
pub use search::{Search, WhichMutants};
pub use select::{History, Question, predict, select};
pub use study::study;
pub use suspects::check;
pub use workers::{Agenda, Configured, InTurn, Tasks, Workers};

use crate::sandbox::Script;

/// Refuses a test that none of the modules can run. One that only some can run shows a difference.
pub fn check_suite(suite: &Suite, modules: &[&Module]) -> Result<(), SuiteError> {
    for module in modules {
        let error = |cause| SuiteError { suite: module.name.clone(), line: None, cause };
        crate::sandbox::check_imports(module).map_err(error)?;
    }
    suite.tests.iter().try_for_each(|test| {
        let checks = modules.iter().map(|module| Script::check(module, test));
        checks.reduce(Result::or).unwrap_or(Ok(())).map_err(|cause| suite.error(test, &cause))
    })
}
