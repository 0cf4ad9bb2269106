//! Whether an edit to Rust only spells the same thing another way. Builds show that for the code that
//! they hold, so this is asked of the rest, which lints and moves to `core` touch as often.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::edit::Edit;
use super::project::File;
use crate::wasm::source::syntax::{
    Language, Outline, StatementId, StatementKind, after_attributes, meaningful,
};
use crate::{Both, Side};

pub(super) fn is_respelling(edit: &Edit, file: &File, features: Option<&BTreeSet<String>>) -> bool {
    let spelled = |side: Side| {
        let outline = file.outline(side).filter(|it| it.language == Language::Rust)?;
        let imports = imports(outline);
        let of_statement = |&id: &StatementId| {
            let words = without_met_conditions(outline, id, features);
            with_captured_arguments(with_plain_limits(with_whole_paths(&words, &imports)))
        };
        Some(Vec::from_iter(edit.statements[side].iter().map(of_statement)))
    };
    edit.is_in_place() && Both::from_fn(spelled).transpose().is_some_and(|it| it.agree())
}

fn without_met_conditions<'a>(
    outline: &'a Outline,
    id: StatementId,
    features: Option<&BTreeSet<String>>,
) -> Vec<&'a str> {
    let mut words = meaningful(outline.tokens_of(id));
    let mut own = outline.conditions.iter().filter(|it| it.span.start == outline.span(id).start);
    if own.all(|it| it.holds(features) == Some(true))
        && let Some(start) = words.windows(4).position(|it| it == ["#", "[", "cfg", "("])
        && let Some(length) = words[start..].iter().position(|it| *it == "]")
        && words.len() - start > meaningful(after_attributes(outline.tokens_of(id))).len()
    {
        words.drain(start..=start + length);
    }
    words
}

/// The path that each name stands for. A name that is imported from two places stands for itself.
fn imports(outline: &Outline) -> FxHashMap<&str, Vec<&str>> {
    let mut imports = FxHashMap::default();
    let items = outline.statements.iter().filter(|(_, it)| it.kind == StatementKind::Structure);
    for (id, _) in items.filter(|(_, it)| !it.is_test) {
        let words = meaningful(after_attributes(outline.tokens_of(id)));
        let ["use", tree @ ..] = &words[..] else { continue };
        let (mut path, mut groups, mut name) = (Vec::new(), vec![0], None);
        for (index, &word) in tree.iter().enumerate() {
            match word {
                "::" | "as" => {}
                "{" => groups.push(path.len()),
                "," | "}" | ";" => {
                    if let Some(name) = name.take() {
                        let known = imports.entry(name).or_insert_with(|| path.clone());
                        if *known != path {
                            *known = vec![name];
                        }
                    }
                    groups.truncate(groups.len().saturating_sub(usize::from(word == "}")));
                    path.truncate(groups.last().copied().unwrap_or(0));
                }
                "self" => name = path.last().copied(),
                _ => {
                    name = Some(word);
                    path.extend((index == 0 || tree[index - 1] != "as").then_some(word));
                }
            }
        }
    }
    imports
}

/// With `use core::fmt`, `fmt::Result` becomes `std::fmt::Result`.
fn with_whole_paths(words: &[&str], imports: &FxHashMap<&str, Vec<&str>>) -> Vec<String> {
    let mut whole = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let starts_path = index == 0 || !["::", "."].contains(&words[index - 1]);
        let imported = imports.get(word).filter(|_| starts_path);
        let path = imported.map_or(std::slice::from_ref(word), Vec::as_slice);
        let has_more = path.len() > 1 || words.get(index + 1) == Some(&"::");
        let is_standard = starts_path && has_more && ["core", "alloc"].contains(&path[0]);
        whole.push(if is_standard { "std" } else { path[0] }.to_owned());
        whole.extend(path[1..].iter().flat_map(|it| ["::", it]).map(str::to_owned));
    }
    whole
}

/// `std::u8::MAX` and `u8::max_value()` become `u8::MAX`.
fn with_plain_limits(words: Vec<String>) -> Vec<String> {
    const NUMBERS: &str = "u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64";
    let is_number = |word: &str| NUMBERS.split(' ').any(|it| it == word);
    let words = Vec::from_iter(words.iter().map(String::as_str));
    let (mut plain, mut rest) = (Vec::new(), &words[..]);
    loop {
        rest = match rest {
            ["std", "::", ty, "::", "MAX" | "MIN", ..] if is_number(ty) => &rest[2..],
            [ty, "::", call @ ("max_value" | "min_value"), "(", ")", after @ ..]
                if is_number(ty) =>
            {
                plain.extend([ty, "::", &call[..3].to_uppercase()].map(str::to_owned));
                after
            }
            [word, after @ ..] => {
                plain.push((*word).to_owned());
                after
            }
            [] => return plain,
        };
    }
}

/// `format!("{} {:?}", a, b)` becomes `format!("{a} {b:?}")`.
fn with_captured_arguments(mut words: Vec<String>) -> Vec<String> {
    let is_name = |it: &String| {
        it.starts_with(char::is_alphabetic)
            && it.chars().all(|it| it.is_alphanumeric() || it == '_')
    };
    let mut index = 0;
    while index < words.len() {
        let is_format = words[index].starts_with('"') && !words[index].contains("{{");
        let place = ["{}", "{:"].iter().filter_map(|it| words[index].find(it)).min();
        match (place.filter(|_| is_format), &words[index + 1..]) {
            (Some(place), [comma, name, next, ..])
                if comma == "," && is_name(name) && (next == "," || next == ")") =>
            {
                let name = name.clone();
                words[index].insert_str(place + 1, &name);
                words.drain(index + 1..index + 3);
            }
            _ => index += 1,
        }
    }
    words
}
