//! Virtual time, which passes only when the module looks at it or waits.

use super::abi::{Errno, Outcome, require, words};
use super::{Guest, World};
use crate::sandbox::{Effects, Space};

/// Every test begins at the start of the year 2000, UTC.
pub const EPOCH: u64 = 946_684_800 * 1_000_000_000;
/// The nanoseconds that a look at the clock takes.
pub const TICK: u64 = 1_000;

const SUBSCRIPTION_BYTES: usize = 48;
const EVENT_BYTES: usize = 32;
pub const MAX_SUBSCRIPTIONS: u64 = 1 << 16;
const IS_ABSOLUTE: u64 = 1;

/// A subscription of `poll_oneoff`, and the time from which it has something to report.
struct Awaited {
    event: [u64; 4],
    due: u64,
}

impl World {
    pub(super) fn clock_res_get(
        &mut self,
        guest: &mut Guest<'_>,
        [id, result]: [u64; 2],
    ) -> Outcome {
        origin(id)?;
        Ok(guest.write(result, &TICK.to_le_bytes())?)
    }

    pub(super) fn clock_time_get(
        &mut self,
        guest: &mut Guest<'_>,
        [id, _, result]: [u64; 3],
    ) -> Outcome {
        let origin = origin(id)?;
        let now = self.tick(guest.effects);
        Ok(guest.write(result, &now.saturating_add(origin).to_le_bytes())?)
    }

    /// Every descriptor is always ready. Without one, time jumps to the first deadline.
    pub(super) fn poll_oneoff(
        &mut self,
        guest: &mut Guest<'_>,
        [subscriptions, events, count, result]: [u64; 4],
    ) -> Outcome {
        require((1..=MAX_SUBSCRIPTIONS).contains(&count), Errno::Invalid)?;
        let starts = (subscriptions..).step_by(SUBSCRIPTION_BYTES).take(count as usize);
        let mut awaited =
            starts.map(|start| self.subscribe(guest, start)).collect::<Outcome<Vec<_>>>()?;
        let first = awaited.iter().map(|it| it.due).min().unwrap_or(0);
        let now = self.wait_until(first, guest.effects);
        awaited.retain(|it| it.due <= now);
        for (start, it) in (events..).step_by(EVENT_BYTES).zip(&awaited) {
            guest.write(start, &words(it.event))?;
        }
        Ok(guest.write_u32(result, awaited.len() as u64)?)
    }

    fn subscribe(&self, guest: &mut Guest<'_>, start: u64) -> Outcome<Awaited> {
        let (user_data, tag) = (guest.read_number(start, 8)?, guest.read_number(start + 8, 1)?);
        let subject = guest.read_number(start + 16, 4)?;
        let (due, ready_bytes) = match tag {
            0 => {
                let (time, origin) = (guest.read_number(start + 24, 8)?, origin(subject)?);
                match guest.read_number(start + 40, 2)? & IS_ABSOLUTE {
                    0 => (self.elapsed(guest.effects).saturating_add(time), 0),
                    _ => (time.saturating_sub(origin), 0),
                }
            }
            1 | 2 => self.descriptors.get(subject, guest.effects).map(|_| (0, 1))?,
            _ => return Err(Errno::Invalid.into()),
        };
        Ok(Awaited { event: [user_data, tag << 16, ready_bytes, 0], due })
    }

    /// Looks at the clock.
    pub(super) fn tick(&mut self, effects: &mut Effects) -> u64 {
        self.wait_until(self.clock.saturating_add(TICK), effects)
    }

    /// Gives the time after the wait.
    pub(super) fn wait_until(&mut self, due: u64, effects: &mut Effects) -> u64 {
        let now = due.max(self.elapsed(effects));
        effects.assign(Space::Clock.cell(0u32), &mut self.clock, now);
        now
    }

    pub(super) fn elapsed(&self, effects: &mut Effects) -> u64 {
        effects.read(Space::Clock.cell(0u32), self.clock);
        self.clock
    }
}

/// What a clock shows when the test begins.
fn origin(id: u64) -> Outcome<u64> {
    match id {
        0 => Ok(EPOCH),
        1..=3 => Ok(0),
        _ => Err(Errno::Invalid.into()),
    }
}
