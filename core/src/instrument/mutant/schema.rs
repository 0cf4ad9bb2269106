//! Builds the module that holds every mutant, and reads what its probe run found.
//!
//! Each hook becomes a call to a new function, so every index of the module stays as it is and
//! recordings still replay.
//!
//! The module also counts its own loop turns and calls, and stops a mutant that takes far more of
//! them than the original did. So a runaway ends at the same point on every engine.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use wasm_encoder::{BlockType, ExportKind, InstructionSink, MemArg, ValType};
use wasmparser::Operator as Instruction;

use super::Mutants;
use super::emit::{self, Mode, Switch};
use crate::instrument::SWITCH_EXPORT;
use crate::instrument::probes::{Marks, Probes};
use crate::instrument::splice::Splice;
use crate::wasm::module::{LoadError, Module};

/// A switch's low bits hold the base-2 logarithm of a budget of turns. The others select a mode.
const BUDGET_BITS: u32 = 6;
/// Modes. A mutant's is its position plus [`FIRST_MUTANT`].
pub(super) const PROBING: i32 = 1;
pub(super) const FIRST_MUTANT: i32 = 2;

/// The probe run's first budget. It doubles whenever it runs out, and leaves a mark each time.
const FIRST_BUDGET: u32 = 10;
/// A mutant may take 8 to 16 times the turns of the original, and at least 65,536.
const EXTRA_BUDGET: u32 = 3;
const LEAST_BUDGET: u32 = 16;

/// The marks before the points' are those of the budgets, and this one.
const RUNAWAY_MARK: u32 = 0;
const FIRST_POINT_MARK: u32 = 64;
/// A point has two samples, with the left operand less than the right and not. Each is three words:
/// the complement of the operands' distance, and the operands.
pub(super) const SAMPLE_WORDS: u32 = 3;

/// Says how to switch the module, and what its marks mean.
#[derive(Clone, Copy)]
pub struct Schema {
    points: u32,
    mutants: u32,
}

/// What the probe run of one test showed.
pub struct Observation {
    /// The test took fewer than two to the power of this many turns.
    pub cost: u32,
    marks: Marks,
}

/// For each point, the operands that came closest to each other, from either side.
#[derive(Default)]
pub struct Samples(BTreeMap<u32, [u64; SAMPLE_WORDS as usize]>);

impl Schema {
    /// The switch for a run of the original that notes what each mutant would do.
    pub const PROBE: u32 = (PROBING as u32) << BUDGET_BITS | FIRST_BUDGET;

    pub fn new(mutants: &Mutants) -> Result<(Schema, Probes), LoadError> {
        let module = &mutants.module;
        let schema =
            Schema { points: mutants.points.len() as u32, mutants: mutants.entries.len() as u32 };
        let mut splice = Splice::default();
        let memory = Probes::memory_index(module);
        let mode = splice.add_global(module, ValType::I32);
        count_turns(mutants, &mut splice, mode, memory);
        for point in 0..mutants.points.len() {
            emit::point(
                mutants,
                point,
                Mode::Switched(Switch { schema, global: mode, memory }),
                &mut splice,
            );
        }
        let words = 2 * SAMPLE_WORDS * schema.points;
        Ok((schema, Probes::of_flags(module, splice, schema.flags(), words)?))
    }

    /// The switch for a mutant, in a test of the given [`Observation::cost`].
    pub fn switch(self, mutant: usize, cost: u32) -> u32 {
        (mutant as u32 + FIRST_MUTANT as u32) << BUDGET_BITS
            | (cost + EXTRA_BUDGET).max(LEAST_BUDGET)
    }

    pub fn has_run_away(self, marks: &Marks) -> bool {
        marks.contains(RUNAWAY_MARK)
    }

    /// Reads the marks of a probe run, and keeps the closest of its operands in `samples`.
    pub fn observe(self, mut marks: Marks, samples: &mut Samples) -> Observation {
        let first_word = self.flags() / 64;
        let words = marks.0.split_off(marks.0.partition_point(|word| word.index < first_word));
        let sample_of = |index: u32| (index - first_word) / SAMPLE_WORDS;
        for words in words.chunk_by(|left, right| sample_of(left.index) == sample_of(right.index)) {
            let mut sample = [0; SAMPLE_WORDS as usize];
            words
                .iter()
                .for_each(|it| sample[((it.index - first_word) % SAMPLE_WORDS) as usize] = it.bits);
            let known = samples.0.entry(sample_of(words[0].index)).or_default();
            *known = sample.max(*known);
        }
        let spent = marks.iter().take_while(|&mark| mark < FIRST_POINT_MARK).last();
        marks.0.shrink_to_fit();
        Observation { cost: spent.map_or(FIRST_BUDGET, |budget| budget + 1), marks }
    }

