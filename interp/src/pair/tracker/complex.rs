//! The rules for an operation that reports its effects: what it read decides what it wrote.

use ripple_core::{Both, Side};

use super::{Label, PrivateStack, ProgramPoint, Seen, Tracker, opaque};
use crate::sandbox::{Content, Effects, Read, Space, Span, Write};

impl Tracker {
    /// Gives the label of everything that the two sides read differently.
    pub fn apply_together(
        &mut self,
        point: ProgramPoint<'_>,
        effects: Both<&Effects>,
        private: Both<PrivateStack>,
    ) -> Label {
        let (mut values, mut pointers) = (Label::NONE, Label::NONE);
        let seen = || {
            effects.map(|effects| match effects.writes.first().map(|it| it.content) {
                Some(Content::Result(bits, ty)) => Some(Seen::Number(bits, ty)),
                _ => Some(Seen::Opaque),
            })
        };
        let mut stored = Vec::new();
        for index in 0..effects.old.reads.len().max(effects.new.reads.len()) {
            let reads = effects.map(|effects| effects.reads.get(index));
            let labels = Both::from_fn(|side| {
                reads[side].map_or(Label::NONE, |read| self.label_of(side, read.span))
            });
            let label = self.union(labels.old, labels.new);
            let label = self.wake(label, point.site);
            let digests = reads.transpose().map(|reads| reads.map(|read| read.digest));
            let is_reference = reads.iter().all(|(_, read)| read.is_reference);
            if digests.is_some_and(|digests| self.is_same_value(digests, is_reference)) {
                self.die(label, point.site, || Seen::Opaque);
                continue;
            }
            let label = match digests.is_some_and(|digests| self.are_stack_addresses(digests)) {
                true => label,
                false => self.settle(label, point.site, seen),
            };
            if reads.iter().all(|(_, read)| read.is_stored)
                && effects.map(|it| it.writes.len()).agree()
            {
                stored.resize(index, Label::NONE);
                stored.push(label);
                continue;
            }
            let cause = if reads.iter().all(|(_, read)| read.is_pointer) {
                &mut pointers
            } else {
                &mut values
            };
            *cause = self.union(*cause, label);
        }
        let (all, pointers) = (self.union(values, pointers), self.weaken(pointers));
        let cause = self.union(values, pointers);

        for side in Side::BOTH {
            for (index, write) in effects[side].writes.iter().enumerate() {
                let is_private = is_private(write, private[side]);
                let value = source_of(write).and_then(|index| stored.get(index).copied());
                let cause = self.union(cause, value.unwrap_or(Label::NONE));
                let contents =
                    effects.map(|effects| effects.writes.get(index).map(|write| write.content));
                let label = match contents.transpose() {
                    Some(Both { old: Content::Number(old), new: Content::Number(new) })
                        if write.span.space == Space::Registers =>
                    {
                        self.conclude(point, all, Both { old, new })
                    }
                    // Only a pointer differs, and it may be to a temporary on both sides.
                    _ if values.is_none() && cause.is_unsettled() && is_compared_later(write) => {
                        cause
                    }
                    _ if write.alters && !is_private => {
                        let cause = if is_compared_later(write) {
                            cause
                        } else {
                            self.expose(cause, opaque)
                        };
                        self.confirm(cause, point.site, None, opaque)
                    }
                    _ => cause,
                };
                self.label_write(side, point, write, label, is_private, None);
            }
        }
        all
    }

    /// Gives the label of everything that the side read, with what set it apart.
    pub fn apply_alone(
        &mut self,
        side: Side,
        point: ProgramPoint<'_>,
        effects: &Effects,
        private: PrivateStack,
        depth: usize,
    ) -> Label {
        let label_of = |this: &mut Tracker, read: &Read| {
            let label = this.label_of(side, read.span);
            this.wake(label, point.site)
        };
        let operands =
            effects.reads.iter().filter(|read| !read.is_stored).fold(Label::NONE, |all, read| {
                let label = label_of(self, read);
                if read.is_pointer { self.through(label, all) } else { self.union(all, label) }
            });
        let private = self.private_stack(private, depth);
        for write in &effects.writes {
            let is_private = is_private(write, private);
            let value =
                source_of(write).map_or(Label::NONE, |index| label_of(self, &effects.reads[index]));
            let operands = self.union(operands, value);
            let label = match (write.span.space, write.content) {
                (Space::Registers, Content::Number(bits)) => {
                    self.compute_alone(side, point, operands, bits, write.alters, depth)
                }
                _ if write.alters && !is_compared_later(write) => {
                    let label = self.with_cause(operands);
                    let label = self.expose(label, || Both::only(side, Seen::Opaque));
                    self.confirm(label, point.site, Some(side), || Both::only(side, Seen::Opaque))
                }
                _ => self.store_alone(side, point, operands, None, write.alters && !is_private),
            };
            self.label_write(side, point, write, label, is_private, Some(side));
        }
        self.with_cause(operands)
    }

    fn label_write(
        &mut self,
        side: Side,
        point: ProgramPoint<'_>,
        write: &Write,
        label: Label,
        is_private: bool,
        only: Option<Side>,
    ) {
        let Span { space, start, len } = write.span;
        let (copied, first) = match write.content {
            Content::CopyOf(from) => {
                (self.shadows[side].runs(from.space, from.start..from.start + len), from.start)
            }
            _ => (Vec::new(), 0),
        };
        self.shadows[side].fill(space, start..start + len, label);
        let is_pending = label.is_unsettled() || copied.iter().any(|(_, it)| it.is_unsettled());
        if is_pending && !is_private {
            match write.content {
                Content::Items { object, .. } => {
                    self.open_calls.note_items(side, write.span, object)
                }
                _ => self.open_calls.note_write(side, write.span, point.meta),
            }
        }
        for (cells, found) in copied {
            let mut copy = self.wake(found, point.site);
            // Changed data is known to differ, so its copy needs no comparing.
            if copy != found && !is_private {
                copy = self.confirm(copy, point.site, only, opaque);
            }
            let copy = self.union(copy, label);
            self.shadows[side].fill(
                space,
                cells.start - first + start..cells.end - first + start,
                copy,
            );
        }
    }
}

/// Any other write that alters something, such as one to a file or a table, outlives its change.
fn is_compared_later(write: &Write) -> bool {
    let space = write.span.space;
    matches!(space, Space::Registers | Space::Memory(0) | Space::Globals | Space::Objects)
        || space.is_output_stream()
}

/// The index of the read whose value is written.
fn source_of(write: &Write) -> Option<usize> {
    match write.content {
        Content::Items { source, .. } => source,
        _ => None,
    }
}

fn is_private(write: &Write, private: PrivateStack) -> bool {
    write.span.space == Space::Memory(0) && private.contains(write.span.start)
}
