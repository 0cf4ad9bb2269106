//! Splits source text into tokens. Comments and layout leave none.

use super::Language;

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub kind: TokenKind,
    pub text: String,
    /// Of its first byte in the text.
    pub offset: usize,
    /// From 1.
    pub line: u32,
    /// From 1, in bytes.
    pub column: u32,
    /// Whether a line break comes before it. One after a backslash does not count.
    pub starts_line: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A name or a keyword.
    Word,
    Number,
    /// A string or a character, or one of Go's `//go:` directives.
    Text,
    /// Rust's `'a`.
    Lifetime,
    Punct,
}

/// A line and a column.
pub type Position = (u32, u32);

impl Token {
    pub fn start(&self) -> Position {
        (self.line, self.column)
    }

    /// Just past its last byte.
    pub fn end(&self) -> Position {
        match self.text.rsplit_once('\n') {
            Some((before, last)) => {
                (self.line + 1 + before.matches('\n').count() as u32, last.len() as u32 + 1)
            }
            None => (self.line, self.column + self.text.len() as u32),
        }
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.contains(&self.text.as_str())
    }
}

/// Any text gives tokens, whether or not it would compile.
pub fn tokens(text: &str, language: Language) -> Vec<Token> {
    let mut rest = text.trim_start_matches('\u{feff}');
    let (mut line, mut column, mut starts_line) = (1, 1, true);
    let mut tokens = Vec::new();
    while !rest.is_empty() {
        let (kind, length) = match skipped(rest, language) {
            Some(length) => (None, length),
            None => {
                let (kind, length) = token(rest, language);
                (Some(kind), length)
            }
        };
        let offset = text.len() - rest.len();
        let text;
        (text, rest) = rest.split_at(length);
        if let Some(kind) = kind {
            tokens.push(Token { kind, text: text.to_owned(), offset, line, column, starts_line });
        }
        starts_line = kind.is_none() && (starts_line || text == "\n");
        for byte in text.bytes() {
            (line, column) = if byte == b'\n' { (line + 1, 1) } else { (line, column + 1) };
        }
    }
    tokens
}

/// The length of the space or comment that the text starts with.
fn skipped(text: &str, language: Language) -> Option<usize> {
    if text.starts_with("//") {
        let is_directive = language == Language::Go && text.starts_with("//go:");
        return (!is_directive).then(|| line_length(text));
    } else if text.starts_with("/*") && language != Language::Zig {
        return Some(block_comment(text, language == Language::Rust));
    }
    let joined_line = ["\\\n", "\\\r\n"].into_iter().find(|it| text.starts_with(it));
    let space = || text.chars().next().filter(|it| it.is_whitespace()).map(char::len_utf8);
    joined_line.map(str::len).or_else(space)
}

fn line_length(text: &str) -> usize {
    text.lines().next().map_or(0, str::len)
}

