//! What an instruction reads and writes. The dispatch loop is asked, so that no second table of
//! instructions has to be kept in step with it.

use ripple_core::suite::outputs::Trap;

use crate::code::{Instr, Meta, Op, Role, ZERO};
use crate::exec::{self, Exit, Fault, Flow, Mode, Via};

/// The join of a branch whose paths meet again only when its function has ended.
pub const AT_EXIT: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Neither reads nor writes anything that carries a dependence.
    Idle,
    Compute,
    Select,
    Load {
        bytes: u8,
        is_indexed: bool,
    },
    Store {
        bytes: u8,
    },
    GlobalGet,
    GlobalSet,
    StackPointer,
    /// `join` is the slot of the immediate post-dominator, where its decision stops mattering.
    Branch {
        join: u32,
    },
    ChangedJump,
    Call {
        via: Via,
        is_tail: bool,
    },
    Return {
        has_value: bool,
    },
    /// Reports its effects once it has run.
    Complex,
}

impl Shape {
    pub fn of(instr: &Instr, meta: &Meta) -> Shape {
        let mut dry_run = DryRun { op: instr.op, shape: None };
        exec::run(&mut dry_run);
        match dry_run.shape.unwrap_or(Shape::Complex) {
            Shape::GlobalSet if meta.role == Role::StackPointer => Shape::Idle,
            Shape::ChangedJump if meta.change.is_none() => Shape::Idle,
            // Where a library's result is a constant, the instruction is the same as where it has none.
            Shape::Return { .. } => Shape::Return {
                has_value: instr.b != ZERO || meta.role == Role::Leaving || meta.site.is_none(),
            },
            shape => shape,
        }
    }
}

/// A mode that runs nothing, and notes what one instruction asks of it.
struct DryRun {
    op: Op,
    shape: Option<Shape>,
}

impl DryRun {
    fn found(&mut self, shape: Shape) -> Flow {
        self.shape = Some(shape);
        Ok(())
    }
}

impl Mode for DryRun {
    type Values = ();

    fn fetch(&mut self) -> Result<Op, Exit> {
        if self.shape.is_none() { Ok(self.op) } else { Err(Exit::Halted) }
    }

    fn evaluate(&mut self, _: impl Fn(u64, u64) -> Result<u64, Trap>) -> Flow {
        self.found(Shape::Compute)
    }

    fn assign(&mut self, (): ()) {}

    fn take(&mut self) -> Flow {
        self.found(Shape::Compute)
    }

    fn select(&mut self) {
        self.shape = Some(Shape::Select);
    }

    fn load<const N: usize>(&mut self, is_indexed: bool, _: impl Fn([u8; N]) -> u64) -> Flow {
        self.found(Shape::Load { bytes: N as u8, is_indexed })
    }

    fn store<const N: usize>(&mut self) -> Flow {
        self.found(Shape::Store { bytes: N as u8 })
    }

    fn global_get(&mut self) -> Flow {
        self.found(Shape::GlobalGet)
    }

    fn global_set(&mut self) {
        self.shape = Some(Shape::GlobalSet);
    }

    fn jump_if(&mut self, _: impl Fn(u64, u64) -> bool) -> Flow {
        self.found(Shape::Branch { join: AT_EXIT })
    }

    fn jump(&mut self) -> Flow {
        self.found(Shape::ChangedJump)
    }

    fn switch(&mut self) -> Flow {
        self.found(Shape::Branch { join: AT_EXIT })
    }

    fn split(&mut self) -> Flow {
        self.found(Shape::Idle)
    }

    fn call(&mut self, via: Via, is_tail: bool) -> Flow {
        self.found(Shape::Call { via, is_tail })
    }

    fn leave(&mut self) -> Flow {
        self.found(Shape::Return { has_value: true })
    }

    fn vector(&mut self) -> Flow {
        self.found(Shape::Complex)
    }

    fn fault(&self, _: Fault) -> Exit {
        Exit::Fault
    }
}
