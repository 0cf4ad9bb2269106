//! Imports outside WASI. Each call is an output, and its results come from the test.

use ripple_core::module::{Import, Signature};
use ripple_core::outputs::Ending;
use ripple_core::suite::Number;

use super::{Guest, IMPORT_LOG, World};
use crate::effects::Space;

impl World {
    pub(super) fn call_other(
        &mut self,
        import: &Import,
        signature: &Signature,
        args: &[u128],
        guest: &mut Guest<'_>,
    ) -> Result<Vec<u128>, Ending> {
        let args = args
            .iter()
            .zip(&signature.params)
            .map(|(&bits, &ty)| Number::from_bits(bits, ty).to_string());
        let line = format!("{import}({})\n", args.collect::<Vec<_>>().join(", "));
        self.spend_output(line.len() as u64)?;
        let log = &mut self.contents[IMPORT_LOG as usize];
        guest
            .effects
            .write(Space::File(IMPORT_LOG).span(log.len() as u64, line.len() as u64), || true);
        log.extend_from_slice(line.as_bytes());

        let name = import.to_string();
        let index = self.import_results.keys().take_while(|given| **given < name).count();
        let results = signature.results.iter().map(|&ty| {
            let (given, used) = self.import_results.get_mut(&name).filter(|(given, _)| !given.is_empty()).ok_or_else(|| {
                format!("the import `{name}` needs a result, which the test can give under `imports`")
            })?;
            let (cell, position) = (Space::Imports.cell(index as u64), *used);
            guest.effects.read(cell, position);
            guest.effects.assign(cell, used, (position + 1).min(given.len() as u64 - 1));
            given[position as usize].bits(ty).map_err(|cause| format!("as a result of `{name}`, {cause}"))
        });
        results.collect::<Result<_, String>>().map_err(|cause| Ending::Stuck { cause })
    }
}
