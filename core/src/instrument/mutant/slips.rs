//! The slips that each construct allows, in the author's words.

use super::description::MutantKind;
use super::hook::Effect;
use super::operators::{Operator, Relation};
use super::source::{
    Code, Construct, Form, Operand, Returns, Span, equivalent, has_no_effect, is_c_pointer,
};
use crate::wasm::source::syntax::Language;

/// Longer source text is cut short in descriptions.
const QUOTED_CHARACTERS: usize = 48;

pub struct Slip {
    pub kind: MutantKind,
    pub effect: Effect,
    /// The tokens to replace. With none, the replacement goes before `span.start`.
    pub span: Span,
    pub replacement: String,
    pub description: String,
}

pub fn slips(code: &Code<'_>, construct: &Construct) -> Vec<Slip> {
    let Construct { span, token, .. } = construct;
    let mut slips = Vec::from_iter(construct.forced.iter().map(|&it| forced(code, construct, it)));
    let left_out = |kind, removed: Span, replacement: &str| Slip {
        kind,
        effect: Effect::Skip,
        span: removed,
        replacement: replacement.to_owned(),
        description: format!("{} could be left out", quoted(code.source(span.clone()))),
    };
    match &construct.form {
        Form::Arithmetic(operator, operands) => {
            // Two pointers have a difference, but no sum.
            if !(*operator == Operator::Sub && is_c_pointer(code, operands[1].span.clone())) {
                slips.extend(other_operator(code, construct, *operator));
            }
            let side = operands.iter().rposition(|it| it.literal.is_some());
            slips.extend(side.filter(|_| !operator.is_bitwise()).and_then(|side| {
                incremented(code, &operands[side], |literal| Effect::Increment { side, literal })
            }));
        }
        Form::Comparison(relation, operands) => {
            if equivalent::guards_remainder(code, span, operands) {
                slips.retain(|slip| !matches!(slip.effect, Effect::Force(true)));
            }
            let other = |kind, effect, relation: Relation| {
                replaced(code, kind, effect, *token..token + 1, relation.symbol())
            };
            slips.push(other(MutantKind::Sense, Effect::Negate, relation.negated()));
            let bound = relation.with_other_bound();
            let bound = bound.filter(|_| !equivalent::has_idle_bound(code, span, operands));
            slips.extend(bound.map(|it| other(MutantKind::Bound, Effect::NegateIfEqual, it)));
        }
        Form::Condition | Form::Branch { .. } => {}
        Form::Call { is_removable, literals } => {
            slips.extend(is_removable.then(|| left_out(MutantKind::Call, span.clone(), "")));
            slips.extend(
                literals.iter().filter_map(|it| incremented(code, it, Effect::IncrementArgument)),
            );
        }
        Form::Assignment => {
            let discard = if code.language == Language::Rust { "let _ =" } else { "" };
            slips.push(left_out(MutantKind::Store, span.start..token + 1, discard));
        }
        Form::Literal(value) => {
            let other = if *value == 1 { 0 } else { value.saturating_add(1) };
            let is_bool = matches!(code.word(*token), "true" | "false");
            let text = if is_bool { (other == 1).to_string() } else { other.to_string() };
            slips.push(replaced(
                code,
                MutantKind::Result,
                Effect::Give(other),
                span.clone(),
                &text,
            ));
        }
        Form::Function(returns) => slips.extend(results(code, construct, *returns)),
        Form::Arm => slips.push(arm(code, construct)),
    }
    if code.language == Language::Go && may_guard_an_index(code, span) {
        slips.retain(|slip| !matches!(slip.kind, MutantKind::Bound | MutantKind::Branch));
    }
    slips
}

/// After `i < n` Go may drop the bounds check of `s[i]`, which is what would catch a wrong guard.
fn may_guard_an_index(code: &Code<'_>, condition: &Span) -> bool {
    let has = |word: &str| condition.clone().any(|it| code.word(it) == word);
    let is_in_function = |&it: &usize| !(code.word(it) == "func" && code.position(it).1 == 1);
    let mut later = (condition.end..code.tokens.len()).take_while(is_in_function);
    let is_guarded_index = |open: usize| {
        code.word(open) == "["
            && (open..code.skip(open)).any(|it| code.is_name(it) && has(code.word(it)))
    };
    has("len") || (["<", "<=", ">", ">="].into_iter().any(has) && later.any(is_guarded_index))
}

fn replaced(
    code: &Code<'_>,
    kind: MutantKind,
    effect: Effect,
    span: Span,
    replacement: &str,
) -> Slip {
    let description = format!("{} could be `{replacement}`", quoted(code.source(span.clone())));
    Slip { kind, effect, span, replacement: replacement.to_owned(), description }
}

