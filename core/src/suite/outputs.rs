//! What one build shows the world during one test. Two builds differ on it when these are unequal.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::suite::harness::{FAILED, panic_message};
use crate::suite::{Bytes, Number};

/// For a test with assertions, two are equal if both passed or both did not.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    pub ending: Ending,
    pub stdout: Bytes,
    pub stderr: Bytes,
    /// What the test left different from how it found it, by path. A folder's path ends in `/`.
    /// Null stands for what was removed.
    pub files: BTreeMap<String, Option<Bytes>>,
    /// One for each call that returned.
    pub results: Vec<CallResult>,
    /// A line for each call to an import outside WASI.
    pub imports: Bytes,
    #[serde(skip)]
    pub has_assertions: bool,
}

impl PartialEq for Outputs {
    fn eq(&self, other: &Outputs) -> bool {
        let Outputs { ending, stdout, stderr, files, results, imports, has_assertions } = self;
        if *has_assertions && other.has_assertions {
            return self.has_passed() == other.has_passed();
        }
        (ending, stdout, stderr) == (&other.ending, &other.stdout, &other.stderr)
            && (files, results, imports) == (&other.files, &other.results, &other.imports)
    }
}

impl Outputs {
    pub fn has_passed(&self) -> bool {
        self.ending == Ending::SUCCESS
    }

    /// Why a test with assertions did not pass, in a line of its own words if it has any.
    pub fn failure(&self) -> Option<String> {
        const MOST_CHARACTERS: usize = 200;
        if !self.has_assertions || self.has_passed() {
            return None;
        }
        let [stdout, stderr] = [&self.stdout, &self.stderr].map(|it| String::from_utf8_lossy(it));
        let of_rust = panic_message(&self.stderr).map(String::from_utf8_lossy);
        let of_go = stdout.lines().find(|line| line.contains("_test.go:"));
        let other =
            stderr.lines().find(|it| it.starts_with("panic: ") || it.starts_with("Error: "));
        let silent = (self.ending == FAILED).then_some("it does not panic, and is meant to");
        let said = of_rust.as_deref().or(of_go).or(other).or(silent);
        // `assert_eq!` gives its values on further lines.
        let said = said.map(|text| Vec::from_iter(text.split_whitespace()).join(" "));
        let said = said.filter(|_| !self.ending.is_cut_short());
        Some(said.map_or(self.ending.to_string(), |it| it.chars().take(MOST_CHARACTERS).collect()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(untagged)]
pub enum CallResult {
    Numbers(Vec<Number>),
    Bytes {
        bytes: Bytes,
    },
    /// What a component's function returned.
    Value {
        #[cfg_attr(feature = "typescript", tsify(type = "unknown"))]
        value: serde_json::Value,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Ending {
    /// A test that simply runs to its end has the status 0.
    Exit {
        status: u32,
    },
    Trap {
        trap: Trap,
    },
    Limit {
        limit: Limit,
    },
    /// The test cannot go on, for want of an export or of an import's result.
    Stuck {
        cause: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub enum Trap {
    Unreachable,
    MemoryOutOfBounds,
    TableOutOfBounds,
    UninitializedElement,
    SignatureMismatch,
    DivisionByZero,
    IntegerOverflow,
    InvalidConversion,
    NullReference,
    UnalignedAtomic,
    WaitOnUnsharedMemory,
    UncaughtException,
    CastFailure,
    ArrayOutOfBounds,
    /// A string, a case or a handle at a component's boundary is not what its type allows.
    InvalidValue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub enum Limit {
    Steps,
    Memory,
    CallDepth,
    Output,
    /// The build went on far longer than the other one.
    Runaway,
}

impl Ending {
    pub const SUCCESS: Ending = Ending::Exit { status: 0 };

    /// Whether the test was stopped before it had shown all that it would.
    pub fn is_cut_short(&self) -> bool {
        matches!(self, Ending::Limit { .. } | Ending::Stuck { .. })
    }
}

impl From<Trap> for Ending {
    fn from(trap: Trap) -> Ending {
        Ending::Trap { trap }
    }
}

impl From<Limit> for Ending {
    fn from(limit: Limit) -> Ending {
        Ending::Limit { limit }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ending::Exit { status } => write!(formatter, "exit status {status}"),
            Ending::Trap { trap } => write!(formatter, "trap: {trap}"),
            Ending::Limit { limit } => write!(formatter, "stopped: {limit}"),
            Ending::Stuck { cause } => write!(formatter, "stopped: {cause}"),
        }
    }
}

impl fmt::Display for Trap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Trap::Unreachable => "unreachable executed",
            Trap::MemoryOutOfBounds => "out of bounds memory access",
            Trap::TableOutOfBounds => "out of bounds table access",
            Trap::UninitializedElement => "uninitialized element",
            Trap::SignatureMismatch => "indirect call type mismatch",
            Trap::DivisionByZero => "integer divide by zero",
            Trap::IntegerOverflow => "integer overflow",
            Trap::InvalidConversion => "invalid conversion to integer",
            Trap::NullReference => "null reference",
            Trap::UnalignedAtomic => "unaligned atomic",
            Trap::WaitOnUnsharedMemory => "expected shared memory",
            Trap::UncaughtException => "uncaught exception",
            Trap::CastFailure => "cast failure",
            Trap::ArrayOutOfBounds => "out of bounds array access",
            Trap::InvalidValue => "invalid WIT value",
        })
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Limit::Steps => "over the step limit",
            Limit::Memory => "over the memory limit",
            Limit::CallDepth => "over the call depth limit",
            Limit::Output => "over the output limit",
            Limit::Runaway => "a runaway, still going long after the other build ended",
        })
    }
}

impl fmt::Display for CallResult {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            CallResult::Numbers(numbers) if numbers.is_empty() => formatter.write_str("()"),
            CallResult::Numbers(numbers) => formatter
                .write_str(&numbers.iter().map(Number::to_string).collect::<Vec<_>>().join(", ")),
            CallResult::Bytes { bytes } => write!(formatter, "\"{}\"", bytes.escape_ascii()),
            CallResult::Value { value } => value.fmt(formatter),
        }
    }
}
