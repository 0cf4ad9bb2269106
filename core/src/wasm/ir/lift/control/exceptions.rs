//! Both forms of exception handling, as a landing followed by tests of the tag.

use wasmparser::Catch;

use super::{Frame, Kind, Label, Lifter};
use crate::wasm::ir::{NodeId, Op};
use crate::wasm::module::{TagId, Type};

impl Lifter<'_> {
    pub(super) fn catch_arm(&mut self, tag: Option<u32>) {
        let frame = self.take_frame();
        self.leave(&frame);
        let exception = match frame.kind {
            Kind::Try { landing } => self.place(landing, Op::Landing),
            Kind::Catch { exception, next } => self.place(next, Op::Label).and(exception),
            _ => None,
        };
        let next = self.control.new_label(Vec::new());
        if let Some((exception, tag)) = exception.zip(tag) {
            self.unpack(exception, TagId::from_u32(tag), next);
        }
        let (kind, handler) = (Kind::Catch { exception, next }, self.control.handler(0));
        self.control.frames.push(Frame { kind, handler, ..frame });
    }

    pub(super) fn catch_clause(&mut self, exception: NodeId, clause: &Catch) {
        if !self.control.reachable {
            return;
        }
        let (height, next) = (self.stack.len(), self.control.new_label(Vec::new()));
        if let Catch::One { tag, .. } | Catch::OneRef { tag, .. } = *clause {
            self.unpack(exception, TagId::from_u32(tag), next);
        }
        if let Catch::OneRef { .. } | Catch::AllRef { .. } = clause {
            self.stack.push(exception);
        }
        let (Catch::One { label, .. }
        | Catch::OneRef { label, .. }
        | Catch::All { label }
        | Catch::AllRef { label }) = *clause;
        self.branch(Op::Jump, &[], &[label]);
        self.stack.truncate(height);
        self.place(next, Op::Label);
    }

    /// Pushes the exception's fields if it has the tag, and jumps to `otherwise` if not.
    fn unpack(&mut self, exception: NodeId, tag: TagId, otherwise: Label) {
        let has_tag = self.emit(Op::ExceptionIs(tag), Some(Type::I32), &[exception]);
        self.emit_jump(Op::JumpUnless, None, &[has_tag], &[otherwise]);
        for (index, ty) in self.field_types(tag).into_iter().enumerate() {
            let field = self.emit(Op::ExceptionField(tag, index as u32), Some(ty), &[exception]);
            self.stack.push(field);
        }
    }

    pub(super) fn throw(&mut self, exception: NodeId, depth: u32) {
        if self.control.reachable {
            self.emit_jump(Op::Throw, None, &[exception], self.control.handler(depth).as_slice());
        }
    }

    pub(super) fn field_types(&self, tag: TagId) -> Vec<Type> {
        self.module.signatures[self.module.tags[tag].ty].params.clone()
    }
}
