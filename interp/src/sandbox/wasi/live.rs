//! Passes calls to a test's live imports, and reports what they do as effects.

use ripple_core::digest_of;
use ripple_core::suite::outputs::Ending;
use ripple_core::suite::{CallerMemory, Importer, LiveImports};
use ripple_core::wasm::module::{Import, Signature};

use super::file_system::IMPORT_LOG;
use super::{Guest, World};
use crate::sandbox::Space;

pub struct Live {
    importer: Box<dyn Importer>,
    /// A digest of all that the imports have been told, which stands in for their hidden state.
    history: u64,
}

struct Watched<'a, 'b> {
    guest: &'a mut Guest<'b>,
    seen: Vec<u8>,
}

impl Live {
    pub fn new(imports: &LiveImports) -> Live {
        Live { importer: imports.0(), history: 0 }
    }
}

impl World {
    /// Gives nothing if no live import has the name.
    pub(super) fn call_live(
        &mut self,
        import: &Import,
        signature: &Signature,
        args: &[u128],
        guest: &mut Guest<'_>,
    ) -> Result<Option<Vec<u128>>, Ending> {
        let Some(live) = &mut self.live else { return Ok(None) };
        let mut memory = Watched { guest, seen: Vec::new() };
        let Some(results) = live.importer.call(import, signature, args, &mut memory) else {
            return Ok(None);
        };
        let Watched { guest, seen } = memory;

        let cell = Space::Imports.cell(self.import_results.len() as u64);
        let history = digest_of((live.history, &import.name, args, &seen));
        guest.effects.read(cell, live.history);
        guest.effects.assign(cell, &mut live.history, history);
        // What an import reads has left the module, and so is an output like its arguments.
        self.files.append(IMPORT_LOG, &seen, guest.effects)?;
        let failed = |cause| Ending::Stuck { cause: format!("the import `{import}` {cause}") };
        results.map(Some).map_err(failed)
    }
}

impl CallerMemory for Watched<'_, '_> {
    fn read(&mut self, start: u64, len: u64) -> Option<Vec<u8>> {
        let bytes = self.guest.read(start, len).ok()?;
        self.seen.extend(format!("  read \"{}\"\n", bytes.escape_ascii()).bytes());
        Some(bytes.to_vec())
    }

    fn write(&mut self, start: u64, bytes: &[u8]) -> Option<()> {
        self.guest.write(start, bytes).ok()
    }
}
