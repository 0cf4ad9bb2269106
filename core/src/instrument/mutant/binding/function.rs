//! What binding needs to know of one function: its constants, and which code is the compiler's own.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::rustc;
use crate::instrument::mutant::hook::{Check, Hook, Shape};
use crate::instrument::mutant::operators::Operator;
use crate::wasm::ir::{Body, Callee, NodeId, Op, Opcode};
use crate::wasm::module::{FuncId, Module, Type};

pub const IF: u8 = 0x04;
const BR_IF: u8 = 0x0d;

pub struct Function<'a> {
    pub module: &'a Module,
    pub id: FuncId,
    pub body: &'a Body,
    /// The jumps that the compiler added as checks, each with the operator that it guards, if any.
    pub checks: Vec<(NodeId, Option<Operator>, Check)>,
    /// The node is such a jump, or its value goes into nothing else.
    pub is_check: SecondaryMap<NodeId, bool>,
    /// The node's value is an address that is loaded from or stored to, or lies in the frame.
    pub is_address: SecondaryMap<NodeId, bool>,
}

impl<'a> Function<'a> {
    pub fn new(module: &'a Module, id: FuncId) -> Function<'a> {
        let (body, (checks, is_check, is_address)) = (module.body(id), Default::default());
        let mut function = Function { module, id, body, checks, is_check, is_address };
        function.checks = body.nodes.keys().filter_map(|node| function.check(node)).collect();
        function.checks.iter().for_each(|&(jump, ..)| function.is_check[jump] = true);

        let mut has_other_use = SecondaryMap::<NodeId, bool>::new();
        for (id, node) in body.nodes.iter().rev() {
            function.is_check[id] |= matches!(node.op, Op::Compute { .. }) && !has_other_use[id];
            let is_check = function.is_check[id];
            body.operands(id).iter().for_each(|&operand| has_other_use[operand] |= !is_check);
        }
        let mut is_in_frame = SecondaryMap::<NodeId, bool>::new();
        for (id, node) in &body.nodes {
            match (node.op, body.operands(id)) {
                (Op::GlobalGet(global), _) => {
                    is_in_frame[id] = module.stack_pointer() == Some(global)
                }
                (Op::Compute { .. }, &[base, _]) => is_in_frame[id] = is_in_frame[base],
                (Op::Load { .. } | Op::Store(_), &[address, ..]) => {
                    function.is_address[address] = true
                }
                _ => {}
            }
            function.is_address[id] |= is_in_frame[id];
        }
        for id in body.nodes.keys() {
            if function.is_address[id] && function.opcode(id) == Some(Opcode::I32WrapI64) {
                function.is_address[body.operands(id)[0]] = true;
            }
        }
        function
    }

    pub fn hook(&self, node: NodeId, shape: Shape) -> Hook {
        Hook { function: self.id, offset: self.body.nodes[node].offset, shape }
    }

    pub fn opcode(&self, node: NodeId) -> Option<Opcode> {
        match self.body.nodes[node].op {
            Op::Compute { opcode, .. } => Some(opcode),
            _ => None,
        }
    }

    /// The first byte of the instruction that a node was lifted from.
    pub fn first_byte(&self, node: NodeId) -> u8 {
        self.module.bytes[self.body.nodes[node].offset as usize]
    }

    /// An integer with its sign extended, or a float as the bits of an `f64`. Unoptimised code masks
    /// and extends even its constants, so this looks through that.
    pub fn constant(&self, node: NodeId) -> Option<i64> {
        use Opcode::*;
        let operand = |index: usize| self.constant(self.body.operands(node)[index]);
        Some(match (self.opcode(node), self.body.nodes[node].ty?) {
            (Some(I32And), _) => operand(1)? & operand(0)?,
            (Some(I32Extend8S | I64Extend8S), _) => (operand(0)? as i8).into(),
            (Some(I32Extend16S | I64Extend16S), _) => (operand(0)? as i16).into(),
            (Some(I64ExtendI32S | I64Extend32S), _) => (operand(0)? as i32).into(),
            (Some(I64ExtendI32U), _) => (operand(0)? as u32).into(),
            (_, Type::I32) => (self.body.constant(node)? as i32).into(),
            (_, Type::F32) => {
                f64::from(f32::from_bits(self.body.constant(node)? as u32)).to_bits() as i64
            }
            _ => self.body.constant(node)? as i64,
        })
    }

    /// The value that a conditional jump or a `select` tests, and whether the instruction is given
    /// its negation. Lifting has dropped the `eqz` instructions between the two.
    pub fn tested(&self, node: NodeId) -> Option<(NodeId, bool)> {
        let is_inverted = match (self.body.nodes[node].op, self.first_byte(node)) {
            (Op::JumpIf, BR_IF) | (Op::JumpUnless, IF) => false,
            (Op::JumpUnless, BR_IF) | (Op::JumpIf, IF) => true,
            (Op::Compute { opcode: Opcode::Select, .. }, _) => false,
            _ => return None,
        };
        Some((*self.body.operands(node).last()?, is_inverted))
    }

    /// The last part of the name of the function that a node calls directly.
    pub fn callee(&self, node: NodeId) -> Option<String> {
        match self.body.nodes[node].op {
            Op::Call { callee: Callee::Direct(callee), .. } => {
                Some(short_name(self.module, callee))
            }
            _ => None,
        }
    }

    /// The checks among `neighbours` that guard an operation. That for overflow follows it, and those
    /// of a divisor come before it.
    pub fn checks_of(
        &self,
        node: NodeId,
        operator: Operator,
        neighbours: &[NodeId],
    ) -> Vec<(NodeId, Check)> {
        let checks =
            self.checks.iter().filter(|it| it.1 == Some(operator) && neighbours.contains(&it.0));
        let checks = checks.map(|&(jump, _, check)| (jump, check));
        if !matches!(operator, Operator::Div | Operator::Rem) {
            return checks.filter(|&(jump, _)| jump > node).take(1).collect();
        }
        let earlier =
            neighbours.iter().rfind(|&&it| it < node && self.opcode(it) == self.opcode(node));
        checks.filter(|(jump, _)| Some(jump) > earlier && *jump < node).collect()
    }

    /// An operation on 128 bits is several on 64, with a carry from one to the next.
    pub fn is_half_of_wide_operation(&self, node: NodeId, neighbours: &[NodeId]) -> bool {
        let is_carry = |&it: &NodeId| {
            self.opcode(it) == Some(Opcode::I64ExtendI32U)
                && self.opcode(self.body.operands(it)[0]) == Some(Opcode::I64LtU)
        };
        self.body.nodes[node].ty == Some(Type::I64) && neighbours.iter().any(is_carry)
    }

    fn check(&self, jump: NodeId) -> Option<(NodeId, Option<Operator>, Check)> {
        self.tested(jump)?;
        let (&target, next) = (self.body.targets(jump).first()?, NodeId::new(jump.index() + 1));
        [(target, true), (next, false)].into_iter().find_map(|(start, is_taken)| {
            let operator = rustc::checked_operator(&self.callee(self.first_action(start)?)?)?;
            let fails_if = is_taken == (self.first_byte(jump) == BR_IF);
            Some((jump, operator, Check { offset: self.body.nodes[jump].offset, fails_if }))
        })
    }

    /// The first node from here on that does more than compute a value or jump forward.
    fn first_action(&self, mut node: NodeId) -> Option<NodeId> {
        loop {
            node = match self.body.nodes.get(node)?.op {
                Op::Jump => Some(self.body.targets(node)[0]).filter(|&target| target > node)?,
                op if op.is_pure() || op == Op::Label => NodeId::new(node.index() + 1),
                _ => return Some(node),
            };
        }
    }
}

/// `push` for `Vec<T>::push::<u8>` and for `List::push(int)`.
pub fn short_name(module: &Module, function: FuncId) -> String {
    let mut depth = 0;
    let mut name = module.function_name(function).replace("->", "");
    name.retain(|character| {
        depth += i32::from(matches!(character, '<' | '('));
        let is_outside = depth == 0;
        depth -= i32::from(matches!(character, '>' | ')'));
        is_outside
    });
    name.trim_end_matches(" const")
        .trim_end_matches(':')
        .rsplit(':')
        .next()
        .unwrap_or_default()
        .to_owned()
}
