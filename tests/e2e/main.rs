//! End-to-end tests, in one binary so that they link once.

mod cases;
mod spec;
mod subjects;
