//! Finds the code that refers to static data, by its address or through pointers in other data.

use std::cell::OnceCell;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diff::Place;
use crate::diff::builds::Builds;
use crate::diff::code::number;
use crate::wasm::module::FuncId;
use crate::wasm::source::FileId;
use crate::{Both, Side};

/// How many objects are tried, back through pointers and over false cuts, to find code that uses a
/// datum.
const OBJECTS_TRIED: usize = 32;

/// A function that has an address among its numbers.
#[derive(Clone, Copy)]
pub(crate) struct Use {
    pub side: Side,
    pub function: FuncId,
    address: u32,
}

pub(crate) struct Users<'a> {
    builds: &'a Builds<'a>,
    by_address: Both<OnceCell<FxHashMap<u32, Vec<FuncId>>>>,
}

impl<'a> Users<'a> {
    pub(in crate::diff) fn new(builds: &'a Builds<'a>) -> Users<'a> {
        Users { builds, by_address: Both::default() }
    }

    /// The uses of an object, or else those of the first one that leads to it.
    pub fn nearest(&self, side: Side, address: u32) -> Vec<Use> {
        let image = &self.builds.images[side];
        let objects = std::iter::successors(Some(address), |&object| {
            image.cut_before(image.holders_of(object).next().or(object.checked_sub(1))?)
        });
        let mut uses = objects.take(OBJECTS_TRIED).map(|it| Vec::from_iter(self.direct(side, it)));
        uses.find(|uses| !uses.is_empty()).unwrap_or_default()
    }

    /// The uses of every object that holds some of the bytes, or that leads to one which does.
    pub fn all(&self, side: Side, bytes: Range<u32>) -> impl Iterator<Item = Use> {
        let image = &self.builds.images[side];
        let cuts = image.cuts[image.cell_of(bytes.start).unwrap_or(0)..].iter().copied();
        let mut pending: Vec<u32> = cuts.take_while(|&cut| cut < bytes.end).collect();
        let mut seen: FxHashSet<u32> = pending.iter().copied().collect();
        let objects = std::iter::from_fn(move || {
            let object = pending.pop()?;
            let holders = image.holders_of(object).filter_map(|it| image.cut_before(it));
            pending.extend(holders.filter(|&holder| seen.insert(holder)));
            Some(object)
        });
        objects.flat_map(move |object| self.direct(side, object))
    }

    /// A place for each instruction that holds the address, and whether it lies in a preferred
    /// file.
    pub fn places(
        &self,
        Use { side, function, address }: Use,
        is_preferred: impl Fn(FileId) -> bool,
    ) -> impl Iterator<Item = (Place, bool)> {
        let module = self.builds.modules[side];
        let (body, name) = (module.body(function), module.function_name(function));
        let uses = body.uses();
        let holders = body.nodes.iter().filter(move |(_, node)| number(node) == Some(address));
        holders.map(move |(holder, node)| {
            let user = uses[holder].first.filter(|_| body.constant(holder).is_some());
            let frames =
                user.into_iter().chain([holder]).flat_map(|it| module.frames(function, it));
            let frame = frames.filter(|it| it.line > 0).min_by_key(|it| !is_preferred(it.file));
            let place = Place {
                side,
                function: Some(name.clone()),
                file: frame.map(|frame| module.path(frame.file).to_owned()),
                line: frame.map(|frame| frame.line),
                offset: frame.is_none().then_some(node.offset),
            };
            (place, frame.is_some_and(|frame| is_preferred(frame.file)))
        })
    }

    fn direct(&self, side: Side, address: u32) -> impl Iterator<Item = Use> {
        let by_address = self.by_address[side].get_or_init(|| {
            let mut by_address = FxHashMap::<u32, Vec<FuncId>>::default();
            for (function, outline) in &self.builds.outlines[side] {
                outline.numbers().for_each(|it| by_address.entry(it).or_default().push(function));
            }
            by_address.values_mut().for_each(Vec::dedup);
            by_address
        });
        let functions = by_address.get(&address).into_iter().flatten();
        functions.map(move |&function| Use { side, function, address })
    }
}
