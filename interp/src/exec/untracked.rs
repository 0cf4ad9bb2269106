//! The mode that runs one build and tracks nothing.

use ripple_core::pause;
use ripple_core::suite::outputs::{Ending, Trap};

use super::{Context, ExecState, Exit, Fault, Flow, Machine, Mode, Via};
use crate::code::{Instr, Op, SideCode};

/// Steps between two pauses: about a millisecond's worth.
pub const SLICE: i64 = 1 << 20;

/// Why a machine stopped although its test has not ended.
pub enum Stop {
    /// The harness's call has returned.
    Halted,
    /// It calls this function, which has to be lowered first.
    NotLowered(u32),
}

impl Machine {
    /// Runs the harness's current call. `run_slow` stands in for [`Machine::run_slow`].
    pub async fn run_untracked(
        &mut self,
        code: &SideCode,
        mut run_slow: impl FnMut(&mut Machine) -> Result<(), Ending>,
    ) -> Result<Stop, Ending> {
        self.effects.restart(false);
        let mut next_pause = self.steps + SLICE;
        loop {
            match run_slice(self, code) {
                Exit::Halted => return Ok(Stop::Halted),
                Exit::Fault => match self.fault.take().expect("a fault is noted with its exit") {
                    Fault::NotLowered(function) => return Ok(Stop::NotLowered(function)),
                    fault => self.recover(fault)?,
                },
                Exit::Slow => run_slow(self)?,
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
fn run_slice(machine: &mut Machine, code: &SideCode) -> Exit {
    let slot = machine.slot;
    let state = ExecState::new(machine, code, SLICE);
    let mut mode = Untracked { instr: &state.code[slot], state, slot };
    let exit = super::run(&mut mode);
    let Untracked { state, slot, .. } = mode;
    state.close();
    machine.slot = slot;
    exit
}

struct Untracked<'a> {
    state: ExecState<'a>,
    slot: usize,
    instr: &'a Instr,
}

impl Untracked<'_> {
    #[inline(always)]
    fn go_to(&mut self, slot: usize) -> Flow {
        self.slot = slot;
        if self.state.fuel < 0 { Err(Exit::Paused) } else { Ok(()) }
    }

    #[inline(always)]
    fn next(&mut self) -> Flow {
        self.slot += 1;
        Ok(())
    }

    #[inline(always)]
    fn give(&mut self, value: u64) -> Flow {
        self.state.set(self.instr.dst, value);
        self.next()
    }
}

impl Mode for Untracked<'_> {
    /// A value is stored at once, so that no instruction has to jump to a shared ending.
    type Values = ();

    #[inline(always)]
    fn fetch(&mut self) -> Result<Op, Exit> {
        self.instr = &self.state.code[self.slot];
        Ok(self.instr.op)
    }

    #[inline(always)]
    fn evaluate(&mut self, operator: impl Fn(u64, u64) -> Result<u64, Trap>) -> Flow {
        self.give(self.state.evaluate(self.instr, operator)?)
    }

    #[inline(always)]
    fn assign(&mut self, (): ()) {}

    #[inline(always)]
    fn take(&mut self) -> Flow {
        self.give(self.state.second(self.instr))
    }

    #[inline(always)]
    fn select(&mut self) {
        let _ = self.give(self.state.selected(self.instr));
    }

    #[inline(always)]
    fn load<const N: usize>(&mut self, is_indexed: bool, extend: impl Fn([u8; N]) -> u64) -> Flow {
        let bytes = *self.state.bytes(self.state.address(self.instr, is_indexed))?;
        self.give(extend(bytes))
    }

    #[inline(always)]
    fn store<const N: usize>(&mut self) -> Flow {
        *self.state.bytes::<N>(self.state.address(self.instr, false))? =
            self.state.stored(self.instr);
        self.next()
    }

    #[inline(always)]
    fn probe_store(&mut self) -> Flow {
        *self.state.probe_byte(self.instr).ok_or(Exit::Slow)? = self.state.get(self.instr.b) as u8;
        self.next()
    }

    #[inline(always)]
    fn global_get(&mut self) -> Flow {
        self.give(self.state.globals[self.instr.x as usize])
    }

    #[inline(always)]
    fn global_set(&mut self) {
        self.state.globals[self.instr.x as usize] = self.state.second_with_y(self.instr);
        self.slot += 1;
    }

    #[inline(always)]
    fn jump_if(&mut self, test: impl Fn(u64, u64) -> bool) -> Flow {
        if !test(self.state.get(self.instr.a), self.state.second_with_x(self.instr)) {
            return self.next();
        }
        let target = self.state.branch(self.instr);
        self.go_to(target)
    }

    #[inline(always)]
    fn jump(&mut self) -> Flow {
        let target = self.state.jump(self.instr);
        self.go_to(target)
    }

    #[inline(always)]
    fn switch(&mut self) -> Flow {
        self.instr = &self.state.code[self.state.case(self.instr, self.slot)];
        self.jump()
    }

    #[inline(always)]
    fn split(&mut self) -> Flow {
        self.jump()
    }

    #[inline(always)]
    fn call(&mut self, via: Via, is_tail: bool) -> Flow {
        let callee = self.state.callee(self.instr, via)?;
        self.state.enter(self.slot, callee, is_tail, Context::default());
        self.go_to(callee.slot as usize)
    }

    #[inline(always)]
    fn leave(&mut self) -> Flow {
        let result = self.state.second(self.instr);
        let call = self.state.leave(self.slot);
        self.state.set(self.state.code[call].dst, result);
        self.go_to(call + 1)
    }

    #[inline(always)]
    fn vector(&mut self) -> Flow {
        self.state.vector(self.instr);
        self.next()
    }

    #[inline(always)]
    fn fault(&self, fault: Fault) -> Exit {
        self.state.fail(fault)
    }
}
