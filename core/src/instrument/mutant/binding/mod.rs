//! Finds the instructions that a construct of the source was compiled to.
//!
//! Debug information gives each instruction a line and a column. clang gives an operation that of
//! its operator, and rustc that of its first token. An instruction must also have the right shape.
//! A construct is bound in all of its generic instances and inlined copies, or not at all: a mutant
//! that switched only some of them could survive where the real slip would not.

mod conditions;
mod function;
mod go;
mod go_branches;
mod index;
pub mod instructions;
mod operations;
mod rustc;

use std::ops::Range;

use self::function::short_name;
pub use self::index::Index;
use self::index::Instance;
use super::hook::{Hook, Input, Number, Shape};
use super::operators::{Operator, Relation};
use super::source::{Code, Construct, Form, Operand, Returns, Span};
use crate::wasm::ir::{Callee, NodeId, Op};
use crate::wasm::module::Type;
use crate::wasm::source::FileId;
use crate::wasm::source::syntax::{Language, Position, Token};

/// From `i32.store` to `i64.store32`.
const PLAIN_STORES: Range<u8> = 0x36..0x3f;

/// Binds the constructs of one file.
pub struct Binder<'a> {
    index: &'a Index<'a>,
    file: FileId,
    code: &'a Code<'a>,
    constructs: &'a [Construct],
    /// The operations that are bound already, by file offset.
    taken: rustc_hash::FxHashSet<u32>,
}

