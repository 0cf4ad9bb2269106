//! Keeps the static slices to the dependences that a test can aim for, stated as runs report them.

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::scope::touched_functions;
use crate::Side;
use crate::diff::site::Site;
use crate::diff::{ChangeId, Diff};
use crate::propagation::ripple::Dependence::{Control, Data};
use crate::propagation::slice::{Edge, Slice, Slicer};
use crate::wasm::ir::{Callee, Op};
use crate::wasm::module::FuncId;

/// What the instructions of one site do.
#[derive(Clone, Copy, Default)]
struct Work {
    /// It is not just `break;` or the like, which only passes control on.
    has_effect: bool,
    calls: bool,
    calls_own_code: bool,
    prints: bool,
    /// It has a conditional jump or an indirect call.
    chooses: bool,
}

pub fn trim(diff: &Diff, slicer: &Slicer<'_>, slices: &mut PrimaryMap<ChangeId, Slice>) {
    let works = works(diff, slicer, touched_functions(slices));
    let work = |site| works.get(&site).copied().unwrap_or_default();
    for slice in slices.values_mut() {
        slice.edges.retain(|edge| {
            let Some(from) = edge.from else { return true };
            // What is printed could come back only through the stream's buffer.
            let is_printed =
                edge.dependence == Data && work(from).prints && !work(from).calls_own_code;
            work(edge.to).has_effect && !is_printed
        });
        let unchanged = slice.sites.iter().filter(|(_, it)| it.distance > 0).map(|(&site, _)| site);
        let plain_calls = unchanged.filter(|&it| work(it).calls && !work(it).chooses).collect();
        skip_calls(slice, &plain_calls);
    }
}

fn works(
    diff: &Diff,
    slicer: &Slicer<'_>,
    functions: FxHashSet<(Side, FuncId)>,
) -> FxHashMap<Site, Work> {
    let mut works = FxHashMap::<Site, Work>::default();
    for (side, function) in functions {
        let module = &diff.modules[side];
        let body = module.body(function);
        for node in body.instructions() {
            let Some(site) = slicer.site(side, function, node) else { continue };
            let work = works.entry(site).or_default();
            match body.nodes[node].op {
                Op::Jump | Op::Label | Op::Loop | Op::Landing => continue,
                Op::Return if body.operands(node).is_empty() => continue,
                Op::Call { callee: Callee::Direct(callee), .. } => {
                    work.calls = true;
                    work.calls_own_code |= diff.own_code[side].has_function(module, callee);
                    work.prints |= slicer.prints(side, function, node);
                }
                Op::Call { .. } | Op::JumpIf | Op::JumpUnless | Op::Switch => work.chooses = true,
                _ => {}
            }
            work.has_effect = true;
        }
    }
    works
}

/// A plain call decides nothing: its callee depends on the branch that the call depends on.
fn skip_calls(slice: &mut Slice, calls: &FxHashSet<Site>) {
    let mut entered = FxHashMap::<Site, Vec<Site>>::default();
    slice.edges.retain(|edge| {
        let call = edge.from.filter(|from| edge.dependence == Control && calls.contains(from));
        call.map(|call| entered.entry(call).or_default().push(edge.to)).is_none()
    });
    let mut pending =
        Vec::from_iter(slice.edges.iter().copied().filter(|it| it.dependence == Control));
    while let Some(edge) = pending.pop() {
        let onward = entered.get(&edge.to).into_iter().flatten().map(|&to| Edge { to, ..edge });
        pending.extend(onward.filter(|&it| it.from != Some(it.to) && slice.edges.insert(it)));
    }
}
