//! Which of a suite's tests run.

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use ripple_core::propagation::LeftOut;
use ripple_core::suite::Suite;

/// These mean what they mean to libtest.
#[derive(Args, Clone, Default)]
pub struct Filter {
    /// Run only the tests that have one of these in their names
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Leave out the tests that have this in their names
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    skip: Vec<String>,
    /// Have filters and `--skip` match whole names
    #[arg(long)]
    exact: bool,
    /// What `skip` in ripple.toml names. `--exact` does not apply to it.
    #[arg(skip)]
    always_skipped: Vec<String>,
}

impl Filter {
    pub fn also_skipping(self, names: &[String]) -> Filter {
        Filter { always_skipped: names.to_vec(), ..self }
    }

    /// A report puts `prefix` before the names of these tests. What is skipped may include it.
    pub fn apply(&self, suite: &mut Suite, prefix: &str) {
        suite.tests.retain(|test| {
            let whole = format!("{prefix}{}", test.name);
            // As for libtest, a filter that is part of a file's name does not choose its tests.
            let is_chosen = |filter: &String| self.matches(&test.name, filter) || whole == *filter;
            (self.filters.is_empty() || self.filters.iter().any(is_chosen))
                && !self.skips(&test.name)
                && !self.skips(&whole)
        });
    }

    /// A filter excuses nothing that did not build, since that may hold tests which match.
    pub fn unexcused(&self, left_out: Vec<LeftOut>) -> Vec<LeftOut> {
        left_out.into_iter().filter(|it| !self.skips(&it.name)).collect()
    }

    fn skips(&self, name: &str) -> bool {
        self.skip.iter().any(|skipped| self.matches(name, skipped))
            || self.always_skipped.iter().any(|skipped| name.contains(skipped))
    }

    fn matches(&self, name: &str, given: &str) -> bool {
        if self.exact { name == given } else { name.contains(given) }
    }
}
