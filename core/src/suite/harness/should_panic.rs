//! Tests marked `#[should_panic]`.
//!
//! Libtest skips them on WebAssembly, where a panic aborts. So the mark is cleared in the test's
//! descriptor, in memory, before libtest reads it, and the panic is judged here.

use memchr::memmem;

use crate::suite::Bytes;
use crate::suite::outputs::{Ending, Trap};
use crate::wasm::module::{Module, Placement};

/// Fields of libtest's descriptor, in words: `should_panic` with its message, the name, and the
/// source file. Rust does not promise this order, so each field is checked before it is believed.
const MARK: usize = 0;
const MESSAGE: usize = 1;
const NAME: usize = 4;
const FILE: usize = 7;
const WORDS: usize = 9;

/// The values of the mark, besides zero for none.
const ANY_PANIC: u32 = 1;
const PANIC_WITH_MESSAGE: u32 = 2;

/// How libtest ends after a test that failed.
pub const FAILED: Ending = Ending::Exit { status: 101 };

#[derive(Default)]
pub struct ExpectedPanic {
    /// What the panic's message must hold.
    message: Bytes,
}

impl ExpectedPanic {
    /// Also gives the address of the four bytes to clear. Gives nothing if the test has no mark.
    pub fn of_test(module: &Module, name: &str) -> Option<(ExpectedPanic, u64)> {
        let segments = Vec::from_iter(module.data.iter().filter_map(|(id, data)| {
            let Placement::Active { offset, .. } = &data.placement else { return None };
            Some((offset.evaluate(|_| 0, |_| 0) as usize, module.data_bytes(id)))
        }));
        let text = |start: u32, len: u32| {
            let within = |&(address, bytes): &(usize, _)| {
                <[u8]>::get(bytes, (start as usize).checked_sub(address)?..)?.get(..len as usize)
            };
            segments.iter().find_map(within)
        };
        let read = |descriptor: &[u8]| {
            let words =
                Vec::from_iter(descriptor.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)));
            let field = |index: usize| text(words[index], words[index + 1]);
            field(NAME).filter(|&found| found == name.as_bytes()).and(field(FILE))?;
            match words[MARK] {
                ANY_PANIC => Some(ExpectedPanic::default()),
                PANIC_WITH_MESSAGE => Some(ExpectedPanic { message: field(MESSAGE)?.into() }),
                _ => None,
            }
        };
        let length = (name.len() as u32).to_le_bytes();
        segments.iter().find_map(|&(address, bytes)| {
            memmem::find_iter(bytes, &length).find_map(|found| {
                let start = found.checked_sub(4 * (NAME + 1))?;
                Some((read(bytes.get(start..start + 4 * WORDS)?)?, (address + start) as u64))
            })
        })
    }

    /// How a harness that caught panics would have ended.
    pub fn judge(&self, ending: Ending, stderr: &[u8]) -> Ending {
        let is_expected = |message| memmem::find(message, &self.message).is_some();
        match ending {
            Ending::SUCCESS => FAILED,
            Ending::Trap { trap: Trap::Unreachable }
                if panic_message(stderr).is_some_and(is_expected) =>
            {
                Ending::SUCCESS
            }
            other => other,
        }
    }
}

/// What Rust printed for its last panic, without the place and the advice on backtraces.
pub fn panic_message(stderr: &[u8]) -> Option<&[u8]> {
    let rest = &stderr[memmem::rfind(stderr, b" panicked at ")?..];
    let rest = &rest[memchr::memchr(b'\n', rest)? + 1..];
    Some(&rest[..memmem::rfind(rest, b"note: run with `RUST_BACKTRACE").unwrap_or(rest.len())])
}
