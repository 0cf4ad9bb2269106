//! What is read from Rust source itself: which items are tests, and which functions were edited.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use quote::ToTokens;
use ripple_core::Both;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Block, ImplItem, Item, Meta, Signature, Token, TraitItem};

use crate::revisions::EditedFunction;

/// The old file with the new one's test items in place of its own, if those differ. Every other
/// line keeps its number.
pub fn with_todays_tests(texts: Both<&str>) -> Option<String> {
    let texts = texts.map(without_byte_order_mark);
    let files = texts.map(parse).transpose()?;
    let mut edits = Vec::new();
    graft(texts, files.as_ref().map(|file| &file.items[..]), None, &mut edits);
    edits.sort_by_key(|(range, _)| std::cmp::Reverse((range.start, range.end)));
    let mut grafted = texts.old.to_owned();
    edits.iter().for_each(|(range, text)| grafted.replace_range(range.clone(), text));
    (!edits.is_empty()).then_some(grafted)
}

/// `brace` is where the old items' module closes, unless it is the whole file.
fn graft(
    texts: Both<&str>,
    items: Both<&[Item]>,
    brace: Option<usize>,
    edits: &mut Vec<(Range<usize>, String)>,
) {
    let tests = items.map(|items| Vec::from_iter(items.iter().filter(|item| is_test_item(item))));
    let known = tests.as_ref().map(|tests| HashSet::<_>::from_iter(tests.iter().map(tokens)));
    for removed in tests.old.iter().filter(|item| !known.new.contains(&tokens(item))) {
        let range = removed.span().byte_range();
        edits.push((range.clone(), texts.old[range].matches('\n').collect()));
    }
    let added = tests.new.iter().filter(|item| !known.old.contains(&tokens(item)));
    let added = added.map(|item| match brace {
        Some(_) => tokens(item),
        None => format!("\n{}\n", &texts.new[item.span().byte_range()]),
    });
    let (end, added) = (brace.unwrap_or(texts.old.len()), added.collect::<String>());
    edits.extend((!added.is_empty()).then_some((end..end, added)));

    for (name, brace, old) in inline_modules(items.old) {
        if let Some((.., new)) = inline_modules(items.new).find(|(other, ..)| *other == name) {
            graft(texts, Both { old, new }, Some(brace), edits);
        }
    }
}

/// The name, closing brace and items of each inline module that is not a test's.
fn inline_modules(items: &[Item]) -> impl Iterator<Item = (String, usize, &[Item])> {
    items.iter().filter(|item| !is_test_item(item)).filter_map(|item| {
        let Item::Mod(module) = item else { return None };
        let (braces, items) = module.content.as_ref()?;
        Some((module.ident.to_string(), braces.span.close().byte_range().start, &items[..]))
    })
}

/// The files and folders that a file declares to be for tests alone, which may include itself.
pub fn test_paths(path: &Path, text: &str, is_crate_root: bool) -> Vec<PathBuf> {
    let Some(file) = text.contains("test").then(|| parse(without_byte_order_mark(text))).flatten()
    else {
        return Vec::new();
    };
    let beside = path.parent().unwrap_or(Path::new(""));
    let below = if is_crate_root || path.ends_with("mod.rs") {
        beside.into()
    } else {
        path.with_extension("")
    };
    let mut paths = Vec::from_iter(is_for_tests(&file.attrs).then(|| path.to_owned()));
    for item in &file.items {
        if let Item::Mod(module) = item
            && is_for_tests(&module.attrs)
        {
            let folder = below.join(module.ident.to_string());
            match module.attrs.iter().find_map(path_attribute) {
                Some(named) => paths.push(beside.join(named)),
                None => paths.extend([folder.with_extension("rs"), folder]),
            }
        }
    }
    paths
}

fn path_attribute(attribute: &Attribute) -> Option<String> {
    let pair = attribute.meta.require_name_value().ok().filter(|it| it.path.is_ident("path"))?;
    syn::parse2::<syn::LitStr>(pair.value.to_token_stream()).ok().map(|path| path.value())
}

/// The functions of `new` that none of the `old` files has, token for token.
pub fn edited_functions(old: &[String], new: &[(String, String)]) -> Vec<EditedFunction> {
    let known: HashSet<String> =
        old.iter().flat_map(|text| functions(text)).map(|it| it.tokens).collect();
    let known_lines: HashSet<&str> =
        old.iter().flat_map(|text| text.lines()).map(str::trim).collect();
    let mut edited = Vec::new();
    for (file, text) in new {
        let text_lines: Vec<&str> = text.lines().map(str::trim).collect();
        let is_new_code = |&line: &u32| {
            let text = text_lines.get(line as usize - 1);
            text.is_some_and(|text| !text.starts_with("//") && !known_lines.contains(text))
        };
        for Function { name, lines, tokens } in functions(text) {
            if !known.contains(&tokens) {
                let first_edit = lines.clone().find(is_new_code).unwrap_or(*lines.start());
                edited.push(EditedFunction { name, file: file.clone(), lines, first_edit });
            }
        }
    }
    edited
}

