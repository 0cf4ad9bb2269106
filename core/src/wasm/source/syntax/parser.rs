//! Splits tokens into statements, by their brackets and separators.

use std::ops::Range;

use cranelift_entity::PrimaryMap;

use super::classify::{self, after_attributes, top_level};
use super::{Language, Statement, StatementId, StatementKind, Token, TokenKind};

/// Anything nested deeper stays in one statement, so that no input can overflow the stack.
const MAX_NESTING: usize = 100;
/// How many tokens before a brace are searched for the keyword that it belongs to.
const HEADER_TOKENS: usize = 256;

pub(super) fn statements(
    tokens: &[Token],
    language: Language,
) -> PrimaryMap<StatementId, Statement> {
    let mut parser = Parser { language, tokens, at: 0, statements: PrimaryMap::new() };
    while parser.at < tokens.len() {
        parser.block(Scope::default());
    }
    parser.statements
}

struct Parser<'a> {
    language: Language,
    tokens: &'a [Token],
    at: usize,
    statements: PrimaryMap<StatementId, Statement>,
}

/// What a statement is inside of.
#[derive(Clone, Copy, Default)]
struct Scope {
    parent: Option<StatementId>,
    nesting: usize,
    is_in_function: bool,
    /// Commas separate its statements, as they do fields and match arms.
    is_list: bool,
}

