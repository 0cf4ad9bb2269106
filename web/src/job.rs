//! Work that JavaScript advances a little at a time.

use std::cell::Cell;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use ripple_interp::jobs::{Configured, InTurn, Workers as _};
use serde::Serialize;
use wasm_bindgen::prelude::*;

use crate::clock::elapsed;

#[wasm_bindgen]
pub struct Job {
    work: Pin<Box<dyn Future<Output = Result<String, JsError>>>>,
    progress: Rc<Cell<(usize, usize)>>,
}

pub type Workers = Configured<InTurn<Box<dyn Fn(usize, usize)>>>;

impl Job {
    pub fn new(work: impl AsyncFnOnce(&Workers) -> Result<String, JsError> + 'static) -> Job {
        let progress = Rc::new(Cell::default());
        let reported = Rc::clone(&progress);
        let report: Box<dyn Fn(_, _)> = Box::new(move |done, total| reported.set((done, total)));
        let workers = InTurn(report).with_clock(elapsed);
        Job { work: Box::pin(async move { work(&workers).await }), progress }
    }
}

#[wasm_bindgen]
impl Job {
    /// Works until the next pause. Gives the answer, as JSON, once there is one.
    pub fn advance(&mut self) -> Result<Option<String>, JsError> {
        match self.work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(answer) => answer.map(Some),
            Poll::Pending => Ok(None),
        }
    }

    #[wasm_bindgen(getter)]
    pub fn done(&self) -> usize {
        self.progress.get().0
    }

    #[wasm_bindgen(getter)]
    pub fn total(&self) -> usize {
        self.progress.get().1
    }
}

/// Reports cross as JSON text, so that they are the very data that the command prints.
pub fn json(report: &impl Serialize) -> Result<String, JsError> {
    Ok(serde_json::to_string(report)?)
}

/// A panic reaches JavaScript as a bare trap, so `listener` is given its message first.
#[wasm_bindgen(js_name = onPanic)]
pub fn on_panic(
    #[wasm_bindgen(unchecked_param_type = "(message: string) => void")] listener: js_sys::Function,
) {
    std::panic::set_hook(Box::new(move |panic| {
        _ = listener.call1(&JsValue::UNDEFINED, &panic.to_string().into());
    }));
}
