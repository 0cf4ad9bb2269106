//! Recognises a constant that is the number of its own line, as `__LINE__` and `line!()` give.

use super::Functions;
use crate::diff::Evidence;
use crate::diff::toolchain::{is_position_argument, path_before_argument};
use crate::diff::votes::shift;
use crate::wasm::ir::{NodeId, Op};
use crate::{Both, Side};

/// A macro call can span lines, and stand for any of them.
const MACRO_LINES: u64 = 16;

impl Functions<'_> {
    /// For an operand of two partners that is a different number in each. It is proven to be a line
    /// if it comes with the instruction's own file, and moved as the instruction did.
    pub(super) fn as_line(
        &self,
        users: Both<NodeId>,
        operand: usize,
        numbers: Both<u64>,
    ) -> Option<Evidence> {
        let (modules, layouts) = (self.builds.modules, self.builds.layouts());
        let op = self.bodies.old.nodes[users.old].op;
        if is_position_argument(modules.old, op, operand) {
            return Some(Evidence::Proven);
        }
        let frames = Both::from_fn(|side| modules[side].frames(self.ids[side], users[side]));
        let lines = frames.old.iter().zip(&frames.new).map(|(old, new)| Both { old, new });
        let lines = lines.map(|frames| frames.map(|it| u64::from(it.line)));
        let mut lines = lines.filter(|lines| lines.old > 0 && lines.new > 0).peekable();
        let paths = Both::from_fn(|side| {
            path_before_argument(layouts[side], self.bodies[side], users[side], operand)
        });
        match paths.transpose() {
            Some(_) if lines.peek().is_none() => Some(Evidence::Guessed),
            Some(paths) => {
                let is_own = |side: Side| paths[side].evidence(layouts[side]) == Evidence::Proven;
                let has_moved_alike = |lines: Both<u64>| {
                    shift(lines) == shift(numbers) && lines.old.abs_diff(numbers.old) <= MACRO_LINES
                };
                lines
                    .any(has_moved_alike)
                    .then(|| Evidence::proven_if(Side::BOTH.into_iter().all(is_own)))
            }
            // Arithmetic on a number that happens to be its line's is far likelier than on `__LINE__`.
            None => {
                let is_passed =
                    matches!(op, Op::Call { .. } | Op::Store(_)) && modules.old.text.is_none();
                (is_passed && lines.any(|lines| lines == numbers)).then_some(Evidence::Guessed)
            }
        }
    }
}
