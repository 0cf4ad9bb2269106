//! Which tests are worth adding to a suite: the criteria, the search for new inputs, and the study
//! that compares the criteria.

pub mod criteria;
pub mod generate;
pub mod study;
