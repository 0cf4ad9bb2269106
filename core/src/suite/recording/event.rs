//! The things that happen at the boundary, in the form in which the recorder stores them.

use serde::Deserialize;

use super::Value;
use crate::suite::Bytes;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Event {
    /// JavaScript calls the module.
    Call {
        target: Target,
        args: Vec<Value>,
    },
    /// The module calls JavaScript. A quiet call is no output: it only manages memory, or is a
    /// test harness's chatter.
    Import {
        name: String,
        args: Vec<Value>,
        #[serde(default)]
        quiet: bool,
    },
    /// Ends the innermost call. Only its signature can tell an array from several results.
    Return {
        value: Value,
        #[serde(default)]
        items: Vec<Value>,
    },
    /// Ends the innermost call with an exception or a trap.
    Throw(Value),
    /// JavaScript reads memory: plain bytes, or one number.
    Read {
        at: u32,
        bytes: Bytes,
        number: Option<Value>,
    },
    Write {
        at: u32,
        bytes: Bytes,
    },
    /// JavaScript moves bytes within memory for the module, and does not look at them.
    Copy {
        to: u32,
        from: u32,
        len: u32,
    },
    Get {
        place: Place,
        value: Value,
    },
    Set {
        place: Place,
        value: Value,
    },
    /// JavaScript brings the memory up to this many pages.
    GrowMemory(u32),
    GrowTable {
        table: String,
        len: u32,
        value: Value,
    },
    /// JavaScript puts a function of its own in a table, wrapped in a tiny module as Emscripten does.
    /// Calls to it are imports of this name.
    Plug {
        table: String,
        index: u32,
        name: String,
        adapter: Bytes,
    },
    /// JavaScript keeps these numbers so as to free what they point to.
    Hold(Vec<Value>),
    /// Something happened that cannot be replayed.
    Unsupported(String),
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Target {
    Start,
    Export(String),
    Entry(String, u32),
}

/// A table or a global goes by the name of its export, or else of its import.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Place {
    Entry(String, u32),
    Global(String),
}

impl Event {
    /// The results of a call whose signature has `count` of them.
    pub fn results(&self, count: usize) -> &[Value] {
        match self {
            Event::Return { value, .. } if count == 1 => std::slice::from_ref(value),
            Event::Return { items, .. } if count == items.len() => items,
            _ => &[],
        }
    }
}

impl Target {
    /// A name that a rebuild leaves as it is.
    pub fn lasting_name(&self) -> &str {
        match self {
            Target::Start => "start",
            Target::Export(name) => lasting_name(name),
            Target::Entry(..) => "a table entry",
        }
    }
}

/// Leaves out what a toolchain makes up anew for each build: an import's module, hashes, and the
/// serial numbers of wasm-bindgen's own functions.
pub fn lasting_name(name: &str) -> &str {
    const HASH_DIGITS: usize = 16;
    let name = name.rsplit('.').next().unwrap_or(name);
    let stem = name.trim_end_matches(|it: char| it.is_ascii_hexdigit());
    if name.len() - stem.len() >= HASH_DIGITS {
        stem.strip_suffix("__h").unwrap_or(stem).trim_end_matches('_')
    } else if name.starts_with("__wbindgen_") || name.starts_with("__wasm_bindgen_") {
        name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '_')
    } else {
        name
    }
}

#[cfg(test)]
mod tests {
    use super::lasting_name;

    #[test]
    fn a_lasting_name_has_no_hash_or_serial_number() {
        assert_eq!(lasting_name("./a_bg.js.__wbg_log_0c201ade58bb55e1"), "__wbg_log");
        assert_eq!(lasting_name("closures__invoke__h0c201ade58bb55e1"), "closures__invoke");
        assert_eq!(lasting_name("__wbindgen_closure_wrapper71"), "__wbindgen_closure_wrapper");
        assert_eq!(lasting_name("sha256"), "sha256");
    }
}
