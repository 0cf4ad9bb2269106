//! What every stage of matching knows of the two builds.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashSet;

use super::data::{BLOCK_BITS, Image};
use super::items::Items;
use super::outline::{self, Marking, Outline, Reference};
use super::{Pairing, functions};
use crate::wasm::module::{FuncId, Module};
use crate::{Both, Side, pause};

pub(super) struct Builds<'a> {
    pub modules: Both<&'a Module>,
    pub images: Both<Image>,
    /// Whether static data begins or ends anywhere else than it did.
    pub has_layout_changed: bool,
    pub marking: Marking,
    pub outlines: Both<PrimaryMap<FuncId, Outline>>,
    /// The constants that code loads from or stores to, which are addresses whether marked or not.
    pub accessed: Both<FxHashSet<u32>>,
    pub functions: Pairing<FuncId>,
    pub items: Items,
}

impl<'a> Builds<'a> {
    pub async fn new(modules: Both<&'a Module>) -> Builds<'a> {
        let mut images = modules.map(Image::new);
        let marking = Marking::of(modules, images.as_ref());
        let outlines = Both {
            old: outline::of_each_function(modules.old, &marking).await,
            new: outline::of_each_function(modules.new, &marking).await,
        };
        for side in Side::BOTH {
            images[side].divide(modules[side], outlines[side].values().flat_map(Outline::numbers));
            pause().await;
        }
        let has_layout_changed = !images.as_ref().map(|it| (&it.segments, &it.statics)).agree();
        let accessed =
            outlines.as_ref().map(|it| it.values().flat_map(|it| &it.accessed).copied().collect());
        let (functions, items) = Default::default();
        let mut builds = Builds {
            modules,
            images,
            has_layout_changed,
            marking,
            outlines,
            accessed,
            functions,
            items,
        };
        builds.functions = functions::pair(&builds);
        pause().await;
        builds.items = Items::pair(&builds);
        builds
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

    /// Whether two pointers to functions lead to partners, and for Go to the same block of each.
    pub fn is_same_slot(&self, pointers: Both<u32>) -> bool {
        let held = Both::from_fn(|side| self.images[side].function_in(pointers[side]));
        held.transpose().is_some_and(|functions| self.functions.contains(functions))
            && (self.images.old.go.is_none() || pointers.map(block_of).agree())
    }

    /// Whether a number is the start of one Go function in the old build, and of another in the
    /// new.
    pub fn is_other_function(&self, number: u32) -> bool {
        block_of(number) == 0
            && Side::BOTH.into_iter().all(|it| self.images[it].code_addresses().contains(&number))
            && !self.is_same_slot(Both { old: number, new: number })
    }

    /// Where the answer is coarser than usual, and why.
    pub fn notes(&self, has_data_moved: bool) -> Vec<String> {
        let mut notes = Vec::new();
        let has_unnamed = |module: &Module| {
            let mut defined = module.functions.values().filter(|it| it.import.is_none());
            module.text.is_none()
                && defined.clone().all(|it| it.symbol.is_none())
                && defined.any(|it| it.export.is_none())
        };
        if has_unnamed(self.modules.old) || has_unnamed(self.modules.new) {
            notes.push(
                "functions have no names, so they were paired by their code and their callers",
            );
        }
        if has_data_moved && !self.marking.is_exact() {
            notes.push("static data moved, and these builds do not mark addresses: one that was in doubt counts as a change");
        }
        notes.into_iter().map(str::to_owned).collect()
    }
}

fn block_of(code_address: u32) -> u32 {
    code_address % (1 << BLOCK_BITS)
}
