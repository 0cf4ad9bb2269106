//! Both builds' outputs for each test that tells them apart, cut down to fit in a page.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use ripple_core::diff::Diff;
use ripple_core::propagation::CheckReport;
use ripple_core::report::TestOutputs;
use ripple_core::suite::outputs::{CallResult, Ending, Outputs};
use ripple_core::suite::{Bytes, Suite};
use ripple_core::{Both, Side};
use ripple_interp::Limits;
use ripple_interp::jobs::{self, Workers};

/// All the tests of one pair of builds share this much, but no stream is cut below the least.
const ROOM_BYTES: usize = 8 << 20;
const LEAST_BYTES: usize = 400;

/// Runs the differing tests again, since a check keeps no outputs.
pub async fn of_differing_tests(
    diff: &Arc<Diff>,
    suite: &Suite,
    check: &CheckReport,
    limits: Limits,
    workers: &impl Workers,
) -> Result<Vec<TestOutputs>> {
    let differing = check.tests.iter().filter(|test| test.differs && !test.incomplete);
    let differing: HashMap<_, _> = differing.map(|test| (&test.name, test)).collect();
    let mut found = Vec::new();
    let mut to_run_apart = Suite { name: suite.name.clone(), tests: Vec::new() };
    for test in &suite.tests {
        let Some(checked) = differing.get(&test.name) else { continue };
        let mut endings = checked.endings.iter().flat_map(|it| [&it.old, &it.new]);
        // A runaway is stopped only when it runs beside the other build.
        if endings.any(Ending::is_cut_short) {
            found.push((
                test.name.clone(),
                jobs::ripple(diff, test, limits, workers.engine()).await.outputs,
            ));
        } else {
            to_run_apart.tests.push(test.clone());
        }
    }
    if !to_run_apart.tests.is_empty() {
        let old = jobs::run(&diff.modules.old, &to_run_apart, limits, workers).await?;
        let new = jobs::run(&diff.modules.new, &to_run_apart, limits, workers).await?;
        let pairs = old.tests.into_iter().zip(new.tests).filter(|(old, new)| old.name == new.name);
        found.extend(
            pairs.map(|(old, new)| (old.name, Both { old: old.outputs, new: new.outputs })),
        );
    }

    let most = (ROOM_BYTES / (2 * found.len().max(1))).max(LEAST_BYTES);
    let fitted = found.into_iter().map(|(test, mut outputs)| {
        let is_cut = cut(&mut outputs, most);
        TestOutputs { test, outputs, is_cut }
    });
    Ok(fitted.collect())
}

/// Cuts each stream, file and result to `most` bytes, and says whether any was longer.
fn cut(outputs: &mut Both<Outputs>, most: usize) -> bool {
    let Both { old, new } = outputs;
    let mut streams = Both { old: streams_of(old), new: streams_of(new) };
    let differences: HashMap<String, usize> = (streams.old.iter())
        .filter_map(|(name, old)| {
            let new = streams.new.get(name).filter(|new| **new != *old)?;
            let shared = old.iter().zip(new.iter()).take_while(|(old, new)| old == new).count();
            Some((name.clone(), shared))
        })
        .collect();
    let mut is_cut = false;
    for side in Side::BOTH {
        for (name, bytes) in &mut streams[side] {
            // Both sides start at the same offset, so the first difference stays the first.
            let difference = differences.get(name).copied().unwrap_or(0);
            let start = if difference < most { 0 } else { difference - most / 2 };
            let kept = &bytes[char_boundary(bytes, start)..char_boundary(bytes, start + most)];
            is_cut |= kept.len() < bytes.len();
            **bytes = kept.into();
        }
    }
    is_cut
}

fn streams_of(outputs: &mut Outputs) -> HashMap<String, &mut Bytes> {
    let Outputs { stdout, stderr, imports, files, results, .. } = outputs;
    let standard = [("stdout", stdout), ("stderr", stderr), ("imports", imports)];
    let standard = standard.into_iter().map(|(name, bytes)| (name.to_owned(), bytes));
    let files =
        files.iter_mut().filter_map(|(path, it)| Some((format!("file {path}"), it.as_mut()?)));
    let results = results.iter_mut().enumerate().filter_map(|(index, result)| match result {
        CallResult::Bytes { bytes } => Some((format!("result {index}"), bytes)),
        CallResult::Numbers(_) | CallResult::Value { .. } => None,
    });
    standard.chain(files).chain(results).collect()
}

/// The nearest offset at or before `at` where a cut leaves text valid.
fn char_boundary(bytes: &[u8], at: usize) -> usize {
    str::from_utf8(bytes).map_or(at.min(bytes.len()), |text| text.floor_char_boundary(at))
}
