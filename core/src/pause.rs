//! Long work pauses, so that an event loop stays free and a job can be dropped half-way.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

/// Hands control back to whoever polls the future, once.
pub async fn pause() {
    let mut has_paused = false;
    poll_fn(|context| {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut has_paused, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await
}

/// Pauses after each item.
pub(crate) async fn collect_with_pauses<T, All: FromIterator<T>>(
    items: impl Iterator<Item = T>,
) -> All {
    let mut all = Vec::with_capacity(items.size_hint().0);
    for item in items {
        all.push(item);
        pause().await;
    }
    all.into_iter().collect()
}

/// Runs work to its end, unless `should_stop` says otherwise at a pause.
pub fn block_on<T>(work: impl Future<Output = T>, should_stop: impl Fn() -> bool) -> Option<T> {
    let mut work = pin!(work);
    while !should_stop() {
        if let Poll::Ready(result) = work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return Some(result);
        }
    }
    None
}

/// Runs work to its end, through all of its pauses.
pub(crate) fn at_once<T>(work: impl Future<Output = T>) -> T {
    block_on(work, || false).expect("nothing stops it")
}
