//! Finds the tests that a `cfg` turns off for WASI and not for this machine. They would otherwise
//! vanish without a word. Those that it hands to a browser are taken back.

use std::collections::BTreeSet;
use std::ops::Range;
use std::process::Command;

use anyhow::{Context, Result};
use quote::ToTokens;
use ripple_core::propagation::LeftOut;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Item, ItemMod, Meta, Token};

use crate::native::build::rust_source::{names_of_tests, parse};

pub const BROWSER_HARNESS: &str = "wasm_bindgen_test";

/// What holds for each target, spelled as `rustc --print=cfg` does.
pub struct Targets {
    native: BTreeSet<String>,
    wasi: BTreeSet<String>,
}

impl Targets {
    pub fn new(triple: &str, features: &BTreeSet<String>) -> Result<Targets> {
        let facts = |target: &[&str]| -> Result<_> {
            let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
            let output = rustc.arg("--print=cfg").args(target).output();
            let printed = String::from_utf8(output.context("rustc cannot be run")?.stdout)?;
            let features = features.iter().map(|name| format!("feature={name:?}"));
            Ok(printed.lines().chain(["test"]).map(str::to_owned).chain(features).collect())
        };
        Ok(Targets { native: facts(&[])?, wasi: facts(&["--target", triple])? })
    }

    /// Many crates take any wasm32 for a browser, and give their tests to its harness there. This gives
    /// the conditions that do so the values that they have on this machine. Lines keep their numbers.
    pub fn without_browser_harness(&self, text: &str) -> Option<String> {
        let mut text = text.trim_start_matches('\u{feff}').to_owned();
        let mut conditions = Vec::new();
        self.choices_of_harness(&parse(&text)?.items, &mut conditions);
        for (range, holds) in conditions.into_iter().rev() {
            let breaks = String::from_iter(text[range.clone()].matches('\n'));
            text.replace_range(range, &format!("{}(){breaks}", if holds { "all" } else { "any" }));
        }
        Some(text)
    }

    fn choices_of_harness(&self, items: &[Item], found: &mut Vec<(Range<usize>, bool)>) {
        let names_it =
            |it: &dyn ToTokens| it.to_token_stream().to_string().contains(BROWSER_HARNESS);
        for item in items {
            let (attributes, is_of_harness) = match item {
                Item::Mod(ItemMod { content: Some((_, inner)), .. }) => {
                    self.choices_of_harness(inner, found);
                    continue;
                }
                Item::Fn(it) => (&it.attrs, false),
                Item::Use(it) => (&it.attrs, names_it(it)),
                Item::Macro(it) => (&it.attrs, names_it(&it.mac.path)),
                Item::ExternCrate(it) => (&it.attrs, names_it(it)),
                _ => continue,
            };
            for attribute in attributes {
                let [condition, added @ ..] = &arguments(&attribute.meta)[..] else { continue };
                let marks_a_test =
                    added.iter().any(|it| it.path().is_ident("test") || names_it(it));
                let is_choice = (attribute.path().is_ident("cfg") && is_of_harness)
                    || (attribute.path().is_ident("cfg_attr") && marks_a_test);
                let natively = holds(condition, &self.native);
                if is_choice && natively != holds(condition, &self.wasi) {
                    found.push((condition.span().byte_range(), natively));
                }
            }
        }
    }

    /// `has_tests` says whether the module of this name, in another file, holds any.
    pub fn native_tests(&self, text: &str, has_tests: &dyn Fn(&str) -> bool) -> Vec<LeftOut> {
        let Some(file) = text.contains("cfg").then(|| parse(text)).flatten() else {
            return Vec::new();
        };
        self.in_module(&file.attrs, &file.items, "", None, has_tests)
    }

