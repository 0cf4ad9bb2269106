//! A generated module, with an export that sums up its state, and tests that call it.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use arbitrary::Unstructured;
use fastrand::Rng;
use ripple_core::suite::{Argument, Call, Number, Test};
use ripple_core::wasm::module::{FuncId, Module, Type};
use wasm_smith::{Config, InstructionKind, InstructionKinds};

use super::mutants;

const TESTS_PER_MODULE: usize = 6;
/// The calls and loop iterations after which a module traps by itself.
const FUEL: u32 = 300;

pub type Generator = fn(&mut Rng) -> Vec<u8>;

pub struct Subject {
    pub module: Arc<Module>,
    pub tests: Vec<Test>,
    /// The text, less the part that is added to observe it.
    generated: Vec<String>,
    added: String,
    latest_mutant: String,
    random: Rng,
}

impl Subject {
    pub fn new(generate: Generator, seed: u64) -> Subject {
        let mut random = Rng::with_seed(seed);
        let binary = generate(&mut random);
        let text = wasmprinter::print_bytes(&binary).unwrap();
        let generated: Vec<_> =
            text.trim_end().strip_suffix(')').unwrap().lines().map(String::from).collect();
        let plain = Module::load("generated", binary).unwrap();
        let added = observer(&plain);
        let module = Module::load("module", join(&generated, &added).into());
        let module = Arc::new(module.unwrap_or_else(|error| panic!("seed {seed}: {error}")));
        let tests = (0..TESTS_PER_MODULE).map(|number| test(number, &plain, &mut random)).collect();
        Subject { module, tests, generated, added, latest_mutant: String::new(), random }
    }

    /// A valid module, one to three edits away, that the same tests can call.
    pub fn mutate(&mut self) -> Option<Arc<Module>> {
        let (mut lines, mut mutant) = (self.generated.clone(), None);
        let mut edits_left = self.random.choice([1, 1, 2, 3])?;
        for _ in 0..40 {
            let edited = mutants::edit(&lines, &mut self.random);
            let text = join(&edited, &self.added);
            let Some(module) = load(&text).filter(|it| self.is_mutant(it)) else { continue };
            (lines, mutant, self.latest_mutant) = (edited, Some(module), text);
            edits_left -= 1;
            if edits_left == 0 {
                break;
            }
        }
        mutant
    }

    fn is_mutant(&self, other: &Module) -> bool {
        let signatures = |it: &Module| -> Vec<_> {
            it.functions.keys().map(|id| it.types[it.functions[id].ty].identity).collect()
        };
        other.bytes != self.module.bytes && signatures(other) == signatures(&self.module)
    }

    pub fn save(&self, seed: u64) -> PathBuf {
        let folder = ripple_tests::build_folder(&format!("generated/{seed}"));
        let tests = self.tests.iter().map(|test| serde_json::to_string(test).unwrap() + "\n");
        for (name, text) in [
            ("old.wat", join(&self.generated, &self.added)),
            ("new.wat", self.latest_mutant.clone()),
            ("tests.jsonl", tests.collect()),
        ] {
            std::fs::write(folder.join(name), text).unwrap();
        }
        folder
    }
}

fn join(lines: &[String], added: &str) -> String {
    format!("{}\n{added})\n", lines.join("\n"))
}

fn load(text: &str) -> Option<Arc<Module>> {
    Module::load("module", text.into()).ok().map(Arc::new)
}

pub fn smith(random: &mut Rng) -> Vec<u8> {
    use InstructionKind::*;
    // With every kind allowed, control flow and memory are too rare among the operators.
    let optional = [Numeric, Vector, Reference, Table, Memory, MemoryInt, NumericInt, Aggregate];
    let mut kinds = vec![Control, Variable, Parametric];
    kinds.extend(optional.into_iter().filter(|_| random.bool()));
    let config = Config {
        allowed_instructions: InstructionKinds::new(&kinds),
        disallow_traps: random.bool(),
        allow_start_export: random.u8(..8) == 0,
        exceptions_enabled: random.bool(),
        simd_enabled: random.bool(),
        reference_types_enabled: random.bool(),
        gc_enabled: random.bool(),
        memory64_enabled: random.bool(),
        max_memory64_bytes: 2 << 16,
        min_types: 2,
        max_types: 6,
        min_funcs: 2,
        max_funcs: 5,
        max_instructions: 200,
        max_imports: 0,
        max_exports: 0,
        max_globals: 6,
        max_tags: 3,
        min_memories: 1,
        max_memories: random.usize(1..=2),
        max_memory32_bytes: 2 << 16,
        memory_max_size_required: true,
        max_data_segments: 3,
        max_tables: 2,
        max_table_elements: 12,
        table_max_size_required: true,
        max_element_segments: 3,
        max_elements: 6,
        ..Config::default()
    };
    let mut entropy = vec![0; 1 << 13];
    random.fill(&mut entropy);
    let Ok(mut module) = wasm_smith::Module::new(config, &mut Unstructured::new(&entropy)) else {
        return smith(random);
    };
    module.ensure_termination(FUEL).unwrap();
    // With GC, no type may be a function's.
    let has_functions =
        Module::load("generated", module.to_bytes()).map(|it| !it.functions.is_empty());
    if has_functions.unwrap() { module.to_bytes() } else { smith(random) }
}