impl<'a> Binder<'a> {
    pub fn new(
        index: &'a Index<'a>,
        file: FileId,
        code: &'a Code<'a>,
        constructs: &'a [Construct],
    ) -> Binder<'a> {
        Binder { index, file, code, constructs, taken: Default::default() }
    }

    /// Gives no hooks if the module has no code for the construct, and nothing if it has some that
    /// is not understood.
    ///
    /// In Rust the operators of `a * b + c` share a column. They must be bound last first, and each
    /// takes the last instruction that fits it.
    pub fn bind(&mut self, construct: &Construct) -> Option<Vec<Hook>> {
        if self.code.language == Language::Go {
            return self.bind_go(construct);
        }
        let Construct { span, token, .. } = construct;
        let anchor =
            if self.is_rust() { self.code.with_parentheses(span.clone()).start } else { *token };
        let hooks = match &construct.form {
            Form::Arithmetic(operator, written) => self.in_each(anchor..anchor + 1, |instance| {
                self.arithmetic(instance, (*operator, written))
            }),
            Form::Comparison(relation, written) => self
                .in_each(anchor..anchor + 1, |instance| {
                    self.comparison(instance, (*relation, written))
                })
                .filter(|hooks| !hooks.is_empty())
                .or_else(|| self.by_jump(construct, (*relation, written))),
            Form::Condition => self.condition(span, None).or_else(|| self.predicate(span)),
            Form::Branch { .. } => None,
            Form::Call { is_removable, .. } => {
                let end = span.end + usize::from(*is_removable);
                self.in_each(span.start..end, |instance| self.call(instance, *token))
            }
            Form::Arm => self.in_each(span.clone(), reach),
            Form::Assignment => self.in_each(anchor..anchor + 1, assignment),
            Form::Literal(value) => {
                let anchor = if self.is_rust() { span.start } else { span.start - 1 };
                self.in_each(anchor..anchor + 1, |instance| literal(instance, *value))
            }
            Form::Function(returns) => self.function(construct, *returns),
        }?;
        let is_replaced = |it: &&Hook| {
            it.shape.operands().is_some()
                || matches!(it.shape, Shape::Call { .. } | Shape::Truth { is_result: true, .. })
        };
        let replaced = hooks.iter().filter(is_replaced);
        self.taken.extend(replaced.map(|hook| hook.offset));
        Some(hooks)
    }

    fn is_rust(&self) -> bool {
        self.code.language == Language::Rust
    }

    fn positions(&self, span: Span) -> Range<Position> {
        let last = self.code.tokens.get(span.end - 1).map_or((u32::MAX, 0), Token::end);
        self.code.position(span.start)..last.max(self.code.position(span.start))
    }

    fn in_each(
        &self,
        span: Span,
        bind: impl Fn(&Instance<'_>) -> Option<Hook>,
    ) -> Option<Vec<Hook>> {
        let mut instances = self.index.instances(self.file, self.positions(span.clone()));
        // A closure in the span is a function of its own, and no instance of the whole.
        if let Some(closure) = span.into_iter().skip(1).find(|&it| self.code.starts_closure(it)) {
            instances.retain(|instance| instance.start < self.code.position(closure));
        }
        instances.iter().map(bind).collect()
    }

    /// The nodes that could be the author's operations, last first.
    fn operations<'b>(
        &'b self,
        Instance { function, nodes, .. }: &'b Instance<'_>,
    ) -> impl Iterator<Item = NodeId> {
        nodes.iter().rev().copied().filter(|&node| {
            !function.is_check[node] && !self.taken.contains(&function.body.nodes[node].offset)
        })
    }

    fn arithmetic(
        &self,
        instance: &Instance<'_>,
        source: (Operator, &[Operand; 2]),
    ) -> Option<Hook> {
        let (function, (operator, written)) = (instance.function, source);
        let mut fitting = self.operations(instance).filter_map(|node| {
            let mut operands = operations::arithmetic(function, node, source, !self.is_rust())?;
            let checks = function.checks_of(node, operator, &instance.nodes);
            let can_overflow = matches!(operator, Operator::Add | Operator::Sub | Operator::Mul);
            let is_checked =
                self.is_rust() && self.index.has_overflow_checks && !operands.number.is_float();
            if can_overflow && is_checked {
                operands.number =
                    rustc::checked_number(function, node, checks.first()?.0, operands.number);
            }
            // Other code shares an operation's column in Rust: field addresses, and masks for `u8`.
            let is_mask = operator == Operator::And
                && !written.iter().any(|it| it.is_constant)
                && matches!(operands.inputs[1], Input::Constant(1 | 0xff | 0xffff));
            let is_other = function.is_address[node]
                || is_mask
                || !operations::has_literals(operands, written);
            let checks = checks.into_iter().map(|(_, check)| check).collect();
            let shape = Shape::Arithmetic { operator, operands, is_checked, checks };
            (!self.is_rust() || !is_other).then_some((node, shape))
        });
        let (node, shape) = fitting.next()?;
        (!function.is_half_of_wide_operation(node, &instance.nodes))
            .then(|| function.hook(node, shape))
    }

    fn comparison(
        &self,
        instance: &Instance<'_>,
        source: (Relation, &[Operand; 2]),
    ) -> Option<Hook> {
        let (function, (relation, written)) = (instance.function, source);
        let is_method =
            |&node: &NodeId| function.callee(node).is_some_and(|it| it == relation.name());
        if let Some(call) = self.operations(instance).find(is_method).filter(|_| self.is_rust()) {
            return Some(function.hook(call, Shape::Truth { is_result: true, is_inverted: false }));
        }
        let compares = |&node: &NodeId| function.opcode(node).is_some_and(|it| it.is_comparison());
        // A comparison of 128 bits takes several instructions.
        let node = only(self.operations(instance).filter(compares))?;
        let shape = operations::comparison(function, node, source)?;
        let fits = shape.operands().is_none_or(|it| operations::has_literals(it, written));
        fits.then(|| function.hook(node, shape))
    }

    /// For a comparison that has no instruction of its own. `x != 0` before a branch has none, since
    /// the jump tests `x`. Nor has `a < b` on a generic type, if its method was inlined.
    fn by_jump(
        &self,
        construct: &Construct,
        (relation, written): (Relation, &[Operand; 2]),
    ) -> Option<Vec<Hook>> {
        match written.iter().find_map(|it| it.literal) {
            Some(0) if !relation.is_order() => self.condition(&construct.span, Some(relation)),
            None if self.is_rust()
                && !construct.forced.is_empty()
                && !written.iter().any(|it| it.is_constant) =>
            {
                self.condition(&construct.span, None)
            }
            _ => None,
        }
    }

    fn call(&self, Instance { function, nodes, .. }: &Instance<'_>, name: usize) -> Option<Hook> {
        let body = function.body;
        // If a later call drops the result, that would be given garbage.
        let call = *nodes.iter().rfind(|&&node| matches!(body.nodes[node].op, Op::Call { .. }))?;
        let results = match body.nodes[call].op {
            Op::Call { callee: Callee::Direct(callee), tail: false }
                if function.callee(call)? == self.code.word(name) =>
            {
                &function.module.signature(callee).results
            }
            Op::Call { callee: Callee::Table(_, ty), tail: false } => {
                &function.module.signatures[ty].results
            }
            _ => return None,
        };
        let params = Vec::from_iter(body.operands(call).iter().filter_map(|&it| body.nodes[it].ty));
        let is_plain = params.iter().chain(results).all(|&ty| Number::of(ty, false).is_some());
        let returns = body
            .instructions()
            .find(|&it| it > call)
            .is_some_and(|it| body.nodes[it].op != Op::Unreachable);
        let integers = body.operands(call).iter().map(|&it| {
            function
                .constant(it)
                .filter(|_| matches!(body.nodes[it].ty, Some(Type::I32 | Type::I64)))
        });
        let shape = Shape::Call { params, results: results.clone(), constants: integers.collect() };
        (is_plain && returns && !self.taken.contains(&body.nodes[call].offset))
            .then(|| function.hook(call, shape))
    }

    /// For a condition that decides no jump, as the last of `a && b()` need not, and that is a call.
    fn predicate(&self, span: &Span) -> Option<Vec<Hook>> {
        let name = self.code.partner(span.end - 1)?.checked_sub(1)?;
        let is_whole =
            !self.code.siblings(span.start).any(|it| it < span.end && self.code.is_binary(it));
        if !self.is_rust() || !is_whole || self.code.word(span.end - 1) != ")" {
            return None;
        }
        self.in_each(span.clone(), |instance| {
            let hook = self.call(instance, name)?;
            matches!(&hook.shape, Shape::Call { results, .. } if results[..] == [Type::I32]).then(
                || Hook { shape: Shape::Truth { is_result: true, is_inverted: false }, ..hook },
            )
        })
    }

    /// Closures inside the function have code there too, and are passed over.
    fn function(&self, construct: &Construct, returns: Returns) -> Option<Vec<Hook>> {
        let (name, span) =
            (self.code.word(construct.token), construct.token..construct.span.end + 1);
        let mut part = self.positions(span);
        // rustc puts the return just after the brace, and a body such as `&self.0` has no other code.
        part.end.1 = part.end.1.saturating_add(self.is_rust().into());
        let mut instances = self.index.instances(self.file, part);
        instances.retain(|instance| {
            instance.is_inlined
                || short_name(instance.function.module, instance.function.id) == name
        });
        let entry = |Instance { function, is_inlined, .. }: &Instance<'_>| {
            let result = match (returns, &function.module.signature(function.id).results[..]) {
                _ if *is_inlined => return None,
                (Returns::Other, _) => return None,
                (Returns::Nothing, []) => None,
                (_, &[ty @ (Type::I32 | Type::I64)]) => Some(ty),
                _ => return None,
            };
            let offset = function.module.functions[function.id].code.start as u32;
            Some(Hook { function: function.id, offset, shape: Shape::Entry(result) })
        };
        instances
            .iter()
            .map(entry)
            .collect::<Option<_>>()
            .or_else(|| instances.iter().map(reach).collect())
    }
}

