//! Where a new test goes, and what can be named there.
//!
//! DWARF has the path at which a type is defined, which is often private. So a type is spelled as the
//! text around the test spells it, and is not named at all if that text does not.

use std::ops::RangeInclusive;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::syntax::{keyword_of, start_of_chain, statements};
use crate::instrument::mutant::{Code, Span};
use crate::wasm::module::Module;
use crate::wasm::source::syntax::Language;
use crate::wasm::source::types::DataType;

pub struct Setting {
    pub language: Language,
    pub file: String,
    /// Those of the function that the test comes from.
    pub lines: RangeInclusive<u32>,
    /// The `#[cfg]` attributes of that function.
    pub conditions: Vec<String>,
    pub module: Arc<ModuleNames>,
    pub traits: Arc<Traits>,
    /// The path of each type that the function names.
    paths: FxHashMap<String, String>,
    /// The types of which it writes a value out.
    constructed: FxHashSet<String>,
}

/// What all tests of one module can name.
#[derive(Default)]
pub struct ModuleNames {
    /// The token at which the module starts.
    pub start: usize,
    /// A new function must not be named as any of these is.
    pub words: FxHashSet<String>,
    /// Whether `vec!` and `format!` need no path.
    pub has_std: bool,
    paths: FxHashMap<String, String>,
    /// The types that it or a module around it defines, whose private fields it sees.
    defined: FxHashSet<String>,
}

/// The paths of the types that are known to have a trait, because the build holds its method.
#[derive(Default)]
pub struct Traits {
    pub debug: FxHashSet<String>,
    pub partial_eq: FxHashSet<String>,
}

impl Setting {
    pub fn new(
        code: &Code<'_>,
        file: &str,
        item: &Span,
        module: Arc<ModuleNames>,
        traits: Arc<Traits>,
    ) -> Setting {
        let attributes =
            (item.start..keyword_of(code, item.start)).filter(|&it| code.word(it) == "#");
        let conditions = attributes.filter(|&it| code.word(it + 2) == "cfg");
        let is_literal = |&it: &usize| {
            let is_variant = code.word(it + 1) == "::" && is_type_name(code, it + 2);
            is_type_name(code, it)
                && (is_variant || matches!(code.word(it + 1), "{" | "("))
                && code.before(it) != "->"
        };
        let mut paths = type_paths(code, item.clone());
        defined_types(code, item.clone()).for_each(|name| _ = paths.remove(name));
        Setting {
            language: code.language,
            file: file.to_owned(),
            lines: code.position(item.start).0..=code.position(item.end - 1).0,
            conditions: conditions
                .map(|it| code.source(it..code.skip(it + 1)).to_owned())
                .collect(),
            constructed: item
                .clone()
                .filter(is_literal)
                .map(|it| code.word(it).to_owned())
                .collect(),
            module,
            traits,
            paths,
        }
    }

    pub fn path_of(&self, ty: &DataType) -> Option<&str> {
        self.paths.get(ty.stem()).or(self.module.paths.get(ty.stem())).map(String::as_str)
    }

    pub fn constructs(&self, ty: &DataType) -> bool {
        self.constructed.contains(ty.stem()) && self.path_of(ty).is_some()
    }

    pub fn sees_fields_of(&self, ty: &DataType) -> bool {
        self.module.defined.contains(ty.stem()) || self.constructed.contains(ty.stem())
    }
}

impl ModuleNames {
    /// `modules` are the braces of the module and of those around it.
    pub fn new(code: &Code<'_>, modules: &[usize], has_std: bool) -> ModuleNames {
        let start = modules.last().map_or(0, |brace| brace + 1);
        let words = code.tokens.iter().map(|it| it.text.clone()).collect();
        let mut names = ModuleNames { start, words, has_std, ..ModuleNames::default() };
        let starts = std::iter::once(0).chain(modules.iter().map(|brace| brace + 1));
        let items = statements(code, start);
        let imports_parent = items.iter().any(|it| code.source(it.clone()) == "use super::*;");
        for (levels_up, start) in (0..=modules.len()).rev().zip(starts) {
            let keywords = statements(code, start).into_iter().map(|it| keyword_of(code, it.start));
            for name in keywords.flat_map(|it| defined_types(code, it..it + 1)) {
                let prefix =
                    "super::".repeat(if levels_up == 1 && imports_parent { 0 } else { levels_up });
                names.paths.insert(name.to_owned(), prefix + name);
                names.defined.insert(name.to_owned());
            }
        }
        // What another function imports or defines for itself is not in scope here.
        let is_shared = |item: &Span| {
            let is_local =
                |it: usize| matches!(code.word(it), "use" | "struct" | "enum" | "mod" | "type");
            let keyword = keyword_of(code, item.start);
            code.word(keyword) == "use"
                || (code.word(keyword) == "fn" && !item.clone().any(is_local))
        };
        for item in items.into_iter().filter(is_shared) {
            names.paths.extend(type_paths(code, item));
        }
        names
    }
}

impl Traits {
    pub fn new(module: &Module) -> Traits {
        let mut traits = Traits::default();
        for name in module.functions.keys().map(|it| module.function_name(it)) {
            let Some((ty, method)) = name.trim_start_matches('<').split_once(" as ") else {
                continue;
            };
            let implementors = match method {
                "core::fmt::Debug>::fmt" => &mut traits.debug,
                "core::cmp::PartialEq>::eq" => &mut traits.partial_eq,
                _ => continue,
            };
            implementors.extend(ty.split('<').next().map(str::to_owned));
        }
        traits
    }
}

/// What a `use` names is then known without its path.
fn type_paths(code: &Code<'_>, span: Span) -> FxHashMap<String, String> {
    let (mut paths, mut is_import) = (FxHashMap::default(), false);
    for token in span {
        is_import = code.word(token) == "use" || (is_import && code.word(token) != ";");
        let is_variant = code.before(token) == "::" && is_type_name(code, token.wrapping_sub(2));
        let is_passed_over = is_import && matches!(code.word(token + 1), "::" | "as");
        if is_type_name(code, token) && !is_variant && !is_passed_over {
            let start = if is_import { Some(token) } else { start_of_chain(code, token) };
            let path = start
                .map(|start| code.source(start..token + 1))
                .filter(|it| !it.contains(['$', '.']));
            paths.extend(path.map(|it| (code.word(token).to_owned(), it.to_owned())));
        }
    }
    paths
}

fn defined_types<'a>(code: &Code<'a>, span: Span) -> impl Iterator<Item = &'a str> {
    span.filter(|&it| matches!(code.word(it), "struct" | "enum")).map(|it| code.word(it + 1))
}

fn is_type_name(code: &Code<'_>, token: usize) -> bool {
    code.word(token).starts_with(char::is_uppercase)
}
