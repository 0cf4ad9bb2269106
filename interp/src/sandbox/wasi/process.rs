//! Arguments, the environment, random bytes and the end of the process.

use ripple_core::suite::outputs::Ending;

use super::abi::{Errno, Outcome};
use super::{Guest, World};
use crate::sandbox::{Effects, Space};

impl World {
    pub(super) fn args_sizes_get(&mut self, guest: &mut Guest<'_>, targets: [u64; 2]) -> Outcome {
        give_sizes(&self.args, guest, targets)
    }

    pub(super) fn args_get(&mut self, guest: &mut Guest<'_>, targets: [u64; 2]) -> Outcome {
        give_strings(&self.args, guest, targets)
    }

    pub(super) fn environ_sizes_get(
        &mut self,
        guest: &mut Guest<'_>,
        targets: [u64; 2],
    ) -> Outcome {
        give_sizes(&self.env, guest, targets)
    }

    pub(super) fn environ_get(&mut self, guest: &mut Guest<'_>, targets: [u64; 2]) -> Outcome {
        give_strings(&self.env, guest, targets)
    }

    pub(super) fn random_get(&mut self, guest: &mut Guest<'_>, [start, len]: [u64; 2]) -> Outcome {
        let mut random = fastrand::Rng::with_seed(self.random);
        random.fill(guest.overwrite(start, len)?);
        self.draw(guest.effects, |state| *state = random);
        Ok(())
    }

    /// Takes numbers from the test's one sequence of them.
    pub(super) fn draw<T>(
        &mut self,
        effects: &mut Effects,
        take: impl FnOnce(&mut fastrand::Rng) -> T,
    ) -> T {
        let (cell, mut random) = (Space::Random.cell(0u32), fastrand::Rng::with_seed(self.random));
        effects.read(cell, self.random);
        let drawn = take(&mut random);
        effects.assign(cell, &mut self.random, random.get_seed());
        drawn
    }

    pub(super) fn proc_exit(&mut self, _: &mut Guest<'_>, [status]: [u64; 1]) -> Outcome {
        Err(Ending::Exit { status: status as u32 }.into())
    }

    pub(super) fn proc_raise(&mut self, _: &mut Guest<'_>, []: [u64; 0]) -> Outcome {
        Err(Errno::NotSupported.into())
    }

    pub(super) fn sched_yield(&mut self, _: &mut Guest<'_>, []: [u64; 0]) -> Outcome {
        Ok(())
    }
}

fn give_sizes(strings: &[String], guest: &mut Guest<'_>, [count, size]: [u64; 2]) -> Outcome {
    guest.write_u32(count, strings.len() as u64)?;
    Ok(guest.write_u32(size, strings.iter().map(|string| string.len() as u64 + 1).sum())?)
}

fn give_strings(strings: &[String], guest: &mut Guest<'_>, [list, mut next]: [u64; 2]) -> Outcome {
    for (pointer, string) in (list..).step_by(4).zip(strings) {
        guest.write_u32(pointer, next)?;
        guest.write(next, &[string.as_bytes(), &[0]].concat())?;
        next += string.len() as u64 + 1;
    }
    Ok(())
}