    /// `outer` is the attribute that turns off a module around these items.
    fn in_module(
        &self,
        attributes: &[Attribute],
        items: &[Item],
        path: &str,
        outer: Option<&Attribute>,
        has_tests: &dyn Fn(&str) -> bool,
    ) -> Vec<LeftOut> {
        if turns_off(attributes, &self.native).is_some() {
            return Vec::new();
        }
        let outer = outer.or(turns_off(attributes, &self.wasi));
        let in_item = |item: &Item| {
            let attributes = match item {
                Item::Mod(ItemMod { attrs, ident, content: Some((_, inner)), .. }) => {
                    return self.in_module(
                        attrs,
                        inner,
                        &format!("{path}{ident}::"),
                        outer,
                        has_tests,
                    );
                }
                Item::Mod(it) if has_tests(&it.ident.to_string()) => &it.attrs,
                Item::Macro(it) if it.mac.tokens.to_string().contains("# [test]") => &it.attrs,
                Item::Fn(it) => &it.attrs,
                _ => return Vec::new(),
            };
            let runs_natively = turns_off(attributes, &self.native).is_none();
            let cause = outer.or(turns_off(attributes, &self.wasi)).filter(|_| runs_natively);
            let Some(cause) = cause else { return Vec::new() };
            let reason = format!("`{}` turns it off for WASI", spelled(&cause.meta));
            let left_out = |name| LeftOut { name, reason: reason.clone() };
            names_of_tests(item, path).into_iter().map(left_out).collect()
        };
        items.iter().flat_map(in_item).collect()
    }
}

/// A `cfg` that does not hold, or an `ignore` that does.
fn turns_off<'a>(attributes: &'a [Attribute], facts: &BTreeSet<String>) -> Option<&'a Attribute> {
    attributes.iter().find(|attribute| {
        let name = attribute.path().get_ident().map(ToString::to_string).unwrap_or_default();
        match (name.as_str(), &arguments(&attribute.meta)[..]) {
            ("ignore", _) => true,
            ("cfg", [condition]) => !holds(condition, facts),
            ("cfg_attr", [condition, added @ ..]) => {
                holds(condition, facts) && added.iter().any(|it| it.path().is_ident("ignore"))
            }
            _ => false,
        }
    })
}

fn holds(condition: &Meta, facts: &BTreeSet<String>) -> bool {
    let parts = arguments(condition);
    let mut parts = parts.iter().map(|part| holds(part, facts));
    match condition.path() {
        path if path.is_ident("all") => parts.all(|it| it),
        path if path.is_ident("any") => parts.any(|it| it),
        path if path.is_ident("not") => !parts.any(|it| it),
        _ => facts.contains(&spelled(condition)),
    }
}

fn arguments(meta: &Meta) -> Vec<Meta> {
    let parse = Punctuated::<Meta, Token![,]>::parse_terminated;
    meta.require_list().and_then(|it| it.parse_args_with(parse)).into_iter().flatten().collect()
}

fn spelled(meta: &Meta) -> String {
    meta.to_token_stream().to_string().replace(" = ", "=").replace(" (", "(").replace(" ,", ",")
}

#[cfg(test)]
mod tests {
    use super::Targets;

    #[test]
    fn only_the_tests_that_run_natively_and_not_on_wasi_are_named() {
        let facts = |facts: &[&str]| facts.iter().map(|it| it.to_string()).collect();
        let targets = Targets {
            native: facts(&["test", "unix"]),
            wasi: facts(&["test", "target_os=\"wasi\""]),
        };
        let text = r#"
            #[test] fn both() {}
            #[cfg(windows)] #[test] fn neither() {}
            #[cfg(unix)] fn helper() {}
            #[cfg(unix)] mod code;
            #[cfg(unix)] mod checks;
            #[test] #[cfg_attr(target_os = "wasi", ignore = "threads")] fn ignored() {}
            #[cfg(all(test, not(target_os = "wasi")))] mod m { #[test] fn a() {} #[test] #[ignore] fn b() {} }"#;
        let found = targets.native_tests(text, &|module| module == "checks");
        assert_eq!(Vec::from_iter(found.iter().map(|it| &it.name)), ["checks", "ignored", "m::a"]);
        let reason = r#"`cfg(all(test, not(target_os="wasi")))` turns it off for WASI"#;
        assert_eq!(found[2].reason, reason);
    }
}
