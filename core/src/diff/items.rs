//! Pairs everything but functions: globals, tables, memories, tags and segments.

use std::hash::Hash;

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashSet;

use super::builds::Builds;
use super::outline::Reference;
use super::votes::Votes;
use super::{Pairing, sequences};
use crate::wasm::module::{
    DataId, ElementId, Global, GlobalId, Item, MemoryId, Placement, TableId, TagId,
};
use crate::{Both, Side, digest_of};

#[derive(Clone, Default)]
pub struct Items {
    pub globals: Pairing<GlobalId>,
    pub tables: Pairing<TableId>,
    pub memories: Pairing<MemoryId>,
    pub tags: Pairing<TagId>,
    /// Only passive segments. The others are compared as the memory or the table that they fill.
    pub data: Pairing<DataId>,
    pub elements: Pairing<ElementId>,
}

impl Items {
    pub(super) fn pair(builds: &Builds<'_>) -> Items {
        let modules = builds.modules;
        let mut items = Items::default();
        let globals = modules.map(|module| &module.globals);
        let tables = modules.map(|module| &module.tables);
        let memories = modules.map(|module| &module.memories);
        let tags = modules.map(|module| &module.tags);

        by_key(&mut items.globals, globals, |it| Some((it.import.as_ref()?, it.ty)));
        by_key(&mut items.tables, tables, |it| Some((it.import.as_ref()?, it.size.is_wide)));
        by_key(&mut items.memories, memories, |it| Some((it.import.as_ref()?, it.pages.is_wide)));
        by_key(&mut items.tags, tags, |it| it.import.as_ref());
        items.globals.extend(constants_by_content(builds));
        let defined = |global: &Global| global.import.is_none().then_some(global.ty);
        by_key(&mut items.globals, globals, |it| Some((it.symbol.as_ref()?, defined(it)?)));

        let is_alike = |pair: &Both<GlobalId>| {
            let kinds = Both::from_fn(|side| defined(&globals[side][pair[side]]));
            kinds.agree() && kinds.old.is_some()
        };
        let mut exports: Vec<_> = modules.old.exports.iter().collect();
        exports.sort_unstable_by_key(|(name, _)| *name);
        let exported = exports.into_iter().filter_map(|(name, old)| {
            match (*old, *modules.new.exports.get(name)?) {
                (Item::Global(old), Item::Global(new)) => Some(Both { old, new }),
                _ => None,
            }
        });
        // Other constants stay lone, so that an edited one is a change of the lines that use it.
        let are_plain = |pair: &Both<GlobalId>| {
            !Side::BOTH.into_iter().any(|it| is_constant_object(&globals[it][pair[it]]))
        };
        items
            .globals
            .extend(exported.chain(globals_by_use(builds).filter(are_plain)).filter(is_alike));

        by_key(&mut items.globals, globals, |it| defined(it).filter(|_| !is_constant_object(it)));
        by_key(&mut items.tables, tables, |it| {
            it.import.is_none().then_some((it.element, it.size.is_wide))
        });
        by_key(&mut items.memories, memories, |it| it.import.is_none().then_some(it.pages.is_wide));
        by_key(&mut items.tags, tags, |it| it.import.is_none().then_some(()));

        let data = modules.map(|module| &module.data);
        by_key(&mut items.data, data, |it| {
            it.symbol.as_ref().filter(|_| is_passive(&it.placement))
        });
        by_key(&mut items.data, data, |it| is_passive(&it.placement).then_some(()));
        let elements = modules.map(|module| &module.elements);
        by_key(&mut items.elements, elements, |it| is_passive(&it.placement).then_some(()));
        items
    }

    /// Whether each table, memory, tag and segment that code can name has kept its index.
    pub(super) fn keep_their_indices(&self, builds: &Builds<'_>) -> bool {
        fn kept<Id: EntityRef>(pairing: &Pairing<Id>, counts: Both<usize>) -> bool {
            let shared = counts.old.min(counts.new);
            (0..shared).all(|index| pairing.contains(Both::from_fn(|_| Id::new(index))))
        }
        let modules = builds.modules;
        kept(&self.tables, modules.map(|module| module.tables.len()))
            && kept(&self.memories, modules.map(|module| module.memories.len()))
            && kept(&self.tags, modules.map(|module| module.tags.len()))
            && self.data.iter().all(|pair| pair.agree())
            && self.elements.iter().all(|pair| pair.agree())
    }
}

fn is_constant_object(global: &Global) -> bool {
    !global.mutable && global.init.makes_objects()
}

/// Compilers number the globals that hold constant objects, so their names say little.
fn constants_by_content(builds: &Builds<'_>) -> Vec<Both<GlobalId>> {
    let keyed = Both::from_fn(|side| {
        let contents = builds.values_of_globals(side, |_, it| it.import.as_ref().map(digest_of));
        let constants =
            builds.modules[side].globals.iter().filter(|(_, it)| is_constant_object(it));
        Vec::from_iter(constants.map(|(id, global)| (id, (contents[id], global.symbol.as_ref()))))
    });
    let mut pairs = sequences::in_order(keyed.clone());
    pairs.extend(sequences::in_order(Both::from_fn(|side| {
        let paired = FxHashSet::from_iter(pairs.iter().map(|pair| pair[side]));
        let left = keyed[side].iter().filter(|(id, _)| !paired.contains(id));
        left.map(|&(id, (content, _))| (id, content)).collect()
    })));
    pairs
}

fn is_passive<Target>(placement: &Placement<Target>) -> bool {
    matches!(placement, Placement::Passive)
}

/// Pairs, in order, the items that have no partner yet and have equal keys.
fn by_key<'a, Id: EntityRef, T, Key: Hash + Eq>(
    pairing: &mut Pairing<Id>,
    items: Both<&'a PrimaryMap<Id, T>>,
    key: impl Fn(&'a T) -> Option<Key>,
) {
    let lists = Both::from_fn(|side| {
        let free = items[side].iter().filter(|(id, _)| pairing.partner(side, *id).is_none());
        free.filter_map(|(id, item)| Some((id, key(item)?))).collect()
    });
    pairing.extend(sequences::in_order(lists));
}

/// Optimisers sort globals by how much they are used, so an index says little in a stripped module.
fn globals_by_use(builds: &Builds<'_>) -> impl Iterator<Item = Both<GlobalId>> {
    let mut votes = Votes::default();
    for pair in builds.functions.iter().filter_map(|it| builds.references_in_step(it)).flatten() {
        if let Both { old: Reference::Global(old), new: Reference::Global(new) } = pair {
            votes.add(Both { old, new }.map(GlobalId::as_u32));
        }
    }
    votes.ranked().into_iter().map(|pair| pair.map(GlobalId::from_u32))
}
