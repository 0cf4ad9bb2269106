//! Cuts from a test the statements that one expression needs, with holes for the arguments to vary.
//!
//! This is a backward slice over names. It gives nothing where the cut would not compile by itself,
//! or would do something else than the test did.

use std::collections::BTreeSet;

use super::scope::{Earlier, Kind, Scope};
use super::sites::Site;
use super::syntax::{asserted, names};
use crate::instrument::mutant::{Code, Span};
use crate::wasm::source::syntax::Language;

const INDENT: u32 = 4;

/// Source text, in which a hole stands for one of a template's inputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Text(String),
    Hole(usize),
}

/// An expression, and the statements that have to run before it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Snippet {
    pub statements: Vec<Vec<Piece>>,
    pub expression: Vec<Piece>,
}

/// An argument that can be varied, by the positions of its call and its parameter.
#[derive(Clone, PartialEq)]
pub struct Hole {
    pub span: Span,
    pub site: usize,
    pub param: usize,
}

/// Which arguments become holes.
#[derive(Clone, Copy)]
pub enum Holes<'a> {
    /// Those that the test gives itself, so that in `decode(&encode("a"))` it is `"a"`.
    Given,
    /// Also those that own code computed, so that it is `&encode("a")`.
    Outermost,
    These(&'a [Hole]),
}

pub struct Excerpt {
    /// Each with whether it is an expression that was taken out of an assertion.
    statements: Vec<(Span, bool)>,
    expression: Span,
    pub holes: Vec<Hole>,
}

pub struct Cutter<'a> {
    pub code: &'a Code<'a>,
    /// Those of one function, with enclosing calls first.
    pub sites: &'a [Site],
    pub scope: Scope<'a>,
}

