//! Compares two builds: which parts stand for each other, and what really changed.

mod addresses;
mod body_match;
mod changes;
mod functions;
mod instructions;
mod pairing;
mod state;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

pub use addresses::AddressMap;
pub use body_match::BodyMatch;
pub use pairing::Pairing;

use crate::module::{DataId, ElementId, FuncId, GlobalId, MemoryId, Module, TableId};
use crate::report::Change;
use crate::site::OwnCode;
use crate::{Both, Side};

crate::ids!(ChangeId);

pub struct Diff {
    pub modules: Both<Arc<Module>>,
    pub changes: PrimaryMap<ChangeId, Change>,
    /// A function with no partner is no change by itself: whatever leads to it is.
    pub functions: Pairing<FuncId>,
    pub addresses: AddressMap,
    /// The changes that are not in code.
    pub seeds: Both<Vec<Seed>>,
    pub own_code: Both<OwnCode>,
    /// Where the answer is coarser than usual, and why.
    pub notes: Vec<String>,
    /// By old function. In the other pairs, the nodes match in order.
    edited: FxHashMap<FuncId, BodyMatch>,
}

/// State that a change made different from the start. A test reaches the change by reading it.
pub struct Seed {
    pub change: ChangeId,
    pub state: State,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Memory(MemoryId, Range<u64>),
    MemorySize(MemoryId),
    Table(TableId, Range<u64>),
    TableSize(TableId),
    Global(GlobalId),
    /// Bytes of a passive segment.
    Data(DataId, Range<u64>),
    /// Items of a passive segment.
    Element(ElementId, Range<u64>),
    Export(String),
    /// Anything that every test meets, such as the start function.
    Start,
}

impl Diff {
    pub fn new(modules: Both<Arc<Module>>) -> Diff {
        let mut diff = Diff {
            functions: functions::pair(modules.as_ref().map(Arc::as_ref)),
            own_code: modules.as_ref().map(|module| OwnCode::new(module)),
            modules,
            changes: PrimaryMap::new(),
            addresses: AddressMap::default(),
            seeds: Both::default(),
            notes: Vec::new(),
            edited: FxHashMap::default(),
        };
        changes::find(&mut diff);
        diff
    }

    /// A function and its partner, if it has one.
    pub fn pair_of(&self, side: Side, function: FuncId) -> Both<Option<FuncId>> {
        let partner = self.functions.partner(side, function);
        Both::from_fn(|it| if it == side { Some(function) } else { partner })
    }

    /// How the nodes of two paired functions match.
    pub fn body_match(&self, functions: Both<FuncId>) -> Cow<'_, BodyMatch> {
        let bodies = Both::from_fn(|side| self.modules[side].body(functions[side]));
        match self.edited.get(&functions.old) {
            Some(matched) => Cow::Borrowed(matched),
            None => Cow::Owned(BodyMatch::in_order(bodies)),
        }
    }

    /// Whether the function's own code holds a change.
    pub fn is_edited(&self, side: Side, function: FuncId) -> bool {
        self.pair_of(side, function).old.is_some_and(|old| self.edited.contains_key(&old))
    }
}
