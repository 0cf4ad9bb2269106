//! Pairs the types of two builds.
//!
//! Compilers put most classes in one recursive group, so an edit to one gives all of them a new
//! identity. Casts and indirect calls only ask whether one type is below another. So any pairing
//! keeps their meaning, as long as the supertypes of partners are partners.

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::sequences;
use crate::wasm::ir::Object;
use crate::wasm::module::{Module, Shape, TypeId};
use crate::{Both, Side, digest_of};

pub(super) struct Types<'a> {
    modules: Both<&'a Module>,
    /// For the identity of a new type, that of its partner, where the two differ.
    renamed: FxHashMap<u64, u64>,
}

/// Ways to tell a type from its siblings, from the surest.
#[derive(Clone, Copy)]
enum Clue {
    Name,
    Mentions,
    Shape,
    Kind,
}

impl<'a> Types<'a> {
    pub fn pair(modules: Both<&'a Module>) -> Types<'a> {
        let mut types = Types { modules, renamed: FxHashMap::default() };
        // Functions come last, since they are told apart by the types that they mention.
        let mut rounds = std::collections::BTreeMap::<_, Both<Vec<TypeId>>>::new();
        for side in Side::BOTH {
            let others = modules[side.other()].types.values().map(|ty| ty.identity);
            let (mut seen, mut depths) = (FxHashSet::from_iter(others), PrimaryMap::new());
            for (id, ty) in &modules[side].types {
                depths.push(ty.supertype.map_or(0u32, |it| depths[it] + 1));
                if seen.insert(ty.identity) {
                    let round = (ty.shape == Shape::Function, depths[id]);
                    rounds.entry(round).or_default()[side].push(id);
                }
            }
        }
        for mut lone in rounds.into_values() {
            for clue in [Clue::Name, Clue::Mentions, Clue::Shape, Clue::Kind] {
                let keyed = Both::from_fn(|side| {
                    lone[side]
                        .iter()
                        .filter_map(|&id| Some((id, types.describe(side, id, clue)?)))
                        .collect()
                });
                let pairs = sequences::in_order(keyed);
                for side in Side::BOTH {
                    let paired = FxHashSet::from_iter(pairs.iter().map(|pair| pair[side]));
                    lone[side].retain(|id| !paired.contains(id));
                }
                let identity =
                    |side: Side, pair: &Both<TypeId>| modules[side].types[pair[side]].identity;
                types.renamed.extend(
                    pairs.iter().map(|it| (identity(Side::New, it), identity(Side::Old, it))),
                );
            }
        }
        types
    }

    /// A number that a type shares with its partner, and with no other type of either build.
    pub fn identity(&self, side: Side, ty: TypeId) -> u64 {
        let identity = self.modules[side].types[ty].identity;
        self.renamed.get(&identity).copied().unwrap_or(identity)
    }

    /// For each old type, the new one that can take its place in an instruction.
    pub fn replacements(&self) -> FxHashMap<TypeId, TypeId> {
        let keyed = |side: Side| {
            let types = self.modules[side].types.iter();
            types.map(move |(id, ty)| ((self.identity(side, id), &ty.shape), id))
        };
        let in_new = FxHashMap::from_iter(keyed(Side::New));
        keyed(Side::Old).filter_map(|(key, old)| Some((old, *in_new.get(&key)?))).collect()
    }

    /// The instruction without its type, and a number for all that matters about that type.
    pub fn neutral(&self, side: Side, mut object: Object) -> (Object, u64) {
        let ty = object.type_mut().map(|ty| std::mem::replace(ty, TypeId::new(0)));
        let detail = ty.map_or(0, |ty| {
            let shape = object.allocates().then(|| &self.modules[side].types[ty].shape);
            digest_of((self.identity(side, ty), shape))
        });
        (object, detail)
    }

    fn describe(&self, side: Side, id: TypeId, clue: Clue) -> Option<u64> {
        let (module, ty) = (self.modules[side], &self.modules[side].types[id]);
        let of_mention = |&other: &TypeId| match (&ty.shape, &module.types[other]) {
            (Shape::Function, it) if it.shape != Shape::Function => self.identity(side, other),
            (_, it) => digest_of((&it.symbol, &it.shape)),
        };
        let telling = match clue {
            Clue::Name => digest_of(ty.symbol.as_ref().filter(|_| ty.shape != Shape::Function)?),
            Clue::Mentions => {
                digest_of((&ty.shape, Vec::from_iter(ty.mentions.iter().map(of_mention))))
            }
            Clue::Shape => digest_of(&ty.shape),
            Clue::Kind => 0,
        };
        let kind = (std::mem::discriminant(&ty.shape), module.signatures[id].identity);
        Some(digest_of((ty.supertype.map(|it| self.identity(side, it)), kind, telling)))
    }
}
