//! The coverage file: a magic string, a version, a SHA-256 checksum, and then the contents, encoded
//! with postcard and deflated. The whole old module is in it, so that changes are found by the very
//! matching that `diff` and `check` use.

use std::borrow::Cow;
use std::sync::Arc;

use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec_with_limit;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Coverage, RecordedTest, Relation};
use crate::instrument::probes::{Entity, ProbeMap};
use crate::wasm::module::{Module, TextLines};

pub const MAX_COVERAGE_BYTES: usize = (1 << 31) - 1;

const MAGIC: &[u8] = b"wasm-ripple coverage\0";
const VERSION: u32 = 1;
/// Higher levels take several times as long, for a file that is a fifth smaller.
const COMPRESSION_LEVEL: u8 = 1;

#[derive(Debug, thiserror::Error)]
#[error("{file}: {cause}")]
pub struct CoverageError {
    pub file: String,
    pub cause: String,
}

#[derive(Serialize, Deserialize)]
struct Contents<'a> {
    module_name: &'a str,
    module: &'a [u8],
    text: Cow<'a, Option<TextLines>>,
    entity: Entity,
    probe_map: Cow<'a, ProbeMap>,
    relation: Cow<'a, Relation>,
    tests: Cow<'a, [RecordedTest]>,
}

impl Coverage {
    pub fn to_bytes(&self) -> Vec<u8> {
        let module = &self.module;
        let contents = Contents {
            module_name: &module.name,
            module: &module.bytes,
            text: Cow::Borrowed(&module.text),
            entity: self.entity,
            probe_map: Cow::Borrowed(&self.probe_map),
            relation: Cow::Borrowed(&self.relation),
            tests: Cow::Borrowed(&self.tests),
        };
        let encoded = postcard::to_stdvec(&contents).expect("the contents are plain data");
        let deflated = compress_to_vec(&encoded, COMPRESSION_LEVEL);
        [MAGIC, &VERSION.to_le_bytes(), &Sha256::digest(&deflated), &deflated].concat()
    }

    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Coverage, CoverageError> {
        read(name, bytes).map_err(|cause| CoverageError { file: name.to_owned(), cause })
    }
}

fn read(name: &str, bytes: &[u8]) -> Result<Coverage, String> {
    let rest = bytes.strip_prefix(MAGIC);
    let rest = rest.ok_or("it is not a coverage file; `wasm-ripple record` writes one")?;
    let damaged = || "the coverage file is damaged; record it again".to_owned();
    let (&version, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
    let version = u32::from_le_bytes(version);
    if version != VERSION {
        let age = if version > VERSION { "a newer" } else { "an older" };
        return Err(format!(
            "it was written by {age} wasm-ripple, in format {version}, and this one reads format \
             {VERSION}; record it again"
        ));
    }
    let checked =
        rest.split_first_chunk::<32>().filter(|(sum, rest)| sum[..] == Sha256::digest(rest)[..]);
    let (_, deflated) = checked.ok_or_else(damaged)?;
    let encoded =
        decompress_to_vec_with_limit(deflated, MAX_COVERAGE_BYTES).map_err(|_| damaged())?;
    let Contents { module_name, module, text, entity, probe_map, relation, tests } =
        postcard::from_bytes(&encoded).map_err(|_| damaged())?;

    let module = Module::from_binary(module_name, module.to_vec(), text.into_owned())
        .map_err(|error| error.to_string())?;
    let has_rows = tests.iter().all(|test| (test.row as usize) < relation.row_count());
    if tests.is_empty()
        || !has_rows
        || !probe_map.fits(&module)
        || !relation.is_within(probe_map.mark_count())
    {
        return Err(damaged());
    }
    Ok(Coverage {
        name: name.to_owned(),
        module: Arc::new(module),
        entity,
        probe_map: probe_map.into_owned(),
        relation: relation.into_owned(),
        tests: tests.into_owned(),
    })
}
