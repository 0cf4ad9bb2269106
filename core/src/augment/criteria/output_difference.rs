//! The kinds of difference that a change makes to the outputs, such as "standard output has more
//! lines". `augment` offers one test for each kind. They play no part in any criterion.

use std::cmp::Ordering;

use crate::Both;
use crate::augment::criteria::Showing;
use crate::diff::{ChangeId, Diff};
use crate::propagation::Verdict;
use crate::propagation::ripple::Ripple;
use crate::suite::outputs::Outputs;

/// A change, and what it does to one of the outputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OutputDifference {
    change: ChangeId,
    how: String,
}

impl OutputDifference {
    pub fn all_of(ripples: &[Ripple], outputs: &Both<Outputs>) -> Vec<OutputDifference> {
        let descriptions = describe_differences(outputs);
        let revealed = ripples.iter().filter(|ripple| ripple.verdict == Verdict::Revealed);
        let differences = revealed.flat_map(|ripple| {
            descriptions
                .iter()
                .map(|how| OutputDifference { change: ripple.change, how: how.clone() })
        });
        differences.collect()
    }

    pub fn describe(&self, diff: &Diff) -> Showing {
        Showing { change: diff.changes[self.change].id.clone(), how: self.how.clone() }
    }
}

fn describe_differences(Both { old, new }: &Both<Outputs>) -> Vec<String> {
    // What else differs when the builds end differently mostly follows from that.
    if old.ending != new.ending {
        return vec![format!("the ending goes from `{}` to `{}`", old.ending, new.ending)];
    }
    let streams = [
        ("standard output", &old.stdout, &new.stdout),
        ("standard error", &old.stderr, &new.stderr),
        ("the list of calls to imports", &old.imports, &new.imports),
    ];
    let streams = streams.into_iter().filter(|(_, old, new)| old != new);
    let mut descriptions: Vec<_> =
        streams.map(|(name, old, new)| format!("{name} {}", edit(old, new))).collect();
    descriptions.extend((old.results != new.results).then(|| "a call's result differs".to_owned()));
    descriptions.extend((old.files != new.files).then(|| {
        let has_same_paths = old.files.keys().eq(new.files.keys());
        if has_same_paths { "a file's contents differ" } else { "other files are written" }
            .to_owned()
    }));
    descriptions
}

fn edit(old: &[u8], new: &[u8]) -> &'static str {
    let lines = |bytes: &[u8]| bytes.split_inclusive(|&byte| byte == b'\n').count();
    match lines(new).cmp(&lines(old)) {
        Ordering::Less => "has fewer lines",
        Ordering::Equal => "differs within a line",
        Ordering::Greater => "has more lines",
    }
}