/// Exports every function, and one more that hashes the memories, the globals and the tables.
fn observer(module: &Module) -> String {
    let mut body = String::new();
    let mut mix = |value: String, around: (&str, &str)| {
        let rotated =
            "(i64.rotl (i64.mul (local.get $sum) (i64.const 1099511628211)) (i64.const 29))";
        writeln!(body, "{} (local.set $sum (i64.add {rotated} {value})) {}", around.0, around.1)
            .unwrap();
    };
    // The last global holds the fuel.
    for (id, global) in module.globals.iter().rev().skip(1) {
        let get = format!("(global.get {})", id.as_u32());
        let value = match global.ty {
            Type::I32 => format!("(i64.extend_i32_u {get})"),
            Type::I64 => get,
            Type::F32 => format!("(i64.extend_i32_u (i32.reinterpret_f32 {get}))"),
            Type::F64 => format!("(i64.reinterpret_f64 {get})"),
            Type::V128 => {
                format!("(i64.sub (i64x2.extract_lane 0 {get}) (i64x2.extract_lane 1 {get}))")
            }
            _ => format!("(i64.extend_i32_u (ref.is_null {get}))"),
        };
        mix(value, ("", ""));
    }
    let memories = module.memories.iter().map(|(id, memory)| {
        let (id, ty) = (id.as_u32(), memory.pages.address_type());
        let size = format!("({ty}.shl (memory.size {id}) ({ty}.const 16))");
        (ty, size, 8, format!("(i64.load {id} (local.get ${ty}))"))
    });
    let tables = module.tables.iter().map(|(id, table)| {
        let (id, ty) = (id.as_u32(), table.size.address_type());
        let is_null =
            format!("(i64.extend_i32_u (ref.is_null (table.get {id} (local.get ${ty}))))");
        (ty, format!("(table.size {id})"), 1, is_null)
    });
    for (ty, size, stride, value) in memories.chain(tables) {
        let start = format!(
            "(local.set ${ty} {size}) (loop (if ({ty}.ne (local.get ${ty}) ({ty}.const 0)) (then
               (local.set ${ty} ({ty}.sub (local.get ${ty}) ({ty}.const {stride})))"
        );
        mix(value, (&start, "(br 1))))"));
    }
    let exports =
        (0..module.functions.len()).map(|id| format!("(export \"function {id}\" (func {id}))\n"));
    format!(
        "{}(func (export \"state\") (result i64) (local $sum i64) (local $i32 i32) (local $i64 i64)\n{body}(local.get $sum))",
        exports.collect::<String>()
    )
}

fn test(number: usize, module: &Module, random: &mut Rng) -> Test {
    let call = |export, args| Call { export, args, returns: None };
    let calls = (0..random.usize(1..=2)).map(|_| {
        let function = FuncId::from_u32(random.u32(..module.functions.len() as u32));
        let args = module.signature(function).params.iter().map(|&ty| argument(ty, random));
        call(format!("function {}", function.as_u32()), args.collect())
    });
    let calls = calls.chain([call("state".to_owned(), Vec::new())]).collect();
    Test { name: format!("t{number}"), calls: Some(calls), ..Test::default() }
}

fn argument(ty: Type, random: &mut Rng) -> Argument {
    let bits = match (ty, random.u8(..4)) {
        (Type::FuncRef | Type::ExternRef | Type::ExnRef | Type::AnyRef, _) | (_, 0) => 0,
        (_, 1) => random.u128(..16),
        _ => random.u128(..),
    };
    Argument::Number(Number::from_bits(bits, ty))
}
