//! Idioms in which a slip in a comparison alters nothing, so that no test could catch it.
//!
//! They are told by their text, which proves nothing. To be wrong here only loses a mutant.

use super::Operand;
use super::code::{Code, Span};

/// A test for equality counts only if it is this near.
const NEARBY_LINES: u32 = 8;

/// Whether `<` does what `<=` would. `comparison` spans both operands.
pub fn has_idle_bound(code: &Code<'_>, comparison: &Span, operands: &[Operand; 2]) -> bool {
    let [left, right] = operands.each_ref().map(|it| words(code, it.span.clone()));
    let are_operands = |[first, second]: [Span; 2]| {
        let found = [words(code, first), words(code, second)];
        found.each_ref() == [&left, &right] || found.each_ref() == [&right, &left]
    };
    choices(code, comparison).is_some_and(are_operands)
        || equalities_before(code, comparison.start).any(are_operands)
}

/// Whether it is as in `if n >= 60 { minutes += n / 60; n %= 60 }`, whose body does no harm below 60.
pub fn guards_remainder(code: &Code<'_>, comparison: &Span, [left, right]: &[Operand; 2]) -> bool {
    let remainder = [words(code, left.span.clone()), vec!["%="], words(code, right.span.clone())];
    let remainder = remainder.concat();
    body(code, comparison).is_some_and(|(body, end)| {
        code.word(end) != "else"
            && words(code, body).windows(remainder.len()).any(|it| it == remainder)
    })
}

/// The two values between which a comparison chooses: `a` and `b` in `? a : b`, in `{ a } else { b }`
/// and in `{ a = b }`.
fn choices(code: &Code<'_>, comparison: &Span) -> Option<[Span; 2]> {
    let whole = code.with_parentheses(comparison.clone());
    if code.word(whole.end) == "?" {
        let first = code.right_operand(whole.end + 1, 0);
        return Some([first.clone(), code.right_operand(first.end + 1, 0)]);
    }
    let (first, end) = body(code, comparison)?;
    if code.word(end) == "else" {
        Some([first, statement(code, end + 1)?.0])
    } else if code.word(first.start) == "return" {
        Some([first, end..code.right_operand(end + 1, 0).end])
    } else {
        let equals = first.clone().find(|&it| code.word(it) == "=")?;
        Some([first.start..equals, equals + 1..first.end])
    }
}

/// The operands of each `==` and `!=` just before a token, back to the last assignment.
fn equalities_before(code: &Code<'_>, token: usize) -> impl Iterator<Item = [Span; 2]> {
    let is_near = move |&it: &usize| {
        let (line, column) = code.position(it);
        let ends_function = code.word(it) == "fn" || (code.word(it) == "}" && column == 1);
        line + NEARBY_LINES >= code.position(token).0 && !ends_function && !code.is_assignment(it)
    };
    let near = (0..token).rev().take_while(is_near);
    near.filter(|&it| matches!(code.word(it), "==" | "!=")).filter_map(|it| {
        let precedence = code.precedence(code.word(it))?;
        Some([code.left_operand(it, precedence), code.right_operand(it + 1, precedence)])
    })
}

/// The statement under an `if` whose whole condition is the comparison.
fn body(code: &Code<'_>, comparison: &Span) -> Option<(Span, usize)> {
    let whole = code.with_parentheses(comparison.clone());
    let is_whole = code.before(whole.start) == "if" && !matches!(code.word(whole.end), "&&" | "||");
    is_whole.then(|| statement(code, whole.end))?
}

/// What a block or a single statement holds, and the token after it.
fn statement(code: &Code<'_>, start: usize) -> Option<(Span, usize)> {
    if code.word(start) == "{" {
        return Some((start + 1..code.partner(start)?, code.skip(start)));
    }
    let end = code.siblings(start).find(|&it| code.word(it) == ";")?;
    Some((start..end, end + 1))
}

/// Without those that make no difference to a value.
fn words<'a>(code: &Code<'a>, span: Span) -> Vec<&'a str> {
    span.map(|it| code.word(it)).filter(|it| !matches!(*it, "(" | ")" | ";" | "return")).collect()
}
