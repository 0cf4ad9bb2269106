//! How much one build may use in one test.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Wasm instructions. One that moves many bytes counts once more for every sixteen.
    pub steps: u64,
    /// Bytes that `memory.grow` may bring each memory to.
    pub memory: u64,
    pub call_depth: u32,
    /// Bytes written to streams and files, in all.
    pub output: u64,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { steps: 10_000_000_000, memory: 512 << 20, call_depth: 250_000, output: 64 << 20 }
    }
}

impl Limits {
    /// A test binary's own tests are known to end, and some run for seconds as compiled code.
    pub fn default_for(are_own_tests: bool) -> Limits {
        let usual = Limits::default();
        Limits { steps: if are_own_tests { 1_000_000_000_000 } else { usual.steps }, ..usual }
    }
}
