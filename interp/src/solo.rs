//! One build, run by itself with nothing tracked.

use std::convert::Infallible;
use std::sync::Arc;

use ripple_core::instrument::probes::{CoverageBitmap, Probes};
use ripple_core::suite::Test;
use ripple_core::suite::outputs::{Ending, Outputs, Trap};
use ripple_core::wasm::module::{FuncId, Module};
use ripple_core::{Both, Side};

use crate::code::{self, Code, Instr, Op, SideCode};
use crate::engine::Run;
use crate::exec::{self, Context, Exit, Fault, Flow, Lane, Machine, Mode, Via};
use crate::script::{Invocation, Script};
use crate::wasi::GuestMemory;
use crate::{Limits, pause};

/// Steps between two pauses: about a millisecond's worth.
pub(crate) const SLICE: i64 = 1 << 20;

/// Keeps its lowered code and its memory from one test to the next.
pub struct Solo {
    code: Code,
    machine: Machine,
}

impl Solo {
    pub fn new(module: &Arc<Module>, limits: Limits) -> Solo {
        let mut solo = Solo { code: Code::default(), machine: Machine::new(limits) };
        solo.machine.add(module, |_| None);
        solo
    }

    pub async fn run(&mut self, test: &Test) -> Outputs {
        let module = self.machine.store.instances[0].module.clone();
        let mut script = Script::new(&module, test);
        let Err(ending) = self.play(test, &mut script).await;
        self.machine.world.outputs(ending, script.take_results())
    }

    /// The module must be that of the probes, if there are any.
    pub(crate) async fn run_probed(&mut self, test: &Test, probes: Option<&Probes>) -> Run {
        self.machine.bitmap =
            probes.map(|probes| CoverageBitmap::new(&probes.probe_map)).unwrap_or_default();
        let outputs = self.run(test).await;
        let bitmap = std::mem::take(&mut self.machine.bitmap);
        let marks = probes.and_then(|probes| {
            let memory = &mut self.machine.store.memories[probes.memory?];
            Some(probes.marks(bitmap, memory.bytes(0, probes.used_bytes()).ok()?))
        });
        Run { outputs, marks: marks.unwrap_or_default(), steps: self.steps() }
    }

    async fn play(&mut self, test: &Test, script: &mut Script<'_>) -> Result<Infallible, Ending> {
        match self.machine.can_resume(test) {
            true => self.machine.resume(test),
            false => self.machine.begin(0, test)?,
        }
        loop {
            let function = self.machine.advance_script(&self.code.sides.old, script).await?;
            self.lower(function);
        }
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
        while let Some(callee) = self.machine.advance(&self.code.sides.old).await? {
            self.lower(callee);
        }
        Ok(self.machine.results(instance, function))
    }

    fn lower(&mut self, function: u32) {
        let entry =
            code::lower(&mut self.code, Both::only(Side::Old, self.machine.source(function)), None);
        self.machine.store.functions[function as usize].entry = entry.old.unwrap_or_default();
    }
}

impl Machine {
    /// Runs the rest of a test untracked. It stops only to ask for a function to be lowered.
    pub(crate) async fn advance_script(
        &mut self,
        code: &SideCode,
        script: &mut Script<'_>,
    ) -> Result<u32, Ending> {
        loop {
            match self.advance(code).await {
                Ok(Some(function)) => return Ok(function),
                Ok(None) if self.begin_part() => continue,
                Ok(None) => self.complete(0, script)?,
                Err(ending) if self.catch(&ending) => continue,
                Err(ending) => return Err(ending),
            }
            self.invoke(0, &script.next_call()?);
        }
    }

    /// The same for the harness's current call, which gives nothing once it has returned.
    async fn advance(&mut self, code: &SideCode) -> Result<Option<u32>, Ending> {
        self.effects.restart(false);
        let mut next_pause = self.steps + SLICE;
        loop {
            match run_untracked(self, code) {
                Exit::Halted => return Ok(None),
                Exit::Fault => match self.fault.take().expect("the lane has noted it") {
                    Fault::NotLowered(function) => return Ok(Some(function)),
                    fault => self.recover(fault)?,
                },
                Exit::Rare => self.run_rare(code)?,
                _ => self.check_steps()?,
            }
            if self.steps > next_pause {
                next_pause = self.steps + SLICE;
                pause().await;
            }
        }
    }
}

