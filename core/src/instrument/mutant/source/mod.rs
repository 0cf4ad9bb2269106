//! Finds the places in a source file where its author could have slipped.

mod arid;
mod code;
pub mod equivalent;
mod statements;

pub use self::arid::arid_tokens;
pub use self::code::{Code, Span};
pub use self::statements::{Returns, has_no_effect, is_c_pointer};
use super::operators::{Operator, Relation};
use crate::wasm::source::syntax::{Language, TokenKind};

/// Something that the author wrote, which may have mutants.
pub struct Construct {
    pub form: Form,
    pub span: Span,
    /// The operator, the callee's or function's name, or else the first token.
    pub token: usize,
    /// The outcomes to force, if it decides a branch.
    pub forced: &'static [bool],
}

pub enum Form {
    /// Also a compound assignment, `++` and `--`.
    Arithmetic(Operator, [Operand; 2]),
    Comparison(Relation, [Operand; 2]),
    /// Any other expression that decides a branch, without the `!` before it.
    Condition,
    /// The whole condition of an `if` in Go, whose parts can seldom be told apart in the module.
    Branch {
        /// From brace to brace.
        body: Span,
    },
    Call {
        /// It is a whole statement, and nothing else would be lost with it.
        is_removable: bool,
        /// The arguments that are integer literals.
        literals: Vec<Operand>,
    },
    Assignment,
    /// A literal that is the result of a function or of a branch.
    Literal(i64),
    /// The span is what lies between the function's braces.
    Function(Returns),
    /// An arm of a `match`, or a `case`. The span is its code, and the token its `=>` or `:`.
    Arm,
}

#[derive(Clone)]
pub struct Operand {
    pub span: Span,
    /// The value of an integer or character literal.
    pub literal: Option<i64>,
    /// It is a literal, or is named like a constant.
    pub is_constant: bool,
}

/// In the order of their tokens. Of two operators in a chain, the one that is computed first comes first.
pub fn constructs(code: &Code<'_>) -> Vec<Construct> {
    let tokens = || 0..code.tokens.len();
    let mut found: Vec<_> = tokens().filter_map(|index| operation(code, index)).collect();
    let mut conditions: Vec<_> = tokens().flat_map(|index| conditions(code, index)).collect();
    conditions.sort_by_key(|(span, _)| (span.start, span.end));
    conditions.dedup_by(|(next, _), (span, _)| next == span);
    for (span, forced) in conditions {
        let inner = found.partition_point(|it| it.token < span.start);
        let mut inside = found[inner..].iter_mut().take_while(|it| it.token < span.end);
        match inside.find(|it| it.span == span && matches!(it.form, Form::Comparison(..))) {
            Some(comparison) => comparison.forced = forced,
            None => {
                let token = span.start;
                found.insert(inner, Construct { form: Form::Condition, span, token, forced });
            }
        }
    }
    found.extend(tokens().filter_map(|index| statements::at(code, index)));
    found.extend(tokens().filter_map(|index| go_branch(code, index)));
    found.sort_by_key(|it| it.token);
    found
}

fn go_branch(code: &Code<'_>, keyword: usize) -> Option<Construct> {
    if code.language != Language::Go || code.word(keyword) != "if" {
        return None;
    }
    let open = code.siblings(keyword).find(|&it| code.word(it) == "{")?;
    let header = code.siblings(keyword).take_while(|&it| it < open);
    let start = header.filter(|&it| code.word(it) == ";").last().unwrap_or(keyword) + 1;
    let form = Form::Branch { body: open..code.skip(open) };
    // Otherwise the brace is a composite literal's.
    let is_body = code.position(open + 1).0 > code.position(open).0;
    (is_body && start < open).then_some(Construct {
        form,
        span: start..open,
        token: start,
        forced: &[true, false],
    })
}

fn operation(code: &Code<'_>, token: usize) -> Option<Construct> {
    let word = code.word(token);
    let around = |precedence| {
        [code.left_operand(token, precedence), code.right_operand(token + 1, precedence)]
    };
    let (symbol, [left, right]) = match word {
        "++" | "--" if code.language != Language::Rust => {
            (&word[1..], [token..token, token + 1..token + 1])
        }
        _ if code.is_assignment(token) => (&word[..word.len() - 1], around(0)),
        _ if code.is_binary(token) => (word, around(code.precedence(word)?)),
        _ => return None,
    };
    let span = left.start..right.end;
    let mut operands = [left, right].map(|span| Operand::new(code, span));
    if matches!(word, "++" | "--") {
        (operands[1].literal, operands[1].is_constant) = (Some(1), true);
    }
    let form = match Operator::of_symbol(symbol) {
        Some(operator) => Form::Arithmetic(operator, operands),
        None => Form::Comparison(Relation::of_symbol(symbol)?, operands),
    };
    Some(Construct { form, span, token, forced: &[] })
}