impl Cutter<'_> {
    pub fn cut(&self, expression: Span, which: Holes<'_>) -> Option<Excerpt> {
        // A variable that borrows a needed one is needed too, which shows only once both have been passed.
        let mut borrowers = BTreeSet::new();
        loop {
            let known = borrowers.len();
            let excerpt = self.slice(expression.clone(), which, &mut borrowers)?;
            if borrowers.len() == known {
                return Some(excerpt).filter(|it| !self.scope.is_unsafe && self.stands_alone(it));
            }
        }
    }

    fn slice<'a>(
        &'a self,
        expression: Span,
        which: Holes<'_>,
        borrowers: &mut BTreeSet<&'a str>,
    ) -> Option<Excerpt> {
        let (mut holes, mut statements) = (Vec::new(), Vec::new());
        let mut needed = borrowers.clone();
        let mut take = |span: &Span, needed: &mut BTreeSet<&'a str>| {
            self.find_holes(span, which, &mut holes);
            let used = names(self.code, outside(span.clone(), &holes));
            needed.extend(used.into_iter().filter(|it| self.scope.declares(it)));
        };
        take(&expression, &mut needed);
        for statement @ Earlier { kind, span, declares } in self.scope.earlier.iter().rev() {
            let mut is_declared = false;
            declares.iter().for_each(|name| is_declared |= needed.remove(name));
            let uses_needed =
                || names(self.code, span.clone()).iter().any(|it| needed.contains(it));
            let kept = match kind {
                Kind::Binding if is_declared => return None,
                Kind::Import => vec![(span.clone(), false)],
                _ if is_declared => vec![(span.clone(), false)],
                Kind::Variable | Kind::Other if uses_needed() => self.effects(statement),
                Kind::Other if self.is_set_up(span) => vec![(span.clone(), false)],
                _ => Vec::new(),
            };
            if !is_declared && !kept.is_empty() {
                borrowers.extend(declares);
            }
            for (span, is_expression) in kept.into_iter().rev() {
                take(&span, &mut needed);
                statements.push((span, is_expression));
            }
        }
        statements.reverse();
        Some(Excerpt { statements, expression, holes })
    }

    /// The parts of a statement that may alter a variable.
    fn effects(&self, Earlier { kind, span, .. }: &Earlier<'_>) -> Vec<(Span, bool)> {
        let code = self.code;
        let mut mutating: Vec<Span> = Vec::new();
        for site in self.sites_in(span).filter(|it| it.may_mutate) {
            let call = site.syntax.span.clone();
            mutating.extend(mutating.last().is_none_or(|it| it.end <= call.start).then_some(call));
        }
        let name = code.word(span.start);
        let is_check = asserted(code, span.start).is_some()
            || name.contains("print")
            || name.to_lowercase().contains("assert")
            || self.whole_call(span).is_some_and(|it| it.is_helper && !it.may_mutate);
        let borrows = || span.clone().any(|it| code.word(it) == "mut" && code.before(it) == "&");
        match kind {
            _ if is_check => mutating.into_iter().map(|it| (it, true)).collect(),
            Kind::Variable if mutating.is_empty() && !borrows() => Vec::new(),
            _ => vec![(span.clone(), false)],
        }
    }

    /// Whether a statement is a call such as `init()` or `set_level(3)`, made for its global effect.
    fn is_set_up(&self, span: &Span) -> bool {
        self.whole_call(span).is_some_and(|site| {
            site.is_own
                && (!site.is_helper || site.syntax.arguments.is_empty())
                && !names(self.code, span.clone()).iter().any(|it| self.scope.declares(it))
        })
    }

    fn whole_call(&self, statement: &Span) -> Option<&Site> {
        self.sites_in(statement).find(|it| it.syntax.span == (statement.start..statement.end - 1))
    }

    fn sites_in(&self, span: &Span) -> impl Iterator<Item = &Site> {
        let first = self.sites.partition_point(|it| it.syntax.span.start < span.start);
        let later = self.sites[first..].iter().take_while(|it| it.syntax.span.start < span.end);
        later.filter(|it| it.syntax.span.end <= span.end)
    }

    /// The calls that run once when a span does: none in a block, and none that a hole replaces.
    fn steps_in<'a>(&'a self, span: &'a Span, holes: &'a [Hole]) -> impl Iterator<Item = &'a Site> {
        self.sites_in(span).filter(move |site| {
            let name = site.syntax.name;
            let is_block = |it: usize| self.code.word(it) == "{" && self.code.skip(it) > name;
            !holes.iter().any(|it| it.span.contains(&name)) && !(span.start..name).any(is_block)
        })
    }

    fn find_holes(&self, span: &Span, which: Holes<'_>, holes: &mut Vec<Hole>) {
        for site in self.steps_in(span, &[]) {
            if holes.iter().any(|it| it.span.contains(&site.syntax.name)) {
                continue;
            }
            let wanted = site.holes.iter().filter(|hole| match which {
                Holes::These(these) => these.contains(hole),
                Holes::Outermost if site.is_own => true,
                _ => !self.is_computed(&hole.span, self.scope.earlier.len()),
            });
            holes.extend(wanted.cloned());
        }
    }

    /// Whether own code had a part in a value. Only the first `earlier` statements come before it.
    fn is_computed(&self, span: &Span, earlier: usize) -> bool {
        let (mut pending, mut seen) = (vec![(span, earlier)], BTreeSet::new());
        while let Some((span, earlier)) = pending.pop() {
            if self.sites_in(span).any(|it| it.is_own || it.is_generic_over_own_type) {
                return true;
            }
            for name in names(self.code, span.clone()) {
                let before = &self.scope.earlier[..earlier];
                let declared = before.iter().rposition(|it| it.declares.contains(&name));
                let declared =
                    declared.filter(|&it| before[it].kind == Kind::Variable && seen.insert(it));
                pending.extend(declared.map(|it| (&before[it].span, it)));
            }
        }
        false
    }

    /// A macro's parameter means nothing elsewhere. An assertion inside a kept statement may not hold
    /// for other arguments, and a jump out of it has nowhere to go.
    fn stands_alone(&self, excerpt: &Excerpt) -> bool {
        let is_item = |span: &Span| {
            self.scope.earlier.iter().any(|it| it.span == *span && it.kind == Kind::Item)
        };
        let spans = excerpt.spans().filter(|span| !is_item(span));
        spans.flat_map(|span| outside(span.clone(), &excerpt.holes)).all(|token| {
            !matches!(self.code.word(token), "$" | "return" | "continue" | "await" | "goto")
                && asserted(self.code, token).is_none()
        })
    }

    /// The calls of an excerpt, in the order in which they return.
    pub fn steps<'a>(&'a self, excerpt: &'a Excerpt) -> Vec<&'a Site> {
        let steps = excerpt.spans().flat_map(|span| self.steps_in(span, &excerpt.holes));
        let by_end = steps.map(|site| (site.syntax.span.end, site));
        let mut ordered = std::collections::BTreeMap::new();
        ordered.extend(by_end);
        ordered.into_values().collect()
    }

    /// `holes` are those of the whole template, which give the numbers.
    pub fn snippet(&self, excerpt: &Excerpt, holes: &[Hole]) -> Snippet {
        let statement = |(span, is_expression): &(Span, bool)| {
            let mut pieces = self.pieces(span.clone(), holes, !is_expression);
            if *is_expression {
                let start = if self.code.language == Language::Rust { "let _ = " } else { "" };
                pieces.insert(0, Piece::Text(start.to_owned()));
                pieces.push(Piece::Text(";".to_owned()));
            }
            pieces
        };
        Snippet {
            statements: excerpt.statements.iter().map(statement).collect(),
            expression: self.pieces(excerpt.expression.clone(), holes, false),
        }
    }

    fn pieces(&self, span: Span, holes: &[Hole], keeps_lines: bool) -> Vec<Piece> {
        let (code, mut pieces, mut text) = (self.code, Vec::new(), String::new());
        let (mut token, mut depth) = (span.start, 0);
        while token < span.end {
            if token > span.start {
                let (before, this) = (&code.tokens[token - 1], &code.tokens[token]);
                let is_tight = matches!(&*before.text, "(" | "[") || this.is_any(&[".", ")", "]"]);
                if this.starts_line && keeps_lines {
                    let width = (INDENT + this.column).saturating_sub(code.position(span.start).1);
                    text += &format!("\n{}", " ".repeat(width as usize));
                } else if before.end() != this.start() && !is_tight {
                    text.push(' ');
                }
            }
            if let Some(hole) =
                holes.iter().position(|it| it.span.start == token && it.span.end <= span.end)
            {
                pieces.extend([Piece::Text(std::mem::take(&mut text)), Piece::Hole(hole)]);
                token = holes[hole].span.end;
                continue;
            }
            depth += i32::from(code.word(token) == "{") - i32::from(code.word(token) == "}");
            text += match (code.word(token), code.word(token + 1)) {
                // The new test returns nothing.
                ("?", _) if code.language == Language::Rust && depth == 0 => ".unwrap()",
                (",", ")") if !keeps_lines && code.tokens[token + 1].starts_line => "",
                (word, _) => word,
            };
            token += 1;
        }
        pieces.push(Piece::Text(text));
        pieces
    }
}

impl Excerpt {
    fn spans(&self) -> impl Iterator<Item = &Span> {
        self.statements.iter().map(|it| &it.0).chain([&self.expression])
    }
}

fn outside(span: Span, holes: &[Hole]) -> impl Iterator<Item = usize> {
    span.filter(|token| !holes.iter().any(|it| it.span.contains(token)))
}
