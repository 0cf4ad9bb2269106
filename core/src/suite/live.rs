//! Imports that a program answers while the test runs, as the npm package's JavaScript does.

use std::sync::Arc;

use crate::wasm::module::{Import, Signature};

/// Makes the imports afresh for each run of each build, so that no two runs share their state.
#[derive(Clone)]
pub struct LiveImports(pub Arc<dyn Fn() -> Box<dyn Importer> + Send + Sync>);

pub trait Importer: Send {
    /// Gives the bits of the results, or why the call failed. Gives nothing for an import it lacks.
    fn call(
        &mut self,
        import: &Import,
        signature: &Signature,
        args: &[u128],
        memory: &mut dyn CallerMemory,
    ) -> Option<Result<Vec<u128>, String>>;
}

/// The calling module's memory. An access out of bounds gives nothing.
pub trait CallerMemory {
    fn read(&mut self, start: u64, len: u64) -> Option<Vec<u8>>;

    fn write(&mut self, start: u64, bytes: &[u8]) -> Option<()>;
}

impl PartialEq for LiveImports {
    fn eq(&self, other: &LiveImports) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl std::fmt::Debug for LiveImports {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("LiveImports")
    }
}
