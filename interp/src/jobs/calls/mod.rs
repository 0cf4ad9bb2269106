//! Searches for the unit tests that a test binary lacks. [`ripple_core::augment::calls`] has the method.

mod player;
mod search;
mod trial;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use ripple_core::augment::calls::{Call, CallGuide, Quality, Targets, Templates, Value, shrink};
use ripple_core::augment::generate::{ChangedBlocks, Dictionary};
use ripple_core::diff::{ChangeId, Diff};
use ripple_core::instrument::mutant::Mutants;
use ripple_core::instrument::probes::Probes;
use ripple_core::propagation::Verdict;
use ripple_core::report::{AugmentReport, Caught, UnitTest};
use ripple_core::suite::{Suite, Test};
use ripple_core::wasm::source::syntax::Language;
use rustc_hash::FxHashMap;

use self::player::Build;
use self::search::Search;
use self::trial::{Bench, Find, Rival, Task, Worker};
use super::{Budget, Workers};
use crate::Limits;

const PROBED_COMPARISONS: usize = 256;
const MOST_SEEDS_OF_A_TEMPLATE: usize = 400;
/// A call that wants more says nothing of the build, and would slow every run after it.
const MEMORY_LIMIT: u64 = 64 << 20;
const SHRINKING_ATTEMPTS: u32 = 3000;
/// A runaway costs its whole limit at each attempt.
const SHRINKING_STEPS: u64 = 600_000_000;

/// One test binary of a project, in both builds.
pub struct UnitTests<'a> {
    pub diff: &'a Diff,
    pub suite: &'a Suite,
    /// Goes before the names of its tests in the report.
    pub test_prefix: &'a str,
}

