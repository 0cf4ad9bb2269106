//! Which tests are worth adding to a suite: the criteria, the searches for new inputs and new
//! unit tests, and the study that compares the criteria.

pub mod calls;
pub mod criteria;
pub mod generate;
pub mod study;
