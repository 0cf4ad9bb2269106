//! Calls between JavaScript and the module, in both directions.

use ripple_core::suite::outputs::Ending;
use ripple_core::suite::recording::{Event, Slot, Target, Value, lasting_name};
use ripple_core::wasm::module::{Import, Signature, Type};

use super::transcript::choice_of_function;
use super::{Escape, JavaScript, Open, ReplaySource};
use crate::code::{ACT, CALL, CALLED_BASE, FIRST_RESULT, INVOKED, SideCode, THROWN, first_param};
use crate::exec::CallFrame;
use crate::sandbox::{Space, Span};

/// No module's tag has this address, so only `catch_all` catches what JavaScript throws.
const FOREIGN_TAG: u32 = 0;

impl JavaScript<'_> {
    pub(super) fn call_module(
        &mut self,
        source: &ReplaySource,
        event: usize,
        target: &Target,
        args: &[Value],
    ) -> Result<(), Ending> {
        let name = source.shown_name(target.lasting_name());
        let stack_pointer = self.stack_pointer(source);
        self.replay.stack_top.get_or_insert(stack_pointer);
        let Some(function) = self.function_at(source, target) else {
            return Err(self.replay.astray(format!("there is no function for `{name}`")));
        };
        let Some(id) = function else {
            self.replay.advance()?;
            return Ok(());
        };
        let signature = source.module.signature(id).clone();
        self.decide(source, event, name, args);
        self.follow_address(source, Slot { event, position: args.len() }, 0);
        // This label is that of a change to the exports, where the two builds always differ.
        self.machine
            .effects
            .read(choice_of_function(event), std::ptr::from_ref(source).addr() as u64);

        self.machine.effects.write(self.register_cell(INVOKED.into()), || false);
        self.machine.stack[self.machine.base + usize::from(INVOKED)] =
            self.machine.store.instances[0].reference(id);
        self.machine.assign(THROWN, 0);
        self.put(CALLED_BASE + first_param(&signature), &signature.params, args);
        self.open(event, signature, false);
        self.machine.slot = CALL;
        Ok(())
    }

    /// Takes the results of a call of the module, or what ended it.
    pub(super) fn take_outcome(&mut self, source: &ReplaySource) -> Result<(), Ending> {
        let exception = self.machine.register(THROWN);
        let replay = &mut *self.replay;
        let escape = replay.trap.take().map(Escape::Trap);
        let escape = escape.or((exception != 0).then_some(Escape::Exception(exception)));
        let outcome = match escape {
            None => "returns".to_owned(),
            Some(Escape::Trap(trap)) => format!("traps: {trap}"),
            Some(Escape::Exception(_)) => "throws".to_owned(),
        };
        let (event, call) = (replay.advance()?, replay.open.pop().expect("a call has ended"));
        let name = match &source.recording.events[call.event] {
            Event::Call { target, .. } => source.shown_name(target.lasting_name()),
            _ => unreachable!("an import ends before the call that it is in"),
        };
        self.machine.effects.read_hash(self.register_cell(THROWN.into()), &outcome);
        self.machine.slot = ACT;
        match (&source.recording.events[event], escape) {
            (Event::Throw(value), Some(escape)) => {
                if let Escape::Exception(exception) = escape {
                    self.machine.store.objects.pinned = exception;
                }
                self.replay.escaped = Some((value.clone(), escape));
                self.show(|| format!("{name} {outcome}"))
            }
            (recorded @ Event::Return { .. }, None) => {
                let types = &call.signature.results;
                let first = CALLED_BASE + usize::from(FIRST_RESULT);
                let shown =
                    self.take(source, event, first, types, recorded.results(types.len()))?;
                self.show_values(&shown, |values| format!("{name} returns {values}"))
            }
            _ => Err(self.replay.astray(format!("`{name}` {outcome}"))),
        }
    }

    /// Starts an import, or else a function that JavaScript has put in a table.
    pub(super) fn enter_javascript(
        &mut self,
        source: &ReplaySource,
        import: Option<(&Import, &Signature)>,
    ) -> Result<(), Ending> {
        let replay = &mut *self.replay;
        let event = replay.advance()?;
        let expected = match &source.recording.events[event] {
            Event::Import { name, args, quiet } => match import {
                Some((import, signature)) => (import.to_string() == *name).then_some(signature),
                None => replay.callbacks.get(name),
            }
            .map(|signature| (signature.clone(), name, args, *quiet)),
            _ => None,
        };
        let Some((signature, name, args, is_quiet)) = expected else {
            let name = import.map_or("a callback".to_owned(), |(it, _)| format!("`{it}`"));
            return Err(replay.astray(format!("the module calls {name}")));
        };
        let shown = self.take(source, event, first_param(&signature), &signature.params, args)?;
        self.open(event, signature, is_quiet);
        self.show(|| {
            format!("calls {}({})", source.shown_name(lasting_name(name)), shown.join(", "))
        })?;

        // The import's own frame is not needed again until its results are written.
        let context = self.machine.frames.last().map(|frame| frame.context).unwrap_or_default();
        self.machine.frames.push(CallFrame {
            call: self.machine.slot as u32,
            caller_base: self.machine.base as u32,
            context,
        });
        self.machine.slot = ACT;
        Ok(())
    }

    /// Runs an import in a replay.
    pub(super) fn call_javascript(&mut self, function: u32) -> Result<(), Ending> {
        let (source, function) =
            (self.replay.source.clone(), self.machine.source(function).function);
        let import = source.module.functions[function].import.as_ref();
        self.enter_javascript(&source, import.map(|it| (it, source.module.signature(function))))
    }

    pub(super) fn return_to_module(
        &mut self,
        source: &ReplaySource,
        event: usize,
    ) -> Result<(), Ending> {
        let types = self.close_import()?.signature.results;
        let results = source.recording.events[event].results(types.len());
        self.decide(source, event, "return", results);
        self.put(FIRST_RESULT.into(), &types, results);
        self.machine.slot =
            self.machine.frames.pop().expect("an import has a frame").call as usize + 1;
        Ok(())
    }

    pub(super) fn throw_into_module(
        &mut self,
        code: &SideCode,
        value: &Value,
    ) -> Result<(), Ending> {
        self.close_import()?;
        self.decide_on(("throw", value));
        let escaped = self.replay.escaped.take().filter(|(escaped, _)| escaped == value);
        match escaped {
            Some((_, Escape::Trap(trap))) => Err(trap.into()),
            Some((_, Escape::Exception(exception))) => self.machine.throw(code, exception),
            None => {
                let exception = self.machine.new_exception(FOREIGN_TAG, &[])?;
                self.machine.throw(code, exception)
            }
        }
    }

    /// A module need not have a start function.
    fn function_at(
        &mut self,
        source: &ReplaySource,
        target: &Target,
    ) -> Option<Option<ripple_core::wasm::module::FuncId>> {
        match target {
            Target::Start => Some(source.module.start),
            Target::Export(name) => source.module.exported_function(name).map(Some),
            Target::Entry(table, index) => {
                let table = self.table_named(source, table).ok()?;
                let entry = *self.machine.store.tables[table].entries.get(*index as usize)?;
                self.machine.effects.read(Space::Table(table.as_u32()).cell(*index), entry);
                Some(Some(self.machine.store.functions.get(entry.checked_sub(1)? as usize)?.id))
            }
        }
    }

    fn open(&mut self, event: usize, signature: Signature, is_quiet: bool) {
        let open = &mut self.replay.open;
        let is_quiet = is_quiet || open.last().is_some_and(|outer| outer.is_quiet);
        open.push(Open { event, signature, is_quiet });
    }

    fn close_import(&mut self) -> Result<Open, Ending> {
        let replay = &mut *self.replay;
        replay.open.pop().ok_or_else(|| replay.astray("no import is running"))
    }

    /// Fills registers with JavaScript's values. One that is left out is `undefined`.
    fn put(&mut self, first: usize, types: &[Type], values: &[Value]) {
        let undefined = Value::undefined();
        let values = values.iter().chain(std::iter::repeat(&undefined));
        for ((register, &ty), value) in (first..).zip(types).zip(values) {
            self.machine.assign(register as u16, if is_passable(ty) { value.bits(ty) } else { 0 });
        }
    }

    /// Checks that registers hold what was recorded, and gives the values as they are shown.
    fn take(
        &mut self,
        source: &ReplaySource,
        event: usize,
        first: usize,
        types: &[Type],
        recorded: &[Value],
    ) -> Result<Vec<String>, Ending> {
        let values = types.iter().zip(recorded).enumerate().map(|(position, (&ty, value))| {
            let (register, slot) = (first + position, Slot { event, position });
            let bits = self.machine.stack[self.machine.base + register];
            match value.is(bits, ty) {
                true => Ok(self.receive(source, slot, self.register_cell(register), value)),
                false => Err(self.replay.astray(format!("the module does not give {value}"))),
            }
        });
        values.collect()
    }

    fn register_cell(&self, register: usize) -> Span {
        Space::Registers.cell((self.machine.base + register) as u64)
    }
}

/// Any other reference would be taken for the address of a function or an exception.
pub(super) fn is_passable(ty: Type) -> bool {
    !matches!(ty, Type::FuncRef | Type::ExnRef | Type::AnyRef | Type::V128)
}
