//! Compares two builds: which parts stand for each other, and what really changed.
//!
//! Functions are paired from their outlines, and only those that differ in more than relocations
//! are lifted and lined up. The addresses in matched instructions then anchor the matching of data,
//! which in turn says whether those addresses agree. What is left is grouped into changes.

mod addresses;
mod body_match;
mod builds;
mod change;
mod changes;
mod code;
mod data;
mod edited_functions;
pub mod edits;
mod functions;
mod items;
mod listing;
mod outline;
mod pairing;
mod recorded_tests;
mod sequences;
pub mod site;
mod test_code;
mod votes;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

pub use addresses::AddressMap;
pub use body_match::BodyMatch;
pub use change::{Change, ChangeKind, FileLine, Lines, Place, Why};
pub(crate) use data::{Contents, Users};
pub use items::Items;
pub use listing::{ListedLine, Listing};
pub use pairing::Pairing;
pub use test_code::changes_in_test_code;

use self::builds::Builds;
use self::edited_functions::Edits;
use crate::diff::site::OwnCode;
use crate::pause::{at_once, pause};
use crate::wasm::ir::NodeId;
use crate::wasm::module::{DataId, ElementId, FuncId, GlobalId, MemoryId, Module, TableId};
use crate::wasm::source::PathFilter;
use crate::{Both, Side};

crate::ids!(ChangeId);

pub struct Diff {
    pub modules: Both<Arc<Module>>,
    pub changes: PrimaryMap<ChangeId, Change>,
    /// A test gets to a function with no partner only by way of a change.
    pub functions: Pairing<FuncId>,
    pub items: Items,
    pub addresses: AddressMap,
    pub moved_positions: Both<MovedPositions>,
    /// The changes that are not in code.
    pub seeds: Both<Vec<Seed>>,
    pub own_code: Both<OwnCode>,
    /// Where the answer is coarser than usual, and why.
    pub notes: Vec<String>,
    /// The changes that stand for edits to tests. Known only from a source diff.
    pub test_code: Option<BTreeSet<ChangeId>>,
    /// The changes in functions that were added or deleted.
    unpaired: BTreeMap<(Side, FuncId), BodyMatch>,
    /// Both by old function. In the other pairs, the nodes match in order.
    edited: FxHashMap<FuncId, BodyMatch>,
    respilled: FxHashMap<FuncId, BodyMatch>,
}

#[derive(Clone, Default)]
pub struct DiffOptions {
    pub own_files: PathFilter,
}

/// Where one build has source positions that differ in the other. They are no change, but a test
/// that prints one gives another output.
#[derive(Default)]
pub struct MovedPositions {
    /// Functions that have a line's number as a constant. Sorted.
    pub functions: Vec<FuncId>,
    /// Panic locations and paths, in the first memory.
    pub bytes: Vec<Range<u64>>,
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

/// A node that belongs to a change.
#[derive(Clone, Copy)]
pub struct ChangedNode {
    pub side: Side,
    pub function: FuncId,
    pub node: NodeId,
    pub change: ChangeId,
    /// See [`BodyMatch::is_incidental`].
    pub is_incidental: bool,
}

impl Diff {
    pub fn new(modules: Both<Arc<Module>>) -> Diff {
        Diff::with_options(modules, &DiffOptions::default())
    }

    pub fn with_options(modules: Both<Arc<Module>>, options: &DiffOptions) -> Diff {
        at_once(Diff::with_pauses(modules, options))
    }

    pub async fn with_pauses(modules: Both<Arc<Module>>, options: &DiffOptions) -> Diff {
        let builds = Builds::new(modules.as_ref().map(Arc::as_ref)).await;
        let Edits { statics, edited, respilled, with_moved_lines } =
            edited_functions::find(&builds).await;
        let own_code =
            builds.modules.map(|module| OwnCode::with_filter(module, &options.own_files));
        pause().await;
        let changes::Found { changes, seeds, own_code, edited } =
            changes::find(&builds, &statics, edited, own_code);
        let moved_positions = Both::from_fn(|side| {
            let mut functions: Vec<_> = with_moved_lines.iter().map(|pair| pair[side]).collect();
            functions.sort_unstable();
            let bytes = statics.positions[side].iter().map(|it| it.start.into()..it.end.into());
            MovedPositions { functions, bytes: bytes.collect() }
        });
        let addresses = statics.address_map(&builds);
        let notes = builds.notes(!addresses.moves().is_empty());
        let Builds { functions, items, .. } = builds;
        Diff {
            modules,
            changes,
            functions,
            items,
            addresses,
            moved_positions,
            seeds,
            own_code,
            notes,
            test_code: None,
            unpaired: BTreeMap::new(),
            edited,
            respilled,
        }
    }

    /// A function and its partner, if it has one.
    pub fn pair_of(&self, side: Side, function: FuncId) -> Both<Option<FuncId>> {
        let partner = self.functions.partner(side, function);
        Both::from_fn(|it| if it == side { Some(function) } else { partner })
    }

    /// How the nodes of two paired functions match.
    pub fn body_match(&self, functions: Both<FuncId>) -> Cow<'_, BodyMatch> {
        let bodies = Both::from_fn(|side| self.modules[side].body(functions[side]));
        match self.edited.get(&functions.old).or_else(|| self.respilled.get(&functions.old)) {
            Some(matched) => Cow::Borrowed(matched),
            None => Cow::Owned(BodyMatch::in_order(bodies)),
        }
    }

    /// As [`Diff::body_match`], also for a function that has no partner.
    pub fn match_of(&self, functions: Both<Option<FuncId>>) -> Cow<'_, BodyMatch> {
        let unpaired = || functions.iter().find_map(|(side, &it)| self.unpaired.get(&(side, it)));
        match functions.transpose() {
            Some(pair) => self.body_match(pair),
            None => unpaired().map(Cow::Borrowed).unwrap_or_default(),
        }
    }

    /// Those of edited functions, and then those of added and deleted ones.
    pub fn changed_nodes(&self) -> impl Iterator<Item = ChangedNode> {
        let paired = self.functions.iter().filter_map(|it| Some((it, self.edited.get(&it.old)?)));
        let paired =
            paired.flat_map(|(pair, matched)| Side::BOTH.map(|it| (it, pair[it], matched)));
        let unpaired = self.unpaired.iter().map(|(&(side, function), it)| (side, function, it));
        paired.chain(unpaired).flat_map(|(side, function, matched)| {
            matched.changes[side].iter().filter_map(move |(node, &change)| {
                let is_incidental = matched.is_incidental(side, node);
                Some(ChangedNode { side, function, node, change: change?, is_incidental })
            })
        })
    }

    /// Lets `ask` find the code that uses static data. That takes a second pass over both builds.
    pub(crate) fn with_users<T>(&self, ask: impl FnOnce(&Users<'_>) -> T) -> T {
        ask(&Users::new(&at_once(Builds::new(self.modules.as_ref().map(Arc::as_ref)))))
    }

    /// The paths of the source files that hold one build's sites.
    pub fn own_files(&self, side: Side) -> Vec<&str> {
        let module = &self.modules[side];
        let files = module.debug_info().files.iter();
        let own =
            files.filter(|&(id, _)| module.text.is_some() || self.own_code[side].has_file(id));
        own.map(|(_, file)| file.path.as_str()).collect()
    }

    /// Whether the function's own code holds a change.
    pub fn is_edited(&self, side: Side, function: FuncId) -> bool {
        self.pair_of(side, function).old.is_some_and(|old| self.edited.contains_key(&old))
    }
}
