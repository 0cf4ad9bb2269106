//! Checks builds that were made from source. A workspace has several pairs, and gets one report.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use ripple_core::Side;
use ripple_core::diff::Diff;
use ripple_core::diff::edits::{Project, SourceEdits};
use ripple_core::instrument::mutant::Mutant;
use ripple_core::propagation::{Blends, CheckReport, Combined, Doubts, LeftOut, Verdict};
use ripple_core::report::ExplainReport;
use ripple_core::suite::Suite;
use ripple_interp::Limits;
use ripple_interp::jobs::{self, Subject};

use super::mutants::target;
use super::{Checking, run_time_inputs};
use crate::config::Config;
use crate::filter::Filter;
use crate::mutants::explain_any;
use crate::options::Tests;
use crate::render::{self, Sources};
use crate::revisions::Built;
use crate::{Status, System};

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
        let limits = self.common.running.limits(tests);
        let mut sharder = self.sharder(limits);
        let diffs = built.file_diffs();
        let (read, role) =
            (|path: &str| built.read(Side::New, path), |path: &str| built.role(path));
        let mut combined = Combined::default();
        let mut edits = SourceEdits::new(Project {
            diffs: &diffs,
            read: &read,
            role: &role,
            features: built.features.as_ref(),
        });
        let mut html = self.common.html.page_builder(limits);
        let (filter, mut left_out) = (filter.also_skipping(&config.skip), built.left_out.clone());
        let (mut targets, mut pairs, mut last) = (Vec::new(), Vec::new(), None);
        let mut blends = Blends::default();
        for pair in &built.pairs {
            let diff = built.diff(system, pair, &mut edits)?;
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
                match suite.tests.iter().find(|test| name.strip_prefix(&prefix) == Some(&test.name))
                {
                    Some(_)
                        if let Some(id) = self.change.as_ref().filter(|id| Mutant::is_id(id)) =>
                    {
                        let (target, sources) =
                            ([target(system, built, pair, suite)], sources(system, built, &diff));
                        return explain_any(
                            system,
                            (&target, limits),
                            (name, id),
                            &sources,
                            &self.common.publish.format,
                        )
                        .await;
                    }
                    Some(test) => {
                        let report =
                            self.explain(&diff, &suite, &test.name, &edits, limits).await?;
                        let text = || render::explain(&report, &sources(system, built, &diff));
                        system.print(&self.common.publish.format.render(&report, text));
                        return Ok(if report.test.incomplete {
                            Status::Incomplete
                        } else {
                            Status::Done
                        });
                    }
                    None => continue,
                }
            }
            let mut report =
                self.check(system, config, &diff, &mut suite, limits, &mut sharder).await?;
            if pair.old.is_none() {
                report
                    .tests
                    .iter_mut()
                    .for_each(|test| (test.only_in, test.fails_on_both) = (Some(Side::New), false));
            }
            let workers = self.common.workers(system)?;
            html.add(&diff, &suite, &report, &sources(system, built, &diff), &prefix, &workers)
                .await?;
            combined.add(report, &prefix);
            targets.push(target(system, built, pair, suite));
            blends.add(&diff);
            pairs.push(pair);
            last = Some(diff);
            if combined.report.interrupted {
                break;
            }
        }

        if let Some(name) = &self.explain {
            bail!("no test is named `{name}`");
        }
        let left_out = filter.unexcused(left_out);
        let diff = last.with_context(|| LeftOut::why_no_tests(&left_out, &built.notes))?;
        let checked = Vec::from_iter(pairs.iter().copied().zip(targets.iter().map(|it| &it.suite)));
        let (report, workers) = (&mut combined.report, self.common.workers(system)?);
        run_time_inputs::add(system, (built, &mut edits), &checked, report, limits, &workers)
            .await?;
        let mut report = CheckReport { left_out, ..combined.finish(edits.accounts()) };
        report.notes.splice(..0, built.notes.clone());
        if report.tests.iter().any(|it| it.differs) && !report.interrupted {
            let (mixer, builds) = (edits.mixer(), (built, &pairs[..], &targets[..]));
            if let Some(doubts) = Doubts::new(&report, &mixer, &blends) {
                self.rebuild(system, (config, limits), builds, doubts, &mut report).await?;
            }
        }
        if self.mutants.are_wanted(true, self.gate.or(config.gate())) {
            self.mutate(system, &mut report, &targets, &sources(system, built, &diff), limits)
                .await?;
            let added = edits.in_added_functions().map(|id| (id.to_owned(), Verdict::Revealed));
            report.credit_added_code(&added.collect());
            report.add_edited_literals(&diffs);
        }
        if self.common.publish.needs_line_counts() {
            jobs::count_same_code(&targets, &mut report, limits, &workers).await?;
        }
        let gate = self.conclude(config, &mut report, sharder);
        html.write(system, &report, &sources(system, built, &diff))?;
        let explain = [words, vec!["--explain".to_owned()]].concat();
        self.common.publish.publish(
            system,
            &report,
            gate,
            &sources(system, built, &diff),
            Some(&explain),
        )
    }

    async fn explain(
        &self,
        diff: &Arc<Diff>,
        suite: &Suite,
        name: &str,
        edits: &SourceEdits<'_>,
        limits: Limits,
    ) -> Result<ExplainReport> {
        let listed = edits.accounts().changes;
        let asked = listed.iter().find(|it| Some(&it.change.id) == self.change.as_ref());
        let change = asked.map(|it| &it.judged_as).or(self.change.as_ref());
        Ok(jobs::explain(diff, suite, name, change.map(String::as_str), limits).await?)
    }
}

pub fn sources<'a>(system: &impl System, built: &'a Built, diff: &'a Diff) -> Sources<'a> {
    Sources::new(diff, system.current_folder(), |side, path| built.read(side, path))
}
