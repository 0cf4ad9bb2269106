//! Finds the code that refers to static data, by its address or through pointers in other data.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::Layout;
use crate::Side;
use crate::diff::Place;
use crate::diff::code::number;
use crate::wasm::module::FuncId;
use crate::wasm::source::{FileId, Variable};

/// How many cells are tried, back through pointers and through memory, to find code that uses one.
const CELLS_TRIED: usize = 32;
/// How many of a cell's uses are tried, to find one in a preferred file.
const USES_TRIED: usize = 16;

/// An instruction that holds a number which may be a reference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Use {
    pub number: u64,
    pub function: FuncId,
    /// In the file.
    pub offset: u32,
}

impl Layout {
    pub fn uses_of(&self, number: u64) -> &[Use] {
        self.uses_in(number..number + 1)
    }

    pub fn uses_in(&self, numbers: Range<u64>) -> &[Use] {
        let rest = &self.uses[self.uses.partition_point(|it| it.number < numbers.start)..];
        &rest[..rest.partition_point(|it| it.number < numbers.end)]
    }

    /// The addresses of the words that point to an address.
    pub fn holders_of(&self, address: u64) -> impl Iterator<Item = u64> {
        let first = self.pointers.partition_point(|(word, _)| *word < address);
        self.pointers[first..].iter().take_while(move |it| it.0 == address).map(|it| it.1)
    }

    /// The uses of an object, or else those of the first one that leads to it.
    pub fn nearest_uses(&self, address: u64) -> &[Use] {
        let cells = std::iter::successors(self.start_of_cell(address), |&cell| {
            self.start_of_cell(self.holders_of(cell).next().or(cell.checked_sub(1))?)
        });
        let mut uses = cells.take(CELLS_TRIED).map(|cell| self.uses_of(cell));
        uses.find(|uses| !uses.is_empty()).unwrap_or_default()
    }

    /// The uses of every object that holds some of the bytes, or that leads to one which does.
    pub fn all_uses(&self, bytes: Range<u64>) -> impl Iterator<Item = Use> {
        let starts = self.starts[self.cell_of(bytes.start).unwrap_or(0)..].iter().copied();
        let mut pending: Vec<u64> = starts.take_while(|&start| start < bytes.end).collect();
        let mut seen: FxHashSet<u64> = pending.iter().copied().collect();
        let cells = std::iter::from_fn(move || {
            let cell = pending.pop()?;
            let holders = self.holders_of(cell).filter_map(|it| self.start_of_cell(it));
            pending.extend(holders.filter(|&holder| seen.insert(holder)));
            Some(cell)
        });
        cells.flat_map(|cell| self.uses_of(cell)).copied()
    }

    /// The name and the place of a byte in the object that begins at `origin`: its variable's, or
    /// else those of code that leads to it, in a preferred file if there is any.
    pub fn describe(
        &self,
        side: Side,
        origin: u64,
        byte: u64,
        is_preferred: impl Fn(FileId) -> bool,
    ) -> (Option<String>, Place) {
        let variable = self.owning_variable(origin, byte);
        let defined = variable.and_then(|it| it.defined.clone()).map(|(file, line)| Place {
            side,
            file: Some(file),
            line: Some(line),
            ..Place::default()
        });
        let place = defined.unwrap_or_else(|| {
            let starts = [origin, self.start_of_cell(byte).unwrap_or(origin)];
            let uses =
                starts.into_iter().flat_map(|it| self.nearest_uses(it).iter().take(USES_TRIED));
            let places = uses.map(|&used| self.place_of(side, used, &is_preferred));
            let best = places.min_by_key(|(_, is_preferred)| !is_preferred);
            best.map_or(Place { side, ..Place::default() }, |(place, _)| place)
        });
        let name = variable.map(|it| &*it.name).or_else(|| Some(self.variable_at(byte)?.0));
        let unplaced = || place.function.is_none().then(|| format!("memory[{origin:#x}]"));
        (name.map(str::to_owned).or_else(unplaced), place)
    }

    /// The variable that holds a byte, or else through which alone its object is reached.
    pub fn owning_variable(&self, origin: u64, byte: u64) -> Option<&Variable> {
        let holder = self.holders_of(origin).next().filter(|_| self.uses_of(origin).is_empty());
        let mut addresses = [byte].into_iter().chain(holder);
        addresses.find_map(|address| self.module.variable_at(address.try_into().ok()?))
    }

    /// Where a use is, and whether that is in a preferred file.
    pub fn place_of(
        &self,
        side: Side,
        used: Use,
        is_preferred: impl Fn(FileId) -> bool,
    ) -> (Place, bool) {
        let (module, function) = (&self.module, used.function);
        let body = module.body(function);
        // Compilers often credit a constant to no line, or to another than that of its user.
        let holds = |&node: &_| {
            body.nodes[node].offset == used.offset && number(&body.nodes[node]) == Some(used.number)
        };
        let holder = body.nodes.keys().find(holds);
        let constant = holder.filter(|&it| body.constant(it).is_some());
        let user = constant
            .and_then(|it| body.nodes.keys().find(|&user| body.operands(user).contains(&it)));
        let frames = user.into_iter().chain(holder).flat_map(|it| module.frames(function, it));
        let frame = frames.filter(|it| it.line > 0).min_by_key(|it| !is_preferred(it.file));
        let place = Place {
            side,
            function: Some(module.function_name(function)),
            file: frame.map(|frame| module.path(frame.file).to_owned()),
            line: frame.map(|frame| frame.line),
            offset: frame.is_none().then_some(used.offset),
        };
        (place, frame.is_some_and(|frame| is_preferred(frame.file)))
    }
}
