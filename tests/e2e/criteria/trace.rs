//! Runs a program's tree, and keeps every statement that ran.

use std::collections::HashMap;

use ripple_core::Side;

use super::program::{Expression, Kind, Program, Statement};

pub struct Event {
    /// Orders the events of both builds. Equal positions are the same moment in each.
    pub position: Vec<u32>,
    pub line: u32,
    pub action: Action,
    /// What it computed. For a branch, whether it jumped.
    pub value: i32,
    /// The value of each operand, and the event that wrote it.
    pub reads: Vec<(i32, Option<usize>)>,
    /// The branch that decided that it runs.
    pub decider: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Write {
        alters: bool,
    },
    /// Hands an argument or a result to another function.
    Pass,
    Branch,
}

pub fn trace(program: &Program, side: Side, input: i32) -> Vec<Event> {
    let mut run = Run { program, side, cells: HashMap::new(), events: Vec::new() };
    run.body(&program.functions.last().unwrap().body, &[], None, (input, None));
    run.events
}

type Written = (i32, Option<usize>);

struct Run<'a> {
    program: &'a Program,
    side: Side,
    cells: HashMap<usize, Written>,
    events: Vec<Event>,
}

impl Run<'_> {
    /// Says whether it ran to the end, and which branch last decided to go on.
    fn body(
        &mut self,
        body: &[Statement],
        outer: &[u32],
        mut decider: Option<usize>,
        parameter: Written,
    ) -> (bool, Option<usize>) {
        for &Statement { line, ref kind } in body {
            let at = |step: u32| [outer, &[line, step]].concat();
            let record = |this: &mut Self, step, action, (value, reads)| {
                this.events.push(Event { position: at(step), line, action, value, reads, decider });
                Some(this.events.len() - 1)
            };
            let write = |this: &mut Self, step, cell, (value, reads)| {
                let action = Action::Write { alters: this.cell(cell).0 != value };
                let event = record(this, step, action, (value, reads));
                this.cells.insert(cell, (value, event));
            };
            match *kind {
                Kind::TakeParameter(cell) => write(self, 0, cell, (parameter.0, vec![parameter])),
                Kind::Assign(cell, value) => write(self, 0, cell, self.evaluate(value)),
                Kind::Return(value) => drop(record(self, 0, Action::Pass, self.evaluate(value))),
                Kind::Call { into, function, argument } => {
                    let read = self.cell(argument);
                    let passed = record(self, 0, Action::Pass, (read.0, vec![read]));
                    self.body(
                        &self.program.functions[function].body,
                        &at(1),
                        decider,
                        (read.0, passed),
                    );
                    let result = (self.events.last().unwrap().value, Some(self.events.len() - 1));
                    write(self, 2, into, (result.0, vec![result]));
                }
                Kind::If(test, ref then, ref otherwise) => {
                    let (holds, reads) = self.evaluate(test);
                    let branch = record(self, 0, Action::Branch, (1 - holds, reads));
                    self.body(if holds == 1 { then } else { otherwise }, &at(1), branch, parameter);
                }
                Kind::Leave(test) => {
                    let (holds, reads) = self.evaluate(test);
                    decider = record(self, 0, Action::Branch, (holds, reads));
                    if holds == 1 {
                        return (false, decider);
                    }
                }
                Kind::Block(ref body) => drop(self.body(body, &at(0), decider, parameter)),
                Kind::Loop(ref body) => {
                    let (mut round, mut state) = (0, (true, decider));
                    while let (true, decider) = state {
                        state = self.body(body, &at(round), decider, parameter);
                        round += 1;
                    }
                }
            }
        }
        (true, decider)
    }

    fn cell(&self, cell: usize) -> Written {
        self.cells.get(&cell).copied().unwrap_or_default()
    }

    fn evaluate(&self, expression: Expression) -> (i32, Vec<Written>) {
        let reads = expression.cells().into_iter().map(|cell| self.cell(cell)).collect();
        (expression.evaluate(self.side, |cell| self.cell(cell).0), reads)
    }
}
