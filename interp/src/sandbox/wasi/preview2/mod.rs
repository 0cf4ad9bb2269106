//! WASI 0.2's `cli`, `io`, `clocks`, `random` and `filesystem`, in terms of preview 1's operations.
//!
//! Every resource is a descriptor, and its handle is the descriptor's number. A stream is one with an
//! offset of its own, and a pollable or an error keeps its deadline or its code in that offset.
//! All parameters fit in core values, so a call takes those, and only its result needs a WIT type.

mod files;
mod process;
mod streams;

use ripple_core::suite::outputs::{Ending, Trap};
use ripple_core::wasm::module::Import;

use super::abi::{Errno, Failure, Outcome};
use super::descriptors::{Descriptor, offset_cell};
use super::{Guest, World};
use crate::sandbox::Effects;
use crate::sandbox::wit::Value;

pub type Call = fn(&mut World, &mut Guest<'_>, &[u128]) -> Result<Value, Ending>;

const PACKAGES: [&str; 5] = ["cli/", "io/", "clocks/", "random/", "filesystem/"];

/// Each call is followed by the way in which it reports an error.
macro_rules! calls {
    ($($interface:literal { $($($name:literal)|+ => $method:ident, $errors:ident;)* })*) => {
        pub fn find(import: &Import) -> Option<Call> {
            let name = import.name.strip_prefix("[method]").unwrap_or(&import.name);
            match (interface(import)?, name) {
                $($(($interface, $($name)|+) => Some(|world, guest, args| {
                    let args = std::array::from_fn(|at| args.get(at).map_or(0, |&it| it as u64));
                    let outcome = world.$method(guest, args).map(Value::from);
                    world.$errors(outcome, guest.effects)
                }),)*)*
                _ => None,
            }
        }
    };
}

calls! {
    "cli/environment" {
        "get-arguments" => get_arguments, or_trap;
        "get-environment" => get_environment, or_trap;
        "initial-cwd" => nothing, or_trap;
    }
    "cli/exit" { "exit" | "exit-with-code" => exit, or_trap; }
    "cli/stdin" { "get-stdin" => get_stdin, or_trap; }
    "cli/stdout" { "get-stdout" => get_stdout, or_trap; }
    "cli/stderr" { "get-stderr" => get_stderr, or_trap; }
    "cli/terminal-stdin" { "get-terminal-stdin" => nothing, or_trap; }
    "cli/terminal-stdout" { "get-terminal-stdout" => nothing, or_trap; }
    "cli/terminal-stderr" { "get-terminal-stderr" => nothing, or_trap; }
    "clocks/monotonic-clock" {
        "now" => monotonic_now, or_trap;
        "resolution" => monotonic_resolution, or_trap;
        "subscribe-instant" => subscribe_instant, or_trap;
        "subscribe-duration" => subscribe_duration, or_trap;
    }
    "clocks/wall-clock" {
        "now" => wall_now, or_trap;
        "resolution" => wall_resolution, or_trap;
    }
    "random/random" {
        "get-random-bytes" => random_bytes, or_trap;
        "get-random-u64" => random_number, or_trap;
    }
    "random/insecure" {
        "get-insecure-random-bytes" => random_bytes, or_trap;
        "get-insecure-random-u64" => random_number, or_trap;
    }
    "random/insecure-seed" { "insecure-seed" => random_seed, or_trap; }
    "io/error" { "error.to-debug-string" => describe_error, or_trap; }
    "io/poll" {
        "poll" => poll, or_trap;
        "pollable.block" => block, or_trap;
        "pollable.ready" => is_ready, or_trap;
    }
    "io/streams" {
        "input-stream.read" | "input-stream.blocking-read" => read_stream, or_stream_error;
        "input-stream.skip" | "input-stream.blocking-skip" => skip, or_stream_error;
        "input-stream.subscribe" | "output-stream.subscribe" => subscribe_stream, or_trap;
        "output-stream.check-write" => check_write, or_stream_error;
        "output-stream.write" | "output-stream.blocking-write-and-flush" => write_stream, or_stream_error;
        "output-stream.flush" | "output-stream.blocking-flush" => flush, or_stream_error;
        "output-stream.write-zeroes" | "output-stream.blocking-write-zeroes-and-flush" => write_zeroes, or_stream_error;
        "output-stream.splice" | "output-stream.blocking-splice" => splice, or_stream_error;
    }
    "filesystem/preopens" { "get-directories" => get_directories, or_trap; }
    "filesystem/types" {
        "filesystem-error-code" => code_of_error, or_trap;
        "descriptor.advise" | "descriptor.sync" | "descriptor.sync-data" => fd_sync, or_error_code;
        "descriptor.append-via-stream" => append_via_stream, or_error_code;
        "descriptor.create-directory-at" => path_create_directory, or_error_code;
        "descriptor.get-flags" => get_flags, or_error_code;
        "descriptor.get-type" => get_type, or_error_code;
        "descriptor.is-same-object" => is_same_object, or_trap;
        "descriptor.link-at" => path_link, or_error_code;
        "descriptor.metadata-hash" => metadata_hash, or_error_code;
        "descriptor.metadata-hash-at" => metadata_hash_at, or_error_code;
        "descriptor.open-at" => open_at, or_error_code;
        "descriptor.read" => read_at, or_error_code;
        "descriptor.read-directory" => read_directory, or_error_code;
        "descriptor.read-via-stream" => read_via_stream, or_error_code;
        "descriptor.readlink-at" => readlink_at, or_error_code;
        "descriptor.remove-directory-at" => path_remove_directory, or_error_code;
        "descriptor.rename-at" => path_rename, or_error_code;
        "descriptor.set-size" => fd_filestat_set_size, or_error_code;
        "descriptor.set-times" => set_times_of, or_error_code;
        "descriptor.set-times-at" => set_times_at, or_error_code;
        "descriptor.stat" => stat, or_error_code;
        "descriptor.stat-at" => stat_at, or_error_code;
        "descriptor.symlink-at" => symlink_at, or_error_code;
        "descriptor.unlink-file-at" => path_unlink_file, or_error_code;
        "descriptor.write" => write_at, or_error_code;
        "descriptor.write-via-stream" => write_via_stream, or_error_code;
        "directory-entry-stream.read-directory-entry" => read_directory_entry, or_error_code;
    }
}

/// Whether the import's interface is one of those here. Any other, such as sockets, is an output.
pub fn serves(import: &Import) -> bool {
    interface(import).is_some_and(|name| PACKAGES.iter().any(|package| name.starts_with(package)))
}

fn interface(import: &Import) -> Option<&str> {
    let (name, version) = import.module.strip_prefix("wasi:")?.split_once('@')?;
    version.starts_with("0.2.").then_some(name)
}

impl World {
    /// For a call that fails only if it is given a handle that does not exist.
    fn or_trap(&mut self, outcome: Outcome<Value>, _: &mut Effects) -> Result<Value, Ending> {
        split(outcome)?.map_err(|_| Trap::InvalidValue.into())
    }

    fn or_error_code(&mut self, outcome: Outcome<Value>, _: &mut Effects) -> Result<Value, Ending> {
        Ok(Value::result(split(outcome)?.map_err(|errno| Value::case(error_code(errno)))))
    }

    fn or_stream_error(
        &mut self,
        outcome: Outcome<Value>,
        effects: &mut Effects,
    ) -> Result<Value, Ending> {
        let error = match split(outcome)? {
            Ok(value) => return Ok(Value::result(Ok(value))),
            Err(Errno::Closed) => Value::case(1),
            Err(errno) => {
                let error = self.new_handle(Descriptor::default(), error_code(errno), effects);
                Value::Case(0, Box::new(self.or_trap(error, effects)?))
            }
        };
        Ok(Value::result(Err(error)))
    }

    fn new_handle(
        &mut self,
        like: Descriptor,
        offset: u64,
        effects: &mut Effects,
    ) -> Outcome<Value> {
        let descriptor = Descriptor { offset, preopened: None, ..like };
        self.descriptors.add(descriptor, effects).map(Value::Bits)
    }

    /// The offset of a handle, whatever that stands for.
    fn held_by(&self, handle: u64, effects: &mut Effects) -> Outcome<u64> {
        let offset = self.descriptors.get(handle, effects)?.offset;
        effects.read(offset_cell(handle), offset);
        Ok(offset)
    }

    fn nothing(&mut self, _: &mut Guest<'_>, []: [u64; 0]) -> Outcome<Value> {
        Ok(Value::option(None))
    }
}

impl From<()> for Value {
    fn from((): ()) -> Value {
        Value::UNIT
    }
}

fn split(outcome: Outcome<Value>) -> Result<Result<Value, Errno>, Ending> {
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(Failure::Errno(errno)) => Ok(Err(errno)),
        Err(Failure::End(ending)) => Err(ending),
    }
}

/// The position among the cases of `error-code`.
fn error_code(errno: Errno) -> u64 {
    match errno {
        Errno::BadDescriptor | Errno::NotSocket => 3,
        Errno::Exists => 7,
        Errno::IllegalBytes => 9,
        Errno::Invalid => 12,
        Errno::TooManyOpen => 13,
        Errno::IsFolder => 14,
        Errno::LinkLoop => 15,
        Errno::NameTooLong => 18,
        Errno::NoEntry => 20,
        Errno::NotFolder => 24,
        Errno::NotEmpty => 25,
        Errno::NotSupported => 27,
        Errno::NotPermitted | Errno::NotCapable => 31,
        Errno::Closed => 32,
        Errno::NotSeekable => 34,
    }
}

const NANOSECONDS: u64 = 1_000_000_000;

fn datetime(nanoseconds: u64) -> Value {
    Value::numbers([nanoseconds / NANOSECONDS, nanoseconds % NANOSECONDS])
}
