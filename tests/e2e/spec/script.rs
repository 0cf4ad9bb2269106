//! Follows the directives of one `.wast` file.

use std::collections::HashMap;
use std::sync::Arc;

use ripple_core::suite::outputs::{Ending, Limit, Trap};
use ripple_core::wasm::module::{Item, Module};
use wast::lexer::Lexer;
use wast::parser::{self, ParseBuffer};
use wast::token::Id;
use wast::{QuoteWat, Wast, WastArg, WastDirective, WastExecute, WastInvoke, WastRet};

use super::engines::Engine;
use super::{Tally, values};

const SPECTEST: &str = r#"(module
  (global (export "global_i32") i32 (i32.const 666))
  (global (export "global_i64") i64 (i64.const 666))
  (global (export "global_f32") f32 (f32.const 666.6))
  (global (export "global_f64") f64 (f64.const 666.6))
  (table (export "table") 10 20 funcref)
  (table (export "table64") i64 10 20 funcref)
  (memory (export "memory") 1 2)
  (memory (export "shared_memory") 1 2 shared))"#;

/// The engine of the modules that import from others, or that others import from.
const LINKED: usize = 0;

struct Run<'a, E> {
    engines: Vec<E>,
    definitions: HashMap<&'a str, Result<Arc<Module>, Stop>>,
    /// The latest is also under the empty name.
    instances: HashMap<&'a str, Result<Instance, Stop>>,
    registered: HashMap<&'a str, Result<Instance, Stop>>,
}

#[derive(Clone)]
struct Instance {
    module: Arc<Module>,
    engine: usize,
    index: usize,
}

