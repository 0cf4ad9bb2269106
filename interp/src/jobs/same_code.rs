//! Counts the tests that run each line of the edits that compile to the same code.
//!
//! Those are no changes, so comparing the builds says nothing of them. Line coverage lists them all the same.

use std::collections::{BTreeMap, BTreeSet};

use ripple_core::diff::edits::{Account, AccountedHunk, LineCount};
use ripple_core::diff::site::OwnCode;
use ripple_core::instrument::probes::Plan;
use ripple_core::propagation::CheckReport;
use ripple_core::suite::SuiteError;
use ripple_core::wasm::ir::Cfg;
use ripple_core::wasm::module::{FuncId, Module};

use super::{Target, Workers};
use crate::Limits;
use crate::engine::{Program, Runner};

/// The position of a hunk in its report, and one of its lines.
type Line = (usize, u32);

pub async fn count_same_code(
    targets: &[Target<'_>],
    report: &mut CheckReport,
    limits: Limits,
    workers: &impl Workers,
) -> Result<(), SuiteError> {
    let is_needed = report.edits.iter().any(|it| it.account == Account::SameCode);
    for target in targets.iter().filter(|_| is_needed) {
        let (module, tests) = (target.module()?, &target.suite.tests);
        let (points, lines): (Vec<_>, Vec<_>) = points(&module, &report.edits).unzip();
        if points.is_empty() || report.interrupted {
            continue;
        }
        let program = Program::new(&module, limits, workers.engine(), tests.len())
            .probed(&Plan { points, ..Plan::default() })
            .map_err(|it| SuiteError { suite: it.module, line: None, cause: it.cause })?;
        let mut counts = BTreeMap::from_iter(lines.iter().map(|&it| (it, 0)));
        let work = async |runner: &mut Runner<'_>, index: usize| {
            let marks = runner.run(&tests[index]).await.marks;
            BTreeSet::from_iter(marks.iter().map(|mark| lines[mark as usize]))
        };
        let take = |_, reached: BTreeSet<Line>| {
            reached.into_iter().for_each(|it| *counts.entry(it).or_default() += 1);
        };
        report.interrupted = !workers.for_each(tests.len(), || program.runner(), work, take).await;
        for ((hunk, line), tests) in counts {
            report.edits[hunk].add(LineCount { line, tests });
        }
    }
    Ok(())
}

/// The instruction at which each line starts in each basic block, in the order of the module.
fn points(module: &Module, hunks: &[AccountedHunk]) -> impl Iterator<Item = ((FuncId, u32), Line)> {
    let (own_code, mut points) = (OwnCode::new(module), BTreeMap::new());
    for function in module.functions.keys() {
        if module.functions[function].import.is_some() || !own_code.has_function(module, function) {
            continue;
        }
        let body = module.body(function);
        let (graph, mut seen) = (Cfg::new(body), BTreeSet::new());
        for node in body.instructions().filter(|&it| !body.nodes[it].op.is_label()) {
            let line = module.frames(function, node).into_iter().find_map(|frame| {
                let holds = |it: &AccountedHunk| {
                    it.account == Account::SameCode
                        && (it.line..=it.end_line).contains(&frame.line)
                        && it.file == module.path(frame.file)
                };
                Some((hunks.iter().position(holds)?, frame.line))
            });
            let first = line.filter(|&it| seen.insert((graph.block_of(node), it)));
            points.extend(first.map(|it| ((function, body.nodes[node].offset), it)));
        }
    }
    points.into_iter()
}
