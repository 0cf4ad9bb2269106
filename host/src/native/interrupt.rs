//! Ctrl-C. The first lets a job report what it has, and the second ends the command at once.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use super::Native;
use crate::{Status, System, render};

/// How long a command that has nothing to report is given to end by itself.
const GRACE: Duration = Duration::from_secs(1);

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
static HAVE_TESTS_STARTED: AtomicBool = AtomicBool::new(false);
static ARE_PARTIAL_RESULTS_USELESS: AtomicBool = AtomicBool::new(false);

pub fn listen() {
    let _ = ctrlc::set_handler(|| {
        if IS_INTERRUPTED.swap(true, Relaxed) {
            give_up();
        }
        // Loading, matching, compiling and compiled tests never pause to look at the flag.
        std::thread::spawn(|| {
            std::thread::sleep(GRACE);
            if !HAVE_TESTS_STARTED.load(Relaxed) || ARE_PARTIAL_RESULTS_USELESS.load(Relaxed) {
                give_up();
            }
        });
    });
}

pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Relaxed)
}

pub fn forget() {
    IS_INTERRUPTED.store(false, Relaxed);
}

pub fn tests_have_started() {
    HAVE_TESTS_STARTED.store(true, Relaxed);
}

pub fn discard_partial_results() {
    ARE_PARTIAL_RESULTS_USELESS.store(true, Relaxed);
}

pub fn give_up() -> ! {
    Native.print_error(&render::error(&anyhow::anyhow!("interrupted, with no result")));
    std::process::exit(Status::Incomplete as i32)
}
