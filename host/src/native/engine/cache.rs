//! Keeps compiled modules from one run to the next, in the user's cache folder.
//!
//! A file is named by a digest of the module and of all that decides how it is compiled. It holds a
//! digest of that name and its code, then the code. Whatever does not fit is compiled again.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ripple_interp::engine::Effort;
use sha2::{Digest, Sha256};
use wasmtime::{Engine, Module};

use crate::System;
use crate::native::{Native, cache_folder};

const EXTENSION: &str = "cwasm";
/// Past this, the files that were used longest ago are removed.
const MAX_BYTES: u64 = 512 << 20;

/// Gives nothing for a module that wasmtime cannot run.
pub fn compile(engine: &Engine, wasm: &[u8], effort: Effort) -> Option<Module> {
    let mut settings = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut settings);
    let key =
        Sha256::new().chain_update(settings.finish().to_le_bytes()).chain_update(wasm).finalize();
    let path = folder().map(|folder| folder.join(format!("{key:x}.{EXTENSION}")));

    let reused = path.as_ref().and_then(|path| load(engine, path, &key));
    if reused.is_some() || effort == Effort::Reuse {
        return reused;
    }
    let module = Module::new(engine, wasm).ok()?;
    // A cache that cannot be written costs only time.
    let _ = path.map(|path| store(&module, &path, &key));
    Some(module)
}

fn folder() -> Option<PathBuf> {
    Some(cache_folder()?.join("compiled"))
}

fn checksum(key: &[u8], code: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(key).chain_update(code).finalize().into()
}

#[allow(unsafe_code)]
fn load(engine: &Engine, path: &Path, key: &[u8]) -> Option<Module> {
    let file = Native.read(path, MAX_BYTES).ok()?;
    let (_, code) = file.split_first_chunk().filter(|(sum, code)| **sum == checksum(key, code))?;
    let _ = fs::File::options()
        .write(true)
        .open(path)
        .and_then(|it| it.set_modified(SystemTime::now()));
    // SAFETY: `deserialize` needs bytes that `serialize` wrote, unaltered. The checksum shows that
    // these are what `store` wrote for this module, and they are our own copy, which nothing can
    // alter now. Only someone who can write the user's files could forge one.
    unsafe { Module::deserialize(engine, code) }.ok()
}

fn store(module: &Module, path: &Path, key: &[u8]) -> io::Result<()> {
    let code = module.serialize().map_err(io::Error::other)?;
    let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
    fs::create_dir_all(folder)?;
    Native.write(path, &[&checksum(key, &code), code.as_slice()].concat())?;
    trim(folder)
}

fn trim(folder: &Path) -> io::Result<()> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|it| it == EXTENSION) {
            let metadata = path.metadata()?;
            files.push((metadata.modified()?, metadata.len(), path));
        }
    }
    files.sort_unstable();
    let mut kept = 0;
    for (_, len, path) in files.iter().rev() {
        kept += len;
        if kept > MAX_BYTES {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
