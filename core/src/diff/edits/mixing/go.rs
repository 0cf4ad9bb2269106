//! Go refuses an import that nothing uses, and undoing an edit often leaves one.

use crate::wasm::source::syntax::{Language, Outline, TokenKind};

/// Gives the blank name to each import whose package some piece of the file uses, and the mix does not.
pub(super) fn without_unused_imports<'a>(
    mix: &str,
    pieces: impl Iterator<Item = &'a str>,
) -> String {
    let all_code = String::from_iter(pieces);
    let outline = Outline::new(mix, Language::Go);
    let is_used =
        |name: &str| outline.tokens.windows(2).any(|it| it[0].text == name && it[1].text == ".");
    let statements = outline.statements.keys().map(|it| outline.all_tokens_of(it));
    let imports = statements.filter(|it| it[0].text == "import").flat_map(|it| it.windows(2));
    let mut text = mix.to_owned();
    for pair in Vec::from_iter(imports).into_iter().rev() {
        let [before, path] = pair else { continue };
        let has_alias = before.kind == TokenKind::Word && before.text != "import";
        let last_part = path.text.trim_matches('"').rsplit('/').next().unwrap_or_default();
        let name = if has_alias { &before.text } else { last_part };
        if path.kind == TokenKind::Text && all_code.contains(&format!("{name}.")) && !is_used(name)
        {
            let start = if has_alias { before.offset } else { path.offset };
            text.replace_range(start..path.offset, "_ ");
        }
    }
    text
}
