//! Compares two builds: which parts stand for each other, and what really changed.
//!
//! Functions are paired from their outlines, and only those that differ in more than relocations
//! are lifted and lined up. The addresses in matched instructions then anchor the matching of data,
//! which in turn says whether those addresses agree. A difference that is proven to be a move is
//! dropped, one that only looks like a move is a suspect, and the rest are grouped into changes.

mod addresses;
mod body_match;
mod builds;
mod change;
mod changes;
mod code;
mod constants;
mod data;
mod edited_functions;
pub mod edits;
mod functions;
mod items;
mod layout;
mod listing;
mod outline;
mod pairing;
mod recorded_tests;
mod references;
mod sequences;
pub mod site;
mod suspects;
mod switches;
mod test_code;
mod toolchain;
mod types;
mod votes;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

pub use addresses::AddressMap;
pub use body_match::BodyMatch;
pub use change::{Change, ChangeKind, FileLine, Lines, Place, Why};
pub use items::Items;
pub(crate) use layout::table_entries;
pub use listing::{ListedLine, Listing};
pub use pairing::Pairing;
pub use references::{Object, Target};
pub use suspects::{Suspect, SuspectId};
pub use switches::{Prerequisites, Switches};
pub use test_code::changes_in_test_code;

use self::builds::Builds;
use self::code::ProvenanceOf;
use self::edited_functions::Edits;
use self::layout::Layout;
use self::references::Partners;
use crate::diff::site::OwnCode;
use crate::pause::{at_once, pause};
use crate::wasm::ir::NodeId;
use crate::wasm::module::{DataId, ElementId, FuncId, GlobalId, MemoryId, Module, TableId, TypeId};
use crate::wasm::source::PathFilter;
use crate::{Both, Side};

crate::ids!(ChangeId);

#[derive(Clone)]
pub struct Diff {
    pub modules: Both<Arc<Module>>,
    pub changes: PrimaryMap<ChangeId, Change>,
    pub suspects: PrimaryMap<SuspectId, Suspect>,
    /// A test gets to a function with no partner only by way of a change.
    pub functions: Pairing<FuncId>,
    pub items: Items,
    /// The new type that can stand for an old one.
    pub types: FxHashMap<TypeId, TypeId>,
    pub addresses: AddressMap,
    pub moved_positions: Both<MovedPositions>,
    /// The functions whose frames have another size, or slots in other places.
    pub moved_frames: Vec<Both<FuncId>>,
    /// The changes that are not in code.
    pub seeds: Both<Vec<Seed>>,
    /// To read the seeds of these, such as the string of an added pattern, is not yet to reach them.
    pub reached_by_code_alone: BTreeSet<ChangeId>,
    pub own_code: Both<OwnCode>,
    /// Where the answer is coarser than usual, and why.
    pub notes: Vec<String>,
    /// The changes that stand for edits to tests. Known only from a source diff.
    pub test_code: Option<BTreeSet<ChangeId>>,
    /// Whether those stand only for tests that one build lacks, so that the others are the same in both.
    pub has_same_tests: bool,
    /// The changes in functions that were added or deleted.
    unpaired: BTreeMap<(Side, FuncId), BodyMatch>,
    /// Both by old function. In the other pairs, the nodes match in order.
    edited: FxHashMap<FuncId, BodyMatch>,
    respilled: FxHashMap<FuncId, BodyMatch>,
    layouts: Both<Arc<Layout>>,
    partners: Arc<Partners>,
    /// The constants and offsets of suspects that became changes, which are no references after all.
    integers: FxHashSet<(Side, FuncId, NodeId)>,
}

/// Why two things that differ are taken to be the same.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Guessed,
    Proven,
}

impl Evidence {
    fn proven_if(is_proven: bool) -> Evidence {
        if is_proven { Evidence::Proven } else { Evidence::Guessed }
    }
}

#[derive(Clone, Default)]
pub struct DiffOptions {
    pub own_files: PathFilter,
}

/// Where one build has source positions that differ in the other. They are no change, but a test
/// that prints one gives another output.
#[derive(Clone, Default)]
pub struct MovedPositions {
    /// The nodes that take a line's number.
    pub nodes: Vec<(FuncId, NodeId)>,
    /// Panic locations, paths and tables of lines.
    pub data: Vec<State>,
}

/// State that a change made different from the start. A test reaches the change by reading it.
#[derive(Clone)]
pub struct Seed {
    pub change: ChangeId,
    pub state: State,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
        Diff::with_sources(modules, options, &|_, _, _| None).await
    }

    async fn with_sources(
        modules: Both<Arc<Module>>,
        options: &DiffOptions,
        provenance: ProvenanceOf<'_>,
    ) -> Diff {
        let builds = Builds::new(modules.as_ref(), provenance).await;
        let Edits { statics, edited, respilled, moved_lines, moved_frames, suspects } =
            edited_functions::find(&builds).await;
        let own_code =
            builds.modules.map(|module| OwnCode::with_filter(module, &options.own_files));
        pause().await;
        let changes::Found { changes, seeds, own_code, edited, unpaired } =
            changes::find(&builds, &statics, edited, own_code);
        let moved_positions = Both::from_fn(|side| {
            let data =
                statics.positions.iter().map(|it| builds.layouts[side].state_of(it[side].clone()));
            MovedPositions {
                nodes: moved_lines.iter().map(|it| it[side]).collect(),
                data: data.collect(),
            }
        });
        let in_state = suspects::in_state(&builds, &statics, &seeds.new);
        let suspects = suspects.into_iter().chain(in_state).collect();
        let partners = Arc::new(Partners::new(&statics, builds.marking.evidence()));
        let (addresses, notes) = (statics.address_map(&builds), builds.notes());
        let Builds { functions, items, layouts, types, .. } = builds;
        let types = types.replacements();
        Diff {
            modules,
            changes,
            functions,
            items,
            types,
            addresses,
            moved_positions,
            moved_frames,
            seeds,
            own_code,
            notes,
            test_code: None,
            has_same_tests: false,
            reached_by_code_alone: BTreeSet::new(),
            unpaired,
            edited,
            respilled,
            suspects,
            layouts: layouts.map(Arc::new),
            partners,
            integers: FxHashSet::default(),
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

    pub fn all_seeds(&self) -> impl Iterator<Item = (Side, &Seed)> {
        Side::BOTH.into_iter().flat_map(|side| self.seeds[side].iter().map(move |it| (side, it)))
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

    /// The paths of the source files that hold one build's sites.
    pub fn own_files(&self, side: Side) -> Vec<&str> {
        let module = &self.modules[side];
        let files = module.debug_info().files.iter();
        let own =
            files.filter(|&(id, _)| module.text.is_some() || self.own_code[side].has_file(id));
        own.map(|(_, file)| file.path.as_str()).collect()
    }

    /// The changes that have code in each of two paired functions.
    pub fn changes_in(&self, functions: Both<FuncId>) -> Both<BTreeSet<ChangeId>> {
        let matched = self.body_match(functions);
        matched.changes.as_ref().map(|changes| changes.values().flatten().copied().collect())
    }

    /// Whether a source diff shows that it only adds or only deletes. It may still have been given
    /// code of the other build, which the compiler moved for it.
    pub fn is_known_to_be_one_sided(&self, change: ChangeId) -> bool {
        self.test_code.is_some() && self.changes[change].replaces.is_none()
    }

    /// Whether the function's own code holds a change.
    pub fn is_edited(&self, side: Side, function: FuncId) -> bool {
        self.pair_of(side, function).old.is_some_and(|old| self.edited.contains_key(&old))
    }
}