    pub fn reaches(self, observation: &Observation, mutants: &Mutants, mutant: usize) -> bool {
        observation.marks.contains(self.reached_mark(mutants.entries[mutant].point))
    }

    /// Whether the mutant would have computed another value, or might have had another effect.
    pub fn infects(self, observation: &Observation, mutant: usize) -> bool {
        observation.marks.contains(self.infected_mark(mutant))
    }

    pub(super) fn reached_mark(self, point: usize) -> u32 {
        FIRST_POINT_MARK + point as u32
    }

    pub(super) fn infected_mark(self, mutant: usize) -> u32 {
        FIRST_POINT_MARK + self.points + mutant as u32
    }

    /// Where a point's samples are in the probes' memory.
    pub(super) fn samples_address(self, point: usize) -> u32 {
        self.flags() + 2 * SAMPLE_WORDS * 8 * point as u32
    }

    fn flags(self) -> u32 {
        (FIRST_POINT_MARK + self.points + self.mutants).next_multiple_of(64)
    }
}

impl Samples {
    pub(super) fn pairs(&self, point: usize) -> impl Iterator<Item = [u64; 2]> {
        self.0
            .range(2 * point as u32..2 * point as u32 + 2)
            .map(|(_, &[_, left, right])| [left, right])
    }
}

impl Mutants {
    /// The module with one mutant in it and no switch, which the tracker can compare with the original.
    pub fn variant(&self, mutant: usize) -> Result<Arc<Module>, LoadError> {
        let mut splice = Splice::default();
        emit::point(self, self.entries[mutant].point, Mode::Only(mutant), &mut splice);
        splice.load_with_sources(&self.module).map(Arc::new)
    }
}

/// Adds the export that sets the mode and the budget, and spends one turn in each loop and each
/// mutated function. A runaway may loop in library code, so every loop counts.
fn count_turns(mutants: &Mutants, splice: &mut Splice, mode: u32, memory: u32) {
    let module = &mutants.module;
    let [turns, budget] = [ValType::I64, ValType::I32].map(|ty| splice.add_global(module, ty));
    let flag = MemArg { offset: 0, align: 0, memory_index: memory };
    let refill = |code: &mut InstructionSink<'_>| {
        code.i64_const(1).global_get(budget).i64_extend_i32_u().i64_shl().global_set(turns);
    };
    let switch = splice.add_function(module, (&[ValType::I32], &[]), &[], |code| {
        let code = &mut code.sink();
        code.local_get(0).i32_const(BUDGET_BITS as i32).i32_shr_u().global_set(mode);
        refill(code.local_get(0).i32_const((1 << BUDGET_BITS) - 1).i32_and().global_set(budget));
    });
    splice.exports.push((SWITCH_EXPORT.to_owned(), ExportKind::Func, switch));
    let run_out = splice.add_function(module, (&[], &[]), &[], |code| {
        let code = &mut code.sink();
        code.global_get(mode).i32_const(PROBING).i32_ne().if_(BlockType::Empty);
        code.i32_const(RUNAWAY_MARK as i32).i32_const(1).i32_store8(flag);
        // JavaScript may catch the trap and call again.
        code.i64_const(1).global_set(turns).unreachable().end();
        refill(code.global_get(budget).i32_const(1).i32_store8(flag));
        code.global_get(budget).i32_const(1).i32_add().global_set(budget);
    });

    let mutated =
        BTreeSet::from_iter(mutants.points.iter().flat_map(|it| &it.hooks).map(|it| it.function));
    for (function, declared) in &module.functions {
        let loops =
            module.instructions(function).filter(|(it, _)| matches!(it, Instruction::Loop { .. }));
        let entry = mutated.contains(&function).then_some(declared.code.start);
        for offset in entry.into_iter().chain(loops.map(|(_, bytes)| bytes.end)) {
            splice.insert(function, offset as u32, |code| {
                code.global_get(turns).i64_const(1).i64_sub().global_set(turns);
                code.global_get(turns).i64_eqz().if_(BlockType::Empty).call(run_out).end()
            });
        }
    }
}
