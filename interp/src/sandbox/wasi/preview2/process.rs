//! Arguments, the environment, time and randomness.

use ripple_core::suite::outputs::Limit;

use super::{Descriptor, Guest, Value, World, datetime};
use crate::sandbox::wasi::abi::{Errno, Outcome, require};
use crate::sandbox::wasi::clock::{EPOCH, MAX_SUBSCRIPTIONS, TICK};

/// The guest must hold them all at once, so more would only use up the host's memory first.
const MOST_RANDOM_BYTES: u64 = 1 << 28;

impl World {
    pub(super) fn get_arguments(&mut self, _: &mut Guest<'_>, []: [u64; 0]) -> Outcome<Value> {
        Ok(Value::Items(self.args.iter().map(|arg| Value::text(arg)).collect()))
    }

    pub(super) fn get_environment(&mut self, _: &mut Guest<'_>, []: [u64; 0]) -> Outcome<Value> {
        let pairs = self.env.iter().filter_map(|variable| variable.split_once('='));
        let pairs = pairs.map(|(name, value)| Value::Items([name, value].map(Value::text).into()));
        Ok(Value::Items(pairs.collect()))
    }

    /// `exit` takes a result, whose cases are 0 and 1.
    pub(super) fn exit(&mut self, guest: &mut Guest<'_>, [status]: [u64; 1]) -> Outcome {
        self.proc_exit(guest, [status & 0xff])
    }

    pub(super) fn monotonic_now(&mut self, guest: &mut Guest<'_>, []: [u64; 0]) -> Outcome<Value> {
        Ok(Value::Bits(self.tick(guest.effects)))
    }

    pub(super) fn monotonic_resolution(
        &mut self,
        _: &mut Guest<'_>,
        []: [u64; 0],
    ) -> Outcome<Value> {
        Ok(Value::Bits(TICK))
    }

    pub(super) fn wall_now(&mut self, guest: &mut Guest<'_>, []: [u64; 0]) -> Outcome<Value> {
        Ok(datetime(self.tick(guest.effects).saturating_add(EPOCH)))
    }

    pub(super) fn wall_resolution(&mut self, _: &mut Guest<'_>, []: [u64; 0]) -> Outcome<Value> {
        Ok(datetime(TICK))
    }

    pub(super) fn subscribe_instant(
        &mut self,
        guest: &mut Guest<'_>,
        [due]: [u64; 1],
    ) -> Outcome<Value> {
        self.new_handle(Descriptor::default(), due, guest.effects)
    }

    pub(super) fn subscribe_duration(
        &mut self,
        guest: &mut Guest<'_>,
        [wait]: [u64; 1],
    ) -> Outcome<Value> {
        let due = self.elapsed(guest.effects).saturating_add(wait);
        self.subscribe_instant(guest, [due])
    }

    /// It takes time, so that a guest which only asks again and again gets to its deadline.
    pub(super) fn is_ready(
        &mut self,
        guest: &mut Guest<'_>,
        [pollable]: [u64; 1],
    ) -> Outcome<Value> {
        let due = self.held_by(pollable, guest.effects)?;
        Ok(Value::Bits((due <= self.tick(guest.effects)).into()))
    }

    pub(super) fn block(&mut self, guest: &mut Guest<'_>, [pollable]: [u64; 1]) -> Outcome {
        let due = self.held_by(pollable, guest.effects)?;
        self.wait_until(due, guest.effects);
        Ok(())
    }

    pub(super) fn poll(
        &mut self,
        guest: &mut Guest<'_>,
        [start, count]: [u64; 2],
    ) -> Outcome<Value> {
        require((1..=MAX_SUBSCRIPTIONS).contains(&count), Errno::Invalid)?;
        let deadlines = (0..count).map(|index| {
            let pollable = guest.read_number(start + 4 * index, 4)?;
            self.held_by(pollable, guest.effects)
        });
        let deadlines = deadlines.collect::<Outcome<Vec<_>>>()?;
        let now = self.wait_until(deadlines.iter().copied().min().unwrap_or(0), guest.effects);
        let ready = (0..).zip(deadlines).filter(|&(_, due)| due <= now);
        Ok(Value::Items(ready.map(|(index, _)| Value::Bits(index)).collect()))
    }

    pub(super) fn random_bytes(
        &mut self,
        guest: &mut Guest<'_>,
        [len]: [u64; 1],
    ) -> Outcome<Value> {
        if len > MOST_RANDOM_BYTES {
            return Err(Limit::Memory.into());
        }
        let mut bytes = vec![0; len as usize];
        self.draw(guest.effects, |random| random.fill(&mut bytes));
        Ok(Value::Bytes(bytes, None))
    }

    pub(super) fn random_number(&mut self, guest: &mut Guest<'_>, []: [u64; 0]) -> Outcome<Value> {
        Ok(Value::Bits(self.draw(guest.effects, |random| random.u64(..))))
    }

    pub(super) fn random_seed(&mut self, guest: &mut Guest<'_>, []: [u64; 0]) -> Outcome<Value> {
        Ok(Value::numbers(self.draw(guest.effects, |random| [random.u64(..), random.u64(..)])))
    }
}
