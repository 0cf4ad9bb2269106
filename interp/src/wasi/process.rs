//! Arguments, the environment, the clock and random bytes.

use super::{Failure, Guest, World};
use crate::effects::Space;

/// The clock moves only when it is read, by this many nanoseconds.
const TICK: u64 = 1_000;

pub(super) fn sizes_get(
    strings: &[String],
    guest: &mut Guest<'_>,
    args: &[u64],
) -> Result<(), Failure> {
    let total: usize = strings.iter().map(|string| string.len() + 1).sum();
    guest.write(args[0], &(strings.len() as u32).to_le_bytes())?;
    Ok(guest.write(args[1], &(total as u32).to_le_bytes())?)
}

pub(super) fn strings_get(
    strings: &[String],
    guest: &mut Guest<'_>,
    args: &[u64],
) -> Result<(), Failure> {
    let mut next = args[1];
    for (pointer, string) in (args[0]..).step_by(4).zip(strings) {
        guest.write(pointer, &(next as u32).to_le_bytes())?;
        guest.write(next, &[string.as_bytes(), &[0]].concat())?;
        next += string.len() as u64 + 1;
    }
    Ok(())
}

impl World {
    pub(super) fn clock_time_get(
        &mut self,
        guest: &mut Guest<'_>,
        args: &[u64],
    ) -> Result<(), Failure> {
        let (cell, now) = (Space::Clock.cell(0u32), self.clock + TICK);
        guest.effects.read(cell, self.clock);
        guest.effects.assign(cell, &mut self.clock, now);
        Ok(guest.write(args[2], &now.to_le_bytes())?)
    }

    pub(super) fn random_get(
        &mut self,
        guest: &mut Guest<'_>,
        args: &[u64],
    ) -> Result<(), Failure> {
        let cell = Space::Random.cell(0u32);
        guest.effects.read(cell, self.random);
        let mut random = fastrand::Rng::with_seed(self.random);
        let mut bytes = guest.read(args[0], args[1])?.to_vec();
        random.fill(&mut bytes);
        guest.effects.assign(cell, &mut self.random, random.get_seed());
        Ok(guest.write(args[0], &bytes)?)
    }
}
