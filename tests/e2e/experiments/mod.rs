//! `revealed` means that the change is a cause, whatever other changes do beside it.

mod edits;
mod trials;