fn reach(Instance { function, nodes, .. }: &Instance<'_>) -> Option<Hook> {
    let first = nodes.iter().find(|&&node| !function.body.nodes[node].op.is_label())?;
    Some(function.hook(*first, Shape::Reach))
}

fn assignment(instance: &Instance<'_>) -> Option<Hook> {
    let function = instance.function;
    let drops = |&node: &NodeId| function.callee(node).is_some_and(|it| it.starts_with("drop_"));
    let (store, ty) = only(stores(instance)).filter(|_| !instance.nodes.iter().any(drops))?;
    let Op::Store(access) = function.body.nodes[store].op else { return None };
    let address = function.module.memories[access.memory].pages.address_type();
    Some(function.hook(store, Shape::Store([address, ty], access)))
}

fn literal(instance: &Instance<'_>, value: i64) -> Option<Hook> {
    let function = instance.function;
    let (store, ty) = only(stores(instance))?;
    let is_literal = function.constant(function.body.operands(store)[1]) == Some(value);
    (is_literal && matches!(ty, Type::I32 | Type::I64))
        .then(|| function.hook(store, Shape::Literal(ty)))
}

/// Each with the type of its value.
fn stores(Instance { function, nodes, .. }: &Instance<'_>) -> impl Iterator<Item = (NodeId, Type)> {
    let stores = nodes.iter().filter(|&&node| PLAIN_STORES.contains(&function.first_byte(node)));
    stores.filter_map(|&node| {
        Some((node, function.body.nodes[*function.body.operands(node).get(1)?].ty?))
    })
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
