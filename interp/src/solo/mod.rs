//! One build, run by itself with nothing tracked.

mod debugger;
mod process;

use std::sync::Arc;

use ripple_core::instrument::probes::{CoverageBitmap, Marks, Probes};
use ripple_core::suite::Test;
use ripple_core::suite::outputs::{Ending, Outputs};
use ripple_core::wasm::module::{FuncId, Module};
use ripple_core::{Both, Side};

pub(crate) use self::debugger::{Debugger, Snapshot};
pub(crate) use self::process::{Lowerer, Process, Untracked};
use crate::code::{self, Code, SideCode};
use crate::exec::Machine;
use crate::replay::Replay;
use crate::sandbox::{GuestMemory, Invocation, Limits, Script, play};
use crate::store::Memory;

/// Keeps its lowered code and its memory from one test to the next.
pub struct Solo {
    code: Code,
    machine: Machine,
    replay: Option<Replay>,
}

impl Solo {
    pub fn new(module: &Arc<Module>, limits: Limits) -> Solo {
        let mut solo = Solo { code: Code::default(), machine: Machine::new(limits), replay: None };
        solo.machine.add(module, |_| None);
        solo
    }

    pub async fn run(&mut self, test: &Test) -> Outputs {
        let module = self.machine.store.instances[0].module.clone();
        let mut script = Script::new(&module, test);
        let ending = match self.begin(test) {
            Ok(()) => play(&mut Untracked(self), &mut script).await,
            Err(ending) => ending,
        };
        self.machine.world.outputs(ending, script.take_results())
    }

    /// The module must be that of the probes, if there are any.
    pub(crate) async fn run_probed(
        &mut self,
        test: &Test,
        probes: Option<&Probes>,
    ) -> (Outputs, Marks) {
        self.machine.bitmap =
            probes.map(|probes| CoverageBitmap::new(&probes.probe_map)).unwrap_or_default();
        let outputs = self.run(test).await;
        let bitmap = std::mem::take(&mut self.machine.bitmap);
        let marks = probes.and_then(|probes| {
            let memory = &mut self.machine.store.memories[probes.memory?];
            Some(probes.marks(bitmap, memory.bytes(0, probes.used_bytes()).ok()?))
        });
        // A large memory is handed back now, since the same test may run elsewhere next.
        if self.replay.is_none() {
            self.machine.store.memories.values_mut().for_each(Memory::reset);
        }
        (outputs, marks.unwrap_or_default())
    }

    fn begin(&mut self, test: &Test) -> Result<(), Ending> {
        let mut process = self.process().0;
        if !process.can_resume(test) {
            return process.begin(test);
        }
        process.resume(test);
        Ok(())
    }

    pub(crate) fn set_step_limit(&mut self, steps: u64) {
        self.machine.limits.steps = steps;
    }

    /// The steps that the last test took.
    pub fn steps(&self) -> u64 {
        self.machine.steps.max(0) as u64
    }

    /// Instantiates a further module, up to its start function. Its imports may name the exports of
    /// earlier instances, of which the first is number 0.
    pub fn link(
        &mut self,
        module: &Arc<Module>,
        instance_named: impl Fn(&str) -> Option<usize>,
    ) -> Result<usize, Ending> {
        let instance = self.machine.add(module, instance_named);
        self.machine.begin(instance, &Test::default()).map(|()| instance)
    }

    /// Calls one function of a linked instance, in the state that earlier calls left.
    pub async fn call(
        &mut self,
        instance: usize,
        function: FuncId,
        args: &[u128],
    ) -> Result<Vec<u128>, Ending> {
        self.machine
            .invoke(instance, &Invocation { function: Some(function), args: args.to_vec() });
        Untracked(self).finish_call().await?;
        Ok(self.machine.results(instance, function))
    }
}

impl Lowerer for Solo {
    fn process(&mut self) -> (Process<'_>, &SideCode) {
        (Process { machine: &mut self.machine, replay: &mut self.replay }, &self.code.sides.old)
    }

    fn lower(&mut self, function: u32) {
        let entry =
            code::lower(&mut self.code, Both::only(Side::Old, self.machine.source(function)), None);
        self.machine.store.functions[function as usize].entry = entry.old.unwrap_or_default();
    }
}
