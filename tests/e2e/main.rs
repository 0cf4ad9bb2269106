//! End-to-end tests, in one binary so that they link once.

mod bad_input;
mod budget;
mod calls;
mod cases;
mod ci;
mod components;
mod criteria;
mod experiments;
mod generated;
mod layers;
mod limits;
mod matching;
mod mutants;
mod objects;
mod projects;
mod selection;
mod slice;
mod spec;
mod stored;
mod subjects;
mod verdicts;
mod wasi;
