//! Finds the differences that a change leaves behind in memory, globals and objects.
//!
//! A write by changed code is no infection yet: it may be to a temporary, and the other build may
//! write the same a little later. So such writes are noted, and compared when the call that holds the
//! change has returned on both sides.

use std::hash::{Hash, Hasher};

use indexmap::IndexSet;
use ripple_core::diff::Diff;
use ripple_core::wasm::module::Type;
use ripple_core::wasm::source::is_library_path;
use ripple_core::{Both, Side};
use rustc_hash::FxBuildHasher;

use super::{Cells, Seen, Tracker};
use crate::code::Meta;
use crate::exec::Machine;
use crate::sandbox::{Reference, Space, Span};

/// Further writes in one call are compared only if something reads them.
const MOST_WRITES: usize = 1 << 18;
/// A block can be compared once a pointer to it has been, so each pass goes one level deeper.
const PASSES: usize = 4;
/// How far from the stack pointer memory is taken for frames, where the stack's bounds are unknown.
const NEARBY_FRAMES: u64 = 8 << 10;

/// The calls in which a change has run, and that have not returned.
#[derive(Default)]
pub struct OpenCalls {
    calls: Vec<OpenCall>,
    /// That of the innermost, or zero.
    pub depth: usize,
}

struct OpenCall {
    depth: usize,
    writes: Writes,
}

type Writes = IndexSet<Write, FxBuildHasher>;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Write {
    side: Side,
    span: Span,
    /// Library code has none.
    ty: Option<Type>,
    /// The object that the cells are items of.
    object: Option<Reference>,
}

/// A loop in changed code hashes a write on every turn, and the place nearly always tells them apart.
impl Hash for Write {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.span.start << 1 | self.side as u64);
    }
}

/// Both sides, just after a call has returned.
pub struct Returned<'a> {
    pub diff: &'a Diff,
    pub machines: Both<&'a Machine>,
    pub stack_pointers: Both<u64>,
}

impl Returned<'_> {
    /// Whether two values are references to objects.
    fn has_objects(&self, bits: Both<u64>) -> bool {
        Side::BOTH
            .into_iter()
            .all(|side| self.machines[side].store.objects.find(bits[side]).is_some())
    }
}

impl OpenCalls {
    /// Notes that a change runs in the frame at this depth.
    #[inline(always)]
    pub fn open(&mut self, depth: usize) {
        if depth > self.depth {
            self.calls.push(OpenCall { depth, writes: Writes::default() });
            self.depth = depth;
        }
    }

    #[inline(never)]
    pub fn note_write(&mut self, side: Side, span: Span, meta: &Meta) {
        if matches!(span.space, Space::Memory(0) | Space::Globals) {
            self.add([Write {
                side,
                span,
                ty: meta.site.map(|_| meta.operand_type),
                object: None,
            }]);
        }
    }

    pub fn note_items(&mut self, side: Side, span: Span, object: Reference) {
        self.add([Write { side, span, ty: None, object: Some(object) }]);
    }

    fn add(&mut self, writes: impl IntoIterator<Item = Write>) {
        if let Some(call) = self.calls.last_mut().filter(|call| call.writes.len() < MOST_WRITES) {
            call.writes.extend(writes);
        }
    }

    /// Gives the writes of the calls that are deeper than this.
    fn close(&mut self, depth: usize) -> Vec<Write> {
        let closed = self.calls.split_off(self.calls.partition_point(|call| call.depth <= depth));
        self.depth = self.calls.last().map_or(0, |call| call.depth);
        closed.into_iter().flat_map(|call| call.writes).collect()
    }
}

impl Tracker {
    /// Where the caller's line is edited too, its own return is waited for.
    pub fn close_calls(&mut self, returned: &Returned<'_>, is_caller_edited: bool) {
        let depth = returned.machines.new.frames.len();
        let mut writes = self.open_calls.close(depth);
        for side in Side::BOTH {
            self.clear_dead_frames(side, returned.stack_pointers[side]);
        }
        if is_caller_edited {
            self.open_calls.open(depth);
            return self.open_calls.add(writes);
        }
        for _ in 0..PASSES {
            writes.retain(|&write| self.compare_write(returned, write).is_none());
        }
    }

    /// Gives nothing if the other side has no such place, as far as is known.
    fn compare_write(&mut self, returned: &Returned<'_>, write: Write) -> Option<()> {
        let Write { side, span, ty, object } = write;
        if !self.label_of(side, span).is_unsettled() || self.is_passing_values(returned, write) {
            return Some(());
        }
        if let Some(object) = object {
            return self.compare_items(returned, write, object);
        } else if span.space == Space::Globals {
            self.compare_global(returned, write);
            return Some(());
        }
        let block = self.heap.block_at(side, span.start);
        let partner = block.map(|block| self.heap.partner(side, block));
        let is_on_stack = self.stacks[side].used.contains(&span.start);
        let other = match block.zip(partner) {
            Some((block, partner)) => partner?.start + (span.start - block.start),
            None if is_on_stack => self.other_stack_address(returned, side, span.start)?,
            None => returned.diff.partner_address(side, span.start).unwrap_or(span.start),
        };
        let cells = Cells {
            memories: returned.machines.map(Machine::first_memory),
            addresses: Both::from_fn(|it| if it == side { span.start } else { other }),
            len: span.len,
        };
        let is_spare = partner.flatten().is_some_and(|partner| partner.is_scratch);
        let differing = cells.words().find(|&word| {
            let labels = self.label_of_cells(word);
            let holds_nothing = labels.old.has_unwritten()
                || labels.new.has_unwritten()
                || (is_spare && labels[side.other()].is_none());
            labels[side].is_unsettled()
                && !holds_nothing
                && !self.is_same_word(word)
                && !self.are_stack_addresses(word.bits())
        });
        let Some(word) = differing else { return Some(()) };
        // A library's variables, such as the buffer of standard output, are not the program's state.
        let is_static = block.is_none() && !is_on_stack;
        if ty.is_some() || !is_static || is_own_variable(returned.diff, side, span.start) {
            let (labels, bits) =
                (self.label_of_cells(word), Cells { len: span.len.min(8), ..cells }.bits());
            let seen = Both::from_fn(|it| labels[it].is_some().then(|| seen(bits[it], write)));
            let label = self.union(labels.old, labels.new);
            self.expose(label, || seen);
            for side in Side::BOTH {
                self.expose_cells(side, Space::Memory(0).span(cells.addresses[side], span.len));
            }
        }
        Some(())
    }

