//! End-to-end tests, in one binary so that they link once.

mod cases;
mod generated;
mod slice;
mod selection;
mod spec;
mod subjects;
mod wasi;