fn block_comment(text: &str, nests: bool) -> usize {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 && at < text.len() {
        match &text.as_bytes()[at..] {
            [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
            [b'/', b'*', ..] if nests => (at, depth) = (at + 2, depth + 1),
            _ => at += 1,
        }
    }
    at
}

fn token(text: &str, language: Language) -> (TokenKind, usize) {
    let first = text.chars().next().expect("the text is not empty");
    if let Some(length) = literal(text, language) {
        (TokenKind::Text, length)
    } else if first.is_ascii_digit() {
        (TokenKind::Number, number(text, language))
    } else if is_in_word(first) {
        (TokenKind::Word, word(text))
    } else if first == '\'' && language == Language::Rust {
        (TokenKind::Lifetime, 1 + word(&text[1..]))
    } else {
        (TokenKind::Punct, operator(text, language).unwrap_or(first.len_utf8()))
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn word(text: &str) -> usize {
    text.find(|it| !is_in_word(it)).unwrap_or(text.len())
}

fn number(text: &str, language: Language) -> usize {
    let exponents: &[char] = if text.starts_with("0x") { &['p', 'P'] } else { &['e', 'E'] };
    let mut length = word(text);
    loop {
        let (before, after) = text.split_at(length);
        let goes_on = match after.as_bytes() {
            [b'.', b'0'..=b'9', ..] => !before.contains('.'),
            [b'\'', next, ..] => language == Language::C && next.is_ascii_hexdigit(),
            // Rust's `1usize-1` has no exponent.
            [b'+' | b'-', b'0'..=b'9', ..] => {
                before.ends_with(exponents) && !before.ends_with("size")
            }
            _ => false,
        };
        if !goes_on {
            return length;
        }
        length += 1 + word(&after[1..]);
    }
}

/// The length of the string or character that the text starts with, its prefix included.
fn literal(text: &str, language: Language) -> Option<usize> {
    let (prefix, rest) = text.split_at(word(text));
    let until = |start: usize, end: &str| {
        text[start..].find(end).map_or(text.len(), |at| start + at + end.len())
    };
    let length = match (language, prefix, rest.chars().next()?) {
        (Language::Rust, "r" | "br" | "cr", '"' | '#') => {
            let hashes = &rest[..rest.find(|it| it != '#')?];
            let start = prefix.len() + hashes.len();
            text[start..].starts_with('"').then(|| until(start + 1, &format!("\"{hashes}")))?
        }
        (Language::Rust, "" | "b" | "c", '"') => prefix.len() + quoted(rest, true),
        (Language::Rust, "" | "b", '\'') => {
            let is_character = rest[1..].starts_with('\\') || rest.chars().nth(2) == Some('\'');
            is_character.then(|| prefix.len() + quoted(rest, false))?
        }
        (Language::C, "R" | "LR" | "uR" | "UR" | "u8R", '"') => {
            let delimiter = &rest[1..rest.find('(')?];
            until(prefix.len() + 1, &format!("){delimiter}\""))
        }
        (Language::C, "L" | "u" | "U" | "u8", '"' | '\'') | (_, "", '"' | '\'') => {
            prefix.len() + quoted(rest, false)
        }
        (Language::Go, "", '`') => until(1, "`"),
        (Language::Go, "", '/') if text.starts_with("//go:") => line_length(text),
        (Language::AssemblyScript, "", '`') => quoted(rest, true),
        (Language::Zig, "", '\\') => line_length(text),
        _ => return None,
    };
    Some(length)
}

/// A quote that is never closed, as in `#error don't`, ends with its line.
fn quoted(text: &str, may_span_lines: bool) -> usize {
    let bytes = text.as_bytes();
    let mut at = 1;
    while at < bytes.len() {
        match bytes[at..] {
            [b'\\', b'\r', b'\n', ..] => at += 3,
            [b'\\', ..] => at += 2,
            [b'\n', ..] if !may_span_lines => return at,
            [byte, ..] if byte == bytes[0] => return at + 1,
            _ => at += 1,
        }
    }
    text.len()
}

fn operator(text: &str, language: Language) -> Option<usize> {
    const SHARED: &[&str] = &[
        "<<=", ">>=", "...", "==", "!=", "<=", ">=", "&&", "||", "<<", ">>", "+=", "-=", "*=",
        "/=", "%=", "&=", "|=", "^=",
    ];
    let own: &[&str] = match language {
        Language::Rust => &["..=", "..", "::", "->", "=>"],
        Language::C => &["<=>", "::", "->", "++", "--", "##"],
        Language::Go => &["&^=", "&^", ":=", "<-", "++", "--"],
        Language::Zig => &["+%=", "-%=", "*%=", "+%", "-%", "*%", "..", "=>", "++", "**"],
        Language::AssemblyScript => &[">>>=", ">>>", "===", "!==", "=>", "++", "--", "**"],
    };
    own.iter().chain(SHARED).filter(|it| text.starts_with(**it)).map(|it| it.len()).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spaced(text: &str, language: Language) -> String {
        Vec::from_iter(tokens(text, language).into_iter().map(|it| it.text)).join(" ")
    }

    #[test]
    fn literals_hide_what_looks_like_code() {
        let rust = r##"f::<'a>('{', r#"a"}"#, b"//")/* a /* b */ } */>=1.5e-3..2.max(1usize-1)"##;
        let expected =
            r##"f :: < 'a > ( '{' , r#"a"}"# , b"//" ) >= 1.5e-3 .. 2 . max ( 1usize - 1 )"##;
        assert_eq!(spaced(rust, Language::Rust), expected);
        let c = "#error don't\nR\"x(\")\")x\" 1'000/* /* */'\\''";
        assert_eq!(spaced(c, Language::C), "# error don 't R\"x(\")\")x\" 1'000 '\\''");
        let go = "//go:embed a\n// b\nx:=`\\`<-c";
        assert_eq!(spaced(go, Language::Go), "//go:embed a x := `\\` <- c");
    }

    #[test]
    fn tokens_know_where_they_are() {
        let found = tokens("\u{feff}é \\\r\n b\r\n\t\"c\\\nd\" e", Language::C);
        let places = Vec::from_iter(found.iter().map(|it| (it.start(), it.starts_line)));
        assert_eq!(places, [((1, 1), true), ((2, 2), false), ((3, 2), true), ((4, 4), false)]);
        assert_eq!(found[2].end(), (4, 3));
    }
}
