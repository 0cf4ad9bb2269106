//! Runs both builds by themselves, with probes that tell which changes a test meets.

use std::collections::{BTreeMap, BTreeSet};

use ripple_core::diff::{ChangeId, ChangedNode, Diff};
use ripple_core::instrument::probes::{Plan, Probes};
use ripple_core::selection::{Affected, Cause, Footprint};
use ripple_core::suite::Test;
use ripple_core::suite::outputs::{Limit, Outputs};
use ripple_core::wasm::ir::Cfg;
use ripple_core::wasm::module::FuncId;
use ripple_core::{Both, Side};

use crate::Limits;
use crate::engine::{Engine, Program, Run, Runner};
use crate::sandbox::{LONG_RUNAWAY_STEPS, RUNAWAY_STEPS, runaway_limit};

/// One build with its probes.
pub struct ProbedBuild {
    pub program: Program,
    /// By mark. The marks of static data come after these.
    points: Vec<Point>,
    /// By mark: whether it stands for data that changed.
    is_changed_data: Vec<bool>,
    /// The changes that are not in code. Probes tell only that a test may have met one of them.
    seeded: BTreeSet<ChangeId>,
    has_unprobed_change: bool,
}

#[derive(Default)]
struct Point {
    /// Their own code runs here.
    runs: BTreeSet<ChangeId>,
    /// The builds may first differ by these from here on.
    nears: BTreeSet<ChangeId>,
}

/// What running both builds by themselves shows of one test.
pub struct Reach {
    pub outputs: Both<Outputs>,
    pub steps: Both<u64>,
    pub executed: BTreeSet<ChangeId>,
    /// Changes to data and other state that the test may have read.
    pub maybe_read: BTreeSet<ChangeId>,
    /// All that can be why the outputs differ: the two sets above, and code that was passed by.
    pub met: BTreeSet<ChangeId>,
}

impl ProbedBuild {
    pub fn new(
        diff: &Diff,
        side: Side,
        limits: Limits,
        engine: &'static dyn Engine,
        test_count: usize,
    ) -> ProbedBuild {
        let (module, footprint) = (&diff.modules[side], Footprint::of_changes(diff, side));
        let mut points = BTreeMap::<(u32, FuncId), Point>::new();
        for &(function, offset, cause) in &footprint.blocks {
            if let Cause::Change(change) = cause {
                points.entry((offset, function)).or_default().nears.insert(change);
            }
        }
        for ChangedNode { function, node, change, .. } in first_nodes(diff, side) {
            let offset = module.body(function).nodes[node].offset;
            points.entry((offset, function)).or_default().runs.insert(change);
        }
        let plan = Plan {
            points: points.keys().map(|&(offset, function)| (function, offset)).collect(),
            reads: !footprint.bytes.is_empty(),
            ..Plan::default()
        };
        let program = Program::new(module, limits, engine, test_count);
        let seeded = diff.all_seeds().map(|(_, seed)| seed.change).collect();
        let Ok(probes) = Probes::new(module, &plan) else {
            // A module that has no room for probes may meet any change.
            let seeded = diff.changes.keys().collect();
            let (points, is_changed_data) = Default::default();
            return ProbedBuild {
                program,
                points,
                is_changed_data,
                seeded,
                has_unprobed_change: true,
            };
        };
        let causes = Affected::of_bytes(&footprint, &probes.probe_map).causes(&probes.probe_map);
        ProbedBuild {
            program: program.with_probes(probes),
            points: points.into_values().collect(),
            is_changed_data: causes.iter().map(Option::is_some).collect(),
            seeded,
            has_unprobed_change: footprint.everywhere.is_some(),
        }
    }

    fn add_to(&self, reach: &mut Reach, run: &Run) {
        let mut may_read = self.has_unprobed_change;
        for mark in run.marks.iter().map(|mark| mark as usize) {
            may_read |= self.is_changed_data[mark];
            if let Some(Point { runs, nears }) = self.points.get(mark) {
                reach.executed.extend(runs);
                reach.met.extend(runs.iter().chain(nears));
                may_read |= !nears.is_disjoint(&self.seeded);
            }
        }
        if may_read {
            reach.maybe_read.extend(&self.seeded);
            reach.met.extend(&self.seeded);
        }
    }
}

/// The node at which each change's own code begins, in each basic block that it has some in.
fn first_nodes(diff: &Diff, side: Side) -> impl Iterator<Item = ChangedNode> {
    let (mut graphs, mut seen) = (BTreeMap::new(), BTreeSet::new());
    diff.changed_nodes().filter(move |it| it.side == side && !it.is_incidental).filter(move |it| {
        let body = diff.modules[side].body(it.function);
        let graph = graphs.entry(it.function).or_insert_with(|| Cfg::new(body));
        let is_instruction = body.constant(it.node).is_none() && !body.nodes[it.node].op.is_label();
        is_instruction && seen.insert((it.function, graph.block_of(it.node), it.change))
    })
}

pub async fn find_reach(
    builds: Both<&ProbedBuild>,
    runners: &mut Both<Runner<'_>>,
    test: &Test,
) -> Reach {
    let runs = run_both(runners, test).await;
    let (executed, maybe_read, met) = Default::default();
    let (outputs, steps) =
        (runs.as_ref().map(|run| run.outputs.clone()), runs.as_ref().map(|run| run.steps));
    let mut reach = Reach { outputs, steps, executed, maybe_read, met };
    Side::BOTH.into_iter().for_each(|side| builds[side].add_to(&mut reach, &runs[side]));
    reach
}

/// Either build may loop for ever, so the first that ends sets the limit for the other.
async fn run_both(runners: &mut Both<Runner<'_>>, test: &Test) -> Both<Run> {
    // A build that lacks the test ends at once, which says nothing of how long the test takes.
    if test.binary.as_ref().is_some_and(|binary| binary.only_in.contains_key(&test.name)) {
        return Both { old: runners.old.run(test).await, new: runners.new.run(test).await };
    }
    let has_ended = |run: &Run| run.outputs.ending != Limit::Runaway.into();
    let limit_after = |run: &Run| match run.outputs.ending.is_cut_short() {
        true => u64::MAX,
        false => runaway_limit(run.steps),
    };
    // A run cannot be resumed, so there are few attempts.
    for [for_old, for_new] in [[RUNAWAY_STEPS; 2], [LONG_RUNAWAY_STEPS, u64::MAX]] {
        let mut old = runners.old.run_within(test, for_old).await;
        if has_ended(&old) {
            return Both { new: runners.new.run_within(test, limit_after(&old)).await, old };
        }
        let new = runners.new.run_within(test, for_new).await;
        if has_ended(&new) {
            if limit_after(&new) > for_old {
                old = runners.old.run_within(test, limit_after(&new)).await;
            }
            return Both { old, new };
        }
    }
    unreachable!("a run without a limit is no runaway")
}