impl UnitTests<'_> {
    /// Adds tests for the changes and mutants that the report still has open. Says whether the binary
    /// has any call to vary.
    pub(super) async fn search(
        &self,
        options: &super::Search<'_>,
        mutants: &Mutants,
        report: &mut AugmentReport,
        budget: Budget,
        workers: &impl Workers,
    ) -> bool {
        let (diff, module) = (self.diff, &self.diff.modules.new);
        let unrevealed = report.generation.iter().flat_map(|it| &it.unrevealed);
        let is_open = |id: &String| unrevealed.clone().any(|it| it.change == *id);
        let open =
            diff.changes.values().map(|it| is_open(&it.id)).chain(mutants.iter().map(|_| true));
        let open = Vec::from_iter(open);
        if !open.contains(&true) {
            return true;
        }
        let templates = Templates::find(module, &diff.own_code.new, self.suite, options.read).await;
        if templates.list.is_empty() {
            let unread = templates.unread.first();
            report.notes.extend(
                unread.map(|it| {
                    format!("{it} is missing, or may have been edited since it was built")
                }),
            );
            return false;
        }

        let mut changed_blocks = ChangedBlocks::new(diff);
        mutants.iter().for_each(|it| changed_blocks.add_line(&it.place));
        let Ok(probes) = Probes::new(module, &changed_blocks.plan_with(PROBED_COMPARISONS)) else {
            return false;
        };
        let (places, callees) = (templates.places.clone(), templates.callees.clone());
        let Some(new) = Build::new(&probes.module, module, places, callees) else { return false };
        let limits = Limits { memory: options.limits.memory.min(MEMORY_LIMIT), ..options.limits };
        let (seeds, tests) = self.seeds(&templates, &new, limits, workers).await;
        if seeds.is_empty() {
            return false;
        }
        let bench = Bench {
            diff,
            templates: &templates,
            mutants,
            probes: &probes,
            targets: Targets::new(&changed_blocks, &probes.probe_map),
            new: &new,
            tests,
            limits,
            rivals: (0..=mutants.iter().len()).map(|_| OnceLock::new()).collect(),
            variant: OnceLock::new(),
        };

        let dictionary = self.dictionary(&changed_blocks, mutants, options.read);
        let guide = CallGuide::new(
            &templates,
            (&changed_blocks, &probes.probe_map),
            dictionary,
            &open,
            options.seed.into(),
        );
        let mut search = Search::new(&bench, guide, seeds, budget);
        let work = async |worker: &mut Worker<'_>, task| worker.run(task).await;
        let mut is_done = workers.follow(&mut search, || bench.worker(), work).await;
        let Search { guide, runs, finds, .. } = search;
        workers.carry_on();

        let mut finds = Vec::from_iter(finds);
        let mut shrunk = Vec::new();
        let work =
            async |worker: &mut Worker<'_>, index: usize| shrunk_find(worker, &finds[index]).await;
        is_done &= workers
            .for_each(finds.len(), || bench.worker(), work, |index, it| shrunk.push((index, it)))
            .await;
        shrunk.into_iter().for_each(|(index, find)| finds[index].1 = find);

        report.add_runs(runs, !is_done);
        for (goal, change) in diff.changes.values().enumerate().filter(|it| guide.has_reached(it.0))
        {
            let has_find = finds.iter().any(|it| it.0 == goal);
            report.raise(&change.id, if has_find { Verdict::Infected } else { Verdict::Executed });
        }
        for (goal, own) in &finds {
            // One test is enough for all that it reveals.
            let serves = |it: &&Find| it.goals.contains(goal) && it.rank() >= own.rank();
            let first = finds.iter().map(|it| &it.1).find(serves);
            self.add(report, &bench, *goal, first.unwrap_or(own));
        }
        true
    }

    /// The calls that the tests make, and for each call that starts one the first test that gets there.
    /// Of the templates that do the same, the first stands for all.
    async fn seeds(
        &self,
        templates: &Templates,
        new: &Build,
        limits: Limits,
        workers: &impl Workers,
    ) -> (Vec<Call>, FxHashMap<usize, &Test>) {
        let mut by_last_site = BTreeMap::<_, Vec<_>>::new();
        for (index, template) in templates.list.iter().enumerate() {
            template
                .inputs
                .last()
                .into_iter()
                .for_each(|it| by_last_site.entry(it.site).or_default().push(index));
        }
        let (mut firsts, mut tests) = (FxHashMap::default(), FxHashMap::default());
        let mut seeds = BTreeMap::<usize, Vec<Vec<Value>>>::new();
        let all = &self.suite.tests;
        let work = async |player: &mut player::Player<'_>, index: usize| {
            player.seeds(&all[index], templates, &by_last_site).await
        };
        let take = |index: usize, found: Vec<(usize, Vec<Value>)>| {
            for (position, values) in found {
                let template = &templates.list[position];
                tests.entry(template.first_site()).or_insert(&all[index]);
                let first =
                    *firsts.entry(template.key(&templates.callees.types)).or_insert(position);
                let known = seeds.entry(first).or_default();
                if known.len() < MOST_SEEDS_OF_A_TEMPLATE && !known.contains(&values) {
                    known.push(values);
                }
            }
        };
        workers.for_each_test(all, || new.player(limits), work, take).await;
        let calls = seeds.into_iter().flat_map(|(template, all)| {
            all.into_iter().map(move |values| Call { template, values })
        });
        (calls.collect(), tests)
    }

    fn dictionary(
        &self,
        changed_blocks: &ChangedBlocks<'_>,
        mutants: &Mutants,
        read: &dyn Fn(&str) -> Option<String>,
    ) -> Dictionary {
        let mut dictionary = Dictionary::new(self.diff, Some(changed_blocks));
        let mut lines = BTreeMap::<&str, Vec<u32>>::new();
        let changes =
            self.diff.changes.values().map(|it| (&it.place, it.current_lines().map(|it| it.line)));
        for (place, line) in changes.chain(mutants.iter().map(|it| (&it.place, it.place.line))) {
            place.file.iter().for_each(|file| lines.entry(file).or_default().extend(line));
        }
        for (path, lines) in lines {
            if let Some((text, language)) = read(path).zip(Language::of(path)) {
                dictionary.add_source(&text, language, &lines);
            }
        }
        dictionary
    }

    /// Finds that come to the same test share it.
    fn add(&self, report: &mut AugmentReport, bench: &Bench<'_>, goal: usize, find: &Find) {
        let Find { call, difference, .. } = find;
        let template = &bench.templates.list[call.template];
        let (file, line) = template.place();
        let is_same = |it: &UnitTest| {
            it.file == file
                && it.call == difference.expression
                && it.code == difference.code(template, &it.name)
        };
        let position = report.unit_tests.iter().position(is_same).unwrap_or_else(|| {
            let name = difference.name(template, &call.values, |name| {
                report.unit_tests.iter().any(|it| it.name == name)
            });
            let (old, reveals, unconfirmed, catches) = Default::default();
            report.unit_tests.push(UnitTest {
                code: difference.code(template, &name),
                call: difference.expression.clone(),
                new: difference.new.clone(),
                origin: format!("{}{}", self.test_prefix, bench.test_of(call).name),
                file: file.to_owned(),
                name,
                line,
                old,
                reveals,
                unconfirmed,
                catches,
            });
            report.unit_tests.len() - 1
        });
        let (test, behaviour) = (&mut report.unit_tests[position], difference.other.clone());
        let (name, is_written) = (test.name.clone(), difference.quality > Quality::Unwritable);
        match find.rival {
            Rival::Old => {
                let id = &self.diff.changes[ChangeId::from_u32(goal as u32)].id;
                test.old = Some(behaviour);
                if find.is_confirmed { &mut test.reveals } else { &mut test.unconfirmed }
                    .push(id.clone());
                if is_written && find.is_confirmed {
                    report.raise(id, Verdict::Revealed);
                }
            }
            Rival::Mutant(position) => {
                let id = &bench.mutants.get(position).id;
                test.catches.push(Caught { mutant: id.clone(), behaviour });
                if is_written {
                    report.catch(id, &name);
                }
            }
        }
    }
}

/// The simplest call that makes as good a test for the same goal.
async fn shrunk_find(worker: &mut Worker<'_>, (goal, find): &(usize, Find)) -> Find {
    let (mut best, mut steps_left) = (find.clone(), SHRINKING_STEPS);
    let still_works = async |values: &[Value]| {
        if steps_left == 0 {
            return false;
        }
        let call = Call { template: find.call.template, values: values.to_vec() };
        let mut trial = worker.run(Task { call, goals: vec![*goal], steps: find.steps }).await;
        steps_left = steps_left.saturating_sub(worker.take_steps());
        let as_good =
            trial.finds.pop().filter(|it| it.goals.contains(goal) && it.rank() >= best.rank());
        as_good.map(|it| best = it).is_some()
    };
    shrink(find.call.values.clone(), SHRINKING_ATTEMPTS, still_works).await;
    best
}
