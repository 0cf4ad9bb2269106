//! What is read from Rust source itself: which items are tests.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use proc_macro2::LineColumn;
use quote::ToTokens;
use ripple_core::Both;
use ripple_core::propagation::LeftOut;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Item, ItemMod, Meta, Token, UseTree};

/// The old file with the new one's test items in place of its own, if those differ. Every other
/// line keeps its number.
pub fn with_todays_tests(texts: Both<&str>) -> Option<String> {
    let texts = texts.map(without_byte_order_mark);
    let files = texts.map(parse).transpose()?;
    let mut edits = Vec::new();
    backport(texts, files.as_ref().map(|file| &file.items[..]), None, &mut edits);
    edits.sort_by_key(|(range, _)| Reverse((range.start, range.end)));
    let mut backported = texts.old.to_owned();
    edits.iter().for_each(|(range, text)| backported.replace_range(range.clone(), text));
    (!edits.is_empty()).then_some(backported)
}

/// `brace` is where the old items' module closes, unless it is the whole file.
fn backport(
    texts: Both<&str>,
    items: Both<&[Item]>,
    brace: Option<usize>,
    edits: &mut Vec<(Range<usize>, String)>,
) {
    let tests = items.map(|items| Vec::from_iter(items.iter().filter(|item| is_test_item(item))));
    let known = tests.as_ref().map(|tests| HashSet::<_>::from_iter(tests.iter().map(tokens)));
    // An item whose `cfg` was widened is still needed, and is not among today's test items.
    let shared = items.new.iter().filter(|item| !is_test_item(item));
    let shared = HashSet::<_>::from_iter(shared.map(without_attributes));
    let is_kept = |item: &Item| {
        known.new.contains(&tokens(item)) || shared.contains(&without_attributes(item))
    };
    for removed in tests.old.iter().filter(|item| !is_kept(item)) {
        let range = removed.span().byte_range();
        edits.push((range.clone(), texts.old[range].matches('\n').collect()));
    }
    let added = tests.new.iter().filter(|item| !known.old.contains(&tokens(item)));
    // A macro is in scope only after its definition.
    let first = tests.old.first().map(|item| item.span().byte_range().start);
    let (macros, added): (Vec<&Item>, Vec<&Item>) =
        added.copied().partition(|item| first.is_some() && defines_macros(item));
    let macros = String::from_iter(macros.into_iter().map(tokens));
    edits.extend(first.filter(|_| !macros.is_empty()).map(|at| (at..at, macros)));
    let added = added.into_iter().map(|item| match brace {
        Some(_) => tokens(item),
        None => format!("\n{}\n", &texts.new[item.span().byte_range()]),
    });
    let (end, added) = (brace.unwrap_or(texts.old.len()), added.collect::<String>());
    edits.extend((!added.is_empty()).then_some((end..end, added)));

    for (name, brace, old) in inline_modules(items.old) {
        if let Some((.., new)) = inline_modules(items.new).find(|(other, ..)| *other == name) {
            backport(texts, Both { old, new }, Some(brace), edits);
        }
    }
}

fn defines_macros(item: &Item) -> bool {
    match item {
        Item::Macro(it) => it.ident.is_some(),
        Item::Mod(it) => it.attrs.iter().any(|it| it.path().is_ident("macro_use")),
        _ => false,
    }
}

fn without_attributes(item: &Item) -> String {
    let all = Vec::from_iter(item.to_token_stream());
    let attributes = all.chunks(2).take_while(|it| it[0].to_string() == "#").count();
    all.iter().skip(2 * attributes).map(ToString::to_string).collect()
}

/// The name, closing brace and items of each inline module that is not a test's.
fn inline_modules(items: &[Item]) -> impl Iterator<Item = (String, usize, &[Item])> {
    items.iter().filter(|item| !is_test_item(item)).filter_map(|item| {
        let Item::Mod(module) = item else { return None };
        let (braces, items) = module.content.as_ref()?;
        Some((module.ident.to_string(), braces.span.close().byte_range().start, &items[..]))
    })
}

/// An error of the compiler's. Lines count from 1, and columns from 0, in characters.
pub struct Fault<'a> {
    pub position: LineColumn,
    pub message: &'a str,
}

