//! The operations on labels of reach. The first time that a test needs one, it meets requirements.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use ripple_core::augment::criteria::{Branch, Covered, Criterion, Goal, Requirement, Scope};
use ripple_core::diff::ChangeId;
use ripple_core::diff::site::Site;
use ripple_core::instrument::probes::Word;
use ripple_core::propagation::ripple::{Dependence, Difference};
use rustc_hash::FxHashMap;

use super::chains::{ChainId, Chains, GroupId};
use super::sets::{ReachLabel, Sets};
use crate::code::{Code, SiteId};
use crate::pair::memo::Memo;

/// How much one test may put into sets before it follows chains one dependence less far. Each
/// further step down comes after a quarter as much.
const WORK_BUDGET: usize = 1 << 24;
/// What an operation costs apart from its members.
const WORK_OF_OPERATION: usize = 16;
/// Past this many bytes, the sets of earlier tests are forgotten, and then their chains.
const KEPT_SET_BYTES: usize = 128 << 20;
const KEPT_CHAIN_BYTES: usize = 320 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Seed = 1,
    Union,
    CarryData,
    CarryControl,
    TakeBranch,
    /// Stands for one operation for each kind of difference.
    Infect,
}

#[derive(Default)]
pub struct Rules {
    pub wants_branches: bool,
    pub skips_known_chains: bool,
    wants_pairs: bool,
    wants_chains: bool,
    wants_infections: bool,
    asked_distance: u32,
    changes_by_site: FxHashMap<Site, Vec<ChangeId>>,
    chains: Chains,
    sets: Sets,
    /// Results from any test, by the distance at that time.
    known: FxHashMap<(Operation, u64, u32), ReachLabel>,
    plain: SecondaryMap<SiteId, ReachLabel>,

    /// The rest is about the current test, but for `met` where known chains are skipped.
    memo: Memo<ReachLabel>,
    executed: EntitySet<ChangeId>,
    met: SecondaryMap<GroupId, Met>,
    requirements: Vec<Requirement>,
    distance: u32,
    work_left: usize,
}

/// A bit for each chain of a group.
#[derive(Clone, Copy, Default)]
struct Met {
    covered: u64,
    /// By the kind of difference at its end.
    infected: [u64; Difference::ALL.len()],
}

impl Rules {
    pub fn new(scope: &Scope, distance: u32) -> Rules {
        let criteria = &scope.criteria;
        Rules {
            changes_by_site: scope.changes_by_site(),
            wants_branches: criteria.contains(&Criterion::Branch),
            wants_pairs: criteria.contains(&Criterion::Du),
            wants_chains: criteria.iter().any(|criterion| criterion.has_chains()),
            wants_infections: criteria.contains(&Criterion::Prop),
            asked_distance: distance,
            ..Rules::default()
        }
    }

    pub fn clear(&mut self) {
        let has_too_many_chains = self.chains.bytes() > KEPT_CHAIN_BYTES;
        if has_too_many_chains || self.sets.bytes > KEPT_SET_BYTES {
            (self.sets, self.known, self.plain) = Default::default();
        }
        if has_too_many_chains {
            self.chains = Chains::default();
        }
        // A test that ran out of its budget has met chains that it did not report.
        if has_too_many_chains || !self.skips_known_chains || self.distance < self.longest() {
            self.met.clear();
        }
        self.memo.clear();
        self.executed.clear();
        self.requirements.clear();
        self.distance = self.longest();
        self.work_left = WORK_BUDGET;
    }

    /// Without chains to report, those of no length still say which changes have run.
    fn longest(&self) -> u32 {
        if self.wants_chains { self.asked_distance } else { 0 }
    }

    pub fn take_covered(&mut self) -> Covered {
        let distance = if self.wants_chains { self.distance } else { self.asked_distance };
        let mut requirements = std::mem::take(&mut self.requirements);
        requirements.retain(|requirement| requirement.goal.distance() <= distance);
        Covered { requirements, distance }
    }