/// The simplest expressions whose truth the token asks for, each with the outcomes to force.
///
/// An operand of `&&` is forced only to true, which is the same as leaving it out. Forcing it to
/// false would be caught by any test that enters the branch.
fn conditions(code: &Code<'_>, token: usize) -> Vec<(Span, &'static [bool])> {
    let and = code.precedence("&&").unwrap_or_default();
    let after = |start| code.right_operand(start, and);
    let before = || code.left_operand(token, and + 1);
    let is_logical = |word| matches!(word, "&&" | "||");
    let is_c = code.language == Language::C;
    let operands = match code.word(token) {
        "&&" | "||" if code.is_binary(token) => vec![before(), after(token + 1)],
        "if" if is_c => Vec::from_iter(Some(token + 1..code.skip(token + 1))),
        "if" => vec![after(token + 1)],
        "?" if is_c => vec![before()],
        _ => return Vec::new(),
    };
    let condition = |mut span: Span| {
        let neighbours = [code.before(span.start), code.word(span.end)];
        let kept = neighbours.into_iter().any(is_logical).then(|| neighbours.contains(&"&&"));
        let is_go_statement = neighbours[1] == ";" && code.word(token) == "if";
        if is_pattern_subject(code, &span) || (code.language == Language::Go && is_go_statement) {
            return None;
        }
        let mut is_negated = false;
        loop {
            let is_whole = !code.siblings(span.start).any(|it| it < span.end && code.is_binary(it));
            match code.word(span.start) {
                "!" if is_whole && span.len() > 1 => {
                    (span.start, is_negated) = (span.start + 1, !is_negated)
                }
                "(" if code.skip(span.start) == span.end => span = span.start + 1..span.end - 1,
                _ => break,
            }
        }
        let is_compound =
            code.siblings(span.start).any(|it| it < span.end && is_logical(code.word(it)));
        let forced: &[bool] = match kept.map(|kept| kept != is_negated) {
            Some(true) => &[true],
            Some(false) => &[false],
            None => &[true, false],
        };
        (!span.is_empty() && !is_compound).then_some((span, forced))
    };
    operands.into_iter().filter_map(condition).collect()
}

/// Whether it is the `value` of Rust's `if let PATTERN = value && more`.
fn is_pattern_subject(code: &Code<'_>, span: &Span) -> bool {
    let start = (0..span.start).rev().find(|&it| matches!(code.word(it), "let" | ";"));
    code.before(span.start) == "="
        && start.is_some_and(|it| matches!(code.before(it), "if" | "while" | "&&"))
        && start.is_some_and(|it| code.word(it) == "let")
}

impl Operand {
    pub const UNKNOWN: Operand = Operand { span: 0..0, literal: None, is_constant: false };

    fn new(code: &Code<'_>, span: Span) -> Operand {
        let is_constant_word = |index: usize| {
            let token = &code.tokens[index];
            let is_upper = token.text.len() > 1 && !token.text.contains(char::is_lowercase);
            let is_cast = [code.word(index), code.before(index)].contains(&"as");
            token.kind != TokenKind::Word || is_upper || is_cast || code.word(index + 1) == "::"
        };
        let is_constant = code.word(span.start) == "sizeof" || span.clone().all(is_constant_word);
        let literal = literal(code, span.clone());
        Operand {
            literal,
            is_constant: literal.is_some() || (is_constant && !span.is_empty()),
            span,
        }
    }
}

/// The value of an integer, a boolean, a null pointer, or a character that needs no escape.
fn literal(code: &Code<'_>, span: Span) -> Option<i64> {
    if span.len() == 2 && code.word(span.start) == "-" {
        return literal(code, span.start + 1..span.end)?.checked_neg();
    }
    let [token] = &code.tokens[span] else { return None };
    match &*token.text {
        "true" => Some(1),
        "false" | "NULL" | "nil" | r"'\0'" => Some(0),
        text if token.kind == TokenKind::Number => {
            let text = text.replace(['_', '\''], "").to_ascii_lowercase();
            let is_octal = text.starts_with('0') && code.language != Language::Rust;
            let (radix, digits) = match text.get(..2) {
                Some("0x") => (16, &text[2..]),
                Some("0b") => (2, &text[2..]),
                Some("0o") => (8, &text[2..]),
                _ => (if is_octal { 8 } else { 10 }, &text[..]),
            };
            let digits = digits.split(['u', 'i', 'l']).next()?;
            u64::from_str_radix(digits, radix).ok().map(|value| value as i64)
        }
        text => {
            let inner = text.trim_start_matches('b').strip_prefix('\'')?.strip_suffix('\'')?;
            inner.parse::<char>().ok().map(|it| u32::from(it).into())
        }
    }
}
