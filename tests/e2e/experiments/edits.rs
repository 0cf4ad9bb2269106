//! Slips and refactorings, found in a source by patterns that fit both C and Rust.

use std::ops::Range;

use regex_lite::Regex;

/// One line and what replaces it.
#[derive(Clone, Debug)]
pub struct Edit {
    /// Counted from 1.
    pub line: u32,
    pub text: String,
    pub is_refactoring: bool,
}

const SLIPS: [(&str, &str); 12] = [
    (r" < ", " <= "),
    (r" <= ", " < "),
    (r" > ", " >= "),
    (r" >= ", " > "),
    (r" \+ ", " - "),
    (r" \* ", " + "),
    (r" \+= ", " -= "),
    (r" == ", " != "),
    (r" ([-+*/%<>=]) (\d+)\b([^.])", " $1 1$2$3"),
    (r"^( +)[\w.>\[\]-]+ [-+]?= .*;$", "$1{}"),
    (r#""(\w+ )"#, r#""the $1"#),
    (r#""\w+ (\w)"#, r#""$1"#),
];

const OPERAND: &str = r"((?:\w|\.|->)+)";
const BEFORE: &str = r"(\(|if |while |&& |\|\| |; )";
const AFTER: &str = r"(\)| \{| &&| \|\||;)";

fn refactorings(is_rust: bool) -> Vec<(String, String)> {
    let (declare, stop) = if is_rust { ("let", "panic!()") } else { ("__auto_type", "abort()") };
    let negate = |from: &str, to: &str| {
        (format!("{BEFORE}{OPERAND} {from} {OPERAND}{AFTER}"), format!("$1!($2 {to} $3)$4"))
    };
    let update = r"^( +)([\w.>\[\]-]+) ([-+])= (.*);$".to_owned();
    vec![
        negate("<", ">="),
        negate(">", "<="),
        negate("==", "!="),
        (format!("{BEFORE}{OPERAND} <= {OPERAND}{AFTER}"), "$1($2 < $3 || $2 == $3)$4".into()),
        (format!(r"(= |\(){OPERAND} \* 2\b([^.])"), "$1($2 + $2)$3".into()),
        (update.clone(), format!("$1{{ {declare} step = $4;\n$1$2 $3= step; }}")),
        (update.clone(), "$1$2 = $2 $3 ($4) + 1 - 1;".into()),
        (update, format!("$1{{ $2 $3= $4;\n${{1}}if ($2 == 987654321) {{\n$1{stop};\n$1}} }}")),
        (
            r"^( +)return (.*);$".into(),
            format!("$1{{ {declare} result = $2;\n${{1}}return result; }}"),
        ),
    ]
}

/// Every edit that a pattern allows. Some do not compile.
pub fn all_edits(source: &str, is_rust: bool) -> Vec<Edit> {
    let slips = SLIPS.map(|(from, to)| (from.to_owned(), to.to_owned())).map(|it| (it, false));
    let refactorings = refactorings(is_rust).into_iter().map(|it| (it, true));
    let mut edits = Vec::new();
    for ((from, to), is_refactoring) in slips.into_iter().chain(refactorings) {
        let pattern = Regex::new(&from).unwrap();
        let in_bodies = (1..).zip(source.lines()).filter(|(_, text)| text.starts_with(' '));
        for (line, text) in in_bodies.filter(|(_, text)| pattern.is_match(text)) {
            edits.push(Edit {
                line,
                text: pattern.replace(text, &to).into_owned(),
                is_refactoring,
            });
        }
    }
    edits
}

pub fn apply<'a>(source: &str, edits: impl IntoIterator<Item = &'a Edit>) -> String {
    let mut lines: Vec<&str> = source.lines().collect();
    edits.into_iter().for_each(|edit| lines[edit.line as usize - 1] = &edit.text);
    lines.join("\n") + "\n"
}

impl Edit {
    /// Its lines once all of these edits are made.
    pub fn new_lines(&self, all: &[&Edit]) -> Range<u32> {
        let added = |edit: &Edit| edit.text.matches('\n').count() as u32;
        let above: u32 = all.iter().filter(|it| it.line < self.line).map(|it| added(it)).sum();
        self.line + above..self.line + above + added(self) + 1
    }
}