#[derive(Clone, Debug, PartialEq)]
enum Stop {
    LeftOut(&'static str),
    Ended(Ending),
    Wrong(String),
}

pub fn run<E: Engine>(file: &str, text: &str, tally: &mut Tally) {
    let mut lexer = Lexer::new(text);
    lexer.allow_confusing_unicode(true);
    let buffer = ParseBuffer::new_with_lexer(lexer).unwrap();
    let directives = parser::parse::<Wast<'_>>(&buffer).expect(file).directives;
    let shared: Vec<bool> = (0..directives.len()).map(|at| is_shared(&directives[at..])).collect();

    let (definitions, instances, registered) = Default::default();
    let mut run = Run { engines: vec![E::empty()], definitions, instances, registered };
    let spectest = load(SPECTEST.into()).and_then(|module| run.instantiate(module, true));
    run.registered.insert("spectest", spectest);
    for (directive, is_shared) in directives.into_iter().zip(shared) {
        let span = directive.span();
        let count = usize::from(text[span.offset()..].starts_with("assert"));
        match run.follow(directive, is_shared) {
            Ok(()) => tally.passed += count,
            Err(Stop::LeftOut(reason)) => {
                *tally.left_out.entry(reason).or_default().entry(file.into()).or_default() += count
            }
            Err(stop) => {
                tally.failures.push(format!("{file}:{}: {stop:?}", span.linecol_in(text).0 + 1))
            }
        }
    }
}

/// Whether the module that the first directive defines may be registered, or used by its name.
fn is_shared(directives: &[WastDirective<'_>]) -> bool {
    let WastDirective::Module(module) = &directives[0] else { return true };
    let mut uses = directives[1..].iter().take_while(|it| !matches!(it, WastDirective::Module(_)));
    module.name().is_some() || uses.any(|it| matches!(it, WastDirective::Register { .. }))
}

impl<'a, E: Engine> Run<'a, E> {
    fn follow(&mut self, directive: WastDirective<'a>, is_shared: bool) -> Result<(), Stop> {
        match directive {
            WastDirective::Module(module) => {
                let name = module.name();
                self.engines.truncate(LINKED + 1);
                let instance = compile(module).and_then(|it| self.instantiate(it, is_shared));
                self.define(name, instance)
            }
            WastDirective::ModuleDefinition(module) => {
                let (name, module) = (name_of(module.name()), compile(module));
                self.definitions.insert(name, module.clone());
                module.map(drop)
            }
            WastDirective::ModuleInstance { instance: name, module, .. } => {
                let module = self.definitions[name_of(module)].clone();
                let instance = module.and_then(|it| self.instantiate(it, true));
                self.define(name, instance)
            }
            WastDirective::Register { name, module, .. } => {
                self.registered.insert(name, self.instances[name_of(module)].clone());
                Ok(())
            }
            WastDirective::Invoke(call) => self.invoke(&call).map(drop),
            WastDirective::AssertReturn { exec, results, .. } => {
                let found = self.execute(exec)?;
                let are_right = found.iter().zip(&results).all(|(&found, expected)| {
                    matches!(expected, WastRet::Core(it) if values::is_expected(found, it))
                });
                let wrong = || Stop::Wrong(format!("{found:x?} for {results:x?}"));
                (are_right && found.len() == results.len()).then_some(()).ok_or_else(wrong)
            }
            WastDirective::AssertTrap { exec, message, .. } => ends(
                self.execute(exec),
                |it| matches!(it, Ending::Trap { trap } if values::is_named(*trap, message)),
            ),
            WastDirective::AssertExhaustion { call, .. } => {
                ends(self.invoke(&call), |it| *it == Limit::CallDepth.into())
            }
            WastDirective::AssertException { exec, .. } => {
                ends(self.execute(exec), |it| *it == Trap::UncaughtException.into())
            }
            WastDirective::AssertInvalid {
                message: "multiple memories" | "multiple tables",
                ..
            } => Err(Stop::LeftOut("valid since the threads proposal was written")),
            WastDirective::AssertInvalid { module, message, .. }
            | WastDirective::AssertMalformed { module, message, .. } => match compile(module) {
                Ok(_) => Err(Stop::Wrong(format!("accepted in spite of `{message}`"))),
                Err(_) => Ok(()),
            },
            WastDirective::AssertUnlinkable { .. } => {
                Err(Stop::LeftOut("every import is supplied, so nothing fails to link"))
            }
            other => Err(Stop::Wrong(format!("unknown directive {other:?}"))),
        }
    }

    fn define(&mut self, id: Option<Id<'a>>, instance: Result<Instance, Stop>) -> Result<(), Stop> {
        self.instances.extend([(name_of(id), instance.clone()), ("", instance.clone())]);
        instance.map(drop)
    }

    fn instantiate(&mut self, module: Arc<Module>, is_shared: bool) -> Result<Instance, Stop> {
        let mut sources = HashMap::new();
        for import in module.imports() {
            if let Some(source) = self.registered.get(import.module.as_str()) {
                sources.insert(import.module.as_str(), source.clone()?.index);
            }
        }
        let engine = if is_shared || !sources.is_empty() {
            LINKED
        } else {
            self.engines.push(E::empty());
            self.engines.len() - 1
        };
        let index = self.engines[engine].instantiate(&module, &|name| sources.get(name).copied());
        let index = index.map_err(Stop::Ended)?;
        if let Some(start) = module.start {
            self.engines[engine].invoke(index, start, &[]).map_err(Stop::Ended)?;
        }
        Ok(Instance { module, engine, index })
    }

    fn execute(&mut self, action: WastExecute<'a>) -> Result<Vec<u128>, Stop> {
        match action {
            WastExecute::Invoke(call) => self.invoke(&call),
            WastExecute::Wat(module) => {
                self.instantiate(compile(QuoteWat::Wat(module))?, false).map(|_| Vec::new())
            }
            WastExecute::Get { module, global, .. } => self.get(name_of(module), global),
        }
    }

    fn invoke(&mut self, call: &WastInvoke<'a>) -> Result<Vec<u128>, Stop> {
        let Instance { module, engine, index } = self.instances[name_of(call.module)].clone()?;
        let args = call.args.iter().map(|argument| match argument {
            WastArg::Core(argument) => values::bits(argument),
            _ => panic!("{argument:?} is for a component"),
        });
        let function = module.exported_function(call.name).unwrap();
        self.engines[engine].invoke(index, function, &args.collect::<Vec<_>>()).map_err(Stop::Ended)
    }

    /// Reads a global through a module that imports it.
    fn get(&mut self, instance: &str, name: &str) -> Result<Vec<u128>, Stop> {
        let Instance { module, engine, index } = self.instances[instance].clone()?;
        let Item::Global(global) = module.exports[name] else { panic!("{name} is no global") };
        let ty = module.globals[global].ty;
        let text = format!(
            r#"(global (import "" {name:?}) {ty}) (func (export "get") (result {ty}) global.get 0)"#
        );
        let (reader, engine) = (load(text.into())?, &mut self.engines[engine]);
        let index = engine.instantiate(&reader, &|_| Some(index)).map_err(Stop::Ended)?;
        engine.invoke(index, reader.exported_function("get").unwrap(), &[]).map_err(Stop::Ended)
    }
}

fn name_of(id: Option<Id<'_>>) -> &str {
    id.map_or("", |id| id.name())
}

fn compile(mut module: QuoteWat<'_>) -> Result<Arc<Module>, Stop> {
    load(module.encode().map_err(|error| Stop::Wrong(error.message()))?)
}

fn load(bytes: Vec<u8>) -> Result<Arc<Module>, Stop> {
    Module::load("module", bytes).map(Arc::new).map_err(|error| Stop::Wrong(error.cause))
}

fn ends(result: Result<Vec<u128>, Stop>, is_right: impl Fn(&Ending) -> bool) -> Result<(), Stop> {
    match result {
        Ok(results) => Err(Stop::Wrong(format!("returned {results:x?}"))),
        Err(Stop::Ended(ending)) if is_right(&ending) => Ok(()),
        Err(stop) => Err(stop),
    }
}
