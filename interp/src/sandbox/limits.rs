//! How much one build may use in one test.

/// A build that goes on for this many steps more than the other may never end.
pub const RUNAWAY_STEPS: u64 = 100_000_000;
const RUNAWAY_FACTOR: u64 = 1_000;
/// Past this many, which take seconds, a smaller factor is enough.
pub const LONG_RUNAWAY_STEPS: u64 = 10_000_000_000;
const LONG_RUNAWAY_FACTOR: u64 = 20;

/// The steps after which a build counts as a runaway, if the other one ended after `steps`.
pub fn runaway_limit(steps: u64) -> u64 {
    let if_short = steps.saturating_mul(RUNAWAY_FACTOR).clamp(RUNAWAY_STEPS, LONG_RUNAWAY_STEPS);
    if_short.max(steps.saturating_mul(LONG_RUNAWAY_FACTOR))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Wasm instructions. One that moves many bytes counts once more for every sixteen.
    pub steps: u64,
    /// Bytes that `memory.grow` may bring each memory to.
    pub memory: u64,
    pub call_depth: u32,
    /// Bytes written to streams and files, in all.
    pub output: u64,
    /// For how many steps `check` follows values, once a test has reached a change. The rest of the
    /// test runs on the fast engine. `u64::MAX` follows every test to its end.
    pub tracked_steps: u64,
    /// Follows a test to its end all the same, so that `tracked_steps` bounds only the labels.
    pub tracks_to_end: bool,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            steps: 10_000_000_000,
            memory: 512 << 20,
            call_depth: 250_000,
            output: 64 << 20,
            tracked_steps: 10_000_000,
            tracks_to_end: false,
        }
    }
}

impl Limits {
    /// A test binary's own tests are known to end, and some run for seconds as compiled code.
    pub fn default_for(are_own_tests: bool) -> Limits {
        let usual = Limits::default();
        Limits { steps: if are_own_tests { 1_000_000_000_000 } else { usual.steps }, ..usual }
    }
}
