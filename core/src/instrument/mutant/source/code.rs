//! A source file as tokens with paired brackets, and the extent of each operator's operands.
//!
//! This is far less than a parser. It may take `char *p` for a product or `Vec<u8>` for a
//! comparison, which does no harm: a slip becomes a mutant only if the module has code for it.

use std::ops::Range;

use crate::instrument::mutant::operators::{Operator, Relation};
use crate::wasm::source::syntax::{Language, Outline, Position, Token, TokenKind};

/// Indices of tokens.
pub type Span = Range<usize>;

/// Words that start a statement or a block, and so are no part of an operand.
const KEYWORDS: &str = "if else while for return break continue switch case do goto match loop let in unsafe \
     range defer go yield throw co_return";

pub struct Code<'a> {
    pub language: Language,
    pub text: &'a str,
    pub outline: &'a Outline,
    pub tokens: &'a [Token],
    /// Says for each token whether it is on a line of C's preprocessor.
    is_directive: Vec<bool>,
    /// For each bracket, the one that it pairs with. Type arguments after `::` count as brackets.
    partners: Vec<Option<usize>>,
}

impl<'a> Code<'a> {
    pub fn new(text: &'a str, outline: &'a Outline) -> Code<'a> {
        let (language, tokens) = (outline.language, &outline.tokens);
        let is_directive = tokens.iter().scan(false, |is_directive, token| {
            if token.starts_line {
                *is_directive = language == Language::C && token.text == "#";
            }
            Some(*is_directive)
        });
        let (is_directive, partners) = (is_directive.collect(), vec![None; tokens.len()]);
        let mut code = Code { language, text, outline, tokens, is_directive, partners };
        let mut open = Vec::new();
        for index in 0..code.tokens.len() {
            let pair = match code.word(index) {
                "(" | "[" | "{" => {
                    open.push(index);
                    None
                }
                ")" | "]" | "}" => open.pop().zip(Some(index)),
                "<" if code.before(index) == "::" => {
                    Some(index).zip(code.end_of_type_arguments(index))
                }
                _ => None,
            };
            if let Some((start, end)) = pair {
                (code.partners[start], code.partners[end]) = (Some(end), Some(start));
            }
        }
        code
    }

    /// A token's text. Empty past the end.
    pub fn word(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| &token.text)
    }

    /// The text of the token before this one.
    pub fn before(&self, index: usize) -> &'a str {
        self.word(index.wrapping_sub(1))
    }

    pub fn is_directive(&self, index: usize) -> bool {
        self.is_directive.get(index) == Some(&true)
    }

    pub fn is_name(&self, index: usize) -> bool {
        self.tokens.get(index).is_some_and(|it| it.kind == TokenKind::Word)
            && !self.is_keyword(index)
    }

    pub fn partner(&self, index: usize) -> Option<usize> {
        *self.partners.get(index)?
    }

    /// The index after a token, or after the whole group that it opens.
    pub fn skip(&self, index: usize) -> usize {
        self.partner(index).map_or(index, |partner| partner.max(index)) + 1
    }

    /// The tokens from `start` on, leaving out what is inside brackets, up to a closing bracket.
    pub fn siblings(&self, start: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(start), |&index| Some(self.skip(index))).take_while(|&index| {
            index < self.tokens.len() && self.partner(index).is_none_or(|it| it > index)
        })
    }

    pub fn position(&self, index: usize) -> Position {
        self.tokens.get(index).map_or((u32::MAX, 0), Token::start)
    }

    pub fn source(&self, span: Span) -> &'a str {
        match &self.tokens[span] {
            [] => "",
            tokens @ [.., last] => &self.text[tokens[0].offset..last.offset + last.text.len()],
        }
    }

    /// The column in characters, as editors count it.
    pub fn column(&self, index: usize) -> u32 {
        let before = self.text[..self.tokens[index].offset].rsplit('\n').next().unwrap_or_default();
        before.trim_start_matches('\u{feff}').chars().count() as u32 + 1
    }

    /// Whether the token is an operator with an operand on its left.
    pub fn is_binary(&self, index: usize) -> bool {
        self.precedence(self.word(index)).is_some()
            && self.partner(index).is_none()
            && self.follows_operand(index)
            && !self.closes_parameters(index)
    }

    pub fn follows_operand(&self, index: usize) -> bool {
        let Some(previous) = index.checked_sub(1) else { return false };
        match self.word(previous) {
            _ if self.is_directive(previous) => false,
            _ if self.tokens[previous].kind != TokenKind::Punct => !self.is_keyword(previous),
            ")" => self.partner(previous).is_some_and(|open| !self.opens_header(open)),
            "]" | "++" | "--" => true,
            "?" => self.language == Language::Rust,
            _ => false,
        }
    }

    pub fn is_assignment(&self, index: usize) -> bool {
        let operator = self.word(index).strip_suffix('=');
        operator.is_some_and(|it| matches!(it, "" | ":") || Operator::of_symbol(it).is_some())
    }

    /// Go ends a statement at the end of a line, unless an operator or a comma asks for more.
    pub fn starts_go_statement(&self, index: usize) -> bool {
        self.language == Language::Go
            && index > 0
            && self.position(index - 1).0 < self.position(index).0
            && (self.follows_operand(index)
                || self.is_keyword(index - 1)
                || self.before(index) == "}")
    }

    /// Operators with a higher number bind more tightly.
    pub fn precedence(&self, symbol: &str) -> Option<u8> {
        use Operator::*;
        let relation = Relation::of_symbol(symbol).map(Relation::is_order);
        Some(match (self.language, Operator::of_symbol(symbol), relation) {
            (_, Some(Mul | Div | Rem), _) | (Language::Go, Some(Shl | Shr | And), _) => 12,
            (_, Some(Add | Sub), _) | (Language::Go, Some(Or | Xor), _) => 11,
            (_, Some(Shl | Shr), _) => 10,
            (Language::Rust | Language::Go, _, Some(_)) => 3,
            (_, _, Some(is_order)) => 8 + u8::from(is_order),
            (_, Some(And), _) => 6,
            (_, Some(Xor), _) => 5,
            (_, Some(Or), _) => 4,
            _ if symbol == "&&" => 2,
            _ if symbol == "||" => 1,
            _ => return None,
        })
    }

    /// The operand that ends before `end`, for an operator of the given precedence.
    pub fn left_operand(&self, end: usize, precedence: u8) -> Span {
        let mut start = end;
        while let Some(previous) = start.checked_sub(1)
            && !self.starts_go_statement(start)
        {
            start = match self.partner(previous) {
                Some(open) if open < previous => {
                    if self.word(open) == "{" || self.opens_header(open) {
                        break;
                    }
                    open
                }
                Some(_) => break,
                None if self.bounds_operand(previous, precedence) => break,
                None => previous,
            };
        }
        start..end
    }

    /// The operand that begins at `start`, for an operator of the given precedence.
    pub fn right_operand(&self, start: usize, precedence: u8) -> Span {
        let is_inside = |&index: &usize| {
            self.word(index) != "{"
                && !self.starts_go_statement(index)
                && !self.bounds_operand(index, precedence + 1)
        };
        let last = self.siblings(start).take_while(is_inside).last();
        start..last.map_or(start, |last| self.skip(last))
    }

    /// The span with all the parentheses that only group it.
    pub fn with_parentheses(&self, mut span: Span) -> Span {
        while self.before(span.start) == "("
            && self.partner(span.start - 1) == Some(span.end)
            && !self.follows_operand(span.start - 1)
            && !matches!(self.before(span.start - 1), "!" | ">" if self.is_callee(span.start - 2))
        {
            span = span.start - 1..span.end + 1;
        }
        span
    }

    /// Whether a `!` or a `>` ends the name of a macro or of a generic function.
    fn is_callee(&self, index: usize) -> bool {
        self.partner(index).is_some() || (self.word(index) == "!" && self.follows_operand(index))
    }

    fn bounds_operand(&self, index: usize, precedence: u8) -> bool {
        match self.word(index) {
            ";" | "," | ":" | "=>" | ".." | "..=" | "<-" | "#" => true,
            "?" => self.language != Language::Rust,
            "->" => self.language == Language::Rust,
            _ if self.is_keyword(index) || self.is_assignment(index) => true,
            _ if self.closes_parameters(index) || self.is_directive(index) => true,
            "||" => precedence > 1 || !self.follows_operand(index),
            word => self.is_binary(index) && self.precedence(word) < Some(precedence),
        }
    }

    fn is_keyword(&self, index: usize) -> bool {
        let word = self.word(index);
        let is_reserved = match word {
            "match" | "loop" | "let" | "in" | "unsafe" | "yield" => self.language == Language::Rust,
            "range" | "defer" | "go" => self.language == Language::Go,
            "switch" | "case" | "do" | "goto" | "throw" => self.language != Language::Rust,
            _ => true,
        };
        is_reserved && KEYWORDS.split(' ').any(|keyword| keyword == word)
    }

    /// Whether this is the parenthesis after C's `if`, `while`, `for` or `switch`.
    fn opens_header(&self, open: usize) -> bool {
        self.language == Language::C
            && matches!(self.before(open), "if" | "while" | "for" | "switch")
    }

    /// Whether this is the first bar of a Rust closure.
    pub fn starts_closure(&self, index: usize) -> bool {
        self.language == Language::Rust
            && matches!(self.word(index), "|" | "||")
            && (!self.follows_operand(index) || self.before(index) == "move")
    }

    /// Whether this is the second bar of a Rust closure, as in `|a, b| a + b`.
    fn closes_parameters(&self, index: usize) -> bool {
        if self.language != Language::Rust || self.word(index) != "|" {
            return false;
        }
        let is_bound = |&it: &usize| matches!(self.word(it), "|" | ";" | "{" | "}" | "=" | "=>");
        (0..index)
            .rev()
            .find(is_bound)
            .is_some_and(|it| self.word(it) == "|" && self.starts_closure(it))
    }

    fn end_of_type_arguments(&self, open: usize) -> Option<usize> {
        let mut depth = 0;
        (open..self.tokens.len()).take_while(|&it| self.word(it) != "{").find(|&index| {
            depth += match self.word(index) {
                "<" => 1,
                "<<" => 2,
                ">" => -1,
                ">>" => -2,
                _ => 0,
            };
            depth <= 0
        })
    }
}
