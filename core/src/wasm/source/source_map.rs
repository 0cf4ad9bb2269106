//! Reads source maps. For WebAssembly a map has one line, whose columns are file offsets.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{FileId, Location, SourceFile, join_path};
use crate::wasm::module::Module;

/// The custom section in which a map travels with its module.
pub(super) const SECTION: &str = "wasm-ripple.source-map";

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "it has no `sources` and `mappings`, and no `sections`")]
pub(super) enum SourceMap {
    /// Several maps, each for the bytes from an offset on.
    Indexed {
        sections: Vec<Section>,
    },
    Plain(PlainMap),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Section {
    offset: Offset,
    map: PlainMap,
}

#[derive(Serialize, Deserialize)]
struct Offset {
    column: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PlainMap {
    #[serde(default, skip_serializing)]
    source_root: Option<String>,
    sources: Vec<Option<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sources_content: Option<Vec<Option<String>>>,
    mappings: String,
}

/// Each entry holds from its file offset to the next entry's.
pub(super) type Rows = Vec<(u64, Option<Location>)>;

impl SourceMap {
    /// Makes the paths whole, given the folder that the map lies in.
    pub fn parse(text: &[u8], folder: &str) -> Result<SourceMap, String> {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let mut map: SourceMap = serde_json::from_slice(text)
            .map_err(|error| format!("it is neither a DWARF file nor a source map: {error}"))?;
        for (_, part) in map.parts() {
            let root = part.source_root.take().unwrap_or_default();
            for source in part.sources.iter_mut().flatten() {
                let [root, path] = [&root, &*source].map(|it| it.trim_start_matches("file://"));
                *source = join_path([folder, root, path]);
            }
            part.rows().ok_or("its mappings are damaged")?;
        }
        Ok(map)
    }

    /// Each with the file offset at which it starts.
    fn parts(&mut self) -> Vec<(u32, &mut PlainMap)> {
        match self {
            SourceMap::Plain(map) => vec![(0, map)],
            SourceMap::Indexed { sections } => {
                sections.iter_mut().map(|it| (it.offset.column, &mut it.map)).collect()
            }
        }
    }
}

impl PlainMap {
    fn rows(&self) -> Option<Rows> {
        let mut rows = Rows::new();
        let mut fields = [0i64; 4];
        for segment in self.mappings.split(';').next()?.split(',').filter(|it| !it.is_empty()) {
            let mut digits = segment.bytes().peekable();
            let mut count = 0;
            while count < fields.len() && digits.peek().is_some() {
                fields[count] = fields[count].checked_add(vlq::decode(&mut digits).ok()?)?;
                count += 1;
            }
            let [offset, file, line, column] = fields.map(|field| u32::try_from(field).ok());
            let location = match count {
                1 => None,
                _ => Some(Location {
                    file: FileId::new(Some(file? as usize).filter(|&it| it < self.sources.len())?),
                    line: line?.checked_add(1)?,
                    column: column?.checked_add(1)?,
                }),
            };
            rows.push((offset?.into(), location));
        }
        rows.sort_by_key(|(offset, _)| *offset);
        Some(rows)
    }
}

pub(super) fn read(module: &Module) -> Option<(Vec<SourceFile>, Rows)> {
    let mut map: SourceMap = serde_json::from_slice(module.custom_section(SECTION)?).ok()?;
    let (mut files, mut rows) = (Vec::<SourceFile>::new(), Rows::new());
    let mut known = FxHashMap::default();
    for (start, part) in map.parts() {
        let mut texts = part.sources_content.take().unwrap_or_default().into_iter();
        let ids = Vec::from_iter(part.sources.iter().map(|path| {
            let (path, text) = (path.clone().unwrap_or_default(), texts.next().flatten());
            *known.entry(path.clone()).or_insert_with(|| {
                files.push(SourceFile { text, ..SourceFile::at(path) });
                FileId::new(files.len() - 1)
            })
        }));
        rows.extend(part.rows()?.into_iter().map(|(offset, location)| {
            let location = location.map(|it| Location { file: ids[it.file.index()], ..it });
            (offset + u64::from(start), location)
        }));
    }
    rows.sort_by_key(|(offset, _)| *offset);
    // A function's last row would otherwise run on into the start of the next.
    let starts = module.functions.values().filter(|it| it.import.is_none()).map(|function| {
        let (start, end) = (function.code.start as u64, function.code.end as u64);
        let inside =
            rows[rows.partition_point(|row| row.0 < start)..].iter().take_while(|row| row.0 < end);
        (start, inside.filter_map(|row| row.1).next())
    });
    rows.extend(starts.collect::<Vec<_>>());
    rows.sort_by_key(|(offset, _)| *offset);
    Some((files, rows))
}
