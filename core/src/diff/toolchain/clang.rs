//! What `__FILE__` and `__LINE__` leave behind in C, and macros like them in other languages.

use cranelift_entity::EntityRef;

use super::{Form, Position, SourceFiles, text};
use crate::diff::code::number;
use crate::diff::layout::Layout;
use crate::wasm::ir::{Body, NodeId, Op};

const LONGEST_PATH: u64 = 4096;
/// How far apart the stores of one call's variable arguments can be.
const NEARBY_NODES: usize = 12;

/// Each NUL-terminated path of a source file, and each line in text such as `main.c:12`.
pub(super) fn positions(
    layout: &Layout,
    files: &SourceFiles<'_>,
) -> impl Iterator<Item = Position> {
    let paths = layout.starts.iter().filter_map(|&start| {
        let end = layout.contents.find(0, start..start + LONGEST_PATH).next()?;
        // Most runs of text are no paths, and can be ruled out by their last bytes.
        layout.contents.bytes(end.saturating_sub(4)..end).contains(&b'.').then_some(())?;
        let path = text(layout, &(start..end));
        // Words before a path make it a message.
        let is_message = path.split(['/', '\\']).next().is_some_and(|first| first.contains(' '));
        let is_path =
            !is_message && !path.contains(char::is_control) && files.may_include(&(start..end));
        is_path.then_some(Position { bytes: start..end, form: Form::Path })
    });
    let colons = layout.segments.iter().flat_map(|it| layout.contents.find(b':', it.clone()));
    let lines = colons.filter_map(|colon| {
        let byte = |at: &u64| layout.contents.byte(*at);
        let end = (colon + 1..).take_while(|at| byte(at).is_ascii_digit()).last()? + 1;
        let is_in_name = |at: &u64| byte(at).is_ascii_alphanumeric() || b"._-".contains(&byte(at));
        let start = (0..colon).rev().take_while(is_in_name).last()?;
        let is_line = files.may_include(&(start..colon));
        is_line.then_some(Position { bytes: colon + 1..end, form: Form::Digits })
    });
    paths.chain(lines)
}

/// The path of a source file that a call takes just before an argument, or with one more string
/// between them. `user` is the call, or the store that passes a variable argument.
pub(in crate::diff) fn path_before_argument<'a>(
    layout: &'a Layout,
    body: &Body,
    user: NodeId,
    operand: usize,
) -> Option<&'a Position> {
    let slot = |node: NodeId| match body.nodes[node].op {
        Op::Store(access) if body.operands(node)[0] == body.operands(user)[0] => {
            Some(access.offset)
        }
        _ => None,
    };
    let argument = |back: usize| match (body.nodes[user].op, slot(user)) {
        (Op::Call { .. }, _) => Some(body.operands(user)[operand.checked_sub(back)?]),
        (_, Some(own)) if operand == 1 => {
            let first = user.index().saturating_sub(NEARBY_NODES);
            let nearby = (first..body.nodes.len()).take(2 * NEARBY_NODES).map(NodeId::new);
            let stores = nearby.filter(|&it| slot(it) == Some(own.wrapping_sub(4 * back as u32)));
            stores.min_by_key(|it| it.index().abs_diff(user.index())).map(|it| body.operands(it)[1])
        }
        _ => None,
    };
    let address =
        |back| number(&body.nodes[argument(back).filter(|&it| body.constant(it).is_some())?]);
    let path = |address| layout.position_at(address).filter(|it| it.form == Form::Path);
    let nearest = address(1)?;
    let is_text = layout.contents.byte(nearest).is_ascii_graphic();
    path(nearest).or_else(|| path(address(2).filter(|_| is_text)?))
}
