//! Safety: one mutation, on top of a noisy rebuild, is reported whenever it alters an output.

use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use ripple_core::Both;
use ripple_core::diff::Diff;
use ripple_core::suite::Test;
use ripple_core::suite::outputs::Outputs;
use ripple_core::wasm::module::Module;
use ripple_interp::{Limits, Solo, block_on};
use ripple_tests::pairs::{Profile, SEMVER};
use serde_json::json;
use wasmparser::{Parser, Payload};

use super::edits::{C, C_COMMENT, SHRUNK_C};
use super::load;

#[test]
fn a_mutant_that_behaves_otherwise_is_reported() {
    judge_mutants(80);
}

#[test]
#[ignore = "compares 10,000 mutants"]
fn ten_thousand_mutants_that_behave_otherwise_are_reported() {
    judge_mutants(2000);
}

fn judge_mutants(count: u64) {
    let mut missed = Vec::new();
    for (modules, tests) in rebuilds() {
        assert!(Diff::new(modules.clone()).changes.is_empty(), "{}", modules.new.name);
        let places = Places::of(&modules.new.bytes);
        let expected = outputs(&modules.new, &tests);
        let mut differing = 0;
        for seed in 0..count {
            let (mutant, at) = places.mutate(&modules.new.bytes, &mut Rng::with_seed(seed));
            if outputs(&mutant, &tests) == expected {
                continue;
            }
            differing += 1;
            if Diff::new(Both { old: modules.old.clone(), new: mutant }).changes.is_empty() {
                missed.push(format!("{}: seed {seed}, at {at:#x}", modules.new.name));
            }
        }
        println!("{}: {differing} of {count} differ", modules.new.name);
        assert!(differing > 0);
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

/// Pairs of builds in which functions and data have moved, but nothing has changed.
fn rebuilds() -> Vec<(Both<Arc<Module>>, Vec<Test>)> {
    let test = |value| serde_json::from_value::<Test>(value).unwrap();
    let orders =
        "buy tea 40\nprice tea 7\nsell tea 3\nsell tea 7\nsell jam 1\nshow tea 9\nshow jam 2\n";
    let c = C.into_iter().chain([SHRUNK_C]).map(|recipe| {
        let paths =
            Both { old: recipe.build(&[]), new: recipe.build_in("a/longer/path", &[C_COMMENT]) };
        (paths, vec![test(json!({"name": "orders", "stdin": orders}))])
    });
    let rust = [Profile::Dev, Profile::Release].map(|profile| {
        let inputs = ["^1.2|1.4.0", ">=1.0.0-rc.1, <2|1.0.0-rc.2+x", "~1.*|01.2.3", "1.2.3.4|1"];
        let call = |input| json!({"export": "run", "args": [{"bytes": input}], "returns": "bytes"});
        (
            SEMVER.build(profile),
            inputs.map(|it| test(json!({"name": it, "calls": [call(it)]}))).into(),
        )
    });
    c.chain(rust).map(|(paths, tests)| (paths.map(|path| load(&path)), tests)).collect()
}

fn outputs(module: &Arc<Module>, tests: &[Test]) -> Vec<Outputs> {
    let mut solo =
        Solo::new(module, Limits { steps: 1 << 21, memory: 1 << 24, ..Limits::default() });
    tests.iter().map(|test| block_on(solo.run(test), || false).unwrap()).collect()
}

/// What can be mutated, as ranges of the file. No mutation alters a length.
#[derive(Default)]
struct Places {
    instructions: Vec<Range<usize>>,
    /// Those that end in a number large enough to be an address.
    with_addresses: Vec<Range<usize>>,
    data: Vec<usize>,
    globals_and_tables: Vec<usize>,
}

impl Places {
    fn of(module: &[u8]) -> Places {
        let mut places = Places::default();
        for payload in Parser::new(0).parse_all(module) {
            match payload.unwrap() {
                Payload::CodeSectionEntry(body) => {
                    let mut operators = body.get_operators_reader().unwrap();
                    while let Ok((_, start)) = operators.read_with_offset() {
                        places.instructions.push(start..operators.original_position());
                    }
                }
                Payload::DataSection(segments) => {
                    let segments = segments.into_iter().map(Result::unwrap);
                    places
                        .data
                        .extend(segments.flat_map(|it| it.range.end - it.data.len()..it.range.end));
                }
                Payload::GlobalSection(section) => {
                    places.globals_and_tables.extend(section.range())
                }
                Payload::ElementSection(section) => {
                    places.globals_and_tables.extend(section.range())
                }
                _ => {}
            }
        }
        let has_address = |it: &&Range<usize>| {
            matches!(module[(*it).clone()], [0x41, _, _, ..] | [0x28..=0x3e, _, _, _, ..])
        };
        places.with_addresses = places.instructions.iter().filter(has_address).cloned().collect();
        places
    }

    /// A valid module that differs in one place, and that place.
    fn mutate(&self, module: &[u8], random: &mut Rng) -> (Arc<Module>, usize) {
        loop {
            let mut bytes = module.to_vec();
            let at = match random.u32(..10) {
                0 => nudge(&mut bytes, *random.choice(&self.globals_and_tables).unwrap(), random),
                1 | 2 => nudge(&mut bytes, *random.choice(&self.data).unwrap(), random),
                3 => nudge(&mut bytes, random.choice(&self.instructions).unwrap().start, random),
                4 | 5 => nudge_operand(&mut bytes, &self.instructions, random),
                6 => nudge_operand(&mut bytes, &self.with_addresses, random),
                7 | 8 => borrow_operand(&mut bytes, &self.instructions, random),
                _ => borrow_operand(&mut bytes, &self.with_addresses, random),
            };
            if bytes != module
                && let Ok(mutant) = Module::load("mutant", bytes)
            {
                return (Arc::new(mutant), at);
            }
        }
    }
}

fn nudge(bytes: &mut [u8], at: usize, random: &mut Rng) -> usize {
    let step = random.choice([1, -1, 2, 4, -4, 8, 16]).unwrap();
    bytes[at] = bytes[at] & 0x80 | bytes[at].wrapping_add_signed(step) & 0x7f;
    at
}

fn nudge_operand(bytes: &mut [u8], instructions: &[Range<usize>], random: &mut Rng) -> usize {
    let Range { start, end } = random.choice(instructions).unwrap().clone();
    let has_alignment = matches!(bytes[start], 0x28..=0x3e);
    nudge(bytes, (start + 1 + usize::from(has_alignment)).min(end - 1), random)
}

/// Takes the local, label, callee, slot or address of a like instruction nearby.
fn borrow_operand(bytes: &mut [u8], instructions: &[Range<usize>], random: &mut Rng) -> usize {
    let index = random.usize(..instructions.len());
    let target = instructions[index].clone();
    let is_alike = |other: &&Range<usize>| {
        other.len() == target.len()
            && bytes[other.start] == bytes[target.start]
            && bytes[(*other).clone()] != bytes[target.clone()]
    };
    if let Some(source) = instructions[index..].iter().take(200).find(is_alike).cloned() {
        bytes.copy_within(source, target.start);
    }
    target.start
}
