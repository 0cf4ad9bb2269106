//! Reads source text as far as placing an edit needs: tokens, statements and how they nest.
//!
//! The languages that compile to WebAssembly all nest with braces, so one lexer and one statement
//! splitter serve them, with a few rules for each. Full grammars such as tree-sitter's were declined.
//! They are megabytes of C, which slows every install and does not build for wasm32. They also see
//! no statements inside a macro's body, and C's preprocessor defeats them, whereas brackets still
//! balance there. A wrong guess here only makes a change longer or shorter: no token is ever lost.

mod classify;
mod conditions;
mod lexer;
mod outline;
mod parser;

pub use classify::{after_attributes, meaningful};
pub use conditions::Condition;
pub use lexer::{Position, Token, TokenKind, tokens};
pub use outline::{Outline, Statement, StatementId, StatementKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Rust,
    /// And C++.
    C,
    Go,
    Zig,
    AssemblyScript,
}

impl Language {
    pub fn of(path: &str) -> Option<Language> {
        Some(match path.rsplit_once('.')?.1 {
            "rs" => Language::Rust,
            "c" | "h" | "cc" | "cpp" | "cxx" | "c++" | "C" | "hh" | "hpp" | "hxx" | "h++"
            | "inc" | "inl" | "ipp" | "tcc" => Language::C,
            "go" => Language::Go,
            "zig" => Language::Zig,
            "ts" => Language::AssemblyScript,
            _ => return None,
        })
    }
}
