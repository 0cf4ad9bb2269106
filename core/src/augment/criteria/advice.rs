//! Tells a person what a test would have to do to meet a requirement.

use std::cell::RefCell;
use std::sync::Arc;

use cranelift_entity::EntityRef;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::targets::Target;
use super::written::WrittenVariables;
use super::{Branch, Goal, Requirement, Scope};
use crate::Side;
use crate::augment::criteria::Open;
use crate::diff::site::Site;
use crate::diff::{ChangeId, Diff};
use crate::propagation::ripple::Dependence;
use crate::propagation::slice::Edge;
use crate::wasm::ir::{Callee, Frame, NodeId, Op};
use crate::wasm::module::FuncId;
use crate::wasm::source::Locals;

/// A site that writes more variables than this is known by its place alone.
const MAX_NAMES: usize = 3;

pub struct Adviser {
    scope: Arc<Scope>,
    deciding: FxHashSet<Site>,
    locals: RefCell<FxHashMap<(Side, FuncId), Locals>>,
}

impl Adviser {
    pub fn new(scope: &Arc<Scope>) -> Adviser {
        Adviser {
            scope: scope.clone(),
            deciding: scope.deciding_sites(),
            locals: RefCell::default(),
        }
    }

    /// A line such as `break;` or `}` has no value that a test could make differ.
    pub fn has_advice(&self, target: &Target) -> bool {
        let Some(Edge { to: site, .. }) = target.edge else { return true };
        let Some((side, function)) = self.function_of(target.requirement.change, site) else {
            return true;
        };
        let module = &self.scope.diff.modules[side];
        let body = module.body(function);
        let frame = Frame::of(module, body).map(|it| it.base);
        self.nodes_of(site, side, function).any(|node| match body.nodes[node].op {
            Op::Jump | Op::Label | Op::Loop | Op::Return | Op::Unreachable => false,
            // What a function's last brace does: fetch the result, and give the frame back.
            Op::GlobalSet(global) => Some(global) != module.stack_pointer(),
            Op::Get(_) | Op::Load { .. } | Op::Compute { .. } => {
                body.operands(node).first().is_some_and(|&it| Some(it) != frame)
            }
            _ => true,
        })
    }

    pub fn describe(&self, target: &Target) -> Open {
        let (diff, requirement) = (&self.scope.diff, target.requirement);
        let change = &diff.changes[requirement.change];
        let place = target.edge.map_or(change.place.clone(), |edge| diff.place(edge.to));
        let advice = match target.edge {
            Some(edge) => self.advice(requirement, edge),
            None => format!("no test runs the change at {place}"),
        };
        Open { change: change.id.clone(), place, distance: target.distance, advice }
    }

    fn advice(&self, Requirement { change, goal }: Requirement, edge: Edge) -> String {
        let diff = &self.scope.diff;
        let place = diff.place(edge.to);
        let name = match self.deciding.contains(&edge.to) {
            true => Some("the branch".to_owned()),
            false => self.written(change, edge.to, edge.from),
        };
        let end = format!("{} at {place}", name.as_deref().unwrap_or("the value"));
        let Some(from) = edge.from else {
            return match goal {
                Goal::Branch(_, branch) => {
                    let way = way(diff, branch);
                    format!("after the change, no test takes the branch at {place} {way}")
                }
                Goal::Chain(_) => format!("no test runs the change at {place}"),
                _ => format!("tests run the change, but none makes {end} differ"),
            };
        };
        let name = match edge.dependence {
            Dependence::Data => {
                self.passed(change, from, edge.to).or_else(|| self.written(change, from, None))
            }
            Dependence::Control => Some("the branch".to_owned()),
        };
        let (name, from) = (name.as_deref().unwrap_or("the value"), diff.place(from));
        let start = format!("{name} at {from}");
        match (goal, edge.dependence) {
            (Goal::DefUse { .. }, _) => {
                format!("after the change, no test has {place} use {name} from {from}")
            }
            (Goal::Chain(_), _) => {
                format!(
                    "a chain from the change reaches {start}, but no test takes it on to {place}"
                )
            }
            (Goal::InfectedChain(..), _) => format!(
                "a chain from the change goes through {start}, but no test makes {end} differ by it"
            ),
            (_, Dependence::Data) => {
                format!("the difference reaches {start}, but no test makes {end} differ by it")
            }
            (_, Dependence::Control) => {
                format!(
                    "the builds part at {start}, but in no test does one of them then alter {end}"
                )
            }
        }
    }

