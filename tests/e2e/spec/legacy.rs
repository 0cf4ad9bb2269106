//! The `wast` crate reads the legacy `try` only in its flat form, and the scripts fold it.

use wast::lexer::{Lexer, TokenKind};

/// Keeps every line where it was.
pub fn unfold(text: &str) -> String {
    let (mut flat, mut closers) = (String::new(), Vec::new());
    for token in Lexer::new(text).iter(0).map(Result::unwrap) {
        let mut source = token.src(text);
        match token.kind {
            TokenKind::LParen => closers.push(")"),
            TokenKind::RParen => source = closers.pop().unwrap(),
            TokenKind::Keyword if flat.ends_with('(') && is_part_of_try(source) => {
                flat.pop();
                closers.pop();
                if source == "delegate" {
                    *closers.last_mut().unwrap() = " ";
                }
                closers.push(if source == "try" { " end " } else { " " });
                source = if source == "do" { "" } else { source };
            }
            _ => {}
        }
        flat.push_str(source);
    }
    flat
}

fn is_part_of_try(keyword: &str) -> bool {
    ["try", "do", "catch", "catch_all", "delegate"].contains(&keyword)
}
