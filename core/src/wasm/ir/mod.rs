//! Function bodies as flat lists of nodes, which matching, slicing and the interpreter all share.
//!
//! A node is an instruction that names its operands and its jump targets by node. Lifting keeps the
//! order of execution and removes what a rebuild varies freely: the operand stack, branch depths,
//! the numbering of locals, and the locals that are only a compiler's temporaries. Working on the
//! stack code itself was declined, because each of the three users would have had to undo that noise.

mod cfg;
mod control_dependence;
mod frame;
mod lift;
mod object;
mod opcode;
mod simplify;
mod stack_pointer;
mod variables;

use cranelift_entity::{PrimaryMap, SecondaryMap};

pub use cfg::{Block, BlockId, Cfg};
pub use control_dependence::ControlDependence;
pub use frame::Frame;
pub(crate) use lift::lift;
pub use object::{Class, Expected, Items, Object, Segment};
pub use opcode::Opcode;
pub(crate) use stack_pointer::find_stack_pointer;

use crate::wasm::module::{
    DataId, ElementId, FuncId, GlobalId, MemoryId, TableId, TagId, Type, TypeId,
};

crate::ids!(
    NodeId,
    /// A local's live range that has several assignments, or that starts at the function's entry.
    VarId,
);

#[derive(Default)]
pub struct Body {
    pub nodes: PrimaryMap<NodeId, Node>,
    /// The parameters come first. The other variables start as zero.
    pub vars: PrimaryMap<VarId, Type>,
    /// Each node's operands, followed by its targets.
    links: Vec<NodeId>,
}

#[derive(Clone, Copy)]
pub struct Node {
    pub op: Op,
    /// The type of the node's value, if it has one.
    pub ty: Option<Type>,
    /// The file offset of the wasm instruction.
    pub offset: u32,
    /// How many wasm instructions come before that one in the function.
    pub step: u32,
    /// The constant or memory offset is padded to its full length, as linkers leave what they relocate.
    pub padded: bool,
    /// The value was assigned to a local that has a name, so it is state and no temporary.
    pub named: bool,
    first_link: u32,
    operand_count: u16,
    target_count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A number's little-endian bytes, or zeros for a null reference. It is never executed, so
    /// where it stands among the nodes does not matter.
    Const([u8; 16]),
    RefFunc(FuncId),
    Get(VarId),
    Set(VarId),
    GlobalGet(GlobalId),
    GlobalSet(GlobalId),
    /// A function of the operands alone, which may trap. `lanes` holds a vector operator's immediates.
    Compute {
        opcode: Opcode,
        lanes: [u8; 16],
    },
    Load {
        access: Access,
        signed: bool,
    },
    Store(Access),
    /// Traps unless the address is aligned. An atomic instruction is this and plain accesses.
    CheckAlignment(Access),
    /// Takes whether memory holds the expected value, and the timeout.
    Wait(MemoryId),
    Bulk(Bulk),
    Object(Object),
    /// Its value is the first result. Its target, inside a `try`, is a [`Op::Landing`].
    Call {
        callee: Callee,
        tail: bool,
    },
    /// A further result of the call just before.
    Result(u32),
    Label,
    /// The label that backward jumps go to.
    Loop,
    Jump,
    JumpIf,
    JumpUnless,
    /// The last target is the default.
    Switch,
    Return,
    Unreachable,
    /// Where a thrown exception arrives, as this node's value.
    Landing,
    NewException(TagId),
    ExceptionIs(TagId),
    /// A field of an exception that is known to have the tag.
    ExceptionField(TagId, u32),
    /// Its target, inside a `try`, is a [`Op::Landing`].
    Throw,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub memory: MemoryId,
    pub offset: u32,
    pub bytes: u8,
}

/// The last operand of an indirect call picks the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Direct(FuncId),
    Table(TableId, TypeId),
    Reference(TypeId),
}

/// An instruction on a whole memory, table or segment. Destinations come before sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bulk {
    MemorySize(MemoryId),
    MemoryGrow(MemoryId),
    MemoryFill(MemoryId),
    MemoryCopy(MemoryId, MemoryId),
    MemoryInit(MemoryId, DataId),
    DataDrop(DataId),
    TableSize(TableId),
    TableGrow(TableId),
    TableGet(TableId),
    TableSet(TableId),
    TableFill(TableId),
    TableCopy(TableId, TableId),
    TableInit(TableId, ElementId),
    ElementDrop(ElementId),
}

