//! The world that a module sees during one test: WASI over memory alone, and its other imports.
//!
//! Time and randomness are virtual. Both engines call this code. It knows nothing of labels, and
//! reports every piece of state that it reads or writes as [`Effects`](crate::sandbox::Effects).

mod abi;
mod calls;
mod clock;
mod component;
mod dart;
mod descriptors;
mod file_system;
mod fixtures;
mod imports;
mod live;
mod lookup;
mod metadata;
mod paths;
mod preview2;
mod process;
mod should_panic;
mod strings;
mod transfer;

use std::collections::BTreeMap;
use std::sync::Arc;

use ripple_core::suite::harness::TestBinary;
use ripple_core::suite::outputs::{CallResult, Ending, Limit, Outputs};
use ripple_core::suite::{Argument, Test};
use ripple_core::wasm::module::{DART_MAIN, FuncId, Module};

pub use calls::check_imports;
pub(crate) use calls::pointer_params;
pub(crate) use component::REQUEST_VALUES;

use self::abi::Failure;
use self::descriptors::Descriptors;
use self::file_system::{FileSystem, IMPORT_LOG, STDERR, STDOUT};
use self::should_panic::PanicExpectation;
use crate::sandbox::{Guest, Limits, Space, Span};

/// What a call costs against the step limit, with a further step for so many bytes moved.
const STEPS_PER_CALL: u64 = 64;
const BYTES_PER_STEP: u64 = 16;

pub struct World {
    args: Vec<String>,
    env: Vec<String>,
    files: FileSystem,
    descriptors: Descriptors,
    /// Nanoseconds since the test began.
    clock: u64,
    random: u64,
    /// Counted apart from the module's own steps, so that both engines stop at the same call.
    steps_left: u64,
    /// Our limit, and not the module's own maximum, has made `memory.grow` fail.
    pub(crate) was_denied_memory: bool,
    /// The results that the test gives each import, and how many have been used.
    import_results: BTreeMap<String, (Vec<Argument>, u64)>,
    live: Option<live::Live>,
    reply: Option<component::Reply>,
    handles: component::Handles,
    binary: Option<Arc<TestBinary>>,
    panic: PanicExpectation,
}

/// One output that is made of bytes, and where their labels are kept.
pub struct Channel<'a> {
    pub space: Space,
    pub bytes: &'a [u8],
}

impl Space {
    /// Whether it can only be added to, and is compared at the end as an output.
    pub(crate) fn is_output_stream(self) -> bool {
        matches!(self, Space::File(STDOUT | STDERR | IMPORT_LOG))
    }
}

impl World {
    pub fn new(test: &Test, limits: Limits) -> World {
        let imports = test.imports.iter();
        let files = FileSystem::new(test, limits.output);
        World {
            args: std::iter::once("main.wasm".to_owned()).chain(test.args.clone()).collect(),
            env: test.env.iter().map(|(name, value)| format!("{name}={value}")).collect(),
            descriptors: Descriptors::new(files.preopened()),
            files,
            clock: 0,
            random: 0,
            was_denied_memory: false,
            steps_left: limits.steps,
            import_results: imports.map(|(name, it)| (name.clone(), (it.clone(), 0))).collect(),
            live: test.live_imports.as_ref().map(live::Live::new),
            reply: None,
            handles: component::Handles::default(),
            binary: test.binary.clone(),
            panic: PanicExpectation::of(test),
        }
    }

    /// Runs an imported function. One that has a callback gives a request: see [`World::resume`].
    pub fn call(
        &mut self,
        module: &Module,
        function: FuncId,
        args: &[u128],
        guest: &mut Guest<'_>,
    ) -> Result<Vec<u128>, Ending> {
        let import =
            module.functions[function].import.as_ref().expect("only imports call the host");
        let signature = module.signature(function);
        if let Some(imported) = module.imported(function) {
            self.panic.clear_mark(module, guest)?;
            let results = self.call_component(import, imported, args, guest)?;
            return self.charge(guest).map(|()| results);
        }
        let Some(call) = calls::find(import) else {
            if let Some(result) =
                dart::call_math(import, signature, args).filter(|_| module.command() == DART_MAIN)
            {
                return Ok(vec![result]);
            }
            return self.call_other(import, signature, args, guest);
        };
        call.check(import, signature).map_err(|cause| Ending::Stuck { cause })?;
        self.panic.clear_mark(module, guest)?;
        let errno = match (call.run)(self, guest, args) {
            Ok(()) => 0,
            Err(Failure::Errno(errno)) => errno as u128,
            // The adapter that a component has for preview 1 tells only success from failure.
            Err(Failure::End(Ending::Exit { status: 1.. })) if module.component.is_some() => {
                return Err(Ending::Exit { status: 1 });
            }
            Err(Failure::End(ending)) => return Err(ending),
        };
        self.charge(guest).map(|()| vec![errno])
    }

    /// The test's own arguments, without the program's name.
    pub(super) fn arguments(&self) -> &[String] {
        &self.args[1..]
    }

    fn charge(&mut self, guest: &mut Guest<'_>) -> Result<(), Ending> {
        let steps = STEPS_PER_CALL + guest.take_bytes_moved() / BYTES_PER_STEP;
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(Limit::Steps)?;
        Ok(())
    }

    pub fn outputs(&self, ending: Ending, results: Vec<CallResult>) -> Outputs {
        let [stdout, stderr, imports] =
            [STDOUT, STDERR, IMPORT_LOG].map(|inode| self.files[inode].contents.share());
        let binary = self.binary.as_ref();
        let stdout = binary.map(|it| it.harness.without_chatter(&stdout)).unwrap_or(stdout);
        let ending = self.panic.judge(ending, &stdout, &stderr);
        // Two builds that both die for want of memory have not been shown to agree.
        let is_starved = self.was_denied_memory && ending != Ending::SUCCESS;
        let ending = if is_starved { Limit::Memory.into() } else { ending };
        let (files, has_assertions) =
            (self.files.changes(), binary.is_some_and(|it| it.has_assertions));
        Outputs { ending, stdout, stderr, files, results, imports, has_assertions }
    }

    /// The streams and files, each under a name that is the same on both sides.
    pub fn channels(&self) -> BTreeMap<String, Channel<'_>> {
        let streams = [STDOUT, STDERR, IMPORT_LOG].map(|inode| (format!("/{inode}"), inode));
        let channel =
            |inode| Channel { space: Space::File(inode), bytes: &self.files[inode].contents };
        let named = self.files.listing().into_iter().chain(streams);
        named.map(|(name, inode)| (name, channel(inode))).collect()
    }

    /// The cells that decide whether a channel exists, which file it is, and how long that is.
    pub fn outline(&self, channel: &str) -> Vec<Span> {
        self.files.outline(channel)
    }
}