#[inline(never)]
fn run_untracked(machine: &mut Machine, code: &SideCode) -> Exit {
    let slot = machine.slot;
    let lane = Lane::new(machine, code, SLICE);
    let mut mode = Untracked { instr: &lane.code[slot], lane, slot };
    let exit = exec::run(&mut mode);
    let Untracked { lane, slot, .. } = mode;
    lane.close();
    machine.slot = slot;
    exit
}

struct Untracked<'a> {
    lane: Lane<'a>,
    slot: usize,
    instr: &'a Instr,
}

impl Untracked<'_> {
    #[inline(always)]
    fn go_to(&mut self, slot: usize) -> Flow {
        self.slot = slot;
        if self.lane.fuel < 0 { Err(Exit::Paused) } else { Ok(()) }
    }

    #[inline(always)]
    fn next(&mut self) -> Flow {
        self.slot += 1;
        Ok(())
    }

    #[inline(always)]
    fn give(&mut self, value: u64) -> Flow {
        self.lane.set(self.instr.dst, value);
        self.next()
    }
}

impl Mode for Untracked<'_> {
    /// A value is stored at once, so that no instruction has to jump to a shared ending.
    type Values = ();

    #[inline(always)]
    fn fetch(&mut self) -> Result<Op, Exit> {
        self.instr = &self.lane.code[self.slot];
        Ok(self.instr.op)
    }

    #[inline(always)]
    fn evaluate(&mut self, operator: impl Fn(u64, u64) -> Result<u64, Trap>) -> Flow {
        self.give(self.lane.evaluate(self.instr, operator)?)
    }

    #[inline(always)]
    fn assign(&mut self, (): ()) {}

    #[inline(always)]
    fn take(&mut self) -> Flow {
        self.give(self.lane.second(self.instr))
    }

    #[inline(always)]
    fn select(&mut self) {
        let _ = self.give(self.lane.selected(self.instr));
    }

    #[inline(always)]
    fn load<const N: usize>(&mut self, is_indexed: bool, extend: impl Fn([u8; N]) -> u64) -> Flow {
        let bytes = *self.lane.bytes(self.lane.address(self.instr, is_indexed))?;
        self.give(extend(bytes))
    }

    #[inline(always)]
    fn store<const N: usize>(&mut self) -> Flow {
        *self.lane.bytes::<N>(self.lane.address(self.instr, false))? = self.lane.stored(self.instr);
        self.next()
    }

    #[inline(always)]
    fn mark(&mut self) -> Flow {
        *self.lane.marked(self.instr).ok_or(Exit::Rare)? = self.lane.get(self.instr.b) as u8;
        self.next()
    }

    #[inline(always)]
    fn global_get(&mut self) -> Flow {
        self.give(self.lane.globals[self.instr.x as usize])
    }

    #[inline(always)]
    fn global_set(&mut self) {
        self.lane.globals[self.instr.x as usize] = self.lane.second_with_y(self.instr);
        self.slot += 1;
    }

    #[inline(always)]
    fn jump_if(&mut self, test: impl Fn(u64, u64) -> bool) -> Flow {
        if !test(self.lane.get(self.instr.a), self.lane.second_with_x(self.instr)) {
            return self.next();
        }
        let target = self.lane.branch(self.instr);
        self.go_to(target)
    }

    #[inline(always)]
    fn jump(&mut self) -> Flow {
        let target = self.lane.jump(self.instr);
        self.go_to(target)
    }

    #[inline(always)]
    fn switch(&mut self) -> Flow {
        self.instr = &self.lane.code[self.lane.case(self.instr, self.slot)];
        self.jump()
    }

    #[inline(always)]
    fn split(&mut self) -> Flow {
        self.jump()
    }

    #[inline(always)]
    fn call(&mut self, via: Via, is_tail: bool) -> Flow {
        let callee = self.lane.callee(self.instr, via)?;
        self.lane.enter(self.slot, callee, is_tail, Context::default());
        self.go_to(callee.slot as usize)
    }

    #[inline(always)]
    fn leave(&mut self) -> Flow {
        let result = self.lane.second(self.instr);
        let call = self.lane.leave(self.slot);
        self.lane.set(self.lane.code[call].dst, result);
        self.go_to(call + 1)
    }

    #[inline(always)]
    fn vector(&mut self) -> Flow {
        self.lane.vector(self.instr);
        self.next()
    }

    #[inline(always)]
    fn fault(&self, fault: Fault) -> Exit {
        self.lane.fail(fault)
    }
}
