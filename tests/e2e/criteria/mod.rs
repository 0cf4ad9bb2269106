//! The criteria, judged by a plain reference on random programs.

mod advice;
mod augment;
mod budget;
mod commands;
mod generate;
mod program;
mod reference;
mod trace;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use ripple_core::augment::criteria::{Chain, Criterion, Fork, Goal, Requirement, Scope};
use ripple_core::diff::Diff;
use ripple_core::diff::site::Site;
use ripple_core::propagation::slice::{Edge, Slicer};
use ripple_core::wasm::ir::Op;
use ripple_core::wasm::module::Module;
use ripple_core::{Both, Side};
use ripple_interp::{Limits, Observer, block_on};
use serde_json::json;

use self::program::Program;
use self::reference::{Expected, Path};

const PROGRAMS: u64 = 250;
const INPUTS: [i32; 5] = [0, 1, 3, 6, -5];

#[test]
fn each_criterion_meets_the_requirements_that_a_full_trace_shows() {
    let mut compared = BTreeMap::<Criterion, usize>::new();
    for seed in 0..PROGRAMS {
        let mut random = Rng::with_seed(seed);
        let Some(program) = Program::random(&mut random) else { continue };
        let load = |side| Module::load("test.wat", program.text(side).into_bytes()).unwrap();
        let diff = Arc::new(Diff::new(Both::from_fn(|side| Arc::new(load(side)))));
        assert_eq!(diff.changes.len(), 1, "seed {seed}:\n{}", program.text(Side::New));
        let (names, distance) = (Names::new(&diff), [1, 3, 10][seed as usize % 3]);

        let alone = Criterion::ALL.map(|criterion| vec![criterion]);
        for criteria in alone.iter().map(Vec::as_slice).chain([&Criterion::ALL[..]]) {
            let scope = Scope::new(&diff, criteria, distance);
            let mut observer = Observer::new(&scope, Limits::default());
            for input in INPUTS {
                let traces = Both::from_fn(|side| trace::trace(&program, side, input));
                let expected = reference::requirements(&traces, program.changed, distance as usize);
                let expected: BTreeMap<_, _> = expected
                    .into_iter()
                    .map(|it| (names.requirement(&it), it))
                    .filter(|it| scope.counts(&it.0))
                    .collect();

                let test = json!({"name": "test", "calls": [{"export": "run", "args": [input]}]});
                let test = serde_json::from_value(test).unwrap();
                let (_, covered) = block_on(observer.observe(&test), || false).unwrap();
                let found = BTreeSet::from_iter(covered.requirements);
                // The reference counts a difference at the change's own line at once. The product
                // waits until it is read or survives the call, so it may find fewer, of another kind.
                let own_line = names.sites[&program.changed];
                let is_at_change = |it: &Requirement| match it.goal {
                    Goal::InfectedChain(chain, _) => chain.length == 0,
                    Goal::Flow(edge) => edge.from.is_none(),
                    Goal::Alone(site, _) => site == own_line,
                    _ => false,
                };
                let missed =
                    expected.iter().filter(|it| !found.contains(it.0) && !is_at_change(it.0));
                let missed: Vec<_> = missed.map(|it| it.1).collect();
                let may_infect = expected.keys().any(is_at_change);
                let mut extra: Vec<_> =
                    found.iter().filter(|it| !expected.contains_key(it)).collect();
                extra.retain(|it| !(may_infect && is_at_change(it)));
                assert!(
                    missed.is_empty() && extra.is_empty(),
                    "seed {seed}, {criteria:?}, input {input}, change at line {}\nmissed {missed:?}\nextra {extra:?}\n{:?}\n{}",
                    program.changed,
                    names.sites,
                    program.text(Side::New)
                );
                if let [criterion] = criteria {
                    *compared.entry(*criterion).or_default() += found.len();
                }
            }
        }
    }
    println!("requirements compared: {compared:?}");
    let runs = compared.remove(&Criterion::Random).unwrap();
    let flows = compared.remove(&Criterion::Flow).unwrap();
    assert!(runs > 300 && compared.values().all(|&count| count > 3 * runs), "{runs}, {compared:?}");
    assert!(flows > 2 * runs, "{runs}, {flows}");
}

/// How the product names what the reference knows by its line.
struct Names<'a> {
    diff: &'a Diff,
    sites: BTreeMap<u32, Site>,
}

impl Names<'_> {
    fn new(diff: &Diff) -> Names<'_> {
        let (module, slicer) = (&diff.modules.new, Slicer::new(diff));
        let statements = module.functions.keys().flat_map(|function| {
            let nodes = module.body(function).nodes.iter().filter(|(_, node)| {
                matches!(
                    node.op,
                    Op::GlobalSet(_) | Op::Store(_) | Op::JumpIf | Op::JumpUnless | Op::Return
                )
            });
            nodes.map(move |(node, _)| (function, node))
        });
        let sites =
            statements.filter_map(|(function, node)| slicer.site(Side::New, function, node));
        Names { diff, sites: sites.map(|site| (diff.place(site).line.unwrap(), site)).collect() }
    }

    fn requirement(&self, expected: &Expected) -> Requirement {
        let site = |line: u32| self.sites[&line];
        let chain = |path: &Path| {
            let start = Chain::at(site(path[0].1));
            path[1..]
                .iter()
                .fold(start, |chain, &(dependence, line)| chain.then(dependence, site(line)))
        };
        let goal = match *expected {
            Expected::Execute => Goal::Execute,
            Expected::Branch { line, jumps } => {
                let Site::Statement { side, function, root } = site(line) else { unreachable!() };
                let fork =
                    Fork::all_in(self.diff, side, function).into_iter().find(|it| it.jump == root);
                let way =
                    fork.unwrap().ways.into_iter().find(|(target, _)| target.is_some() == jumps);
                Goal::Branch(site(line), way.unwrap().1)
            }
            Expected::DefUse(from, to) => Goal::DefUse { definition: site(from), usage: site(to) },
            Expected::Chain(ref path) => Goal::Chain(chain(path)),
            Expected::InfectedChain(ref path, difference) => {
                Goal::InfectedChain(chain(path), difference)
            }
            Expected::Flow(from, to, dependence) => {
                Goal::Flow(Edge { from: from.map(site), to: site(to), dependence })
            }
            Expected::Alone(line, side) => Goal::Alone(site(line), side),
        };
        Requirement { change: self.diff.changes.keys().next().unwrap(), goal }
    }
}
