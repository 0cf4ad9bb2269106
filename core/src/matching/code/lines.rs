//! Recognises a constant that is the number of its own line, as `__LINE__` and `line!()` give.

use super::{Functions, number};
use crate::ir::{NodeId, Op};
use crate::matching::votes::shift;
use crate::{Both, Side};

/// A macro call can span lines, and stand for any of them.
const MACRO_LINES: u32 = 16;

impl Functions<'_> {
    /// For an operand of two partners that is a different constant in each.
    pub(super) fn is_line_number(&self, users: Both<NodeId>, operand: usize) -> bool {
        let operand_of = |side: Side, index: usize| self.bodies[side].operands(users[side])[index];
        let numbers =
            Both::from_fn(|side| number(&self.bodies[side].nodes[operand_of(side, operand)]));
        let Some(numbers) = numbers.transpose() else { return false };
        let op = self.bodies.old.nodes[users.old].op;
        let follows_path = |side: Side| {
            let address = self.address_in(side, operand_of(side, operand - 1));
            address.is_some_and(|it| self.builds.images[side].source_path_at(it).is_some())
        };
        let follows_path = matches!(op, Op::Call { .. })
            && operand > 0
            && Side::BOTH.into_iter().all(follows_path);

        let modules = self.builds.modules;
        let frames = Both::from_fn(|side| modules[side].frames(self.ids[side], users[side]));
        let lines = frames
            .old
            .iter()
            .zip(&frames.new)
            .map(|(old, new)| Both { old: old.line, new: new.line });
        let mut lines = lines.filter(|lines| lines.old > 0 && lines.new > 0).peekable();
        if follows_path {
            let has_moved_alike = |lines: Both<u32>| {
                shift(lines) == shift(numbers) && lines.old.abs_diff(numbers.old) <= MACRO_LINES
            };
            return lines.peek().is_none() || lines.any(has_moved_alike);
        }
        // Arithmetic on a number that happens to be its line's is far likelier than on `__LINE__`.
        matches!(op, Op::Call { .. } | Op::Store(_))
            && modules.old.text.is_none()
            && lines.any(|lines| lines == numbers)
    }
}
