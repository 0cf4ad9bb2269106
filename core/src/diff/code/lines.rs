//! Recognises a constant that is the number of its own line, as `__LINE__` and `line!()` give.

use cranelift_entity::EntityRef;

use super::{Functions, number};
use crate::diff::votes::shift;
use crate::wasm::ir::{Callee, NodeId, Op};
use crate::{Both, Side};

/// A macro call can span lines, and stand for any of them.
const MACRO_LINES: u32 = 16;
const NEARBY_NODES: usize = 12;

impl Functions<'_> {
    /// For an operand of two partners that is a different constant in each.
    pub(super) fn is_line_number(&self, users: Both<NodeId>, operand: usize) -> bool {
        let operand_of = |side: Side, index: usize| self.bodies[side].operands(users[side])[index];
        let numbers =
            Both::from_fn(|side| number(&self.bodies[side].nodes[operand_of(side, operand)]));
        let Some(numbers) = numbers.transpose() else { return false };
        let op = self.bodies.old.nodes[users.old].op;
        if self.is_position_of_abort(op, operand) {
            return true;
        }
        let follows_path =
            Side::BOTH.into_iter().all(|side| self.follows_path(side, users[side], operand));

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

    /// AssemblyScript's `abort` takes a message, a path, a line and a column.
    fn is_position_of_abort(&self, op: Op, operand: usize) -> bool {
        let Op::Call { callee: Callee::Direct(callee), .. } = op else { return false };
        let module = self.builds.modules.old;
        let import = module.functions[callee].import.as_ref();
        import.is_some_and(|it| it.is_assemblyscript_abort())
            && module.signature(callee).params.len() == 4
            && operand >= 2
    }

    /// Whether an argument comes after the path of a source file, or after that and one more
    /// string.
    fn follows_path(&self, side: Side, user: NodeId, operand: usize) -> bool {
        let (body, image) = (self.bodies[side], &self.builds.images[side]);
        let slot = |node: NodeId| match body.nodes[node].op {
            Op::Store(access) if body.operands(node)[0] == body.operands(user)[0] => {
                Some(access.offset)
            }
            _ => None,
        };
        // Variable arguments are passed in memory.
        let argument = |back: usize| match slot(user) {
            Some(own) if operand == 1 => {
                let first = user.index().saturating_sub(NEARBY_NODES);
                let nearby = (first..body.nodes.len()).take(2 * NEARBY_NODES).map(NodeId::new);
                let stores = nearby.filter(|&node| {
                    slot(node).is_some_and(|it| it.wrapping_add(4 * back as u32) == own)
                });
                stores
                    .min_by_key(|node| node.index().abs_diff(user.index()))
                    .map(|it| body.operands(it)[1])
            }
            None if matches!(body.nodes[user].op, Op::Call { .. }) => {
                Some(body.operands(user)[operand.checked_sub(back)?])
            }
            _ => None,
        };
        let address =
            |back| self.address_in(side, argument(back).filter(|&it| body.constant(it).is_some())?);
        let is_path = |address: u32| image.source_path_at(address).is_some();
        let is_text = |address: u32| image.contents.byte(address).is_ascii_graphic();
        address(1).is_some_and(|it| is_path(it) || (is_text(it) && address(2).is_some_and(is_path)))
    }
}
