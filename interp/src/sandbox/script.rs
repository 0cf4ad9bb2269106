//! The calls that make up a test, for any engine: start-up, allocation of byte arguments, and the
//! test's own calls with their results.

use ripple_core::instrument::SWITCH_EXPORT;
use ripple_core::suite::outputs::{CallResult, Ending};
use ripple_core::suite::{Argument, Call, Number, Returns, Test};
use ripple_core::wasm::module::{FuncId, Import, Module, Type};

use crate::sandbox::Guest;
use crate::sandbox::Space;

/// Each takes a size, and perhaps an alignment.
const ALLOCATORS: [&str; 4] = ["malloc", "alloc", "__wbindgen_malloc", "_malloc"];

/// The second is what a module has that was linked with no entry point.
const INITIALIZERS: [&str; 2] = ["_initialize", "__wasm_call_ctors"];

/// The same test has the same stages for any module, so two scripts keep in step.
pub struct Script<'a> {
    module: &'a Module,
    stages: std::vec::IntoIter<Stage<'a>>,
    running: Option<(Stage<'a>, Option<FuncId>)>,
    /// Where the byte arguments of the next call have been put.
    pointers: Vec<u32>,
    results: Vec<CallResult>,
}

#[derive(Clone, Copy)]
enum Stage<'a> {
    /// Turns on one of the patches that a variant holds.
    Switch(u32),
    Start,
    Initialize,
    Command,
    /// A test that was recorded on other builds alone.
    Unrecorded,
    Pass {
        bytes: &'a [u8],
        ends_in_nul: bool,
    },
    Call(&'a Call),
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
        stages.push(if test.calls.is_some() { Stage::Initialize } else { Stage::Command });
        for call in test.calls.iter().flatten() {
            stages.extend(call.args.iter().filter_map(|argument| match argument {
                Argument::Number(_) => None,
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
            Stage::Start | Stage::Unrecorded => None,
            Stage::Initialize => Some(self.initializer().map_or(INITIALIZERS[0], |(name, _)| name)),
            Stage::Command => Some("_start"),
            Stage::Pass { .. } => self.allocator().map(|(name, _)| name),
            Stage::Call(call) => Some(&call.export),
        }
    }

    /// Whether the current call's first result only says where something is.
    pub fn returns_pointer(&self) -> bool {
        matches!(
            self.running,
            Some((Stage::Pass { .. } | Stage::Call(Call { returns: Some(_), .. }), _))
        )
    }

    /// Takes what the current call returned.
    pub fn complete(&mut self, results: &[u128], guest: &mut Guest<'_>) -> Result<(), Ending> {
        match self.running {
            Some((Stage::Pass { bytes, ends_in_nul }, _)) => {
                if results[0] == 0 && (ends_in_nul || !bytes.is_empty()) {
                    let cause = format!("the allocator gave no room for {} bytes", bytes.len());
                    return Err(Ending::Stuck { cause });
                }
                self.pointers.push(results[0] as u32);
                guest.write(results[0] as u64, bytes)?;
                guest.write(results[0] as u64 + bytes.len() as u64, &[0][..ends_in_nul.into()])?;
            }
            Some((Stage::Call(call), Some(function))) => {
                self.pointers.clear();
                let types = &self.module.signature(function).results;
                let result = match call.returns {
                    Some(returns) => {
                        CallResult::Bytes { bytes: returned_bytes(returns, results, guest)?.into() }
                    }
                    None => CallResult::Numbers(
                        results
                            .iter()
                            .zip(types)
                            .map(|(&bits, &ty)| Number::from_bits(bits, ty))
                            .collect(),
                    ),
                };
                guest.effects.write(Space::Results.cell(self.results.len() as u64), || false);
                self.results.push(result);
            }
            _ => {}
        }
        Ok(())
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
            Stage::Command => {
                let missing =
                    || format!("{} exports no `_start`, so the test needs `calls`", module.name);
                (Some(self.without_params("_start").ok_or_else(missing)?), Vec::new())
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
        };
        Ok(Invocation { function, args })
    }

    fn without_params(&self, name: &str) -> Option<FuncId> {
        let module = self.module;
        module.exported_function(name).filter(|&it| module.signature(it).params.is_empty())
    }

    fn initializer(&self) -> Option<(&'static str, FuncId)> {
        INITIALIZERS.into_iter().find_map(|name| Some((name, self.without_params(name)?)))
    }

    fn allocator(&self) -> Option<(&'static str, FuncId)> {
        ALLOCATORS.into_iter().find_map(|name| {
            let function = self.module.exported_function(name)?;
            let signature = self.module.signature(function);
            let fits = matches!(signature.params[..], [Type::I32] | [Type::I32, Type::I32]);
            (fits && signature.results == [Type::I32]).then_some((name, function))
        })
    }

    fn arguments(&self, call: &Call, function: FuncId) -> Result<Vec<u128>, String> {
        let (name, signature) = (&call.export, self.module.signature(function));
        let mut pointers = self.pointers.iter().copied().chain(std::iter::repeat(0));
        let mut pointer = || Number::Plain(pointers.next().unwrap_or(0).into());
        let numbers = call.args.iter().flat_map(|argument| match argument {
            Argument::Number(number) => [Some(number.clone()), None],
            Argument::Bytes { bytes } => [Some(pointer()), Some(Number::Plain(bytes.len().into()))],
            Argument::String { .. } => [Some(pointer()), None],
        });
        let numbers: Vec<Number> = numbers.flatten().collect();
        if numbers.len() != signature.params.len() {
            return Err(format!(
                "`{name}` takes {} arguments, and the call gives {}",
                signature.params.len(),
                numbers.len()
            ));
        }
        if call.returns.is_some() && signature.results.first() != Some(&Type::I32) {
            return Err(format!("`{name}` returns no pointer"));
        }
        let bits = numbers.iter().zip(&signature.params).map(|(number, &ty)| number.bits(ty));
        bits.collect::<Result<_, _>>().map_err(|cause| format!("in the call to `{name}`, {cause}"))
    }
}

/// A value that does not fit would otherwise be found late, or for a global never.
fn check_import_values(module: &Module, test: &Test) -> Result<(), String> {
    for (name, values) in &test.imports {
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
    guest: &mut Guest<'_>,
) -> Result<Vec<u8>, Ending> {
    let pointer = results[0] as u64;
    let (start, len) = match (returns, results.get(1)) {
        _ if pointer == 0 => (0, 0),
        (Returns::String, _) => (pointer, guest.string_len(pointer)?),
        (Returns::Length(len), _) => (pointer, len.into()),
        (Returns::Bytes, Some(&len)) => (pointer, len as u32 as u64),
        (Returns::Bytes, None) => guest.read_buffer(pointer)?,
    };
    Ok(guest.read(start, len)?.to_vec())
}
