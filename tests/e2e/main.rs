//! End-to-end tests, in one binary so that they link once.

mod bad_input;
mod calls;
mod cases;
mod criteria;
mod generated;
mod selection;
mod slice;
mod limits;
mod slice;
mod spec;
mod subjects;
mod verdicts;
mod wasi;
