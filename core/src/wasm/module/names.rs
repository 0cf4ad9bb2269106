//! Names for people: demangled, and without the hashes that a rebuild renews.

use super::{FuncId, GlobalId, Module};

impl Module {
    /// The name that the module itself gives a function, if it gives one.
    pub fn given_name(&self, function: FuncId) -> Option<String> {
        let (go_name, function) = (self.go_name(function), &self.functions[function]);
        let symbol = go_name.or(function.symbol.as_deref()).map(demangle);
        symbol
            .or_else(|| function.export.clone())
            .or_else(|| function.import.as_ref().map(ToString::to_string))
    }

    pub fn function_name(&self, function: FuncId) -> String {
        self.given_name(function).unwrap_or_else(|| format!("func[{}]", function.as_u32()))
    }

    pub fn global_name(&self, global: GlobalId) -> String {
        let symbol = self.globals[global].symbol.as_deref().map(demangle);
        symbol.unwrap_or_else(|| format!("global[{}]", global.as_u32()))
    }
}

fn demangle(symbol: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return format!("{rust:#}");
    }
    // Without the prefix test, `f` would be taken for the mangled type `float`.
    let cpp =
        symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok());
    cpp.flatten().unwrap_or_else(|| without_rust_hash(symbol).to_owned())
}

/// Linkers that demangle leave `::h` and sixteen hexadecimal digits behind.
fn without_rust_hash(name: &str) -> &str {
    let name = name.split_once(" (.llvm.").map_or(name, |(stem, _)| stem);
    match name.rsplit_once("::h") {
        Some((stem, hash)) if hash.len() == 16 && u64::from_str_radix(hash, 16).is_ok() => stem,
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn hashes_are_dropped_and_plain_names_kept() {
        assert_eq!(demangle("_ZN3app4half17h0123456789abcdefE"), "app::half");
        assert_eq!(demangle("app::half::h0123456789abcdef"), "app::half");
        assert_eq!(demangle("_ZN5Shape4areaEv"), "Shape::area()");
        assert_eq!(demangle("f"), "f");
    }
}
