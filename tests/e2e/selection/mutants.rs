//! Seeded mutants of code, data, globals and tables, made in place in real compiler output.

use std::sync::Arc;

use fastrand::Rng;
use ripple_core::instrument::probes::Entity;
use ripple_core::wasm::module::Module;
use ripple_tests::subjects::{self, Level};
use wasmparser::{ElementItems, Parser, Payload};

use super::{Recorded, Tally, load};

const POOL_SIZE: usize = 16;

const DROP: u8 = 0x1a;
const NOP: u8 = 0x01;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Code,
    Data,
    Global,
    Table,
}

/// Ten in twenty are of code.
const KINDS: [(Kind, usize); 4] =
    [(Kind::Code, 10), (Kind::Data, 6), (Kind::Global, 1), (Kind::Table, 3)];

#[test]
fn no_test_that_differs_on_a_mutant_is_left_out() {
    check_mutants(1);
}

#[test]
#[ignore = "takes minutes"]
fn no_test_that_differs_on_any_of_2000_mutants_is_left_out() {
    check_mutants(17);
}

fn check_mutants(rounds: usize) {
    let mut random = Rng::with_seed(5);
    let mut tallies = KINDS.map(|_| Tally::default());
    for (subject, level) in
        subjects::ALL.into_iter().flat_map(|it| Level::ALL.map(|level| (it, level)))
    {
        let old = load(&subject.module(None, level));
        let recorded = Recorded::new(&old, subject.pool(POOL_SIZE), Entity::Block);
        for ((kind, count), tally) in KINDS.into_iter().zip(&mut tallies) {
            let places = places(&recorded, kind);
            let mutants = std::iter::repeat_with(|| {
                mutate(&old, kind, places[random.usize(..places.len())], &mut random)
            });
            mutants
                .flatten()
                .take(count * rounds)
                .for_each(|new| drop(recorded.assert_safe(&new, tally)));
        }
    }
    for ((kind, _), tally) in KINDS.iter().zip(&tallies) {
        println!("{kind:?}: {} mutants, {tally:?}", tally.tests / POOL_SIZE);
    }
    let [code, data, _, table] = &tallies;
    assert!([code, data, table].iter().all(|it| it.differing > 0 && it.left_out > 0));
}

/// File offsets. Those in code are in functions that some test enters, or most would be idle.
fn places(recorded: &Recorded, kind: Kind) -> Vec<usize> {
    let (coverage, mut places) = (&recorded.coverage, Vec::new());
    let module = &coverage.module;
    let covered: Vec<usize> = coverage
        .covered_entities()
        .map(|it| coverage.probe_map.entities[it as usize] as usize)
        .collect();
    for payload in Parser::new(0).parse_all(&module.bytes) {
        match (kind, payload.unwrap()) {
            (Kind::Code, Payload::CodeSectionEntry(body))
                if covered.iter().any(|it| body.range().contains(it)) =>
            {
                let operators = body.get_operators_reader().unwrap().into_iter_with_offsets();
                places.extend(operators.map(|it| it.unwrap().1));
            }
            (Kind::Global, Payload::GlobalSection(globals)) => {
                let starts = globals
                    .into_iter()
                    .map(|it| it.unwrap().init_expr.get_binary_reader().original_position());
                places.extend(starts.flat_map(|start| [start + 1, start + 2]));
            }
            (Kind::Table, Payload::ElementSection(elements)) => {
                for element in elements {
                    if let ElementItems::Functions(items) = element.unwrap().items {
                        places.extend(items.into_iter_with_offsets().map(|it| it.unwrap().0));
                    }
                }
            }
            (Kind::Data, Payload::DataSection(_)) => {
                places.extend(module.data.values().flat_map(|it| it.bytes.clone()))
            }
            _ => {}
        }
    }
    places
}

/// Gives nothing for an edit that makes no other valid module.
fn mutate(module: &Module, kind: Kind, at: usize, random: &mut Rng) -> Option<Arc<Module>> {
    let mut bytes = module.bytes.clone();
    match (kind, &mut bytes[at..]) {
        (Kind::Data, [byte, ..]) => *byte ^= 1 << random.u8(..8),
        (Kind::Global, [byte, ..]) => *byte ^= 1 << random.u8(4..7),
        (Kind::Table, [index, ..]) => *index = random.u8(..module.functions.len().min(128) as u8),
        // A store or a conditional branch is deleted.
        (_, [opcode @ 0x36..=0x3e, align, offset @ ..0x80, ..]) if random.bool() => {
            (*opcode, *align, *offset) = (DROP, DROP, NOP)
        }
        (_, [opcode @ 0x0d, depth @ ..0x80, ..]) if random.bool() => {
            (*opcode, *depth) = (DROP, NOP)
        }
        // Another label, callee, variable, constant, offset or operator.
        (
            _,
            [0x0c | 0x0d | 0x10 | 0x20..=0x24 | 0x41 | 0x42, immediate, ..]
            | [0x28..=0x3e, _, immediate, ..],
        ) => *immediate ^= 1 << random.u8(..4),
        (_, [opcode @ 0x45..=0xa6, ..]) => *opcode = opcode.wrapping_add_signed(random.i8(-3..=3)),
        _ => return None,
    }
    let name = format!("{} with {:02x?} at {at:#x}", module.name, &bytes[at..at + 3]);
    Module::load(&name, bytes).ok().filter(|it| it.bytes != module.bytes).map(Arc::new)
}
