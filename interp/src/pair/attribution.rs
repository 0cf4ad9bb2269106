//! Finds the labels of the outputs that differ.

use std::ops::Range;

use imara_diff::{Algorithm, InternedInput};
use ripple_core::suite::outputs::{Ending, Outputs};
use ripple_core::{Both, Side};

use super::Pair;
use super::labels::Label;
use super::tracker::Tracker;
use crate::sandbox::Channel;
use crate::sandbox::Space;

#[derive(Default)]
pub struct Attribution {
    /// The labels of what differs.
    pub direct: Label,
    /// Labels anywhere in an output that differs. Repeated lines can lead a diff to the wrong ones.
    pub nearby: Label,
}

impl Pair {
    pub(super) fn attribute(&mut self, outputs: &Both<Outputs>) -> Attribution {
        let tracker = &mut self.tracker;
        let mut direct = Vec::new();
        let mut nearby = Vec::new();
        if outputs.old.ending != outputs.new.ending {
            // Reaching a limit a little earlier is nobody's doing in particular.
            let is_limit = |ending: &Ending| matches!(ending, Ending::Limit { .. });
            let by_count = self.ending_label.is_none()
                && (is_limit(&outputs.old.ending) || is_limit(&outputs.new.ending));
            direct.push(if by_count {
                tracker.all_reached()
            } else {
                strongest(tracker, &[self.ending_label])
            });
        }
        for index in 0..outputs.old.results.len().max(outputs.new.results.len()) {
            if outputs.old.results.get(index) != outputs.new.results.get(index) {
                let label =
                    label_of(tracker, Both::from_fn(|_| Some((Space::Results, index..index + 1))));
                direct.push(strongest(tracker, &[label]));
            }
        }
        let channels = self.machines.as_ref().map(|machine| machine.world.channels());
        let only_new = channels.new.keys().filter(|name| !channels.old.contains_key(*name));
        for name in channels.old.keys().chain(only_new) {
            let channel = channels.as_ref().map(|channels| channels.get(name));
            let bytes = channel.map(|channel| channel.map(|channel| channel.bytes));
            if bytes.agree() {
                continue;
            }
            // A file that was made, cut short, moved or removed has no label on its bytes for that.
            let outline = Side::BOTH.into_iter().fold(Label::NONE, |all, side| {
                self.machines[side].world.outline(name).into_iter().fold(all, |all, cell| {
                    let label = tracker.label_of(side, cell);
                    tracker.union(all, label)
                })
            });
            if bytes.transpose().is_none() {
                direct.push(strongest(tracker, &[outline]));
            }
            let mut label_in = |ranges: Both<Range<usize>>| {
                label_of(
                    tracker,
                    Both::from_fn(|side| {
                        channel[side].map(|it: &Channel<'_>| (it.space, ranges[side].clone()))
                    }),
                )
            };
            let bytes = bytes.map(Option::unwrap_or_default);
            nearby.push(label_in(bytes.map(|bytes| 0..bytes.len())));
            let hunks: Vec<_> = hunks(bytes)
                .map(|lines| [label_in(trim(bytes, lines.clone())), label_in(lines), outline])
                .collect();
            direct.extend(hunks.iter().map(|labels| strongest(tracker, labels)));
        }
        let mut union = |labels: Vec<Label>| {
            labels.into_iter().fold(Label::NONE, |all, label| tracker.union(all, label))
        };
        Attribution { direct: union(direct), nearby: union(nearby) }
    }
}

fn label_of(tracker: &mut Tracker, cells: Both<Option<(Space, Range<usize>)>>) -> Label {
    cells.iter().fold(Label::NONE, |all, (side, (space, cells))| {
        let label = tracker.label_of(side, space.span(cells.start as u64, cells.len() as u64));
        tracker.union(all, label)
    })
}

/// The first strong members among the candidates. An address counts only where nothing else does.
fn strongest(tracker: &mut Tracker, candidates: &[Label]) -> Label {
    let strong =
        candidates.iter().map(|&label| tracker.drop_weak(label)).find(|label| label.is_some());
    let weak = || candidates.iter().copied().find(|label| label.is_some());
    tracker.strengthen(strong.or_else(weak).unwrap_or_default())
}

/// The byte ranges of the lines that differ.
fn hunks(bytes: Both<&[u8]>) -> impl Iterator<Item = Both<Range<usize>>> {
    // A line costs more memory than a byte of output, so a flood of them counts as one.
    const MOST_LINES: usize = 1 << 20;
    let is_flood = |bytes: &[u8]| bytes.split(|&byte| byte == b'\n').nth(MOST_LINES).is_some();
    let splits = !is_flood(bytes.old) && !is_flood(bytes.new);
    let lines = bytes.map(|bytes| bytes.split_inclusive(move |&byte| splits && byte == b'\n'));
    let mut input = InternedInput::<&[u8]>::default();
    input.update_before(lines.old.clone());
    input.update_after(lines.new.clone());
    let starts = lines.map(|lines| {
        let ends = lines.scan(0, |end, line| Some(*end + line.len()).inspect(|next| *end = *next));
        std::iter::once(0).chain(ends).collect::<Vec<_>>()
    });
    let hunks: Vec<_> = imara_diff::Diff::compute(Algorithm::Myers, &input).hunks().collect();
    hunks.into_iter().map(move |hunk| {
        let lines = Both { old: hunk.before, new: hunk.after };
        Both::from_fn(|side| {
            starts[side][lines[side].start as usize]..starts[side][lines[side].end as usize]
        })
    })
}

/// Leaves out the bytes that two ranges begin and end with alike.
fn trim(bytes: Both<&[u8]>, mut ranges: Both<Range<usize>>) -> Both<Range<usize>> {
    let parts = Both::from_fn(|side| &bytes[side][ranges[side].clone()]);
    let head = parts.old.iter().zip(parts.new).take_while(|(old, new)| old == new).count();
    let tails = parts.map(|part| part[head..].iter().rev());
    let tail = tails.old.zip(tails.new).take_while(|(old, new)| old == new).count();
    for side in Side::BOTH {
        ranges[side] = ranges[side].start + head..ranges[side].end - tail;
    }
    ranges
}
