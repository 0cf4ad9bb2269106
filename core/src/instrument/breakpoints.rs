//! Lets a debugger stop around some calls, replace their arguments, and overrule assertions.
//!
//! Each watched call goes through an added function, which copies the arguments to globals, stops,
//! and reads them back. It stops again with the result. To stop is to call an empty function.

use std::collections::BTreeSet;
use std::sync::Arc;

use wasm_encoder::{InstructionSink, ValType};
use wasmparser::Operator;

use super::splice::Splice;
use crate::wasm::ir::{Cfg, Op};
use crate::wasm::module::{FuncId, GlobalId, LoadError, Module, Type};

const IF: u8 = 0x04;

/// A direct call. Probes and mutants move a call's offset, but not its place among the others.
#[derive(Clone, Copy, PartialEq)]
pub struct DirectCall {
    pub caller: FuncId,
    pub position: usize,
}

pub struct Breakpoints {
    pub module: Arc<Module>,
    /// The function that is called in order to stop.
    pub stop: FuncId,
    /// Twice the number of the watched call, plus one once it has returned.
    pub event: GlobalId,
    /// The bits of the arguments. After the call, the first holds those of the result.
    pub values: Vec<GlobalId>,
    /// One more than the index of a function whose assertions all pass.
    pub lenient: GlobalId,
    /// One more than the number of an assertion that fails whatever it finds.
    pub failing: GlobalId,
}

impl DirectCall {
    /// The callee and the file offset of each direct call in a function.
    pub fn all_in(module: &Module, caller: FuncId) -> Vec<(FuncId, u32)> {
        let calls = module.instructions(caller).filter_map(|(operator, bytes)| match operator {
            Operator::Call { function_index } => {
                Some((FuncId::from_u32(function_index), bytes.start as u32))
            }
            _ => None,
        });
        calls.collect()
    }
}

impl Breakpoints {
    /// An assertion is known by the call that reports its failure. Both lists may have gaps.
    pub fn new(
        module: &Module,
        watched: &[Option<DirectCall>],
        assertions: &[Option<DirectCall>],
    ) -> Result<Breakpoints, LoadError> {
        let mut splice = Splice::default();
        let mut calls = rustc_hash::FxHashMap::default();
        let mut locate = |(number, call): (i32, &Option<DirectCall>)| {
            let DirectCall { caller, position } = (*call)?;
            let all = calls.entry(caller).or_insert_with(|| DirectCall::all_in(module, caller));
            all.get(position).map(|&(callee, offset)| (number, caller, callee, offset))
        };
        let watched = Vec::from_iter((0..).zip(watched).filter_map(&mut locate));
        let assertions = Vec::from_iter((1..).zip(assertions).filter_map(&mut locate));

        let most = watched.iter().map(|it| module.signature(it.2).params.len()).fold(1, usize::max);
        let [event, lenient, failing] = [(); 3].map(|()| splice.add_global(module, ValType::I32));
        let values = Vec::from_iter((0..most).map(|_| splice.add_global(module, ValType::I64)));
        let stop = splice.add_function(module, (&[], &[]), &[], |_| {});
        for (number, caller, callee, offset) in watched {
            let signature = module.signature(callee);
            let types = |types: &[Type]| types.iter().map(|&it| number_type(it)).collect();
            let (Some(params), Some(results)): (Option<Vec<_>>, Option<Vec<_>>) =
                (types(&signature.params), types(&signature.results))
            else {
                continue;
            };
            let wrapper = splice.add_function(module, (&params, &results), &[], |code| {
                let code = &mut code.sink();
                for ((local, &ty), &global) in (0..).zip(&params).zip(&values) {
                    store(code.local_get(local), ty, global);
                }
                code.i32_const(2 * number).global_set(event).call(stop);
                params.iter().zip(&values).for_each(|(&ty, &global)| load(code, ty, global));
                code.call(callee.as_u32());
                results.last().into_iter().for_each(|&ty| store(code, ty, values[0]));
                code.i32_const(2 * number + 1).global_set(event).call(stop);
                results.last().into_iter().for_each(|&ty| load(code, ty, values[0]));
            });
            let length = module.instruction_at(offset).len();
            splice.replace(caller, offset, length, |code| _ = code.sink().call(wrapper));
        }

        // Takes the condition, the one that passes, and the function's and the assertion's numbers.
        let types = (&[ValType::I32; 4][..], &[ValType::I32][..]);
        let overrule = splice.add_function(module, types, &[], |code| {
            let code = &mut code.sink();
            code.local_get(1).i32_eqz();
            code.local_get(1).local_get(0).global_get(lenient).local_get(2).i32_eq().select();
            code.global_get(failing).local_get(3).i32_eq().select();
        });
        let mut graphs = rustc_hash::FxHashMap::default();
        for (number, caller, _, failure) in assertions {
            let cfg = graphs.entry(caller).or_insert_with(|| Cfg::new(module.body(caller)));
            for (offset, passing) in branches_to(module, caller, cfg, failure) {
                splice.insert(caller, offset, |code| {
                    code.i32_const(passing.into()).i32_const(caller.as_u32() as i32 + 1);
                    code.i32_const(number).call(overrule)
                });
            }
        }
        let [event, lenient, failing] = [event, lenient, failing].map(GlobalId::from_u32);
        let values = values.into_iter().map(GlobalId::from_u32).collect();
        let (module, stop) = (Arc::new(splice.load(module)?), FuncId::from_u32(stop));
        Ok(Breakpoints { module, stop, event, values, lenient, failing })
    }
}

