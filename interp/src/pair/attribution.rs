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

/// Lines that are lined up at a time. Lining up all of a long output would take quadratic time.
const WINDOW_LINES: usize = 1 << 9;

#[derive(Default)]
pub struct Attribution {
    /// The label of each part of the outputs that differs: the ending, a result, or a run of lines.
    pub parts: Vec<Label>,
    /// Labels anywhere in an output that differs. Repeated lines can lead a diff to the wrong ones.
    pub nearby: Label,
}

impl Pair {
    /// The ending comes first, if it differs.
    pub(super) fn attribute(&mut self, outputs: &Both<Outputs>) -> Attribution {
        let tracker = &mut self.tracker;
        let mut direct = Vec::new();
        let mut nearby = Vec::new();
        if outputs.old.ending != outputs.new.ending {
            // No label leads to a limit on steps or depth. Any change that ran may have added to them.
            let is_limit = |ending: &Ending| matches!(ending, Ending::Limit { .. });
            let label = strongest(tracker, &[self.ending_label]);
            let by_count =
                label.is_none() && (is_limit(&outputs.old.ending) || is_limit(&outputs.new.ending));
            direct.push(if by_count { tracker.all_reached() } else { label });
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
                .into_iter()
                .map(|lines| [label_in(trim(bytes, lines.clone())), label_in(lines), outline])
                .collect();
            direct.extend(hunks.iter().map(|labels| strongest(tracker, labels)));
        }
        let nearby = nearby.into_iter().fold(Label::NONE, |all, label| tracker.union(all, label));
        Attribution { parts: direct, nearby: tracker.drop_unwritten(nearby) }
    }
}

fn label_of(tracker: &mut Tracker, cells: Both<Option<(Space, Range<usize>)>>) -> Label {
    cells.iter().fold(Label::NONE, |all, (side, (space, cells))| {
        let label = tracker.label_of(side, space.span(cells.start as u64, cells.len() as u64));
        tracker.union(all, label)
    })
}

/// The first strong members among the candidates. An address counts only where nothing else does.
fn strongest<const N: usize>(tracker: &mut Tracker, candidates: &[Label; N]) -> Label {
    let candidates = candidates.map(|label| tracker.drop_unwritten(label));
    let strong =
        candidates.iter().map(|&label| tracker.drop_weak(label)).find(|label| label.is_some());
    let weak = || candidates.iter().copied().find(|label| label.is_some());
    tracker.strengthen(strong.or_else(weak).unwrap_or_default())
}

/// The byte ranges of the lines that differ.
fn hunks(bytes: Both<&[u8]>) -> Vec<Both<Range<usize>>> {
    let (mut hunks, mut starts) = (Vec::new(), Both::<usize>::default());
    while Side::BOTH.into_iter().any(|side| starts[side] < bytes[side].len()) {
        let lines = Both::from_fn(|side| {
            let lines = bytes[side][starts[side]..].split_inclusive(|&byte| byte == b'\n');
            Vec::from_iter(lines.take(WINDOW_LINES))
        });
        let offsets = Both::from_fn(|side| {
            let ends = lines[side].iter().scan(starts[side], |end, line| {
                *end += line.len();
                Some(*end)
            });
            Vec::from_iter(std::iter::once(starts[side]).chain(ends))
        });
        let mut input = InternedInput::<&[u8]>::default();
        input.update_before(lines.old.into_iter());
        input.update_after(lines.new.into_iter());
        let diff = imara_diff::Diff::compute(Algorithm::Myers, &input);
        let mut found = Vec::from_iter(diff.hunks().map(|hunk| {
            let lines = Both { old: hunk.before, new: hunk.after };
            Both::from_fn(|it| {
                offsets[it][lines[it].start as usize]..offsets[it][lines[it].end as usize]
            })
        }));
        // A hunk at the end of the window may be there only because the window cut the lines off.
        let ends = offsets.as_ref().map(|offsets| offsets[offsets.len() - 1]);
        let is_last_window = Side::BOTH.into_iter().all(|side| ends[side] == bytes[side].len());
        let cut_off = found.pop_if(|hunk| {
            let is_at_end = |side: Side| hunk[side].end == ends[side];
            let is_late =
                |side: Side| hunk[side].start - starts[side] > ends[side] - hunk[side].start;
            !is_last_window
                && Side::BOTH.into_iter().all(is_at_end)
                && Side::BOTH.into_iter().any(is_late)
        });
        starts = cut_off.map_or(ends, |hunk| hunk.map(|range| range.start));
        hunks.append(&mut found);
    }
    hunks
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
