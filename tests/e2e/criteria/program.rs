//! Random small programs, as trees that a few lines can run and as text with a statement a line.

use fastrand::Rng;
use ripple_core::Side;

/// The first four cells are globals, and the rest are words of memory. Loops count in those past `CELLS`.
const GLOBALS: usize = 4;
pub const CELLS: usize = 7;
const HELPERS: usize = 2;

pub struct Program {
    /// The last one is the export. Each calls only those before it.
    pub functions: Vec<Function>,
    /// The statement whose constant or operator the new build has changed.
    pub changed: u32,
    text: Vec<[String; 2]>,
}

pub struct Function {
    pub body: Vec<Statement>,
}

pub struct Statement {
    pub line: u32,
    pub kind: Kind,
}

pub enum Kind {
    TakeParameter(usize),
    Assign(usize, Expression),
    Call {
        into: usize,
        function: usize,
        argument: usize,
    },
    If(Expression, Vec<Statement>, Vec<Statement>),
    /// The body starts with a [`Kind::Leave`].
    Loop(Vec<Statement>),
    /// Leaves the loop or block whose body holds it.
    Leave(Expression),
    Block(Vec<Statement>),
    Return(Expression),
}

/// One operator, as the old build and the new one have it.
#[derive(Clone, Copy)]
pub struct Expression {
    pub operators: [&'static str; 2],
    pub left: usize,
    pub right: Operand,
}

#[derive(Clone, Copy)]
pub enum Operand {
    Cell(usize),
    Constant([i32; 2]),
}

impl Expression {
    pub fn evaluate(&self, side: Side, cell: impl Fn(usize) -> i32) -> i32 {
        let (left, right) = match self.right {
            Operand::Cell(right) => (cell(self.left), cell(right)),
            Operand::Constant(constants) => (cell(self.left), constants[side as usize]),
        };
        match self.operators[side as usize] {
            "add" => left.wrapping_add(right),
            "sub" => left.wrapping_sub(right),
            "and" => left & right,
            "xor" => left ^ right,
            "lt_s" => (left < right).into(),
            "gt_s" => (left > right).into(),
            other => unreachable!("no program has `{other}`"),
        }
    }

    pub fn cells(&self) -> Vec<usize> {
        match self.right {
            Operand::Cell(right) => vec![self.left, right],
            Operand::Constant(_) => vec![self.left],
        }
    }

    fn text(&self, side: Side) -> String {
        let right = match self.right {
            Operand::Cell(cell) => read(cell),
            Operand::Constant(constants) => format!("(i32.const {})", constants[side as usize]),
        };
        format!("(i32.{} {} {right})", self.operators[side as usize], read(self.left))
    }
}

fn read(cell: usize) -> String {
    match cell {
        ..GLOBALS => format!("(global.get {cell})"),
        _ => format!("(i32.load (i32.const {}))", 4 * cell),
    }
}

fn write(cell: usize, value: &str) -> String {
    match cell {
        ..GLOBALS => format!("(global.set {cell} {value})"),
        _ => format!("(i32.store (i32.const {}) {value})", 4 * cell),
    }
}

impl Program {
    /// Nothing if the program came out too short to hold the change.
    pub fn random(random: &mut Rng) -> Option<Program> {
        let program = Program { functions: Vec::new(), changed: 0, text: Vec::new() };
        let mut writer =
            Writer { until_change: random.i32(0..24), random, program, counters: CELLS };
        writer.line(|_| {
            format!("(module (memory 1) {}", "(global (mut i32) (i32.const 0))".repeat(GLOBALS))
        });
        (0..=HELPERS).for_each(|index| writer.function(index));
        writer.line(|_| format!("(export \"run\" (func {HELPERS})))"));
        Some(writer.program).filter(|program| program.changed > 0)
    }

    pub fn text(&self, side: Side) -> String {
        self.text.iter().map(|line| line[side as usize].clone() + "\n").collect()
    }
}

struct Writer<'a> {
    random: &'a mut Rng,
    program: Program,
    /// How many more expressions come before the changed one.
    until_change: i32,
    counters: usize,
}

