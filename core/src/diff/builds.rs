//! What every stage of matching knows of the two builds.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashSet;

use super::code::{ProvenanceOf, number};
use super::items::Items;
use super::layout::Layout;
use super::outline::{self, Marking, Outline, Reference};
use super::toolchain::packed_halves;
use super::types::Types;
use super::{Evidence, Pairing, functions};
use crate::wasm::ir::Node;
use crate::wasm::module::{FuncId, Item, Module};
use crate::{Both, Side, pause};

/// A number with this many zeros at its end is a size or a mask, whatever else it looks like.
const ZEROS_OF_A_ROUND_NUMBER: u32 = 24;

pub(super) struct Builds<'a> {
    pub modules: Both<&'a Module>,
    pub layouts: Both<Layout>,
    /// Whether static data begins or ends anywhere else than it did.
    pub has_layout_changed: bool,
    pub marking: Marking,
    pub outlines: Both<PrimaryMap<FuncId, Outline>>,
    /// The constants that code loads from or stores to, which are addresses whether marked or not.
    pub accessed: Both<FxHashSet<u64>>,
    pub functions: Pairing<FuncId>,
    pub items: Items,
    pub provenance: ProvenanceOf<'a>,
    pub types: Types<'a>,
}

impl<'a> Builds<'a> {
    pub async fn new(modules: Both<&'a Arc<Module>>, provenance: ProvenanceOf<'a>) -> Builds<'a> {
        let mut layouts = modules.map(Layout::new);
        let modules = modules.map(Arc::as_ref);
        let marking = Marking::of(layouts.as_ref());
        let types = Types::pair(modules);
        let outlines = Both {
            old: outline::of_each_function(modules.old, &marking, (&types, Side::Old)).await,
            new: outline::of_each_function(modules.new, &marking, (&types, Side::New)).await,
        };
        for side in Side::BOTH {
            layouts[side].divide(outlines[side].iter().flat_map(|(id, outline)| outline.uses(id)));
            pause().await;
        }
        let has_layout_changed = !layouts.as_ref().map(|it| (&it.segments, &it.statics)).agree();
        let accessed =
            outlines.as_ref().map(|it| it.values().flat_map(|it| &it.accessed).copied().collect());
        let (functions, items) = Default::default();
        let mut builds = Builds {
            modules,
            layouts,
            has_layout_changed,
            marking,
            outlines,
            accessed,
            functions,
            items,
            provenance,
            types,
        };
        builds.functions = functions::pair(&builds);
        pause().await;
        builds.items = Items::pair(&builds);
        builds
    }

    pub fn layouts(&self) -> Both<&Layout> {
        self.layouts.as_ref()
    }

    /// How the references in static data are known.
    pub fn relocation_evidence(&self) -> Evidence {
        Evidence::proven_if(
            self.layouts().map(|it| it.facts.relocations.as_ref()).transpose().is_some(),
        )
    }

    /// The references of two functions, side by side, if the functions differ in nothing else.
    pub fn references_in_step(
        &self,
        functions: Both<FuncId>,
    ) -> Option<impl Iterator<Item = Both<Reference>>> {
        let Both { old, new } = Both::from_fn(|side| &self.outlines[side][functions[side]]);
        let pairs = old.references.iter().zip(&new.references);
        (old.shape == new.shape).then(|| pairs.map(|(&old, &new)| Both { old, new }))
    }

    /// Every number in a node that could be an address or a table slot.
    pub fn possible_references(&self, node: &Node) -> impl Iterator<Item = u64> + use<> {
        let number =
            number(node).filter(|_| node.padded || self.marking.evidence() == Evidence::Guessed);
        number.into_iter().chain(number.and_then(packed_halves).into_iter().flatten())
    }

    /// Whether two pointers to functions lead to partners, and to the same block of each.
    pub fn is_same_slot(&self, pointers: Both<u64>) -> bool {
        let held = Both::from_fn(|side| self.layouts[side].function_in(pointers[side]));
        // A table of methods holds a function many times, so two slots may be alike without a move.
        let has_stayed = || self.layouts.new.function_in(pointers.old) == held.new;
        held.transpose().is_some_and(|functions| self.functions.contains(functions))
            && (pointers.agree() || !has_stayed() || !self.modules.new.has_object_types())
            && Both::from_fn(|side| self.layouts[side].block_of(pointers[side])).agree()
    }

    /// Whether a number is the address of a function that only one build has, and of another
    /// function in the other build.
    pub fn is_replaced_function(&self, number: u64) -> bool {
        let is_entry =
            |it: &Layout| it.code_addresses().contains(&number) && it.block_of(number) == 0;
        let is_lone = |side: Side| {
            let function = self.layouts[side].function_in(number);
            function.is_some_and(|it| self.functions.partner(side, it).is_none())
        };
        self.layouts.old.facts.block_bits > 0
            && number.trailing_zeros() < ZEROS_OF_A_ROUND_NUMBER
            && Side::BOTH.into_iter().all(|side| is_entry(&self.layouts[side]))
            && Side::BOTH.into_iter().any(is_lone)
    }

    pub fn is_same_item(&self, items: Both<Item>) -> bool {
        let paired = &self.items;
        match (items.old, items.new) {
            (Item::Function(old), Item::Function(new)) => {
                self.functions.contains(Both { old, new })
                    && self.modules.old.signature(old) == self.modules.new.signature(new)
            }
            (Item::Global(old), Item::Global(new)) => paired.globals.contains(Both { old, new }),
            (Item::Table(old), Item::Table(new)) => paired.tables.contains(Both { old, new }),
            (Item::Memory(old), Item::Memory(new)) => paired.memories.contains(Both { old, new }),
            (Item::Tag(old), Item::Tag(new)) => paired.tags.contains(Both { old, new }),
            _ => false,
        }
    }

    /// Where the answer is coarser than usual, and why.
    pub fn notes(&self) -> Vec<String> {
        let has_unnamed = |module: &Module| {
            let mut defined = module.functions.values().filter(|it| it.import.is_none());
            module.text.is_none()
                && defined.clone().all(|it| it.symbol.is_none())
                && defined.any(|it| it.export.is_none())
        };
        let note = "functions have no names, so they were paired by their code and their callers";
        let is_unnamed = has_unnamed(self.modules.old) || has_unnamed(self.modules.new);
        Vec::from_iter(is_unnamed.then(|| note.to_owned()))
    }
}
