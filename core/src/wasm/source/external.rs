//! Debug information that is kept beside a module: a DWARF file, or a source map.
//!
//! It is appended to the module as custom sections. Whatever later stores or passes on the module's
//! bytes then keeps the locations too.

use wasmparser::{BinaryReader, Parser, Payload};

use super::source_map::{self, SourceMap};
use crate::wasm::module::{GLUE_SECTION, read_glue};

/// The file that a binary module names as holding its debug information.
pub fn named_debug_file(module: &[u8]) -> Option<&str> {
    let sections = custom_sections(module);
    let find = |wanted: &str| sections.iter().find(|section| section.name == wanted);
    if find(".debug_info").or(find(source_map::SECTION)).is_some() {
        return None;
    }
    let link = find("external_debug_info").or(find("sourceMappingURL"))?;
    BinaryReader::new(link.data, 0).read_string().ok()
}

/// Adds the contents of a debug file, which lies in `folder`, to a binary module.
pub fn embed_debug_file(module: &mut Vec<u8>, file: &[u8], folder: &str) -> Result<(), String> {
    if !module.starts_with(b"\0asm") {
        return Err("a module in the text format is its own source".to_owned());
    } else if !file.starts_with(b"\0asm") {
        let map = SourceMap::parse(file, folder)?;
        append(module, source_map::SECTION, &serde_json::to_vec(&map).expect("it is plain data"));
        return Ok(());
    }
    let (own, theirs) = (custom_sections(module), custom_sections(file));
    let build_id = |sections: &[Section<'_>]| {
        sections.iter().find(|section| section.name == "build_id").map(|it| it.data.to_vec())
    };
    let are_unlike =
        |own: Option<&[u8]>, theirs: Option<&[u8]>| own.zip(theirs).is_some_and(|(a, b)| a != b);
    if are_unlike(build_id(&own).as_deref(), build_id(&theirs).as_deref())
        || are_unlike(code(module), code(file))
    {
        return Err("it belongs to another build".to_owned());
    } else if !theirs.iter().any(|section| section.name == ".debug_info") {
        return Err("it holds no DWARF".to_owned());
    }
    let is_wanted = |section: &&Section<'_>| {
        (section.name.starts_with(".debug_") || section.name == "name")
            && !own.iter().any(|it| it.name == section.name)
    };
    let wanted: Vec<_> = theirs.iter().filter(is_wanted).collect();
    wanted.into_iter().for_each(|section| append(module, section.name, section.data));
    Ok(())
}

/// Adds what the imports of a binary module do, if the script is the one that Dart wrote for it.
pub fn embed_glue(module: &mut Vec<u8>, script: &[u8]) {
    if let Some(glue) = read_glue(script).filter(|_| module.starts_with(b"\0asm")) {
        append(module, GLUE_SECTION, &glue);
    }
}

struct Section<'a> {
    name: &'a str,
    data: &'a [u8],
}

/// As many as can be read. Loading is what reports a damaged module.
fn payloads(module: &[u8]) -> impl Iterator<Item = Payload<'_>> {
    Parser::new(0).parse_all(module).map_while(Result::ok)
}

fn custom_sections(module: &[u8]) -> Vec<Section<'_>> {
    let sections = payloads(module).filter_map(|payload| match payload {
        Payload::CustomSection(section) => {
            Some(Section { name: section.name(), data: section.data() })
        }
        _ => None,
    });
    sections.collect()
}

fn code(module: &[u8]) -> Option<&[u8]> {
    payloads(module).find_map(|payload| match payload {
        Payload::CodeSectionStart { range, .. } => module.get(range),
        _ => None,
    })
}

fn append(module: &mut Vec<u8>, name: &str, data: &[u8]) {
    use wasm_encoder::Section;
    wasm_encoder::CustomSection { name: name.into(), data: data.into() }.append_to(module);
}
