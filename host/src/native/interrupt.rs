//! Ctrl-C. The first lets a job report what it has, and the second ends the command at once.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use super::Native;
use crate::{Status, System, render};

/// How long the tests are given to stop. Other stages, such as matching, have nothing to report.
const GRACE: Duration = Duration::from_millis(700);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
static IS_ACKNOWLEDGED: AtomicBool = AtomicBool::new(false);
static LISTENERS: Mutex<Vec<Box<dyn Fn() + Send>>> = Mutex::new(Vec::new());

pub fn listen() {
    let _ = ctrlc::set_handler(|| {
        IS_ACKNOWLEDGED.store(false, Relaxed);
        if IS_INTERRUPTED.swap(true, Relaxed) {
            give_up();
        }
        LISTENERS.lock().iter().flat_map(|it| it.iter()).for_each(|listener| listener());
        // Not every stage pauses to look at the flag.
        std::thread::spawn(|| {
            std::thread::sleep(GRACE);
            if !IS_ACKNOWLEDGED.load(Relaxed) {
                give_up();
            }
        });
    });
}

pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Relaxed)
}

/// For work that has its own way of being stopped from another thread.
pub fn on_interrupt(listener: impl Fn() + Send + 'static) {
    if let Ok(mut listeners) = LISTENERS.lock() {
        listeners.push(Box::new(listener));
    }
}

/// For work that cannot be stopped. It runs on a thread of its own, which Ctrl-C leaves behind.
pub fn unless_interrupted<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || drop(sender.send(work())));
    loop {
        match receiver.recv_timeout(POLL_INTERVAL) {
            Err(mpsc::RecvTimeoutError::Timeout) if !is_interrupted() => {}
            result => return result.ok(),
        }
    }
}

pub fn forget() {
    IS_INTERRUPTED.store(false, Relaxed);
}

/// Says that the tests have stopped. If that was for Ctrl-C, their results are on the way.
pub fn acknowledge() {
    IS_ACKNOWLEDGED.fetch_or(is_interrupted(), Relaxed);
}

pub fn give_up() -> ! {
    Native.print_error(&render::error(&anyhow::anyhow!("interrupted, with no result")));
    std::process::exit(Status::Incomplete as i32)
}