    /// The label of a change, which starts a chain at the site that it is carried to.
    pub fn seed(&mut self, change: ChangeId) -> ReachLabel {
        self.once(Operation::Seed as u32, change.as_u32().into(), |this| {
            this.sets.intern(None.into(), vec![this.chains.root(change).word()])
        })
    }

    /// The label that says only which site wrote a value.
    #[inline(always)]
    pub fn plain(&mut self, site: PackedOption<SiteId>) -> ReachLabel {
        let Some(id) = site.expand().filter(|_| self.wants_pairs) else { return ReachLabel::NONE };
        if self.plain[id].is_none() {
            self.plain[id] = self.sets.intern(site, Vec::new());
        }
        self.plain[id]
    }

    /// For two labels that have been carried to the same site.
    #[inline(always)]
    pub fn union(&mut self, left: ReachLabel, right: ReachLabel) -> ReachLabel {
        if left == right || right.is_none() {
            return left;
        } else if left.is_none() {
            return right;
        }
        let arguments = pack(left.bits().min(right.bits()), left.bits().max(right.bits()));
        self.once(Operation::Union as u32, arguments, move |this| {
            this.compute(Operation::Union, arguments, |this| this.unite(left, right))
        })
    }

    /// Follows one dependence to a site. Gives no label unless some chain gets there.
    #[inline(always)]
    pub fn carry(
        &mut self,
        code: &Code,
        label: ReachLabel,
        dependence: Dependence,
        site: PackedOption<SiteId>,
    ) -> ReachLabel {
        if label.is_none() {
            return label;
        }
        let operation = match dependence {
            Dependence::Data => Operation::CarryData,
            Dependence::Control => Operation::CarryControl,
        };
        let arguments = pack(label.bits(), site.expand().map_or(u32::MAX, SiteId::as_u32));
        self.once(operation as u32, arguments, move |this| {
            // Code that no site has called, such as a C library's start-up, only passes chains on.
            let Some(id) = site.expand() else {
                let members = this.sets.members(label).to_vec();
                return this.sets.intern(site, members);
            };
            let to = (id, code.sites[id]);
            if this.sets.site(label) == site {
                return if this.sets.members(label).is_empty() { ReachLabel::NONE } else { label };
            }
            let carried =
                this.compute(operation, arguments, |this| this.extend(label, dependence, to));
            this.cover(carried);
            let from = this.sets.site(label).expand();
            if let Some(from) = from.filter(|_| this.wants_pairs && dependence == Dependence::Data)
            {
                let pair = Goal::DefUse { definition: code.sites[from], usage: to.1 };
                this.meet_after_changes(to.1, pair);
            }
            carried
        })
    }

    pub fn take_branch(
        &mut self,
        from: usize,
        to: usize,
        name: impl FnOnce() -> Option<(Site, Branch)>,
    ) {
        self.once(Operation::TakeBranch as u32, pack(from as u32, to as u32), |this| {
            name().inspect(|&(site, branch)| {
                this.meet_after_changes(site, Goal::Branch(site, branch))
            });
            ReachLabel::NONE
        });
    }

    pub fn infect(&mut self, label: ReachLabel, change: ChangeId, difference: Difference) {
        if !self.wants_infections {
            return;
        }
        let operation = Operation::Infect as u32 + difference as u32;
        self.once(operation, pack(label.bits(), change.as_u32()), |this| {
            for &word in this.sets.members(label) {
                let met =
                    &mut this.met[GroupId::from_u32(word.index)].infected[difference as usize];
                for member in ChainId::all_in(Word { bits: word.bits & !*met, ..word }) {
                    let (of, chain) = this.chains.name(member);
                    if of == change {
                        *met |= member.word().bits;
                        let goal = Goal::InfectedChain(chain, difference);
                        this.requirements.push(Requirement { change, goal });
                    }
                }
            }
            ReachLabel::NONE
        });
    }

    fn unite(&mut self, left: ReachLabel, right: ReachLabel) -> ReachLabel {
        let members = self.within_distance(self.sets.union(left, right));
        let whole = [left, right].into_iter().find(|&it| self.sets.members(it) == members);
        whole.unwrap_or_else(|| self.intern(self.sets.site(left), members))
    }

