//! Describes nodes so that those of two builds can be compared.

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Functions, Provenance};
use crate::diff::builds::Builds;
use crate::diff::toolchain::Form;
use crate::diff::{Evidence, Pairing};
use crate::wasm::ir::{Access, Bulk, Callee, NodeId, Op, VarId};
use crate::wasm::module::{FuncId, Type, TypeId};
use crate::{Both, Side, digest_of};

/// How many bytes at an address stand for what is there.
const SAMPLE_BYTES: u64 = 24;
const DEEPEST_STATEMENT: u32 = 16;

/// Equal for two nodes exactly when they can be partners.
pub(super) type Kinds = Both<PrimaryMap<NodeId, u32>>;

pub(super) fn kinds(functions: &Functions<'_>) -> Kinds {
    let mut known = FxHashMap::<(Op, u64, Option<Type>, Provenance), u32>::default();
    Both::from_fn(|side| {
        let mut last = Provenance::default();
        let kinds = functions.bodies[side].nodes.iter().map(|(id, node)| {
            // These only serve other nodes, and get whichever line is near.
            let has_own_line = !matches!(node.op, Op::Const(_) | Op::Jump) && !node.op.is_label();
            if has_own_line {
                last = (functions.builds.provenance)(side, functions.ids[side], id).unwrap_or(last);
            }
            let provenance = if has_own_line { last } else { Provenance::default() };
            let (op, detail) = neutral(functions.builds, side, node.op);
            let ty = node.ty.filter(|_| !matches!(op, Op::Call { .. }));
            let count = known.len() as u32;
            *known.entry((op, detail, ty, provenance)).or_insert(count)
        });
        kinds.collect()
    })
}

/// An operator in terms that both builds share, and a number for the function or type that it
/// names.
fn neutral(builds: &Builds<'_>, side: Side, op: Op) -> (Op, u64) {
    fn shared<Id: EntityRef>(pairing: &Pairing<Id>, side: Side, id: Id) -> Id {
        Id::new(pairing.identity(side, id) as usize)
    }
    let items = &builds.items;
    let (memory, table) =
        (|id| shared(&items.memories, side, id), |id| shared(&items.tables, side, id));
    let (data, element) =
        (|id| shared(&items.data, side, id), |id| shared(&items.elements, side, id));
    let (global, tag) = (|id| shared(&items.globals, side, id), |id| shared(&items.tags, side, id));
    let unplaced = |access: Access| Access { memory: memory(access.memory), offset: 0, ..access };
    let function = |id| builds.functions.identity(side, id);
    let signature = |ty| builds.modules[side].signatures[ty].identity;
    let (any_function, any_type) = (FuncId::new(0), TypeId::new(0));
    let op = match op {
        Op::RefFunc(id) => return (Op::RefFunc(any_function), builds.reference_to(side, id)),
        Op::Call { callee, tail } => {
            let (callee, detail) = match callee {
                Callee::Direct(id) => (Callee::Direct(any_function), function(id)),
                Callee::Table(id, ty) => {
                    (Callee::Table(table(id), any_type), builds.types.identity(side, ty))
                }
                Callee::Reference(ty) => (Callee::Reference(any_type), signature(ty)),
            };
            return (Op::Call { callee, tail }, detail);
        }
        Op::Object(object) => {
            let (object, detail) = builds.types.neutral(side, object.with_segment(data, element));
            return (Op::Object(object), detail);
        }
        Op::Const(_) => Op::Const([0; 16]),
        Op::Get(_) => Op::Get(VarId::new(0)),
        Op::Set(_) => Op::Set(VarId::new(0)),
        Op::GlobalGet(id) => Op::GlobalGet(global(id)),
        Op::GlobalSet(id) => Op::GlobalSet(global(id)),
        Op::Load { access, signed } => Op::Load { access: unplaced(access), signed },
        Op::Store(access) => Op::Store(unplaced(access)),
        Op::CheckAlignment(access) => Op::CheckAlignment(unplaced(access)),
        Op::Wait(id) => Op::Wait(memory(id)),
        Op::NewException(id) => Op::NewException(tag(id)),
        Op::ExceptionIs(id) => Op::ExceptionIs(tag(id)),
        Op::ExceptionField(id, field) => Op::ExceptionField(tag(id), field),
        Op::Bulk(bulk) => Op::Bulk(match bulk {
            Bulk::MemorySize(id) => Bulk::MemorySize(memory(id)),
            Bulk::MemoryGrow(id) => Bulk::MemoryGrow(memory(id)),
            Bulk::MemoryFill(id) => Bulk::MemoryFill(memory(id)),
            Bulk::MemoryCopy(to, from) => Bulk::MemoryCopy(memory(to), memory(from)),
            Bulk::MemoryInit(to, from) => Bulk::MemoryInit(memory(to), data(from)),
            Bulk::DataDrop(id) => Bulk::DataDrop(data(id)),
            Bulk::TableSize(id) => Bulk::TableSize(table(id)),
            Bulk::TableGrow(id) => Bulk::TableGrow(table(id)),
            Bulk::TableGet(id) => Bulk::TableGet(table(id)),
            Bulk::TableSet(id) => Bulk::TableSet(table(id)),
            Bulk::TableFill(id) => Bulk::TableFill(table(id)),
            Bulk::TableCopy(to, from) => Bulk::TableCopy(table(to), table(from)),
            Bulk::TableInit(to, from) => Bulk::TableInit(table(to), element(from)),
            Bulk::ElementDrop(id) => Bulk::ElementDrop(element(id)),
        }),
        op => op,
    };
    (op, 0)
}

