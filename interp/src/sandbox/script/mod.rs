//! The calls that make up a test, for any engine: start-up, allocation of byte arguments, and the
//! test's own calls with their results.

mod component;

use ripple_core::instrument::SWITCH_EXPORT;
use ripple_core::suite::outputs::{CallResult, Ending};
use ripple_core::suite::{Argument, Call, Number, Returns, Test};
use ripple_core::wasm::component::REALLOC;
use ripple_core::wasm::module::{DART_MAIN, FuncId, Import, Module, Type};

use self::component::WitCall;
use crate::sandbox::wit::Block;
use crate::sandbox::{Guest, Kind, Space, World};

/// Each takes a size, and perhaps an alignment.
const ALLOCATORS: [&str; 4] = ["malloc", "alloc", "__wbindgen_malloc", "_malloc"];

/// The second is what a module has that was linked with no entry point.
const INITIALIZERS: [&str; 2] = ["_initialize", "__wasm_call_ctors"];

/// The same test has the same stages for any two modules with one interface, so two scripts keep in step.
pub struct Script<'a> {
    module: &'a Module,
    stages: std::vec::IntoIter<Stage<'a>>,
    running: Option<(Stage<'a>, Option<FuncId>)>,
    /// Where the byte arguments of the next call have been put.
    pointers: Vec<u64>,
    /// The core values that one stage hands to the next.
    carried: Vec<u128>,
    results: Vec<CallResult>,
}

