//! How long a search may go on.

use std::time::Duration;

/// A search ends at whichever of its limits comes first.
#[derive(Clone, Copy)]
pub struct Budget {
    /// The most candidates to try.
    pub runs: u32,
    time: Duration,
    start: Duration,
    /// The time since any fixed moment.
    now: fn() -> Duration,
}

impl Budget {
    pub fn new(runs: Option<u32>, time: Option<Duration>, now: fn() -> Duration) -> Budget {
        let (runs, time) = (runs.unwrap_or(u32::MAX), time.unwrap_or(Duration::MAX));
        Budget { runs, time, start: now(), now }
    }

    /// The same budget, with its time counted from now.
    pub fn restarted(self) -> Budget {
        Budget { start: (self.now)(), ..self }
    }

    /// For the first of several searches that are still to come, once `spent` runs have been made.
    pub fn share(self, searches: usize, spent: u32) -> Budget {
        let searches = searches.max(1) as u32;
        let runs = self.runs.saturating_sub(spent).div_ceil(searches);
        Budget { runs, time: self.time_left() / searches, ..self.restarted() }
    }

    pub fn has_time(&self) -> bool {
        !self.time_left().is_zero()
    }

    fn time_left(&self) -> Duration {
        self.time.saturating_sub((self.now)().saturating_sub(self.start))
    }
}
