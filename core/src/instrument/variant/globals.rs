//! Finds the globals of old code in the new module, and copies those that it lacks.

use cranelift_entity::EntityRef;
use walrus::ir::Value;
use walrus::{ConstExpr, ConstOp, GlobalKind};

use super::linker::{Linker, in_new, interchangeable};
use crate::Side;
use crate::wasm::module::{FuncId, GlobalId};

impl Linker<'_> {
    pub fn global(&mut self, side: Side, id: GlobalId) -> Option<walrus::GlobalId> {
        if let Some(new) = in_new(&self.diff.items.globals, side, id) {
            return Some(self.globals.new[new]);
        } else if let Some(&copy) = self.copied_globals.get(&id) {
            return Some(copy);
        }
        let (global, old) = (&self.diff.modules.old.globals[id], self.old_global(id));
        let ty = self.types.value(old.ty)?;
        let copy = match &old.kind {
            GlobalKind::Local(init) => {
                let init = self.old_expression(init.clone())?;
                self.output.globals.add_local(ty, global.mutable, false, init)
            }
            GlobalKind::Import(_) => {
                let (text, module) = (global.string_constant()?, &global.import.as_ref()?.module);
                self.output.add_import_global(module, text, ty, false, false).0
            }
        };
        self.copied_globals.insert(id, copy);
        Some(copy)
    }

    pub fn old_initial_value(&self, id: GlobalId) -> Option<Value> {
        match self.old_global(id).kind {
            GlobalKind::Local(ConstExpr::Value(value)) => Some(value),
            _ => None,
        }
    }

    fn old_global(&self, id: GlobalId) -> &walrus::Global {
        self.old.globals.get(self.globals.old[id])
    }

    fn old_expression(&mut self, expression: ConstExpr) -> Option<ConstExpr> {
        let ops = match expression {
            ConstExpr::Value(_) => return Some(expression),
            ConstExpr::Global(global) => vec![ConstOp::GlobalGet(global)],
            ConstExpr::RefNull(ty) => vec![ConstOp::RefNull(ty)],
            ConstExpr::RefFunc(function) => vec![ConstOp::RefFunc(function)],
            ConstExpr::Extended(ops) => ops,
        };
        ops.into_iter()
            .map(|op| self.old_operator(op))
            .collect::<Option<_>>()
            .map(ConstExpr::Extended)
    }

    fn old_operator(&mut self, mut op: ConstOp) -> Option<ConstOp> {
        use ConstOp::*;
        match &mut op {
            GlobalGet(global) => *global = self.global(Side::Old, GlobalId::new(global.index()))?,
            RefNull(ty) => *ty = self.types.reference(*ty)?,
            RefFunc(function) => {
                let partner = interchangeable(self.diff, Side::Old, FuncId::new(function.index()))?;
                *function = self.function(Side::New, partner, None);
            }
            StructNew(ty)
            | StructNewDefault(ty)
            | ArrayNew(ty)
            | ArrayNewDefault(ty)
            | ArrayNewFixed { ty, .. } => *ty = self.types.defined(*ty)?,
            _ => {}
        }
        Some(op)
    }
}
