//! The imports of a module that was compiled for JavaScript: string constants, and Dart's glue.
//!
//! Dart only numbers its imports. What they do is in the `.mjs` file beside the module, so that is
//! put into the module, and each import then has its JavaScript for a name.

use std::collections::BTreeMap;

use super::{Global, Module, Type};

pub const GLUE_SECTION: &str = "wasm-ripple.glue";
pub const DART_IMPORTS: &str = "dart2wasm";
pub const DART_MAIN: &str = "$invokeMain";
pub const STRING_BUILTINS: &str = "wasm:js-string";
/// The module names that Dart, binaryen and Kotlin import string constants from.
const STRING_CONSTANTS: [&str; 3] = ["", "S", "'"];

/// The contents of a [`GLUE_SECTION`], if the script is Dart's.
pub fn read_glue(script: &[u8]) -> Option<Vec<u8>> {
    let (_, rest) = str::from_utf8(script).ok()?.split_once("const dart2wasm = {")?;
    let mut functions = BTreeMap::<&str, Vec<&str>>::new();
    let mut name = "";
    for line in rest.lines().take_while(|&line| line != "    };").map(str::trim) {
        let is_name = |it: &str| it.strip_prefix('_').is_some_and(|it| it.parse::<u32>().is_ok());
        let first = line.split_once(": ").filter(|(name, _)| is_name(name));
        name = first.map_or(name, |(name, _)| name);
        functions.entry(name).or_default().extend(first.map_or(line, |it| it.1).split_whitespace());
    }
    let text = |words: Vec<&str>| words.join(" ").trim_end_matches(',').to_owned();
    let functions = BTreeMap::from_iter(functions.into_iter().map(|(name, it)| (name, text(it))));
    serde_json::to_vec(&functions).ok()
}

pub(super) fn name_imports(module: &mut Module) {
    let glue = module.custom_section(GLUE_SECTION).and_then(|it| serde_json::from_slice(it).ok());
    let Some::<BTreeMap<String, String>>(glue) = glue else { return };
    let imports = module.functions.values_mut().filter_map(|function| function.import.as_mut());
    for import in imports.filter(|import| import.module == DART_IMPORTS) {
        import.name = glue.get(&import.name).unwrap_or(&import.name).clone();
    }
}

impl Global {
    /// The text of an imported string constant, which is its name.
    pub fn string_constant(&self) -> Option<&str> {
        let import =
            self.import.as_ref().filter(|_| self.ty == Type::ExternRef && !self.mutable)?;
        STRING_CONSTANTS.contains(&import.module.as_str()).then_some(&import.name)
    }
}

impl Module {
    /// Whether the host has to make JavaScript's values for it.
    pub fn needs_javascript(&self) -> bool {
        self.globals.values().any(|global| global.string_constant().is_some())
            || self
                .imports()
                .any(|it| [DART_IMPORTS, STRING_BUILTINS].contains(&it.module.as_str()))
    }
}