    /// Names the variables that a site assigns. If it assigns none, names a call whose result it
    /// ignores, unless the callee holds `source`, the site that the difference came from.
    fn written(&self, change: ChangeId, site: Site, source: Option<Site>) -> Option<String> {
        let (side, function) = self.function_of(change, site)?;
        let (module, mut locals) = (&self.scope.diff.modules[side], self.locals.borrow_mut());
        let locals = locals.entry((side, function)).or_insert_with(|| Locals::of(module, function));
        let written = WrittenVariables::new(module, function, locals);
        let names = self.nodes_of(site, side, function).filter_map(|node| written.by(node));
        let names = Vec::from_iter(IndexSet::<_, FxBuildHasher>::from_iter(names));
        match names.len() {
            0 => {
                let uses = module.body(function).uses();
                let source = source.and_then(|it| self.function_of(change, it));
                self.argument(change, site, |call, it| uses[call].count == 0 && Some(it) != source)
            }
            1..=MAX_NAMES => Some(names.join(" or ")),
            _ => None,
        }
    }

    /// Names the argument by which a value gets from a calling site to a site in the callee.
    fn passed(&self, change: ChangeId, from: Site, to: Site) -> Option<String> {
        let holder = self.function_of(change, to)?;
        self.argument(change, from, |_, callee| callee == holder)
    }

    fn argument(
        &self,
        change: ChangeId,
        site: Site,
        is_meant: impl Fn(NodeId, (Side, FuncId)) -> bool,
    ) -> Option<String> {
        let (side, caller) = self.function_of(change, site)?;
        let module = &self.scope.diff.modules[side];
        let callees = self.nodes_of(site, side, caller).filter_map(|node| {
            match module.body(caller).nodes[node].op {
                Op::Call { callee: Callee::Direct(callee), .. }
                    if is_meant(node, (side, callee)) =>
                {
                    Some(callee)
                }
                _ => None,
            }
        });
        Some(format!("an argument of `{}`", module.given_name(callees.last()?)?))
    }

    /// A function that holds the site, in the build that names the site.
    fn function_of(&self, change: ChangeId, site: Site) -> Option<(Side, FuncId)> {
        let (Site::Line { side, .. } | Site::Statement { side, .. }) = site;
        let (found_in, function) = self.scope.slices[change].sites.get(&site)?.function;
        Some((side, self.scope.diff.pair_of(found_in, function)[side]?))
    }

    fn nodes_of(&self, site: Site, side: Side, function: FuncId) -> impl Iterator<Item = NodeId> {
        let diff = &self.scope.diff;
        let sites = diff.own_code[side].sites(&diff.modules[side], side, function);
        diff.modules[side].body(function).instructions().filter(move |&it| sites[it] == Some(site))
    }
}

/// Says where a branch leads, by the first other line that it comes to.
fn way(diff: &Diff, Branch { side, function, jump, target }: Branch) -> String {
    let module = &diff.modules[side];
    let line =
        |node| module.frames(function, node).first().map(|it| it.line).filter(|&line| line > 0);
    let body = module.body(function);
    let onward = (target.unwrap_or(jump).index() + 1..body.nodes.len()).map(NodeId::new);
    let mut instructions = onward.filter(|&node| body.constant(node).is_none());
    match instructions.find_map(|node| line(node).filter(|_| !body.nodes[node].op.is_label())) {
        Some(next) if Some(next) != line(jump) => format!("on to line {next}"),
        _ if target.is_some() => "with its jump taken".to_owned(),
        _ => "with its jump not taken".to_owned(),
    }
}