impl Body {
    pub fn operands(&self, node: NodeId) -> &[NodeId] {
        let node = &self.nodes[node];
        &self.links[node.first_link as usize..][..node.operand_count.into()]
    }

    pub fn targets(&self, node: NodeId) -> &[NodeId] {
        let node = &self.nodes[node];
        let first = node.first_link as usize + usize::from(node.operand_count);
        &self.links[first..][..node.target_count as usize]
    }

    /// The nodes that have a place in the order of execution, which constants do not.
    pub fn instructions(&self) -> impl DoubleEndedIterator<Item = NodeId> {
        self.nodes.keys().filter(|&node| !matches!(self.nodes[node].op, Op::Const(_)))
    }

    pub fn constant(&self, node: NodeId) -> Option<u128> {
        match self.nodes[node].op {
            Op::Const(bytes) => Some(u128::from_le_bytes(bytes)),
            _ => None,
        }
    }

    /// Who uses each node's value.
    pub fn uses(&self) -> SecondaryMap<NodeId, Uses> {
        let mut uses = SecondaryMap::<NodeId, Uses>::with_capacity(self.nodes.len());
        for user in self.nodes.keys() {
            for &operand in self.operands(user) {
                let Uses { count, first, last } = &mut uses[operand];
                *count += 1;
                first.get_or_insert(user);
                *last = Some(user);
            }
        }
        uses
    }

    /// Each loop's header and last node, in order. Loops nest, as they did in the stack code.
    pub fn loops(&self) -> Vec<(NodeId, NodeId)> {
        let mut last_jump = SecondaryMap::<NodeId, Option<NodeId>>::new();
        for node in self.nodes.keys() {
            for &header in self.targets(node).iter().filter(|&&target| target < node) {
                last_jump[header] = Some(node);
            }
        }
        let mut loops = Vec::new();
        let mut outermost: Vec<(NodeId, NodeId)> = Vec::new();
        for (header, &end) in last_jump.iter().rev() {
            let Some(mut end) = end else { continue };
            while let Some((_, inner_end)) = outermost.pop_if(|(inner, _)| *inner <= end) {
                end = end.max(inner_end);
            }
            outermost.push((header, end));
            loops.push((header, end));
        }
        loops.reverse();
        loops
    }

    fn push(&mut self, node: Node, operands: &[NodeId], targets: &[NodeId]) -> NodeId {
        let first_link = self.links.len() as u32;
        self.links.extend_from_slice(operands);
        self.links.extend_from_slice(targets);
        // With more operands than this, no frame can hold the function.
        let (operand_count, target_count) =
            (operands.len().min(u16::MAX.into()) as u16, targets.len() as u32);
        self.nodes.push(Node { first_link, operand_count, target_count, ..node })
    }

    fn operands_mut(&mut self, node: NodeId) -> &mut [NodeId] {
        let node = &self.nodes[node];
        &mut self.links[node.first_link as usize..][..node.operand_count.into()]
    }
}

#[derive(Clone, Copy, Default)]
pub struct Uses {
    pub count: u32,
    pub first: Option<NodeId>,
    pub last: Option<NodeId>,
}

impl Op {
    pub fn compute(opcode: Opcode) -> Op {
        Op::Compute { opcode, lanes: [0; 16] }
    }

    /// The operator of a computation, as the 32-bit one where it is used on pointers of either size.
    pub fn on_pointers(self) -> Option<Opcode> {
        let Op::Compute { opcode, .. } = self else { return None };
        Some(match opcode {
            Opcode::I64Add => Opcode::I32Add,
            Opcode::I64Sub => Opcode::I32Sub,
            Opcode::I64Or => Opcode::I32Or,
            _ => opcode,
        })
    }

    pub fn is_label(self) -> bool {
        matches!(self, Op::Label | Op::Loop | Op::Landing)
    }

    /// Whether execution can go on with the next node.
    pub fn falls_through(self) -> bool {
        use Op::{Call, Jump, Return, Switch, Throw, Unreachable};
        !matches!(self, Jump | Switch | Return | Unreachable | Throw | Call { tail: true, .. })
    }

    /// Whether the node does nothing but yield its value.
    pub fn is_pure(self) -> bool {
        match self {
            Op::Const(_) | Op::RefFunc(_) | Op::Get(_) | Op::GlobalGet(_) => true,
            Op::ExceptionField(..) | Op::Result(_) => true,
            Op::Object(object) => matches!(object, Object::RefTest(_)),
            Op::Compute { opcode, .. } => !opcode.may_trap(),
            _ => false,
        }
    }
}
