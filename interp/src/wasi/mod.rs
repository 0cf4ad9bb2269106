//! The world that a module sees during one test: WASI over memory alone, and its other imports.
//!
//! Time and randomness are virtual. Both engines call this code.

mod guest;
mod imports;
mod process;
mod streams;

use std::collections::BTreeMap;

use ripple_core::module::{FuncId, Import, Module};
use ripple_core::outputs::{CallResult, Ending, Limit, Outputs};
use ripple_core::suite::{Number, Test};

pub use guest::{Guest, GuestMemory, NoMemory};

use crate::Limits;
use crate::effects::Space;

/// The inodes that every test starts with.
const STDIN: u32 = 0;
const STDOUT: u32 = 1;
const STDERR: u32 = 2;
const IMPORT_LOG: u32 = 3;

pub struct World {
    args: Vec<String>,
    env: Vec<String>,
    /// By inode.
    contents: Vec<Vec<u8>>,
    stdin_offset: u64,
    clock: u64,
    random: u64,
    output_left: u64,
    /// The results that the test gives each import, and how many have been used.
    import_results: BTreeMap<String, (Vec<Number>, u64)>,
}

/// One output that is made of bytes, and where their labels are kept.
pub struct Channel<'a> {
    pub space: Space,
    pub bytes: &'a [u8],
}

/// Why a WASI call did not succeed.
enum Failure {
    Errno(u16),
    End(Ending),
}

impl From<Ending> for Failure {
    fn from(ending: Ending) -> Failure {
        Failure::End(ending)
    }
}

const BAD_DESCRIPTOR: Failure = Failure::Errno(8);
const NOT_IMPLEMENTED: Failure = Failure::Errno(52);
const NOT_SEEKABLE: Failure = Failure::Errno(70);

type Call = fn(&mut World, &mut Guest<'_>, &[u64]) -> Result<(), Failure>;

/// A WASI call's parameters, with `p` for a pointer and `n` for a number, and its code.
fn find(import: &Import) -> Option<(&'static str, Call)> {
    if import.module != "wasi_snapshot_preview1" {
        return None;
    }
    Some(match import.name.as_str() {
        "args_get" => ("pp", |world, guest, args| process::strings_get(&world.args, guest, args)),
        "args_sizes_get" => {
            ("pp", |world, guest, args| process::sizes_get(&world.args, guest, args))
        }
        "environ_get" => ("pp", |world, guest, args| process::strings_get(&world.env, guest, args)),
        "environ_sizes_get" => {
            ("pp", |world, guest, args| process::sizes_get(&world.env, guest, args))
        }
        "clock_time_get" => ("nnp", World::clock_time_get),
        "random_get" => ("pn", World::random_get),
        "proc_exit" => ("n", |_, _, args| Err(Ending::Exit { status: args[0] as u32 }.into())),
        "sched_yield" => ("", |_, _, _| Ok(())),
        "fd_read" => ("npnp", World::fd_read),
        "fd_write" => ("npnp", World::fd_write),
        "fd_fdstat_get" => ("np", World::fd_fdstat_get),
        "fd_seek" => ("nnnp", |_, _, _| Err(NOT_SEEKABLE)),
        "fd_close" => ("n", |_, _, _| Ok(())),
        "fd_prestat_get" => ("np", |_, _, _| Err(BAD_DESCRIPTOR)),
        _ => ("", |_, _, _| Err(NOT_IMPLEMENTED)),
    })
}

/// A bit for each parameter of an import that only says where data is.
pub(crate) fn pointer_params(import: &Import) -> u32 {
    let params = find(import).map_or("", |(params, _)| params);
    params.match_indices('p').map(|(index, _)| 1 << index).sum()
}

impl World {
    pub fn new(test: &Test, limits: Limits) -> World {
        World {
            args: std::iter::once("main.wasm".to_owned())
                .chain(test.args.iter().cloned())
                .collect(),
            env: test.env.iter().map(|(name, value)| format!("{name}={value}")).collect(),
            contents: vec![test.stdin.to_vec(), Vec::new(), Vec::new(), Vec::new()],
            stdin_offset: 0,
            clock: 0,
            random: 0,
            output_left: limits.output,
            import_results: test
                .imports
                .iter()
                .map(|(name, results)| (name.clone(), (results.clone(), 0)))
                .collect(),
        }
    }

    /// Runs an imported function.
    pub fn call(
        &mut self,
        module: &Module,
        function: FuncId,
        args: &[u128],
        guest: &mut Guest<'_>,
    ) -> Result<Vec<u128>, Ending> {
        let import =
            module.functions[function].import.as_ref().expect("only imports call the host");
        let Some((_, call)) = find(import).filter(|(params, _)| params.len() <= args.len()) else {
            return self.call_other(import, module.signature(function), args, guest);
        };
        let args: Vec<u64> = args.iter().map(|&bits| bits as u64).collect();
        match call(self, guest, &args) {
            Ok(()) => Ok(vec![0]),
            Err(Failure::Errno(errno)) => Ok(vec![errno.into()]),
            Err(Failure::End(ending)) => Err(ending),
        }
    }

    pub fn outputs(&self, ending: Ending, results: Vec<CallResult>) -> Outputs {
        let bytes = |inode: u32| self.contents[inode as usize].as_slice().into();
        let (stdout, stderr, imports) = (bytes(STDOUT), bytes(STDERR), bytes(IMPORT_LOG));
        Outputs { ending, stdout, stderr, files: BTreeMap::new(), results, imports }
    }

    /// The streams and files, each under a name that is the same on both sides.
    pub fn channels(&self) -> BTreeMap<String, Channel<'_>> {
        let streams = [STDOUT, STDERR, IMPORT_LOG].map(|inode| {
            (
                format!("/{inode}"),
                Channel { space: Space::File(inode), bytes: &self.contents[inode as usize] },
            )
        });
        streams.into()
    }

    fn spend_output(&mut self, len: u64) -> Result<(), Ending> {
        self.output_left = self.output_left.checked_sub(len).ok_or(Limit::Output)?;
        Ok(())
    }
}
