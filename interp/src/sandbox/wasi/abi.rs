//! The numbers and layouts of WASI preview 1.

use ripple_core::suite::outputs::{Ending, Limit};

/// Why a call did not succeed.
pub enum Failure {
    Errno(Errno),
    End(Ending),
}

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Clone, Copy)]
pub enum Errno {
    BadDescriptor = 8,
    Exists = 20,
    IllegalBytes = 25,
    Invalid = 28,
    IsFolder = 31,
    LinkLoop = 32,
    TooManyOpen = 33,
    NameTooLong = 37,
    NoEntry = 44,
    NotFolder = 54,
    NotEmpty = 55,
    NotSocket = 57,
    NotSupported = 58,
    NotPermitted = 63,
    /// Only a stream of WASI 0.2 is ever closed at its other end.
    Closed = 64,
    NotSeekable = 70,
    NotCapable = 76,
}

#[derive(Clone, Copy, Default, PartialEq, Hash)]
pub enum Kind {
    /// WASI has no file type for a pipe, and calls it unknown.
    #[default]
    Pipe = 0,
    Folder = 3,
    File = 4,
    Link = 7,
}

pub mod rights {
    pub const READ: u64 = 1 << 1;
    pub const WRITE: u64 = 1 << 6;
    pub const ALL: u64 = (1 << 28) - 1;
}

/// The bit of a descriptor's flags that sends each write to the end.
pub const APPEND: u64 = 1;
/// The bit of a lookup's flags that follows a link at the end of the path.
pub const FOLLOW: u64 = 1;

/// Lays out a structure in which each field has eight bytes to itself.
pub fn words<const N: usize>(fields: [u64; N]) -> Vec<u8> {
    fields.map(u64::to_le_bytes).concat()
}

pub fn require(holds: bool, otherwise: Errno) -> Outcome {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Failure {
        Failure::Errno(errno)
    }
}

impl From<Ending> for Failure {
    fn from(ending: Ending) -> Failure {
        Failure::End(ending)
    }
}

impl From<Limit> for Failure {
    fn from(limit: Limit) -> Failure {
        Failure::End(limit.into())
    }
}