    /// Go has its stacks on the heap, and passes values there and in globals. Those that matter are
    /// found when the caller reads them.
    fn is_passing_values(&self, returned: &Returned<'_>, Write { side, span, .. }: Write) -> bool {
        let pointer = returned.stack_pointers[side];
        self.stacks[side].used.end == 0
            && pointer != 0
            && (span.space == Space::Globals || span.start.abs_diff(pointer) < NEARBY_FRAMES)
    }

    fn compare_items(
        &mut self,
        returned: &Returned<'_>,
        write: Write,
        object: Reference,
    ) -> Option<()> {
        let (Write { side, span, .. }, heaps) =
            (write, returned.machines.map(|it| &it.store.objects));
        let other = self.links.partner(object).or_else(|| heaps[side.other()].made_with(object))?;
        let objects =
            Both::from_fn(|it| heaps[it].find(if it == side { object } else { other }.bits()));
        let Some(objects) = objects.transpose() else { return Some(()) };
        let start = span.start - object.span(&(0..0)).start;
        let bytes = start..start + span.len;
        let items = Both::from_fn(|it| {
            heaps[it].body(objects[it]).get(bytes.start as usize..bytes.end as usize)
        });
        let is_same = items.transpose().is_some_and(|items| {
            items.old.chunks(8).zip(items.new.chunks(8)).all(|(old, new)| {
                let bits = Both { old, new }
                    .map(|it| it.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)));
                self.is_same_value(bits, returned.has_objects(bits))
            })
        });
        for (side, _) in items.iter().filter(|_| !is_same) {
            self.expose_cells(side, objects[side].span(&bytes));
        }
        Some(())
    }

    fn compare_global(&mut self, returned: &Returned<'_>, write: Write) {
        let Write { side, span, .. } = write;
        let slots = returned.machines.map(|machine| &machine.store.instances[0].globals);
        let global = slots[side].iter().rfind(|(_, slot)| u64::from(**slot) <= span.start);
        let other = global.and_then(|(global, &slot)| {
            let partner = returned.diff.items.globals.partner(side, global)?;
            Some(u64::from(slots[side.other()][partner]) + span.start - u64::from(slot))
        });
        let cells = Both::from_fn(|it| if it == side { Some(span.start) } else { other });
        let bits =
            Both::from_fn(|it| Some(returned.machines[it].store.globals[cells[it]? as usize]));
        if !bits
            .transpose()
            .is_some_and(|bits| self.is_same_value(bits, returned.has_objects(bits)))
        {
            let label = self.label_of(side, span);
            self.expose(label, || bits.map(|bits| bits.map(|bits| seen(bits, write))));
            cells
                .iter()
                .for_each(|(side, &cell)| self.expose_cells(side, Space::Globals.cell(cell)));
        }
    }

    /// Lets cells carry on an infection that has just been confirmed.
    fn expose_cells(&mut self, side: Side, Span { space, start, len }: Span) {
        for (cells, label) in self.shadows[side].runs(space, start..start + len) {
            let label = self.expose(label, || Both::only(side, Seen::Opaque));
            self.shadows[side].fill(space, cells, label);
        }
    }

    /// The same place in the same caller's frame, unless that frame has another size.
    fn other_stack_address(
        &self,
        returned: &Returned<'_>,
        side: Side,
        address: u64,
    ) -> Option<u64> {
        let frames = returned.machines.map(|machine| machine.frames.iter().rev());
        let calls = frames.old.zip(frames.new).map(|(old, new)| Both { old, new });
        let tops = calls.map(|calls| calls.map(|call| u64::from(call.context.stack_top)));
        let mut bottoms = returned.stack_pointers;
        for tops in
            tops.filter(|tops| tops.new != 0).chain([self.stacks.as_ref().map(|it| it.used.end)])
        {
            if (bottoms[side]..tops[side]).contains(&address) {
                let sizes = Both::from_fn(|it| tops[it].wrapping_sub(bottoms[it]));
                return sizes.agree().then(|| bottoms[side.other()] + (address - bottoms[side]));
            }
            bottoms = tops;
        }
        None
    }
}

fn seen(bits: u64, write: Write) -> Seen {
    write.ty.filter(|_| write.span.len <= 8).map_or(Seen::Opaque, |ty| Seen::Number(bits, ty))
}

fn is_own_variable(diff: &Diff, side: Side, address: u64) -> bool {
    let defined = diff.modules[side].variable_at(address as u32).and_then(|it| it.defined.as_ref());
    defined.is_some_and(|(path, _)| !is_library_path(path))
}
