//! The rules for an operation that reports its effects: what it read decides what it wrote.

use ripple_core::{Both, Side};

use super::{Label, PrivateStack, ProgramPoint, Seen, Tracker};
use crate::sandbox::{Content, Effects, Space, Span, Write};

fn opaque() -> Both<Option<Seen>> {
    Both::from_fn(|_| Some(Seen::Opaque))
}

impl Tracker {
    /// Gives the label of everything that the two sides read differently.
    pub fn apply_together(
        &mut self,
        point: ProgramPoint<'_>,
        effects: Both<&Effects>,
        private: Both<PrivateStack>,
    ) -> Label {
        let (mut values, mut pointers) = (Label::NONE, Label::NONE);
        for index in 0..effects.old.reads.len().max(effects.new.reads.len()) {
            let reads = effects.map(|effects| effects.reads.get(index));
            let labels = Both::from_fn(|side| {
                reads[side].map_or(Label::NONE, |read| self.label_of(side, read.span))
            });
            let label = self.union(labels.old, labels.new);
            let label = self.wake(label, point.site);
            if reads
                .transpose()
                .is_some_and(|it| self.addresses.is_same(it.old.digest, it.new.digest))
            {
                self.die(label, point.site, || Seen::Opaque);
                continue;
            }
            let label = self.settle(label, point.site, opaque);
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
                let contents =
                    effects.map(|effects| effects.writes.get(index).map(|write| write.content));
                let label = match contents.transpose() {
                    Some(Both { old: Content::Number(old), new: Content::Number(new) })
                        if write.span.space == Space::Registers =>
                    {
                        self.conclude(point, all, Both { old, new })
                    }
                    _ if write.alters && !is_private => {
                        self.confirm(cause, point.site, None, opaque)
                    }
                    _ => cause,
                };
                self.label_write(side, point, write, label, is_private);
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
        let operands = effects.reads.iter().fold(Label::NONE, |all, read| {
            let label = self.label_of(side, read.span);
            let label = self.wake(label, point.site);
            if read.is_pointer { self.through(label, all) } else { self.union(all, label) }
        });
        let private = self.private_stack(private, depth);
        for write in &effects.writes {
            let is_private = is_private(write, private);
            let label = match (write.span.space, write.content) {
                (Space::Registers, Content::Number(bits)) => {
                    self.compute_alone(side, point, operands, bits, write.alters, depth)
                }
                _ => self.store_alone(side, point, operands, None, write.alters && !is_private),
            };
            self.label_write(side, point, write, label, is_private);
        }
        self.union(self.parting.cause, operands)
    }

    fn label_write(
        &mut self,
        side: Side,
        point: ProgramPoint<'_>,
        write: &Write,
        label: Label,
        is_private: bool,
    ) {
        let Span { space, start, len } = write.span;
        let (copied, first) = match write.content {
            Content::CopyOf(from) => {
                (self.shadows[side].runs(from.space, from.start..from.start + len), from.start)
            }
            _ => (Vec::new(), 0),
        };
        self.shadows[side].fill(space, start..start + len, label);
        for (cells, found) in copied {
            let mut copy = self.wake(found, point.site);
            // Changed data is known to differ, so a copy of it is an infection.
            if copy != found && !is_private {
                copy = self.confirm(copy, point.site, None, opaque);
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

fn is_private(write: &Write, private: PrivateStack) -> bool {
    write.span.space == Space::Memory(0) && private.contains(write.span.start)
}