impl Parser<'_> {
    /// Reads up to and including a closing brace.
    fn block(&mut self, scope: Scope) {
        while self.tokens.get(self.at).is_some_and(|it| it.text != "}") {
            self.statement(scope);
        }
        self.at = self.tokens.len().min(self.at + 1);
    }

    /// Reads the rest of Go's `var (…)`. Constants are not split, since `iota` ties them together.
    fn variables(&mut self, scope: Scope) {
        while self.tokens.get(self.at).is_some_and(|it| !it.is_any(&[")", "}"])) {
            self.statement(scope);
        }
        self.at = self.tokens.len().min(self.at + 1);
    }

    fn statement(&mut self, scope: Scope) {
        let (tokens, mut start) = (self.tokens, self.at);
        if let Some(length) = self.directive() {
            self.at += length;
            self.push(start..self.at, scope, None);
            return;
        }
        if self.language == Language::Go
            && scope.parent.is_none()
            && matches!(&tokens[start..], [word, open, ..] if word.text == "var" && open.text == "(")
            && classify::group(&tokens[start + 1..]).last().is_some_and(|it| it.starts_line)
        {
            self.at += 2;
            return self.with_body(start, scope, Self::variables);
        }
        let head = tokens.len() - after_attributes(&tokens[start..]).len();
        self.at = head;
        // The brackets that are open, and how many of them are braces.
        let (mut depth, mut braces) = (0usize, 0usize);
        let mut kind = None;
        while let Some(token) = tokens.get(self.at) {
            let is_next_statement = depth == 0 && self.at > head && self.starts_after_line_break();
            if is_next_statement || (token.text == "}" && braces == 0) {
                break;
            }
            self.at += 1;
            let so_far = &tokens[head..self.at];
            match token.text.as_str() {
                "{" if scope.nesting < MAX_NESTING && self.opens_block(head, depth, scope) => {
                    self.with_body(start, scope, Self::block);
                    if depth == 0 {
                        return;
                    }
                    start = self.at;
                }
                "{" => (depth, braces) = (depth + 1, braces + 1),
                "}" => (depth, braces) = (depth.saturating_sub(1), braces - 1),
                "(" | "[" => depth += 1,
                ")" | "]" => depth = depth.saturating_sub(1),
                _ if depth > 0 => {}
                ";" if !self.is_go_header(so_far) => break,
                "," if scope.is_list => break,
                "=>" | ":" if self.is_label(so_far) => {
                    kind = Some(StatementKind::Label);
                    break;
                }
                _ => {}
            }
            if depth == 0 && scope.nesting < MAX_NESTING && self.has_bare_body(so_far) {
                return self.with_body(start, scope, Self::statement);
            }
        }
        self.push(start..self.at, scope, kind);
    }

    /// Adds the statement that has been read so far, and reads its body.
    fn with_body(&mut self, start: usize, scope: Scope, read: fn(&mut Self, Scope)) {
        let header = &self.tokens[start..self.at];
        let id = self.push(start..self.at, scope, None).expect("a header is more than closers");
        let kind = self.statements[id].kind;
        let lists: &[&str] = match self.language {
            Language::Rust => &["match", "struct", "enum", "union"],
            Language::Zig => &["switch", "struct", "enum", "union"],
            _ => &["enum"],
        };
        let inner = Scope {
            parent: Some(id),
            nesting: scope.nesting + 1,
            is_in_function: match kind {
                StatementKind::Type => false,
                StatementKind::Structure => scope.is_in_function,
                _ => true,
            },
            is_list: kind != StatementKind::Function && header.iter().any(|it| it.is_any(lists)),
        };
        read(self, inner);
        let statement = &mut self.statements[id];
        statement.end = self.at;
        // C's `typedef struct { … } name;`
        if kind == StatementKind::Type && header[0].text == "typedef" {
            statement.name = self.tokens.get(self.at).map(|it| it.text.clone());
        }
    }

    /// Closing brackets and separators alone are no statement.
    fn push(
        &mut self,
        range: Range<usize>,
        scope: Scope,
        kind: Option<StatementKind>,
    ) -> Option<StatementId> {
        let tokens = &self.tokens[range.clone()];
        if tokens.iter().all(|it| it.is_any(&[")", "]", "}", ";", ","])) {
            return None;
        }
        let parent = scope.parent.map(|it| &self.statements[it]);
        let is_member = parent.is_some_and(|it| it.kind == StatementKind::Type);
        let kind = kind.unwrap_or_else(|| {
            classify::kind(tokens, self.language, scope.is_in_function, is_member)
        });
        let statement = Statement {
            kind,
            end: range.end,
            tokens: range,
            parent: scope.parent,
            name: classify::name(tokens, self.language, kind),
            is_test: parent.is_some_and(|it| it.is_test)
                || classify::is_test(tokens, self.language),
        };
        Some(self.statements.push(statement))
    }

    /// The length of the next statement, if it is a preprocessor line, `//go:` or `#![…]`.
    fn directive(&self) -> Option<usize> {
        let rest = &self.tokens[self.at..];
        match (self.language, rest) {
            (Language::C, [first, others @ ..]) if first.text == "#" && first.starts_line => {
                Some(1 + others.iter().take_while(|it| !it.starts_line).count())
            }
            (Language::Go, [first, ..]) if first.text.starts_with("//go:") => Some(1),
            (Language::Rust, [first, second, ..]) if first.text == "#" && second.text == "!" => {
                Some(2 + classify::group(&rest[2..]).len())
            }
            _ => None,
        }
    }

    fn starts_after_line_break(&self) -> bool {
        let (previous, next) = (&self.tokens[self.at - 1], &self.tokens[self.at]);
        let may_end =
            || previous.kind != TokenKind::Punct || previous.is_any(&[")", "]", "}", "++", "--"]);
        next.starts_line
            && match self.language {
                Language::C => next.text == "#",
                Language::Go => may_end(),
                Language::AssemblyScript => may_end() && next.kind == TokenKind::Word,
                Language::Rust | Language::Zig => false,
            }
    }

    /// Go has `for a; b; c {` without parentheses.
    fn is_go_header(&self, so_far: &[Token]) -> bool {
        self.language == Language::Go && so_far[0].is_any(&["if", "else", "for", "switch"])
    }

    fn is_label(&self, so_far: &[Token]) -> bool {
        let is_arrow = so_far.last().is_some_and(|it| it.text == "=>");
        match self.language {
            Language::Rust | Language::Zig => is_arrow,
            _ => !is_arrow && so_far[0].is_any(&["case", "default"]),
        }
    }

    /// Whether this is all of an `if (…)`, a loop or an `else` that goes on without braces.
    fn has_bare_body(&self, so_far: &[Token]) -> bool {
        let Some(next) = self.tokens.get(self.at) else { return false };
        if matches!(self.language, Language::Rust | Language::Go)
            || next.is_any(&["{", "}", ";", "|"])
        {
            return false;
        }
        let is_else = so_far[0].text == "else";
        match &so_far[usize::from(is_else)..] {
            [] => next.text != "if",
            [keyword, condition @ ..] => {
                keyword.is_any(&["if", "for", "while"])
                    && condition.first().is_some_and(|it| it.text == "(")
                    && classify::group(condition).len() == condition.len()
            }
        }
    }

    /// Whether the brace that was just read holds statements or items, and not a literal's values.
    fn opens_block(&self, head: usize, depth: usize, scope: Scope) -> bool {
        let brace = self.at - 1;
        let header = &self.tokens[head.max(brace.saturating_sub(HEADER_TOKENS))..brace];
        let Some(previous) = header.last() else { return true };
        let has = |words: &[&str]| top_level(header).any(|it| it.is_any(words));
        match self.language {
            Language::Rust if previous.kind == TokenKind::Word || previous.is_any(&[">", ">>"]) => {
                opens_rust_block(header, depth)
            }
            Language::Rust => previous.text != "::",
            // gofmt puts no space before the brace of a literal.
            Language::Go => {
                let ends_line = self.tokens.get(self.at).is_some_and(|it| it.starts_line);
                previous.text == ")"
                    || (previous.end() != self.tokens[brace].start()
                        && !previous.is_any(&[",", "{", ":"]))
                    || (depth == 0 && ends_line && self.is_go_header(header))
            }
            _ if previous.is_any(&["=", ",", "(", "{", ".", "return"]) => false,
            _ if previous.is_any(&["=>", "else", "do", "try", "struct", "enum"]) => true,
            _ if depth > 0 || has(&["=", "return"]) => {
                let contents = classify::group(&self.tokens[brace..]);
                top_level(&contents[1..]).any(|it| it.is_any(&[";", "=>"]) || it.text == "return")
                    || (self.language == Language::Zig && has(&["enum", "union"]))
            }
            _ if previous.is_any(&["import", "export"]) => false,
            _ => {
                !scope.is_in_function
                    || previous.kind == TokenKind::Punct
                    || has(&["struct", "class", "enum", "union", "function", "defer", "finally"])
            }
        }
    }
}

/// After a name, a brace starts a struct's literal or pattern, unless a keyword waits for its block.
fn opens_rust_block(header: &[Token], depth: usize) -> bool {
    const KEYWORDS: &[&str] = &[
        "if",
        "else",
        "while",
        "for",
        "loop",
        "match",
        "unsafe",
        "async",
        "move",
        "try",
        "fn",
        "->",
        "impl",
        "trait",
        "mod",
        "struct",
        "enum",
        "union",
        "macro_rules",
    ];
    if header.last().is_some_and(|it| it.text == "const") {
        return true;
    }
    let (mut closed, mut is_pattern) = (0, true);
    for token in header.iter().rev() {
        match token.text.as_str() {
            ")" | "]" | "}" => closed += 1,
            "(" | "[" | "{" if closed == 0 => break,
            "(" | "[" | "{" => closed -= 1,
            _ if closed > 0 => {}
            "," if depth > 0 => break,
            "=" => is_pattern = false,
            "let" if is_pattern => break,
            _ if token.is_any(KEYWORDS) => return true,
            _ => {}
        }
    }
    false
}
