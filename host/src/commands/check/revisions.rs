//! Checks builds that were made from source. A workspace has several pairs, and gets one report.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use ripple_core::Side;
use ripple_core::diff::{Change, Diff};
use ripple_core::propagation::{CheckReport, CheckedChange, Combined, LeftOut};
use ripple_core::report::ExplainReport;
use ripple_core::suite::Suite;
use ripple_core::wasm::module::Module;
use ripple_interp::Limits;
use ripple_interp::jobs::{self, Subject};

use super::Checking;
use crate::config::Config;
use crate::filter::Filter;
use crate::html::Naming;
use crate::options::Tests;
use crate::render::{self, Sources};
use crate::revisions::{Built, EditedFunction};
use crate::{Status, System};

/// A function's line table may begin after its locals.
const PROLOGUE_BYTES: usize = 64;

impl Checking {
    /// `words` are a command line that makes the same builds.
    pub async fn of_revisions(
        &self,
        system: &impl System,
        config: &Config,
        built: &Built,
        tests: &Tests,
        filter: Filter,
        words: Vec<String>,
    ) -> Result<Status> {
        let limits = self.running.limits(tests);
        let mut sharder = self.sharder(limits);
        let mut combined = Combined::default();
        let mut unlinked: Vec<&EditedFunction> = built.edited.iter().collect();
        let mut html = self.html.page_builder(limits);
        let (filter, mut left_out) = (filter.also_skipping(&config.skip), built.left_out.clone());
        let mut last = None;
        for pair in &built.pairs {
            let diff = built.diff(system, pair)?;
            let subject = Subject::Pair(&diff);
            let suite = match tests.words().is_empty() {
                true => pair.own_tests(subject, limits).await,
                false => Ok(tests.or_own(system, subject, limits).await?),
            };
            let mut suite = match suite {
                Err(error) if built.pairs.len() > 1 => {
                    left_out.push(LeftOut { name: pair.label.clone(), reason: error.to_string() });
                    continue;
                }
                suite => suite?,
            };
            let prefix = built.test_prefix(pair, &suite);
            filter.apply(&mut suite, &prefix);
            if suite.tests.is_empty() {
                continue;
            }
            if let Some(name) = &self.explain {
                let is_product = |change: &&Change| {
                    suite.binary().is_none_or(|it| !it.test_code.contains(&change.id))
                };
                let ids = combined.number(diff.changes.values().filter(is_product));
                match suite.tests.iter().find(|test| name.strip_prefix(&prefix) == Some(&test.name))
                {
                    Some(test) => {
                        let report = self.explain(&diff, &suite, &test.name, ids, limits).await?;
                        let text = || render::explain(&report, &sources(system, built, &diff));
                        system.print(&self.publish.format.render(&report, text));
                        return Ok(if report.test.incomplete {
                            Status::Incomplete
                        } else {
                            Status::Done
                        });
                    }
                    None => continue,
                }
            }
            let mut report = self.check(system, &diff, &mut suite, limits, &mut sharder).await?;
            if pair.old.is_none() {
                report
                    .tests
                    .iter_mut()
                    .for_each(|test| (test.only_in, test.fails_on_both) = (Some(Side::New), false));
            }
            keep_unlinked(&mut unlinked, &diff.modules.new, &report);
            let ids = combined.number(report.changes.iter().map(|it| &it.change));
            let naming = Naming { test_prefix: &prefix, change_ids: ids.into_iter().collect() };
            let workers = self.engines.workers(system, &self.running)?;
            html.add(&diff, &suite, &report, &sources(system, built, &diff), naming, &workers)
                .await?;
            combined.add(report, &prefix);
            last = Some(diff);
            if combined.report.interrupted {
                break;
            }
        }

        if let Some(name) = &self.explain {
            bail!("no test is named `{name}`");
        }
        let left_out = filter.unexcused(left_out);
        let diff = last.with_context(|| match left_out.first() {
            Some(LeftOut { name, reason }) => format!("no test can run. {name}: {reason}"),
            None => "there are no tests to run".to_owned(),
        })?;
        if !combined.report.interrupted {
            combined.add(CheckReport::untested(unlinked.iter().map(|it| it.change())), "");
        }
        let mut report = CheckReport { left_out, ..combined.report };
        report.notes.splice(..0, built.notes.clone());
        let gate = self.conclude(config, &mut report, sharder);
        html.write(system, &report)?;
        let explain = [words, vec!["--explain".to_owned()]].concat();
        self.publish.publish(system, &report, gate, &sources(system, built, &diff), Some(&explain))
    }

    /// `ids` pairs the id of each change in this pair of builds with its id in the whole report.
    async fn explain(
        &self,
        diff: &Arc<Diff>,
        suite: &Suite,
        name: &str,
        ids: Vec<(String, String)>,
        limits: Limits,
    ) -> Result<ExplainReport> {
        let here = |id: &String| {
            let found = ids.iter().find(|(_, whole)| whole == id).map(|(here, _)| here.as_str());
            found.with_context(|| {
                format!("the binary of test `{name}` has no change with the id `{id}`")
            })
        };
        let change = self.change.as_ref().map(here).transpose()?;
        let mut report = jobs::explain(diff, suite, name, change, limits).await?;
        if let Some(change) = &mut report.change {
            change.id = ids.into_iter().find(|(here, _)| *here == change.id).unwrap_or_default().1;
        }
        Ok(report)
    }
}

fn sources<'a>(system: &impl System, built: &'a Built, diff: &'a Diff) -> Sources<'a> {
    Sources::new(diff, system.current_folder(), |side, path| {
        (built.source)(side, Path::new(path).strip_prefix(&built.root).ok()?)
    })
}

/// Drops each edited function that a module holds, by itself or inlined.
fn keep_unlinked(functions: &mut Vec<&EditedFunction>, module: &Module, report: &CheckReport) {
    if functions.is_empty() {
        return;
    }
    let starts = module.functions.values().filter_map(|function| {
        let mut offsets = function.code.clone().take(PROLOGUE_BYTES);
        let start = offsets.find_map(|it| module.innermost_frame_in(it as u32, |_| true))?;
        Some((module.path(start.file), start.line))
    });
    let changed = report.changes.iter().filter_map(|CheckedChange { change, .. }| {
        change
            .place
            .file
            .as_deref()
            .zip(change.place.line)
            .filter(|_| change.place.side == Side::New)
    });
    let held: std::collections::BTreeSet<(&str, u32)> = starts.chain(changed).collect();
    functions.retain(|EditedFunction { file, lines, .. }| {
        held.range((file.as_str(), *lines.start())..=(file.as_str(), *lines.end())).next().is_none()
    });
}
