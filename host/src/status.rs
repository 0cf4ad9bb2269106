//! Exit statuses. Scripts may rely on them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Done, and any gate is met.
    Done = 0,
    GateNotMet = 1,
    /// Bad usage or bad input.
    BadInput = 2,
    /// Both sides of a test were cut short, `--expect-same` lacks a test that could not run, the run
    /// was interrupted, or wasm-ripple itself failed.
    Incomplete = 3,
}