/// Blanks the items of test code that the faults are in, and adds the tests among them to `removed`.
/// Every other token keeps its line.
pub fn without_faulty_tests(
    text: &str,
    is_all_tests: bool,
    faults: &[Fault<'_>],
    removed: &mut Vec<LeftOut>,
) -> Option<String> {
    let text = without_byte_order_mark(text);
    let file = parse(text)?;
    let mut edits = BTreeMap::new();
    for Fault { position, message } in faults {
        let Some((item, modules)) = test_item_at(&file.items, *position, is_all_tests) else {
            continue;
        };
        // The other names that a `use` brings in are still needed.
        let (range, replacement) = match item {
            Item::Use(import) => (import_at(&import.tree, *position).span().byte_range(), "{}"),
            _ => (item.span().byte_range(), ""),
        };
        // Of two that overlap, the outer one comes first.
        if edits.insert((range.start, Reverse(range.end)), replacement).is_none() {
            let names = names_of_tests(item, &modules).into_iter();
            removed.extend(names.map(|name| LeftOut { name, reason: message.to_string() }));
        }
    }
    let (mut edited, mut done) = (String::new(), 0);
    for ((start, Reverse(end)), replacement) in edits {
        if start >= done {
            edited.extend([&text[done..start], replacement]);
            edited.extend(text[start..end].matches('\n'));
            done = end;
        }
    }
    (done > 0).then(|| edited + &text[done..])
}

/// The innermost item at a position, if it is test code, with the inline modules around it.
fn test_item_at(
    items: &[Item],
    position: LineColumn,
    is_in_tests: bool,
) -> Option<(&Item, String)> {
    let item = items.iter().find(|item| holds(item, position))?;
    let is_in_tests = is_in_tests || is_test_item(item);
    if let Item::Mod(ItemMod { ident, content: Some((_, inner)), .. }) = item
        && let Some((item, modules)) = test_item_at(inner, position, is_in_tests)
    {
        return Some((item, format!("{ident}::{modules}")));
    }
    is_in_tests.then(|| (item, String::new()))
}

fn import_at(tree: &UseTree, position: LineColumn) -> &UseTree {
    let mut rest = tree;
    while let UseTree::Path(path) = rest {
        rest = &path.tree;
    }
    let UseTree::Group(group) = rest else { return tree };
    group.items.iter().find(|it| holds(it, position)).map_or(tree, |it| import_at(it, position))
}

fn holds(syntax: impl ToTokens, position: LineColumn) -> bool {
    (syntax.span().start()..=syntax.span().end()).contains(&position)
}

/// A macro, or a module in another file, may hold any number of tests, and stands for them all.
pub fn names_of_tests(item: &Item, modules: &str) -> Vec<String> {
    let name = match item {
        Item::Fn(it) if it.attrs.iter().any(marks_a_test) => it.sig.ident.to_string(),
        Item::Mod(ItemMod { ident, content: Some((_, inner)), .. }) => {
            let modules = format!("{modules}{ident}::");
            return inner.iter().flat_map(|item| names_of_tests(item, &modules)).collect();
        }
        Item::Mod(it) => it.ident.to_string(),
        Item::Macro(it) if it.ident.is_none() => {
            format!("{}! on line {}", tokens(&it.mac.path).replace(' ', ""), it.span().start().line)
        }
        _ => return Vec::new(),
    };
    vec![format!("{modules}{name}")]
}

/// `#[test]`, and the likes of `#[tokio::test]`, `#[rstest]`, its `#[apply]` and `#[quickcheck]`.
fn marks_a_test(attribute: &Attribute) -> bool {
    let name = attribute.path().segments.last().map(|last| last.ident.to_string());
    name.is_some_and(|name| name.contains("test") || name == "quickcheck" || name == "apply")
}

/// The files and folders that a file declares to be for tests alone, which may include itself.
pub fn test_paths(path: &Path, text: &str, is_crate_root: bool) -> Vec<PathBuf> {
    let Some(file) = text.contains("test").then(|| parse(text)).flatten() else {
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

/// A file that does not parse is left as it is: the compiler says what is wrong with it.
pub fn parse(text: &str) -> Option<syn::File> {
    syn::parse_str(without_byte_order_mark(text)).ok()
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
        let backported = with_todays_tests(Both { old, new }).unwrap();
        let expected = "\n\nmod é {\n\n# [test] fn b () { }}\nfn code() { 1 }\n\n#[cfg(all(test, unix))] mod tests {}\n";
        assert_eq!(backported, expected);
        assert_eq!(with_todays_tests(Both { old, new: &old.replace('1', "2") }), None);
    }

    #[test]
    fn only_the_faulty_items_of_test_code_are_removed() {
        let text = "fn code() { é }\n#[cfg(test)] mod t {\nuse a::{b, c::{d, e}};\n#[test]\nfn f() { e }\n#[test] fn g() {}\n}";
        let faults = [(1, 12), (3, 18), (5, 9)]
            .map(|(line, column)| Fault { position: LineColumn { line, column }, message: "why" });
        let mut removed = Vec::new();
        let expected = "fn code() { é }\n#[cfg(test)] mod t {\nuse a::{b, c::{d, {}}};\n\n\n#[test] fn g() {}\n}";
        assert_eq!(without_faulty_tests(text, false, &faults, &mut removed).unwrap(), expected);
        assert_eq!(removed, [LeftOut { name: "t::f".into(), reason: "why".into() }]);
    }

    #[test]
    fn modules_of_tests_are_found_in_their_own_files() {
        let text = "#[cfg(test)] mod checks; mod real; #[cfg(test)] #[path = \"x.rs\"] mod x;";
        let expected = ["src/a/checks.rs", "src/a/checks", "src/x.rs"].map(PathBuf::from);
        assert_eq!(test_paths(Path::new("src/a.rs"), text, false), expected);
    }
}
