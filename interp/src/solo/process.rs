//! One build's side of a test: a machine, and the replay that drives it if the test was recorded.

use ripple_core::suite::Test;
use ripple_core::suite::outputs::Ending;

use crate::code::SideCode;
use crate::exec::{Machine, Stop};
use crate::replay::Replay;
use crate::sandbox::Script;

pub struct Process<'a> {
    pub machine: &'a mut Machine,
    pub replay: &'a mut Option<Replay>,
}

impl Process<'_> {
    /// Gives the first instance the state that a test starts with.
    pub fn begin(&mut self, test: &Test) -> Result<(), Ending> {
        *self.replay = Replay::new(&self.machine.store.instances[0].module, test);
        self.machine.begin(0, test)
    }

    /// Whether the test can go on from the state that the last one left.
    pub fn can_resume(&self, test: &Test) -> bool {
        self.replay.as_ref().is_some_and(|replay| replay.can_resume(test))
    }

    pub fn resume(&mut self, test: &Test) {
        self.replay.iter_mut().for_each(|replay| replay.resume(self.machine, test));
    }

    /// Says whether a recording had a part left to begin.
    pub fn begin_part(&mut self) -> bool {
        self.replay.as_mut().is_some_and(|replay| replay.begin_part(self.machine))
    }

    /// Says whether a recording's JavaScript catches what would otherwise end the test.
    pub fn catch(&mut self, ending: &Ending) -> bool {
        self.replay.as_mut().is_some_and(|replay| replay.catch(self.machine, ending))
    }

    pub fn run_slow(&mut self, code: &SideCode) -> Result<(), Ending> {
        match self.replay {
            Some(replay) => replay.run_slow(self.machine, code),
            None => self.machine.run_slow(code),
        }
    }

    /// Runs the rest of a test untracked. It stops only to ask for a function to be lowered.
    pub async fn advance_script(
        &mut self,
        code: &SideCode,
        script: &mut Script<'_>,
    ) -> Result<u32, Ending> {
        loop {
            match self.run_call(code).await {
                Ok(Stop::NotLowered(function)) => return Ok(function),
                Ok(Stop::Halted) => self.machine.complete(0, script)?,
                Err(ending) if self.catch(&ending) => continue,
                Err(ending) => return Err(ending),
            }
            if !(script.is_over() && self.begin_part()) {
                self.machine.invoke(0, &script.next_call()?);
            }
        }
    }

    /// Runs the harness's current call untracked.
    pub async fn run_call(&mut self, code: &SideCode) -> Result<Stop, Ending> {
        let replay = &mut *self.replay;
        let run_slow = |machine: &mut Machine| Process { machine, replay }.run_slow(code);
        self.machine.run_untracked(code, run_slow).await
    }
}
