//! One build's side of a test: a machine, and the replay that drives it if the test was recorded.

use ripple_core::suite::Test;
use ripple_core::suite::outputs::Ending;

use crate::code::SideCode;
use crate::exec::{Machine, Stop};
use crate::replay::Replay;
use crate::sandbox::{Executor, Script};

/// Owns a process and its code, which grows as functions are first called.
pub trait Lowerer {
    fn process(&mut self) -> (Process<'_>, &SideCode);
    fn lower(&mut self, function: u32);
}

/// Runs one build with nothing tracked.
pub struct Untracked<'a, Owner>(pub &'a mut Owner);

impl<Owner: Lowerer> Untracked<'_, Owner> {
    /// Runs the harness's current call until it has returned.
    pub async fn finish_call(&mut self) -> Result<(), Ending> {
        while let (mut process, code) = self.0.process()
            && let Stop::NotLowered(function) = process.run_call(code).await?
        {
            self.0.lower(function);
        }
        Ok(())
    }
}

impl<'a, Owner: Lowerer> Executor<Script<'a>> for Untracked<'_, Owner> {
    type Stop = Ending;

    async fn run_call(&mut self, _: &mut Script<'a>) -> Result<(), Ending> {
        loop {
            match self.finish_call().await {
                Err(ending) if self.0.process().0.catch(&ending) => {}
                outcome => return outcome,
            }
        }
    }

    fn complete_call(&mut self, script: &mut Script<'a>) -> Result<(), Ending> {
        self.0.process().0.machine.complete(0, script)
    }

    fn start_call(&mut self, script: &mut Script<'a>) -> Result<(), Ending> {
        let mut process = self.0.process().0;
        if !(script.is_over() && process.begin_part()) {
            process.machine.invoke(0, &script.next_call()?);
        }
        Ok(())
    }
}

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

    async fn run_call(&mut self, code: &SideCode) -> Result<Stop, Ending> {
        let replay = &mut *self.replay;
        let run_slow = |machine: &mut Machine| Process { machine, replay }.run_slow(code);
        self.machine.run_untracked(code, run_slow).await
    }
}
