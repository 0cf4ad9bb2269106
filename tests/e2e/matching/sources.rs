//! Locations from debug files and source maps, and the options that say where sources are.

use std::fs;
use std::path::Path;

use ripple_core::wasm::module::Module;
use ripple_tests::ripple;
use serde_json::{Value, json};
use wasm_encoder::{CustomSection, Encode, Section};
use wasmparser::{Parser, Payload};

use super::edits::C;

const EDIT: (&str, &str) = ("(100 - discount)", "(99 - discount)");
const LINE: u32 = 29;

#[test]
fn dwarf_is_read_from_the_file_that_a_module_names() {
    let folder = tempfile::tempdir().unwrap();
    let [old, new] =
        [("old", C[0].build(&[])), ("new", C[0].build(&[EDIT]))].map(|(name, whole)| {
            let (module, debug_file) =
                (folder.path().join(format!("{name}.wasm")), format!("{name}.debug"));
            fs::copy(&whole, folder.path().join(&debug_file)).unwrap();
            fs::write(&module, linked(&without_dwarf(&whole), "external_debug_info", &debug_file))
                .unwrap();
            module
        });
    assert_eq!(only_change(ripple!("diff", old, new, "--json").json())["line"], LINE);

    let swapped = ripple!("diff", old, new, "--new-debug", folder.path().join("old.debug"));
    assert!(swapped.status == 2 && swapped.stderr.contains("another build"), "{}", swapped.stderr);
    fs::remove_file(folder.path().join("new.debug")).unwrap();
    assert_eq!(only_change(ripple!("diff", old, new, "--json").json())["function"], "cost");
}

#[test]
fn a_source_map_gives_lines() {
    let folder = tempfile::tempdir().unwrap();
    let [old, new] = [("old", 1), ("new", 2)].map(|(name, step)| {
        let text = format!("(func (export \"f\") (param i32) (result i32) local.get 0 i32.const {step} i32.add)");
        let bytes = Module::load(name, text.into_bytes()).unwrap().bytes;
        let module = folder.path().join(format!("{name}.wasm"));
        fs::write(&module, linked(&bytes, "sourceMappingURL", "https://example.com/out.wasm.map")).unwrap();
        // The function's body starts at offset 31, on line 6. The constant, at 34, starts line 7.
        let map = json!({"version": 3, "sourceRoot": "src", "sources": ["f.ts"], "mappings": "+BAKA,GACA"});
        fs::write(module.with_extension("wasm.map"), map.to_string()).unwrap();
        module
    });
    let change = only_change(ripple!("diff", old, new, "--json").json());
    assert_eq!(change["file"], json!(folder.path().join("src/f.ts")));
    assert_eq!(change["line"], 7);

    // The same lines from the second of two sections, with the text of a file that is nowhere else.
    let part = |column: u32, name: &str, mappings: &str| {
        let text = format!("{}the text of {name}", "\n".repeat(6));
        let map = json!({"sources": [name], "sourcesContent": [text], "mappings": mappings});
        json!({"offset": {"line": 0, "column": column}, "map": map})
    };
    let map = json!({"sections": [part(0, "e.ts", "AAAA"), part(31, "f.ts", "AAKA,GACA")]});
    for module in [&old, &new] {
        fs::write(module.with_extension("wasm.map"), map.to_string()).unwrap();
    }
    let shown = ripple!("diff", old, new).stdout;
    assert!(shown.contains("f.ts:7") && shown.contains("the text of f.ts"), "{shown}");

    fs::write(new.with_extension("wasm.map"), r#"{"sources": [], "mappings": "AAAA"}"#).unwrap();
    let damaged = ripple!("diff", old, new);
    assert!(damaged.status == 2 && damaged.stderr.contains("new.wasm.map"), "{}", damaged.stderr);
}

#[test]
fn a_path_map_moves_the_sources() {
    let [old, new] = [C[0].build(&[]), C[0].build(&[EDIT])];
    let mapping = format!("{}=/checkout", new.parent().unwrap().display());
    let change = only_change(ripple!("diff", old, new, "--path-map", mapping, "--json").json());
    assert_eq!(change["file"], "/checkout/stock.c");
}

#[test]
fn excluded_code_still_has_its_changes_reported() {
    let [old, new] = [C[0].build(&[]), C[0].build(&[EDIT])];
    assert_eq!(
        only_change(ripple!("diff", old, new, "--exclude", "*.c", "--json").json())["line"],
        LINE
    );
}

fn only_change(report: Value) -> Value {
    assert_eq!(report["changes"].as_array().unwrap().len(), 1, "{report}");
    report["changes"][0].clone()
}

/// Linkers put the DWARF sections after the code and data, so cutting there moves no instruction.
fn without_dwarf(module: &Path) -> Vec<u8> {
    let bytes = fs::read(module).unwrap();
    let end = Parser::new(0).parse_all(&bytes).find_map(|payload| match payload.unwrap() {
        Payload::DataSection(section) => Some(section.range().end),
        _ => None,
    });
    bytes[..end.unwrap()].to_vec()
}

fn linked(module: &[u8], section: &str, target: &str) -> Vec<u8> {
    let (mut module, mut data) = (module.to_vec(), Vec::new());
    target.encode(&mut data);
    CustomSection { name: section.into(), data: data.into() }.append_to(&mut module);
    module
}