/// What is assumed of variables and stack slots while nodes are lined up.
#[derive(Default)]
pub(super) struct Naming {
    /// A variable that is not here looks like any other.
    pub vars: Pairing<VarId>,
    pub slots: SlotNaming,
}

#[derive(Default)]
pub(super) enum SlotNaming {
    #[default]
    Unmoved,
    Unknown,
    /// For each side, the old offset of each slot that has a partner.
    Moved(Both<FxHashMap<u32, u32>>),
}

impl SlotNaming {
    pub fn moved(slots: &FxHashSet<Both<u32>>) -> SlotNaming {
        SlotNaming::Moved(Both::from_fn(|side| slots.iter().map(|it| (it[side], it.old)).collect()))
    }
}

/// Digests of a node, from the most telling to the least. They only guide the search.
#[derive(Clone, Copy, Default)]
pub(super) struct Token {
    /// The whole tree of operands, with its numbers.
    pub tree: u64,
    /// The tree without its constants.
    pub form: u64,
    /// The tree down to the operands' operands, and down to the operands.
    pub near: [u64; 2],
    /// The node and its own numbers.
    pub own: u64,
    depth: u32,
}

impl Token {
    /// Whether the tree is that of many statements, each of which uses the value of the one before.
    pub fn is_chain(&self) -> bool {
        self.depth > DEEPEST_STATEMENT
    }
}

pub(super) fn tokens(
    functions: &Functions<'_>,
    naming: &Naming,
    side: Side,
) -> PrimaryMap<NodeId, Token> {
    let (body, frame) = (functions.bodies[side], functions.frames[side]);
    let mix = |digest: u64, more: u64| digest_of((digest, more));
    let mut tokens = PrimaryMap::<NodeId, Token>::with_capacity(body.nodes.len());
    for (id, node) in &body.nodes {
        let kind = u64::from(functions.kinds[side][id]);
        let slot = frame.and_then(|frame| frame.slot(id));
        let is_base = frame.is_some_and(|frame| frame.base == id);
        let immediate = match (slot, node.op) {
            (Some(slot), _) => match &naming.slots {
                SlotNaming::Unmoved => slot.into(),
                SlotNaming::Unknown => 0,
                SlotNaming::Moved(slots) => {
                    slots[side].get(&slot).map_or(u64::MAX, |&it| it.into())
                }
            },
            (_, Op::Get(var) | Op::Set(var)) => {
                naming.vars.partner(side, var).map_or(u64::MAX, |_| naming.vars.identity(side, var))
            }
            _ => match functions.address_in(side, id) {
                Some(address) => functions.describe_address(side, address),
                None => super::immediate(node).map_or(0, digest_of),
            },
        };
        let own = mix(kind, immediate);
        let form = if matches!(node.op, Op::Const(_)) { kind } else { own };
        let mut token = Token { tree: own, form, near: [own; 2], own, depth: 0 };
        for &operand in body.operands(id) {
            if body.constant(operand).is_some() {
                if slot.is_some() && matches!(node.op, Op::Compute { .. }) || is_base {
                    continue;
                }
                token.own = mix(token.own, tokens[operand].own);
            }
            token.tree = mix(token.tree, tokens[operand].tree);
            token.form = mix(token.form, tokens[operand].form);
            let Token { near: [_, near], own, depth, .. } = tokens[operand];
            token.near = [mix(token.near[0], near), mix(token.near[1], own)];
            token.depth = token.depth.max(depth + 1);
        }
        tokens.push(token);
    }
    tokens
}

impl Functions<'_> {
    /// A number that is likely to be the same for the two addresses of one thing.
    fn describe_address(&self, side: Side, address: u64) -> u64 {
        let layout = &self.builds.layouts[side];
        let is_marked = self.builds.marking.evidence() == Evidence::Proven;
        let is_slot = is_marked || layout.code_addresses().contains(&address);
        if let Some(function) = layout.function_in(address).filter(|_| is_slot) {
            return self.builds.functions.identity(side, function);
        } else if let Some(Form::Location { column, .. }) =
            layout.facts.positions.get(&address).map(|it| &it.form)
        {
            return *column;
        }
        let mut digest = 0;
        for at in address..address + layout.room(address).min(SAMPLE_BYTES) {
            let is_pointer = layout.statics.contains(&layout.contents.word(at & !3));
            match layout.contents.byte(at) {
                byte @ 1.. if !is_pointer => digest = digest_of((digest, byte)),
                _ => {}
            }
        }
        match self.known_addresses[side].get(&address) {
            _ if digest != 0 && is_marked => digest,
            Some(&old) => old,
            None if self.builds.has_layout_changed => digest,
            None => address,
        }
    }
}
