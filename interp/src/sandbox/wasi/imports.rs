//! Imports outside WASI. Each call is an output, and its results come from the test.

use ripple_core::suite::Argument;
use ripple_core::suite::outputs::{Ending, Trap};
use ripple_core::wasm::module::{DART_IMPORTS, Import, STRING_BUILTINS, Signature, Type};

use super::file_system::{IMPORT_LOG, STDERR};
use super::{Guest, World, strings};
use crate::sandbox::{Effects, Space};

/// Those of wasi-threads, of its first draft, and of Emscripten.
const THREAD_SPAWNERS: [&str; 3] = ["thread-spawn", "thread_spawn", "__pthread_create_js"];

impl World {
    /// Adds a line to the log of what crosses the boundary outside WASI.
    pub(crate) fn log(&mut self, line: &str, effects: &mut Effects) -> Result<(), Ending> {
        Ok(self.files.append(IMPORT_LOG, line.as_bytes(), effects)?)
    }

    pub(super) fn call_other(
        &mut self,
        import: &Import,
        signature: &Signature,
        args: &[u128],
        guest: &mut Guest<'_>,
    ) -> Result<Vec<u128>, Ending> {
        if import.module == "env" && import.name == "abort" && signature.params == [Type::I32; 4] {
            return self.abort(guest, std::array::from_fn(|at| args[at] as u64));
        }
        if THREAD_SPAWNERS.contains(&import.name.as_str()) {
            let cause = format!("it spawns a thread through `{import}`, and only one thread runs");
            return Err(Ending::Stuck { cause });
        }
        if let Some(result) = self.call_javascript(import, signature, args, guest)? {
            return self.charge(guest).map(|()| vec![result.into()]);
        }
        let shown =
            args.iter().zip(&signature.params).map(|(&bits, &ty)| guest.show(bits, ty).to_string());
        let line = format!("{import}({})\n", shown.collect::<Vec<_>>().join(", "));
        self.log(&line, guest.effects)?;
        if let Some(results) = self.call_live(import, signature, args, guest)? {
            return Ok(results);
        }

        let name = import.to_string();
        let results = signature.results.iter();
        results.map(|&ty| self.given_result(&name, guest.effects, |given| given.bits(ty))).collect()
    }

    /// Runs a string builtin, or Dart's glue. Gives nothing for any other import.
    fn call_javascript(
        &mut self,
        import: &Import,
        signature: &Signature,
        args: &[u128],
        guest: &mut Guest<'_>,
    ) -> Result<Option<u64>, Ending> {
        let (name, args) = (&import.name, Vec::from_iter(args.iter().map(|&bits| bits as u64)));
        let result = match import.module.as_str() {
            STRING_BUILTINS => strings::call(name, &args, guest)?,
            DART_IMPORTS => self.call_dart(name, signature, &args, guest)?,
            _ => return Ok(None),
        };
        // A module may declare any type for the result.
        let fits = |&bits: &u64| match signature.results[..] {
            [] | [Type::I64 | Type::F64] => true,
            [Type::I32] => bits <= u32::MAX.into(),
            [Type::ExternRef] => {
                bits == 0 || guest.objects.as_ref().is_some_and(|it| it.find(bits).is_some())
            }
            _ => false,
        };
        let stuck = || Ending::Stuck {
            cause: match name.starts_with('_') {
                true => format!(
                    "what `{import}` does is in Dart's `.mjs` file, which must lie beside the module"
                ),
                false => format!("it needs JavaScript that is not built in: `{name}`"),
            },
        };
        result.filter(fits).map(Some).ok_or_else(stuck)
    }

    /// Takes the next of the results that the test gives an import.
    pub(super) fn given_result<T>(
        &mut self,
        name: &str,
        effects: &mut Effects,
        convert: impl FnOnce(&Argument) -> Result<T, String>,
    ) -> Result<T, Ending> {
        let index = self.import_results.keys().take_while(|given| given.as_str() < name).count();
        let Some((given, used)) = self.import_results.get_mut(name).filter(|it| !it.0.is_empty())
        else {
            let cause = format!(
                "the import `{name}` needs a result, which the test can give under `imports`"
            );
            return Err(Ending::Stuck { cause });
        };
        let (cell, position) = (Space::Imports.cell(index as u64), *used);
        effects.read(cell, position);
        effects.assign(cell, used, (position + 1).min(given.len() as u64 - 1));
        convert(&given[position as usize])
            .map_err(|cause| Ending::Stuck { cause: format!("as a result of `{name}`, {cause}") })
    }

    /// AssemblyScript's way to fail. Its message is compared, and not where that lies in memory.
    fn abort(
        &mut self,
        guest: &mut Guest<'_>,
        [message, file, line, column]: [u64; 4],
    ) -> Result<Vec<u128>, Ending> {
        let (message, file) = (read_utf16(guest, message)?, read_utf16(guest, file)?);
        let text = format!("abort: {message} in {file}:{line}:{column}\n");
        self.files.append(STDERR, text.as_bytes(), guest.effects)?;
        Err(Trap::Unreachable.into())
    }
}

/// An AssemblyScript string, which has its length in bytes just before it. Null reads as empty.
fn read_utf16(guest: &mut Guest<'_>, start: u64) -> Result<String, Ending> {
    let Some(header) = start.checked_sub(4) else { return Ok(String::new()) };
    let len = guest.read_number(header, 4)?;
    let (units, _) = guest.read(start, len)?.as_chunks();
    Ok(String::from_utf16_lossy(&units.iter().copied().map(u16::from_le_bytes).collect::<Vec<_>>()))
}