#[derive(Clone, Copy)]
enum Stage<'a> {
    /// Turns on one of the patches that a variant holds.
    Switch(u32),
    Start,
    Initialize,
    /// Makes the list that Dart's `main` takes.
    Arguments,
    Command,
    /// A test that was recorded on other builds alone.
    Unrecorded,
    Pass {
        bytes: &'a [u8],
        ends_in_nul: bool,
    },
    Call(&'a Call),
    /// The stages of a call to a component, in order.
    Allocate(Block),
    Lower(WitCall<'a>),
    CallWit(WitCall<'a>),
    PostReturn(WitCall<'a>),
    /// It says which export the component lacks, or has twice.
    Missing(&'a str),
}

/// A stage that a module has nothing for has no function.
pub struct Invocation {
    pub function: Option<FuncId>,
    pub args: Vec<u128>,
}

impl<'a> Script<'a> {
    pub fn new(module: &'a Module, test: &'a Test) -> Script<'a> {
        let mut stages: Vec<_> = test.switches.iter().copied().map(Stage::Switch).collect();
        stages.push(Stage::Start);
        let is_initialized = test.calls.is_some() || module.component.is_some();
        stages.extend(is_initialized.then_some(Stage::Initialize));
        let is_dart = module.command() == DART_MAIN;
        stages.extend((test.calls.is_none() && is_dart).then_some(Stage::Arguments));
        stages.extend(test.calls.is_none().then_some(Stage::Command));
        for call in test.calls.iter().flatten() {
            if let Some(component) = &module.component {
                stages.extend(WitCall::stages(component, call));
                continue;
            }
            stages.extend(call.args.iter().filter_map(|argument| match argument {
                Argument::Number(_) | Argument::Value(_) => None,
                Argument::Bytes { bytes } => Some(Stage::Pass { bytes, ends_in_nul: false }),
                Argument::String { string } => {
                    Some(Stage::Pass { bytes: string, ends_in_nul: true })
                }
            }));
            stages.push(Stage::Call(call));
        }
        if !test.recorded_runs.is_empty() {
            // A replay makes the test's calls, once the switches are on.
            stages.truncate(test.switches.len());
            stages.extend(test.recorded_runs.on(module).is_none().then_some(Stage::Unrecorded));
        }
        Script {
            module,
            stages: stages.into_iter(),
            running: None,
            pointers: Vec::new(),
            carried: Vec::new(),
            results: Vec::new(),
        }
    }

    /// Says what would keep the test from running on the module.
    pub fn check(module: &Module, test: &Test) -> Result<(), String> {
        check_import_values(module, test)?;
        let script = Script::new(module, test);
        script.stages.as_slice().iter().try_for_each(|&stage| script.invocation(stage).map(drop))
    }

    /// After the last call, the test ends with success.
    pub fn next_call(&mut self) -> Result<Invocation, Ending> {
        let stage = self.stages.next().ok_or(Ending::SUCCESS)?;
        self.running = Some((stage, None));
        let invocation = self.invocation(stage).map_err(|cause| Ending::Stuck { cause })?;
        self.running = Some((stage, invocation.function));
        Ok(invocation)
    }

    /// Whether no call is left. A build that lacks a recorded test must not hold up the other's replay.
    pub fn is_over(&self) -> bool {
        matches!(self.stages.as_slice(), [] | [Stage::Unrecorded])
    }

    pub fn running(&self) -> Option<FuncId> {
        self.running?.1
    }

    /// The name under which the current stage looks for its function.
    pub fn export(&self) -> Option<&'a str> {
        match self.running?.0 {
            Stage::Switch(_) => Some(SWITCH_EXPORT),
            Stage::Start | Stage::Unrecorded | Stage::Arguments | Stage::Lower(_) => None,
            Stage::Initialize => Some(self.initializer().map_or(INITIALIZERS[0], |(name, _)| name)),
            Stage::Command => Some(self.module.command()),
            Stage::Pass { .. } => self.allocator().map(|(name, _)| name),
            Stage::Call(call) => Some(&call.export),
            Stage::Allocate(_) => Some(REALLOC),
            Stage::CallWit(call) => Some(call.export),
            Stage::PostReturn(call) => call.post_return(self.module).map(|(name, _)| name),
            Stage::Missing(name) => Some(name),
        }
    }

    /// Whether the current call's first result only says where something is.
    pub fn returns_pointer(&self) -> bool {
        self.running.is_some_and(|(stage, _)| match stage {
            Stage::Pass { .. } | Stage::Allocate(_) => true,
            Stage::Call(call) => call.returns.is_some(),
            Stage::CallWit(call) => call.function.has_result_in_memory(),
            _ => false,
        })
    }

    /// Takes what the current call returned.
    pub fn complete(
        &mut self,
        results: &[u128],
        guest: &mut Guest<'_>,
        world: &World,
    ) -> Result<(), Ending> {
        match self.running {
            Some((Stage::Pass { bytes, ends_in_nul }, _)) => {
                if results[0] == 0 && (ends_in_nul || !bytes.is_empty()) {
                    let cause = format!("the allocator gave no room for {} bytes", bytes.len());
                    return Err(Ending::Stuck { cause });
                }
                self.pointers.push(results[0] as u64);
                guest.write(results[0] as u64, bytes)?;
                guest.write(results[0] as u64 + bytes.len() as u64, &[0][..ends_in_nul.into()])?;
            }
            Some((Stage::Call(call), Some(function))) => {
                self.pointers.clear();
                let types = &self.module.signature(function).results;
                let result = match call.returns {
                    Some(returns) => CallResult::Bytes {
                        bytes: returned_bytes(returns, results, types[0], guest)?.into(),
                    },
                    None => CallResult::Numbers(
                        results
                            .iter()
                            .zip(types)
                            .map(|(&bits, &ty)| guest.show(bits, ty))
                            .collect(),
                    ),
                };
                let number = match (&result, results, &types[..]) {
                    (CallResult::Numbers(_), &[bits], &[ty]) => Some((bits as u64, ty)),
                    _ => None,
                };
                self.add_result(result, number, guest);
            }
            Some((Stage::Arguments, _)) => {
                let strings = world.arguments().iter().map(|it| guest.new_text(it));
                let strings = strings.collect::<Result<Vec<_>, _>>()?;
                self.carried = vec![guest.new_value(Kind::List, &strings)?.into()];
            }
            Some((Stage::Allocate(_), _)) => self.pointers.push(results[0] as u64),
            Some((Stage::Lower(call), _)) => {
                self.carried = call.lower(&std::mem::take(&mut self.pointers), guest, world)?;
            }
            Some((Stage::CallWit(call), _)) => {
                self.carried = results.to_vec();
                let result = call.lift(results, guest)?;
                self.add_result(result, None, guest);
            }
            Some((Stage::Command, _)) if self.module.component.is_some() && results == [1] => {
                return Err(Ending::Exit { status: 1 });
            }
            _ => {}
        }
        Ok(())
    }

    fn add_result(
        &mut self,
        result: CallResult,
        number: Option<(u64, Type)>,
        guest: &mut Guest<'_>,
    ) {
        guest.effects.give(Space::Results.cell(self.results.len() as u64), number);
        self.results.push(result);
    }

    pub fn take_results(&mut self) -> Vec<CallResult> {
        std::mem::take(&mut self.results)
    }

    fn invocation(&self, stage: Stage<'_>) -> Result<Invocation, String> {
        let module = self.module;
        let (function, args) = match stage {
            Stage::Unrecorded => return Err(format!("it was not recorded on {}", module.name)),
            Stage::Switch(patch) => (module.exported_function(SWITCH_EXPORT), vec![patch.into()]),
            Stage::Start => (module.start, Vec::new()),
            Stage::Initialize => (self.initializer().map(|(_, it)| it), Vec::new()),
            Stage::Arguments => (None, Vec::new()),
            Stage::Command if let Some(main) = self.dart_main() => {
                (Some(main), self.carried.clone())
            }
            Stage::Command => {
                let command = if module.component.is_some() { "wasi:cli/run" } else { "_start" };
                let missing =
                    || format!("{} exports no `{command}`, so the test needs `calls`", module.name);
                (Some(self.without_params(module.command()).ok_or_else(missing)?), Vec::new())
            }
            Stage::Pass { bytes, ends_in_nul } => {
                let missing = || {
                    format!(
                        "{} exports no allocator to pass bytes through: one of {}",
                        module.name,
                        ALLOCATORS.join(", ")
                    )
                };
                let (_, allocator) = self.allocator().ok_or_else(missing)?;
                let args = [(bytes.len() + usize::from(ends_in_nul)) as u128, 1];
                (Some(allocator), args[..module.signature(allocator).params.len()].to_vec())
            }
            Stage::Call(call) => {
                let missing = || format!("{} exports no function `{}`", module.name, call.export);
                let function = module.exported_function(&call.export).ok_or_else(missing)?;
                (Some(function), self.arguments(call, function)?)
            }
            Stage::Allocate(block) => {
                let missing = || format!("{} exports no `{REALLOC}`", module.name);
                (
                    Some(module.exported_function(REALLOC).ok_or_else(missing)?),
                    block.request().into(),
                )
            }
            Stage::Lower(call) => call.arguments().map(|_| (None, Vec::new()))?,
            Stage::CallWit(call) => (module.exported_function(call.export), self.carried.clone()),
            Stage::PostReturn(call) => {
                (call.post_return(module).map(|it| it.1), self.carried.clone())
            }
            Stage::Missing(name) => {
                let cause = module.component.as_ref().and_then(|it| it.export(name).err());
                return Err(format!("{} {}", module.name, cause.unwrap_or_default()));
            }
        };
        Ok(Invocation { function, args })
    }

    fn without_params(&self, name: &str) -> Option<FuncId> {
        let module = self.module;
        module.exported_function(name).filter(|&it| module.signature(it).params.is_empty())
    }

    fn dart_main(&self) -> Option<FuncId> {
        let main = self.module.exported_function(DART_MAIN)?;
        (self.module.signature(main).params == [Type::ExternRef]).then_some(main)
    }

    fn initializer(&self) -> Option<(&'static str, FuncId)> {
        // A component calls only the first, and a command runs its constructors itself.
        let count = if self.module.component.is_some() { 1 } else { INITIALIZERS.len() };
        INITIALIZERS
            .into_iter()
            .take(count)
            .find_map(|name| Some((name, self.without_params(name)?)))
    }

    fn allocator(&self) -> Option<(&'static str, FuncId)> {
        ALLOCATORS.into_iter().find_map(|name| {
            let function = self.module.exported_function(name)?;
            let signature = self.module.signature(function);
            let pointer = self.module.pointer_type();
            let fits = signature.params == [pointer] || signature.params == [pointer; 2];
            (fits && signature.results == [pointer]).then_some((name, function))
        })
    }

    fn arguments(&self, call: &Call, function: FuncId) -> Result<Vec<u128>, String> {
        let (name, signature) = (&call.export, self.module.signature(function));
        if let Some(Argument::Value(value)) =
            call.args.iter().find(|it| matches!(it, Argument::Value(_)))
        {
            return Err(format!(
                r#"in the call to `{name}`, `{value}` is not a number, {{"bytes": …}} or {{"string": …}}"#
            ));
        }
        let mut pointers = self.pointers.iter().copied().chain(std::iter::repeat(0));
        let mut pointer = || Number::Plain(pointers.next().unwrap_or(0).into());
        let numbers = call.args.iter().flat_map(|argument| match argument {
            Argument::Number(number) => [Some(number.clone()), None],
            Argument::Bytes { bytes } => [Some(pointer()), Some(Number::Plain(bytes.len().into()))],
            Argument::String { .. } => [Some(pointer()), None],
            Argument::Value(_) => [None, None],
        });
        let numbers: Vec<Number> = numbers.flatten().collect();
        if numbers.len() != signature.params.len() {
            return Err(format!(
                "`{name}` takes {} arguments, and the call gives {}",
                signature.params.len(),
                numbers.len()
            ));
        }
        if call.returns.is_some() && signature.results.first() != Some(&self.module.pointer_type())
        {
            return Err(format!("`{name}` returns no pointer"));
        }
        let bits = numbers.iter().zip(&signature.params).map(|(number, &ty)| number.bits(ty));
        bits.collect::<Result<_, _>>().map_err(|cause| format!("in the call to `{name}`, {cause}"))
    }
}

/// A value that does not fit would otherwise be found late, or for a global never.
fn check_import_values(module: &Module, test: &Test) -> Result<(), String> {
    for (name, values) in &test.imports {
        component::check_import_values(module, name, values)?;
        let is_named = |it: &Option<Import>| it.as_ref().is_some_and(|it| it.to_string() == *name);
        let globals = module.globals.values().filter(|it| is_named(&it.import)).map(|it| it.ty);
        let functions = module.functions.iter().take_while(|(_, it)| it.import.is_some());
        let functions = functions.filter(|(_, it)| is_named(&it.import));
        let results = functions.flat_map(|(id, _)| module.signature(id).results.clone());
        for (value, ty) in values.iter().zip(globals.chain(results)) {
            value.bits(ty).map_err(|cause| format!("for the import `{name}`, {cause}"))?;
        }
    }
    Ok(())
}

fn returned_bytes(
    returns: Returns,
    results: &[u128],
    pointer_type: Type,
    guest: &mut Guest<'_>,
) -> Result<Vec<u8>, Ending> {
    let pointer = results[0] as u64;
    let (start, len) = match (returns, results.get(1)) {
        _ if pointer == 0 => (0, 0),
        (Returns::String, _) => (pointer, guest.string_len(pointer)?),
        (Returns::Length(len), _) => (pointer, len.into()),
        (Returns::Bytes, Some(&len)) => (pointer, len as u64),
        (Returns::Bytes, None) if pointer_type == Type::I64 => guest.read_buffer_of(pointer, 8)?,
        (Returns::Bytes, None) => guest.read_buffer(pointer)?,
    };
    Ok(guest.read(start, len)?.to_vec())
}