    fn extend(
        &mut self,
        label: ReachLabel,
        dependence: Dependence,
        to: (SiteId, Site),
    ) -> ReachLabel {
        let longest = self.longest();
        let members = self.chains.extend(self.sets.members(label), dependence, to, longest);
        self.intern(to.0.into(), self.within_distance(members))
    }

    /// Once the distance is lowered, longer chains must go, or they would use up the budget again.
    fn within_distance(&self, mut members: Vec<Word>) -> Vec<Word> {
        if self.distance < self.longest() {
            let is_too_long = |&it: &ChainId| self.chains.name(it).1.length > self.distance;
            members.retain_mut(|word| {
                for chain in ChainId::all_in(*word).filter(is_too_long) {
                    word.bits ^= chain.word().bits;
                }
                word.bits != 0
            });
        }
        members
    }

    fn intern(&mut self, site: PackedOption<SiteId>, members: Vec<Word>) -> ReachLabel {
        if members.is_empty() { ReachLabel::NONE } else { self.sets.intern(site, members) }
    }

    fn cover(&mut self, label: ReachLabel) {
        let unmet = self.sets.members(label).iter().flat_map(|&word| {
            let met = &mut self.met[GroupId::from_u32(word.index)].covered;
            let before = std::mem::replace(met, *met | word.bits);
            ChainId::all_in(Word { bits: word.bits & !before, ..word })
        });
        for member in unmet {
            let (change, chain) = self.chains.name(member);
            self.requirements.push(Requirement { change, goal: Goal::Chain(chain) });
            let is_first_run = chain.length == 0 && self.executed.insert(change);
            // Branches and pairs that came before must be noticed when they come again.
            if is_first_run && (self.wants_branches || self.wants_pairs) {
                self.memo.clear();
            }
        }
    }

    /// Meets a goal at a site for each change that has run, and that can affect the site.
    fn meet_after_changes(&mut self, site: Site, goal: Goal) {
        let changes = self.changes_by_site.get(&site).into_iter().flatten().copied();
        let executed = changes.filter(|&change| self.executed.contains(change));
        self.requirements.extend(executed.map(|change| Requirement { change, goal }));
    }

    /// The budget is charged even for a known result, so that no test depends on those before it.
    fn compute(
        &mut self,
        operation: Operation,
        arguments: u64,
        compute: impl FnOnce(&mut Rules) -> ReachLabel,
    ) -> ReachLabel {
        let key = (operation, arguments, self.distance);
        let result = self.known.get(&key).copied().unwrap_or_else(|| {
            let result = compute(self);
            self.known.insert(key, result);
            result
        });
        let members = self.sets.count(result);
        let work = if members == 0 { 0 } else { members + WORK_OF_OPERATION };
        self.work_left = self.work_left.saturating_sub(work);
        if self.work_left == 0 && self.distance > 0 {
            (self.distance, self.work_left) = (self.distance - 1, WORK_BUDGET / 4);
            self.memo.clear();
        }
        result
    }

    /// Does something only the first time that a test asks for it.
    #[inline(always)]
    fn once(
        &mut self,
        operation: u32,
        arguments: u64,
        act: impl FnOnce(&mut Rules) -> ReachLabel,
    ) -> ReachLabel {
        #[cold]
        #[inline(never)]
        fn miss(
            this: &mut Rules,
            operation: u32,
            arguments: u64,
            act: impl FnOnce(&mut Rules) -> ReachLabel,
        ) -> ReachLabel {
            this.memo.get(operation, arguments).unwrap_or_else(|| {
                let result = act(this);
                this.memo.put(operation, arguments, result);
                result
            })
        }
        self.memo
            .get_recent(operation, arguments)
            .unwrap_or_else(|| miss(self, operation, arguments, act))
    }
}

#[inline(always)]
fn pack(first: u32, second: u32) -> u64 {
    u64::from(first) | u64::from(second) << 32
}