fn other_operator(code: &Code<'_>, construct: &Construct, operator: Operator) -> Option<Slip> {
    let (token, other) = (construct.token, operator.mistaken());
    let replacement = code.word(token).replace(operator.symbol(), other.symbol());
    // With `&` for the second `|` of `a | b | c`, the operands would be others.
    let keeps_operands = code.precedence(&replacement).is_none_or(|precedence| {
        let start = code.left_operand(token, precedence).start;
        construct.span == (start..code.right_operand(token + 1, precedence).end)
    });
    let slip = replaced(
        code,
        MutantKind::Operator,
        Effect::Operator(other),
        token..token + 1,
        &replacement,
    );
    keeps_operands.then_some(slip)
}

/// Only decimal numbers: masks and characters are not mistaken by one.
fn incremented(code: &Code<'_>, operand: &Operand, effect: impl Fn(i64) -> Effect) -> Option<Slip> {
    let (span, literal) = (operand.span.clone(), operand.literal?);
    let suffix = code.source(span.clone()).replace('_', "");
    let suffix =
        suffix.strip_prefix(&literal.to_string()).filter(|it| !it.starts_with(['x', 'b', 'o']))?;
    let text = format!("{}{suffix}", literal.checked_add(1)?);
    Some(replaced(code, MutantKind::Constant, effect(literal), span, &text))
}

fn arm(code: &Code<'_>, Construct { span, .. }: &Construct) -> Slip {
    let (stop, source) = (stop(code.language), code.source(span.clone()));
    let (span, replacement, what) = match code.language {
        Language::Rust => (span.clone(), format!("{{ {stop}; {source} }}"), "arm"),
        _ => (span.start..span.start, format!("{stop}; "), "case"),
    };
    let description = format!("this {what} could do anything");
    Slip { kind: MutantKind::Arm, effect: Effect::Trap, span, replacement, description }
}

fn stop(language: Language) -> &'static str {
    match language {
        Language::Rust => "panic!()",
        Language::Go => "panic(0)",
        _ => "__builtin_trap()",
    }
}

fn forced(code: &Code<'_>, construct: &Construct, truth: bool) -> Slip {
    let (span, source) = (construct.span.clone(), code.source(construct.span.clone()));
    let value = match code.language {
        Language::Rust | Language::Go => truth.to_string(),
        _ => u8::from(truth).to_string(),
    };
    // Go refuses a variable that nothing uses.
    let replacement = match code.language != Language::Go && has_no_effect(code, span.clone()) {
        true => value,
        false => format!("(({source}) {} {value})", if truth { "||" } else { "&&" }),
    };
    let description = format!("{} could always be {truth}", quoted(source));
    Slip { kind: MutantKind::Branch, effect: Effect::Force(truth), span, replacement, description }
}

fn results(code: &Code<'_>, construct: &Construct, returns: Returns) -> Vec<Slip> {
    let (name, start) = (code.word(construct.token), construct.span.start);
    // A directive has to begin its line.
    let gap = if code.is_directive(start) { '\n' } else { ' ' };
    let at_start = |kind, effect, statement: &str, could: &str| Slip {
        kind,
        effect,
        span: start..start,
        replacement: format!("{statement};{gap}"),
        description: format!("`{name}` could {could}"),
    };
    let values: &[(i64, &str)] = match returns {
        Returns::Nothing => {
            return vec![at_start(MutantKind::Result, Effect::Skip, "return", "do nothing")];
        }
        Returns::Bool => &[(0, "false"), (1, "true")],
        Returns::Integer => &[(0, "0"), (1, "1")],
        Returns::FormatResult => &[(0, "Ok(())")],
        Returns::Pointer => &[(0, "0")],
        Returns::Other => &[],
    };
    let body = code.source(construct.span.clone());
    let only_value = body.trim_start_matches("return").trim_end_matches(';').trim();
    let results = values.iter().filter(|(_, text)| *text != only_value).map(|&(value, text)| {
        let (statement, could) = (format!("return {text}"), format!("return `{text}` at once"));
        at_start(MutantKind::Result, Effect::Give(value), &statement, &could)
    });
    let stop = stop(code.language);
    results.chain([at_start(MutantKind::Function, Effect::Trap, stop, "do anything")]).collect()
}

/// Source text on one line, between backticks.
pub fn quoted(source: &str) -> String {
    let line = Vec::from_iter(source.split_whitespace()).join(" ");
    match line.char_indices().nth(QUOTED_CHARACTERS) {
        Some((end, _)) => format!("`{}…`", &line[..end]),
        None => format!("`{line}`"),
    }
}
