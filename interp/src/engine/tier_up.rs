//! Decides when compiling pays. Nobody knows beforehand how long a suite runs, so it is interpreted
//! until that has cost, or is on course to cost, about what compiling would.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Poll;

use ripple_core::wasm::module::Module;

use super::{Effort, Engine};

/// The prices are in interpreted steps.
const COMPILING_A_BYTE: u64 = 2_000;
const LOADING_FROM_THE_CACHE: u64 = 2_000_000;
/// What a compiled test costs more to set up than an interpreted one.
const INSTANTIATING: u64 = 30_000;
/// A test that is still running is taken to need this many times its steps so far.
const STILL_TO_RUN: u64 = 2;
/// The tests to come are taken to be like those so far, but only up to this many times as many.
/// So one slow first test does not get a whole suite of quick ones compiled.
const MOST_EXTRAPOLATION: u64 = 16;

pub struct TierUp<T> {
    is_eager: bool,
    price: u64,
    pub test_count: u64,
    tests_done: AtomicU64,
    /// The steps so far that compiled code ran, or could have run.
    steps: AtomicU64,
    reused: OnceLock<Option<T>>,
    compiled: OnceLock<Option<T>>,
}

impl<T> TierUp<T> {
    pub fn new(engine: &dyn Engine, modules: &[&Module], test_count: usize) -> TierUp<T> {
        let functions = modules.iter().flat_map(|module| module.functions.values());
        let code_bytes: u64 = functions.map(|function| function.code.len() as u64).sum();
        TierUp {
            is_eager: engine.is_eager(),
            price: LOADING_FROM_THE_CACHE + code_bytes * COMPILING_A_BYTE,
            test_count: test_count as u64,
            tests_done: AtomicU64::new(0),
            steps: AtomicU64::new(0),
            reused: OnceLock::new(),
            compiled: OnceLock::new(),
        }
    }

    /// Counts a finished test, with those of its steps that compiled code could take over.
    pub fn count_test(&self, steps: u64) {
        self.tests_done.fetch_add(1, Relaxed);
        self.steps.fetch_add(steps, Relaxed);
    }

    /// The compiled code, if it is worth having for a test that has already taken `steps`.
    pub fn get(&self, steps: u64, compile: impl Fn(Effort) -> Option<T>) -> Option<&T> {
        let done = self.tests_done.load(Relaxed);
        let saved = self.steps.load(Relaxed).saturating_sub(done * INSTANTIATING);
        let to_come = self.test_count.saturating_sub(done).min(done * MOST_EXTRAPOLATION);
        let saving = STILL_TO_RUN * steps + (saved / done.max(1)).saturating_mul(to_come);
        let is_worth = |price| self.is_eager || saving >= price;

        let has_asked = |code: &OnceLock<_>| saving > 0 && code.get().is_some();
        let reused = (!self.is_eager
            && (is_worth(LOADING_FROM_THE_CACHE) || has_asked(&self.reused)))
        .then(|| self.reused.get_or_init(|| compile(Effort::Reuse)).as_ref());
        reused.flatten().or_else(|| {
            (is_worth(self.price) || has_asked(&self.compiled))
                .then(|| self.compiled.get_or_init(|| compile(Effort::Compile)).as_ref())?
        })
    }
}

/// Does the work unless the shortcut gives its result first. The shortcut is tried before the work
/// starts and at each of its pauses, and is told how many there have been.
pub async fn race<T>(
    work: impl Future<Output = T>,
    mut shortcut: impl FnMut(u64) -> Option<T>,
) -> T {
    let (mut work, mut pauses) = (pin!(work), 0..);
    poll_fn(|context| match pauses.next().and_then(&mut shortcut) {
        Some(result) => Poll::Ready(result),
        None => work.as_mut().poll(context),
    })
    .await
}
