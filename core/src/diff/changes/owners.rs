//! Finds which change brought along each function, table entry and datum that only one build has.

use rustc_hash::FxHashMap;

use crate::diff::builds::Builds;
use crate::diff::data::Statics;
use crate::diff::{ChangeId, Evidence};
use crate::wasm::ir::Op;
use crate::wasm::module::FuncId;
use crate::{Both, Side};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Lead {
    Function(FuncId),
    /// An address or a table slot.
    Number(u64),
}

pub(super) struct Owners<'a> {
    builds: &'a Builds<'a>,
    statics: &'a Statics,
    /// No change, for what only code that nothing calls leads to.
    owners: Both<FxHashMap<Lead, Option<ChangeId>>>,
}

impl<'a> Owners<'a> {
    pub fn new(builds: &'a Builds<'a>, statics: &'a Statics) -> Owners<'a> {
        Owners { builds, statics, owners: Both::default() }
    }

    pub fn of(&self, side: Side, lead: Lead) -> Option<Option<ChangeId>> {
        self.owners[side].get(&lead).copied()
    }

    /// Follows a lead through everything that has no partner and no owner yet.
    pub fn spread(&mut self, side: Side, lead: Lead, owner: Option<ChangeId>) {
        let layout = &self.builds.layouts[side];
        let mut leads = vec![lead];
        while let Some(lead) = leads.pop() {
            if self.owners[side].contains_key(&lead) {
                continue;
            }
            self.owners[side].insert(lead, owner);
            match lead {
                Lead::Function(function)
                    if self.builds.functions.partner(side, function).is_none() =>
                {
                    let outline = &self.builds.outlines[side][function];
                    leads.extend(outline.callees().map(Lead::Function));
                    leads.extend(outline.numbers().map(Lead::Number));
                    leads.extend(self.unmarked_slots(side, function).map(Lead::Number));
                }
                Lead::Function(_) => {}
                Lead::Number(number) => {
                    leads.extend(layout.function_in(number).map(Lead::Function));
                    if layout.starts.binary_search(&number).is_ok()
                        && !self.statics.anchored[side].contains(&number)
                    {
                        leads.extend(
                            layout
                                .targets_in(number..number + layout.room(number))
                                .map(Lead::Number),
                        );
                    }
                }
            }
        }
    }

    fn unmarked_slots(&self, side: Side, function: FuncId) -> impl Iterator<Item = u64> + use<'a> {
        let builds = self.builds;
        let body = (builds.marking.evidence() == Evidence::Guessed)
            .then(|| builds.modules[side].body(function));
        let nodes = body.into_iter().flat_map(|body| body.nodes.values());
        let numbers = nodes
            .filter(|it| matches!(it.op, Op::Const(_)))
            .flat_map(|it| builds.possible_references(it));
        numbers.filter(move |&slot| builds.layouts[side].function_in(slot).is_some())
    }
}