impl Writer<'_> {
    fn line(&mut self, text: impl Fn(Side) -> String) -> u32 {
        self.program.text.push(Side::BOTH.map(text));
        self.program.text.len() as u32
    }

    fn statement(&mut self, text: impl Fn(Side) -> String, kind: Kind) -> Statement {
        Statement { line: self.line(text), kind }
    }

    fn function(&mut self, index: usize) {
        self.line(|_| format!("(func $f{index} (param i32) (result i32)"));
        let cell = self.cell();
        let mut body =
            vec![self.statement(|_| write(cell, "(local.get 0)"), Kind::TakeParameter(cell))];
        self.statements(&mut body, if index == HELPERS { 6 } else { 2 }, 2);
        let result = self.expression(&["add", "xor"]);
        body.push(
            self.statement(|side| format!("(return {})", result.text(side)), Kind::Return(result)),
        );
        self.line(|_| ")".to_owned());
        self.program.functions.push(Function { body });
    }

    fn cell(&mut self) -> usize {
        self.random.usize(..CELLS)
    }

    /// For the line that is written next.
    fn expression(&mut self, operators: &[&'static str]) -> Expression {
        let choice = self.random.usize(..operators.len());
        let right = match self.random.bool() {
            true => Operand::Cell(self.cell()),
            false => Operand::Constant([self.random.i32(1..6); 2]),
        };
        let mut made = Expression { operators: [operators[choice]; 2], left: self.cell(), right };
        if self.until_change == 0 {
            self.program.changed = self.program.text.len() as u32 + 1;
            match &mut made.right {
                Operand::Constant([_, new]) => *new += 1,
                Operand::Cell(_) => made.operators[1] = operators[(choice + 1) % operators.len()],
            }
        }
        self.until_change -= 1;
        made
    }

    fn assignment(&mut self, cell: usize, value: Expression) -> Statement {
        self.statement(|side| write(cell, &value.text(side)), Kind::Assign(cell, value))
    }

    fn leave(&mut self, depth: u32, test: Expression) -> Statement {
        self.statement(|side| format!("(br_if {depth} {})", test.text(side)), Kind::Leave(test))
    }

    fn statements(&mut self, body: &mut Vec<Statement>, count: usize, depth: u32) {
        const TESTS: &[&str] = &["lt_s", "gt_s"];
        for _ in 0..count {
            let callable = self.program.functions.len();
            let statement = match self.random.u32(..10) {
                0 | 1 if depth > 0 => {
                    let test = self.expression(TESTS);
                    let line = self.line(|side| format!("(if {} (then", test.text(side)));
                    let (mut then, mut otherwise) = (Vec::new(), Vec::new());
                    self.statements(&mut then, 2, depth - 1);
                    if self.random.bool() {
                        self.line(|_| ") (else".to_owned());
                        self.statements(&mut otherwise, 1, depth - 1);
                    }
                    self.line(|_| "))".to_owned());
                    Statement { line, kind: Kind::If(test, then, otherwise) }
                }
                2 | 3 if depth > 0 => self.counted_loop(body, depth),
                4 if depth > 0 => {
                    let (line, mut inner) = (self.line(|_| "(block".to_owned()), Vec::new());
                    for _ in 0..2 {
                        let test = self.expression(TESTS);
                        inner.push(self.leave(0, test));
                        self.statements(&mut inner, 1, depth - 1);
                    }
                    self.line(|_| ")".to_owned());
                    Statement { line, kind: Kind::Block(inner) }
                }
                5 | 6 if callable > 0 => {
                    let (into, argument, function) =
                        (self.cell(), self.cell(), self.random.usize(..callable));
                    let text = |_| write(into, &format!("(call $f{function} {})", read(argument)));
                    self.statement(text, Kind::Call { into, function, argument })
                }
                _ => {
                    let (cell, value) =
                        (self.cell(), self.expression(&["add", "sub", "and", "xor"]));
                    self.assignment(cell, value)
                }
            };
            body.push(statement);
        }
    }

    /// It goes round at most three times, as often as a cell says, unless it is left early.
    fn counted_loop(&mut self, before: &mut Vec<Statement>, depth: u32) -> Statement {
        let fixed = |operator, left, constant| Expression {
            operators: [operator; 2],
            left,
            right: Operand::Constant([constant; 2]),
        };
        let (counter, source) = (self.counters, self.cell());
        self.counters += 1;
        before.push(self.assignment(counter, fixed("and", source, 3)));
        let line = self.line(|_| "(block (loop".to_owned());
        let mut body = vec![self.leave(1, fixed("lt_s", counter, 1))];
        self.statements(&mut body, 2, depth - 1);
        if self.random.bool() {
            let test = self.expression(&["lt_s", "gt_s"]);
            body.push(self.leave(1, test));
        }
        body.push(self.assignment(counter, fixed("sub", counter, 1)));
        self.line(|_| "(br 0)))".to_owned());
        Statement { line, kind: Kind::Loop(body) }
    }
}