/// The last branches that can avoid the call at an offset, each with the condition that does.
fn branches_to(module: &Module, function: FuncId, cfg: &Cfg, call: u32) -> Vec<(u32, bool)> {
    let body = module.body(function);
    let calls = body.instructions().filter(|&it| body.nodes[it].offset == call);
    let mut doomed = BTreeSet::from_iter(calls.map(|it| cfg.block_of(it)));
    loop {
        let before = doomed.iter().flat_map(|&it| &cfg.blocks[it].predecessors).copied();
        let before = &BTreeSet::from_iter(before) - &doomed;
        let is_doomed =
            |&block: &_| cfg.blocks[block].successors.iter().all(|it| doomed.contains(it));
        if let Some(block) = before.iter().copied().find(is_doomed) {
            doomed.insert(block);
            continue;
        }
        let jumps = before.into_iter().filter_map(|block| cfg.blocks[block].last());
        let jumps = jumps.filter(|&it| matches!(body.nodes[it].op, Op::JumpIf | Op::JumpUnless));
        let avoid = |jump| {
            let offset = body.nodes[jump].offset;
            let jumps_to_failure = doomed.contains(&cfg.block_of(body.targets(jump)[0]));
            (offset, jumps_to_failure == (module.bytes[offset as usize] == IF))
        };
        return jumps.map(avoid).collect();
    }
}

fn number_type(ty: Type) -> Option<ValType> {
    match ty {
        Type::I32 => Some(ValType::I32),
        Type::I64 => Some(ValType::I64),
        Type::F32 => Some(ValType::F32),
        Type::F64 => Some(ValType::F64),
        _ => None,
    }
}

fn store(code: &mut InstructionSink<'_>, ty: ValType, global: u32) {
    match ty {
        ValType::I32 => code.i64_extend_i32_u(),
        ValType::F32 => code.i32_reinterpret_f32().i64_extend_i32_u(),
        ValType::F64 => code.i64_reinterpret_f64(),
        _ => code,
    }
    .global_set(global);
}

fn load(code: &mut InstructionSink<'_>, ty: ValType, global: u32) {
    code.global_get(global);
    match ty {
        ValType::I32 => code.i32_wrap_i64(),
        ValType::F32 => code.i32_wrap_i64().f32_reinterpret_i32(),
        ValType::F64 => code.f64_reinterpret_i64(),
        _ => code,
    };
}
