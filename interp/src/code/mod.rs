//! Register code for one build or two.
//!
//! A function and its partner are laid out together: matched instructions share a slot, and each
//! hunk has the old build's slots and then the new one's. So a slot's index is its rank in the
//! merged order, and one dispatch serves both sides while they are aligned.

mod allocators;
mod harness;
mod instr;
mod lower;
pub mod operators;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use ripple_core::diff::ChangeId;
use ripple_core::diff::site::Site;
use ripple_core::wasm::ir::NodeId;
use ripple_core::wasm::module::{FuncId, Type};
use ripple_core::{Both, Side};
use rustc_hash::FxHashMap;

pub use allocators::Allocator;
pub use harness::{
    ACT, CALL, CALLBACK, CALLED_BASE, HALT, INVOKE, INVOKED, INVOKED_BASE, RETURNED, THROWN,
};
pub use instr::{FIRST_RESULT, Instr, Op, SlowKind, SlowOp, ZERO};
pub use lower::{Source, Versus, first_param, lower};

use crate::store::Entry;
pub use crate::store::Reg;

ripple_core::ids!(SiteId);

pub struct Code {
    pub sides: Both<SideCode>,
    pub metas: Vec<Meta>,
    /// For each loop, where a side that jumps back waits for the other.
    pub repeats: Vec<Rank>,
    pub sites: PrimaryMap<SiteId, Site>,
    /// Whether each site holds a change, in the function that it was found in.
    pub edited_sites: PrimaryMap<SiteId, bool>,
    site_ids: FxHashMap<(Site, bool), SiteId>,
    /// Each function's first slot, and the registers that its frame uses, in order.
    extents: Vec<(usize, usize)>,
    pub largest_extent: usize,
    /// Kept only in a side-by-side run.
    pub layouts: Vec<Layout>,
}

/// Where one side's function went.
pub struct Layout {
    pub side: Side,
    pub function: FuncId,
    pub entry: Entry,
    /// A label's slot, or the last slot of any other node.
    pub slots: SecondaryMap<NodeId, usize>,
}

#[derive(Default)]
pub struct SideCode {
    pub instrs: Vec<Instr>,
    pub slow_ops: Vec<SlowOp>,
    /// By the slot of a call or throw: the landing's slot, and the register for the exception.
    pub handlers: FxHashMap<usize, (usize, Reg)>,
}

/// What tracking needs to know about a slot.
#[derive(Clone, Copy)]
pub struct Meta {
    /// Library code has none.
    pub site: PackedOption<SiteId>,
    pub change: PackedOption<ChangeId>,
    /// It only follows from its change, so to run it is not to reach that.
    pub is_incidental: bool,
    /// For a backward jump, its loop's index in [`Code::repeats`].
    pub repeat: u32,
    pub role: Role,
    pub result_type: Type,
    pub operand_type: Type,
    /// It is a branch, or does nothing but work out a branch's condition.
    pub is_condition: bool,
    pub is_in_edited_function: bool,
    /// The side is in an edited loop that the other lacks, and does not wait until it has left it.
    pub is_in_own_loop: Both<bool>,
}

/// What an instruction's result is to the program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It stays inside its site.
    Temporary,
    /// Another site uses it.
    Leaving,
    Variable,
    /// It carries no dependence.
    StackPointer,
}

/// A place in the merged order of one function: a slot, and a step between it and the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u64);

impl Rank {
    /// After a tail call, or after the test has ended.
    pub const END: Rank = Rank(u64::MAX);

    pub fn before(slot: usize) -> Rank {
        Rank((slot as u64) << 32)
    }

    pub fn inside_call(slot: usize) -> Rank {
        Rank(Rank::before(slot).0 + 1)
    }

    /// Just after a loop's last slot. Where nested loops end at the same slot, the inner ranks first.
    fn repeating(last_slot: usize, first_node: usize) -> Rank {
        Rank(Rank::before(last_slot + 1).0 - 1 - first_node as u64)
    }

    /// The first slot that is not behind this rank.
    pub fn first_slot(self) -> usize {
        usize::try_from(self.0.div_ceil(1 << 32)).unwrap_or(usize::MAX)
    }
}

impl Default for Meta {
    fn default() -> Meta {
        let (site, change) = (None.into(), None.into());
        Meta {
            site,
            change,
            repeat: 0,
            role: Role::Temporary,
            result_type: Type::I32,
            operand_type: Type::I32,
            is_incidental: false,
            is_in_own_loop: Both::default(),
            is_condition: false,
            is_in_edited_function: false,
        }
    }
}

impl Default for Code {
    fn default() -> Code {
        Code {
            sides: Both::from_fn(|_| harness::code()),
            metas: vec![Meta::default(); harness::SLOTS],
            layouts: Vec::new(),
            repeats: Vec::new(),
            sites: PrimaryMap::new(),
            edited_sites: PrimaryMap::new(),
            site_ids: FxHashMap::default(),
            extents: vec![(0, harness::EXTENT)],
            largest_extent: harness::EXTENT,
        }
    }
}

impl SideCode {
    pub fn throws_at(&self, slot: usize) -> bool {
        let instr = &self.instrs[slot];
        instr.op == Op::Slow && matches!(self.slow_ops[instr.x as usize].kind, SlowKind::Throw)
    }
}

impl Code {
    /// Where a side waits for the other after the jump in a slot, if that jump goes back.
    #[inline(always)]
    pub fn wait_after(&self, jump: usize, target: usize) -> Option<Rank> {
        (target <= jump).then(|| self.repeats[self.metas[jump].repeat as usize])
    }

    /// How many registers the function at a slot uses, with those that it passes to callees.
    pub fn extent_at(&self, slot: usize) -> usize {
        self.extents[self.extents.partition_point(|(first, _)| *first <= slot) - 1].1
    }

    fn site_id(&mut self, site: Site, is_edited: bool) -> SiteId {
        *self.site_ids.entry((site, is_edited)).or_insert_with(|| {
            self.edited_sites.push(is_edited);
            self.sites.push(site)
        })
    }
}
