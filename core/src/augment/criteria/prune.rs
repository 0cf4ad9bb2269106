//! Removes from the static slices the dependences that no test could cover, such as one that ends
//! at a bare `break;`, and restates the others in the form in which a run reports them.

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
struct SiteEffects {
    /// It is not just `break;` or the like, which only passes control on.
    has_effect: bool,
    calls: bool,
    calls_own_code: bool,
    prints: bool,
    /// It has a conditional jump or an indirect call.
    chooses: bool,
}

pub fn trim(diff: &Diff, slicer: &Slicer<'_>, slices: &mut PrimaryMap<ChangeId, Slice>) {
    let effects_by_site = effects_by_site(diff, slicer, touched_functions(slices));
    let effects = |site| effects_by_site.get(&site).copied().unwrap_or_default();
    for slice in slices.values_mut() {
        slice.edges.retain(|edge| {
            let Some(from) = edge.from else { return true };
            // What is printed could come back only through the stream's buffer.
            let is_printed =
                edge.dependence == Data && effects(from).prints && !effects(from).calls_own_code;
            effects(edge.to).has_effect && !is_printed
        });
        let unchanged = slice.sites.iter().filter(|(_, it)| it.distance > 0).map(|(&site, _)| site);
        let plain_calls =
            unchanged.filter(|&it| effects(it).calls && !effects(it).chooses).collect();
        skip_calls(slice, &plain_calls);
    }
}

fn effects_by_site(
    diff: &Diff,
    slicer: &Slicer<'_>,
    functions: FxHashSet<(Side, FuncId)>,
) -> FxHashMap<Site, SiteEffects> {
    let mut effects_by_site = FxHashMap::<Site, SiteEffects>::default();
    for (side, function) in functions {
        let module = &diff.modules[side];
        let body = module.body(function);
        for node in body.instructions() {
            let Some(site) = slicer.site(side, function, node) else { continue };
            let effects = effects_by_site.entry(site).or_default();
            match body.nodes[node].op {
                Op::Jump | Op::Label | Op::Loop | Op::Landing => continue,
                Op::Return if body.operands(node).is_empty() => continue,
                Op::Call { callee: Callee::Direct(callee), .. } => {
                    effects.calls = true;
                    effects.calls_own_code |= diff.own_code[side].has_function(module, callee);
                    effects.prints |= slicer.prints(side, function, node);
                }
                Op::Call { .. } | Op::JumpIf | Op::JumpUnless | Op::Switch => {
                    effects.chooses = true
                }
                _ => {}
            }
            effects.has_effect = true;
        }
    }
    effects_by_site
}

/// In `if (c) f();`, makes the body of `f` depend on `c` and not on the call, which decides nothing.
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