struct Function {
    name: String,
    lines: std::ops::RangeInclusive<u32>,
    tokens: String,
}

/// Without tests, and without `const` functions, which may do their work and leave no code.
fn functions(text: &str) -> Vec<Function> {
    fn collect(items: &[Item], found: &mut Vec<Function>) {
        let mut add = |attributes: &[Attribute], signature: &Signature, body: &Block| {
            if signature.constness.is_none() && !is_for_tests(attributes) {
                let lines = signature.span().start().line as u32..=body.span().end().line as u32;
                let tokens = tokens(signature) + &tokens(body);
                found.push(Function { name: signature.ident.to_string(), lines, tokens });
            }
        };
        for item in items.iter().filter(|item| !is_test_item(item)) {
            match item {
                Item::Fn(it) => add(&it.attrs, &it.sig, &it.block),
                Item::Impl(block) => block.items.iter().for_each(|item| {
                    if let ImplItem::Fn(it) = item {
                        add(&it.attrs, &it.sig, &it.block);
                    }
                }),
                Item::Trait(block) => block.items.iter().for_each(|item| {
                    if let TraitItem::Fn(it) = item {
                        it.default.iter().for_each(|body| add(&it.attrs, &it.sig, body));
                    }
                }),
                _ => {}
            }
        }
        inline_modules(items).for_each(|(.., items)| collect(items, found));
    }
    let mut found = Vec::new();
    parse(without_byte_order_mark(text)).iter().for_each(|file| collect(&file.items, &mut found));
    found
}

/// A file that does not parse is left as it is: the compiler says what is wrong with it.
fn parse(text: &str) -> Option<syn::File> {
    syn::parse_str(text).ok()
}

fn without_byte_order_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

fn tokens(syntax: impl ToTokens) -> String {
    syntax.into_token_stream().to_string()
}

fn is_test_item(item: &Item) -> bool {
    is_for_tests(match item {
        Item::Const(it) => &it.attrs,
        Item::Enum(it) => &it.attrs,
        Item::ExternCrate(it) => &it.attrs,
        Item::Fn(it) => &it.attrs,
        Item::Impl(it) => &it.attrs,
        Item::Macro(it) => &it.attrs,
        Item::Mod(it) => &it.attrs,
        Item::Static(it) => &it.attrs,
        Item::Struct(it) => &it.attrs,
        Item::Trait(it) => &it.attrs,
        Item::Type(it) => &it.attrs,
        Item::Use(it) => &it.attrs,
        _ => return false,
    })
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        Meta::List(list) if list.path.is_ident("cfg") => {
            list.parse_args().is_ok_and(|it| needs_test(&it))
        }
        meta => meta.path().segments.last().is_some_and(|last| last.ident == "test"),
    })
}

fn needs_test(condition: &Meta) -> bool {
    match condition {
        Meta::List(list) if list.path.is_ident("all") => list
            .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
            .is_ok_and(|conditions| conditions.iter().any(needs_test)),
        condition => condition.path().is_ident("test"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_base_takes_todays_tests_and_keeps_its_code_and_lines() {
        let old = "#[cfg(test)]\nmod tests { fn gone() {} }\nmod é {\n#[test] fn a() {}\n}\nfn code() { 1 }\n";
        let new = "\u{feff}fn code() { 2 }\r\nmod é {\r\n#[test]\r\nfn b() {}\r\n}\r\n\
                   #[cfg(all(test, unix))] mod tests {}\r\n#[cfg(any(test, unix))] fn shared() {}";
        let grafted = with_todays_tests(Both { old, new }).unwrap();
        let expected = "\n\nmod é {\n\n# [test] fn b () { }}\nfn code() { 1 }\n\n#[cfg(all(test, unix))] mod tests {}\n";
        assert_eq!(grafted, expected);
        assert_eq!(with_todays_tests(Both { old, new: &old.replace('1', "2") }), None);
    }

    #[test]
    fn modules_of_tests_are_found_in_their_own_files() {
        let text = "#[cfg(test)] mod checks; mod real; #[cfg(test)] #[path = \"x.rs\"] mod x;";
        let expected = ["src/a/checks.rs", "src/a/checks", "src/x.rs"].map(PathBuf::from);
        assert_eq!(test_paths(Path::new("src/a.rs"), text, false), expected);
    }

    #[test]
    fn a_function_is_edited_by_its_tokens_and_not_its_layout() {
        let old = "fn same() { 1 }\nimpl A {\nfn edited() {\n1\n}\n}";
        let new = "/// Docs.\nfn same() {\n1 }\nimpl A {\nfn edited() {\n// Why.\n2\n}\n}\n#[test] fn t() {}";
        let edited = edited_functions(&[old.into()], &[("a.rs".into(), new.into())]);
        assert_eq!(
            Vec::from_iter(edited.iter().map(|it| (&*it.name, it.first_edit))),
            [("edited", 7)]
        );
    }
}
