//! The mutants of builds that were made from source.

use anyhow::{Context, Result};
use ripple_core::diff::Diff;
use ripple_core::propagation::{CheckReport, LeftOut};
use ripple_core::suite::Suite;
use ripple_core::{Both, Side};
use ripple_interp::jobs::{Subject, Target};

use super::revisions::sources;
use crate::commands::mutate::{Mutating, Subjects};
use crate::config::Config;
use crate::filter::Filter;
use crate::options::Tests;
use crate::revisions::{Built, BuiltPair};
use crate::{Status, System, inputs};

impl Mutating {
    /// `words` are a command line that makes the same builds.
    pub async fn of_working_tree(
        &self,
        system: &impl System,
        config: &Config,
        built: &Built,
        filter: Filter,
        words: Vec<String>,
    ) -> Result<Status> {
        let (limits, filter) =
            (self.common.running.limits(&Tests::default()), filter.also_skipping(&config.skip));
        let (mut targets, mut left_out, mut first) = (Vec::new(), built.left_out.clone(), None);
        for pair in &built.pairs {
            let module = built.load(system, Side::New, &pair.new, &pair.label)?;
            match pair.own_tests(Subject::One(&module), limits).await {
                Ok(mut suite) => {
                    let prefix = built.test_prefix(pair, &suite);
                    filter.apply(&mut suite, &prefix);
                    if !suite.tests.is_empty() {
                        targets.push(target(system, built, pair, suite));
                        first.get_or_insert(module);
                    }
                }
                Err(error) => {
                    left_out.push(LeftOut { name: pair.label.clone(), reason: error.to_string() })
                }
            }
        }
        let (notes, left_out) = (built.notes.clone(), filter.unexcused(left_out));
        let module = first.with_context(|| LeftOut::why_no_tests(&left_out, &notes))?;
        let diff = Diff::new(Both { old: module.clone(), new: module });
        inputs::protect_sources(system, &diff)?;
        let report = CheckReport { notes, left_out, ..CheckReport::untested([]) };
        let subjects = Subjects { targets, report, limits, words };
        self.run(system, config, subjects, &sources(system, built, &diff), &built.root).await
    }
}

/// A workspace may have hundreds of modules, so the module is read again when its turn comes.
pub fn target<'a>(
    system: &'a impl System,
    built: &'a Built,
    pair: &'a BuiltPair,
    suite: Suite,
) -> Target<'a> {
    let test_prefix = built.test_prefix(pair, &suite);
    let load = Box::new(move || {
        built.load(system, Side::New, &pair.new, &pair.label).map_err(|error| format!("{error:#}"))
    });
    Target { load, suite, test_prefix }
}
