//! Decides how a test binary's test ended, where the harness cannot.

use ripple_core::suite::Test;
use ripple_core::suite::harness::{ExpectedPanic, Harness};
use ripple_core::suite::outputs::Ending;
use ripple_core::wasm::module::Module;

use crate::sandbox::Guest;

#[derive(Default)]
pub enum PanicExpectation {
    #[default]
    None,
    /// The module says whether the test of this name expects one.
    NotLookedUp(String),
    Expected(ExpectedPanic),
    /// No mark was found: either this build's test has none, or libtest will skip it.
    Unmarked,
}

impl PanicExpectation {
    pub fn of(test: &Test) -> PanicExpectation {
        match test.binary.as_ref().filter(|it| it.should_panic.contains(&test.name)) {
            None => PanicExpectation::None,
            Some(binary) if binary.harness == Harness::Libtest => {
                PanicExpectation::NotLookedUp(test.name.clone())
            }
            Some(_) => PanicExpectation::Expected(ExpectedPanic::default()),
        }
    }

    /// Libtest asks for its arguments before it reads any descriptor, so any first call will do.
    pub fn clear_mark(&mut self, module: &Module, guest: &mut Guest<'_>) -> Result<(), Ending> {
        let PanicExpectation::NotLookedUp(name) = self else { return Ok(()) };
        *self = match ExpectedPanic::of_test(module, name) {
            Some((panic, mark)) => {
                guest.patch(mark, &[0; 4]).map(|()| PanicExpectation::Expected(panic))?
            }
            None => PanicExpectation::Unmarked,
        };
        Ok(())
    }

    pub fn judge(&self, ending: Ending, stdout: &[u8], stderr: &[u8]) -> Ending {
        match self {
            PanicExpectation::Expected(panic) => panic.judge(ending, stderr),
            PanicExpectation::Unmarked if stdout.trim_ascii_end().ends_with(b"... ignored") => {
                Ending::Stuck { cause: "this libtest cannot be made to run it".to_owned() }
            }
            _ => ending,
        }
    }
}
