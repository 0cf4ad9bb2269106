//! What Go's linker adds to a module: tables that describe the code, and its own kinds of address.

use std::ops::Range;

use super::Contents;
use crate::wasm::module::Module;

/// A code address is a function's slot in the table, followed by a block's number in these bits.
pub(in crate::diff) const BLOCK_BITS: u32 = 16;
pub(in crate::diff) const FIRST_SLOT: u32 = 1 << 12;

const LINE_TABLE_HEADER: [u32; 2] = [0xffff_fff1, 0x0801_0000];

// Fields of the runtime's `moduledata`, counted in 64-bit words.
const FUNCTIONS: u32 = 13;
const COLLECTOR_PROGRAMS: u32 = 35;
const TYPES: u32 = 37;
/// Go 1.26 added this one.
const END_OF_LINE_TABLE: u32 = 41;
const FIELDS: u32 = 51;

pub(in crate::diff) struct GoRuntime {
    /// All the constants. Types refer to each other, and to their names, by offsets from the start.
    pub types: Range<u32>,
    /// The bitmaps that say where a type or a frame has pointers. Many are used only by the tables.
    pub masks: Range<u32>,
    /// The tables of names, lines, stack maps and types, each with its address. They follow from
    /// the code and the other data.
    pub tables: Vec<(u32, Vec<u8>)>,
}

impl GoRuntime {
    /// Moves the tables out of the memory, if Go made the module.
    pub(super) fn take(module: &Module, memory: &mut Contents, data: Range<u32>) -> Option<Self> {
        let producers = module.custom_section("producers").unwrap_or_default();
        memchr::memmem::find(producers, b"Go cmd/compile")?;
        let mut words = (data.start & !7..data.end.saturating_sub(8 * FIELDS)).step_by(8);
        let is_header = |&at: &u32| [memory.word(at), memory.word(at + 4)] == LINE_TABLE_HEADER;
        let lines = words.clone().find(is_header)?;
        let (descriptor, end) = words.find_map(|at| {
            let field = |index: u32| memory.word(at + 8 * index);
            let end =
                (field(0) == lines).then(|| field(FUNCTIONS).checked_add(field(FUNCTIONS + 1)));
            Some((at, end??)).filter(|&(_, end)| lines < end && end <= data.end)
        })?;
        let place = |index: u32| descriptor + 8 * index;
        let field = |index: u32| memory.word(place(index));

        let added = u32::from((end..=data.end).contains(&field(END_OF_LINE_TABLE)));
        let end = if added == 1 { field(END_OF_LINE_TABLE) } else { end };
        let slice = |index: u32, item_bytes: u32| {
            let end = field(index).saturating_add(field(index + 1).saturating_mul(item_bytes));
            field(index)..end.min(data.end)
        };
        let [type_links, interface_links] = [3, 6].map(|it| END_OF_LINE_TABLE + added + it);
        let ranges = [
            lines..end,
            slice(type_links, 4),
            slice(interface_links, 8),
            collector_program(memory, field(COLLECTOR_PROGRAMS), data.end),
            collector_program(memory, field(COLLECTOR_PROGRAMS + 1), data.end),
            place(0)..place(interface_links + 3),
        ];
        let types = field(TYPES)..field(TYPES + 1).min(data.end);
        let masks = masks(memory, &types, slice(type_links, 4));
        let tables = ranges.map(|bytes| {
            let contents = bytes.clone().map(|address| memory.byte(address)).collect();
            memory.erase(bytes.clone());
            (bytes.start, contents)
        });
        Some(GoRuntime { types, masks, tables: tables.into() })
    }
}

/// The instructions from which the collector learns where the variables have pointers.
fn collector_program(memory: &Contents, start: u32, limit: u32) -> Range<u32> {
    let after_number =
        |at: u32| (at..limit).find(|&it| memory.byte(it) < 0x80).map_or(limit, |it| it + 1);
    let mut at = start;
    while at < limit {
        at = match memory.byte(at) {
            0 => break,
            literal_bits @ ..0x80 => at.saturating_add(1 + u32::from(literal_bits).div_ceil(8)),
            0x80 => after_number(after_number(at + 1)),
            _ => after_number(at + 1),
        };
    }
    start..at.min(limit)
}

/// The linker keeps the masks together, after the pointers to functions.
fn masks(memory: &Contents, types: &Range<u32>, links: Range<u32>) -> Range<u32> {
    const MASK_FIELD: u32 = 32;
    const MOST_BYTES: u32 = 1 << 12;
    let listed = links.step_by(4).map(|link| types.start.wrapping_add(memory.word(link)));
    let mut masks: Vec<u32> = listed.map(|at| memory.word(at.wrapping_add(MASK_FIELD))).collect();
    masks.retain(|mask| *mask > types.start && types.contains(mask));
    masks.sort_unstable();
    // A very large type has a program in place of a mask, which lies elsewhere.
    let middle = masks.get(masks.len() / 2).copied().unwrap_or_default();
    masks.retain(|mask| mask.abs_diff(middle) < MOST_BYTES);
    let (Some(&first), Some(&last)) = (masks.first(), masks.last()) else { return 0..0 };
    let is_mask =
        |&at: &u32| memory.word(at) < FIRST_SLOT << BLOCK_BITS && memory.word(at + 4) == 0;
    let earlier = (types.start..first).rev().skip(7).step_by(8).take_while(is_mask);
    earlier.last().unwrap_or(first)..last.saturating_add(8)
}
