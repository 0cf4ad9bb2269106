//! What Go's linker adds to a module: tables that describe the code, and its own kinds of address.

use std::ops::Range;

use super::Facts;
use crate::diff::layout::Contents;
use crate::wasm::module::Module;

/// A code address is a function's slot in the table, followed by a block's number in these bits.
const BLOCK_BITS: u32 = 16;
const FIRST_SLOT: u64 = 1 << 12;

const LINE_TABLE_HEADER: [u64; 2] = [0xffff_fff1, 0x0801_0000];

// Fields of the runtime's `moduledata`, counted in 64-bit words.
const FUNCTIONS: u64 = 13;
const COLLECTOR_PROGRAMS: u64 = 35;
const TYPES: u64 = 37;
/// Go 1.26 added this one.
const END_OF_LINE_TABLE: u64 = 41;
const FIELDS: u64 = 51;

/// Takes the tables of names, lines, stack maps and types out of the memory, if Go made the module.
pub(super) fn describe(
    module: &Module,
    memory: &mut Contents,
    data: Range<u64>,
    facts: &mut Facts,
) -> Option<()> {
    module.is_go().then_some(())?;
    let mut words = (data.start & !7..data.end.saturating_sub(8 * FIELDS)).step_by(8);
    let is_header = |&at: &u64| [memory.word(at), memory.word(at + 4)] == LINE_TABLE_HEADER;
    let lines = words.clone().find(is_header)?;
    let (descriptor, end) = words.find_map(|at| {
        let field = |index: u64| memory.word(at + 8 * index);
        let end = (field(0) == lines).then(|| field(FUNCTIONS) + field(FUNCTIONS + 1));
        Some((at, end?)).filter(|&(_, end)| lines < end && end <= data.end)
    })?;
    let place = |index: u64| descriptor + 8 * index;
    let field = |index: u64| memory.word(place(index));

    let added = u64::from((end..=data.end).contains(&field(END_OF_LINE_TABLE)));
    let end = if added == 1 { field(END_OF_LINE_TABLE) } else { end };
    let slice = |index: u64, item_bytes: u64| {
        field(index)..(field(index) + field(index + 1) * item_bytes).min(data.end)
    };
    let [type_links, interface_links] = [3, 6].map(|it| END_OF_LINE_TABLE + added + it);
    let tables = [
        lines..end,
        slice(type_links, 4),
        slice(interface_links, 8),
        collector_program(memory, field(COLLECTOR_PROGRAMS), data.end),
        collector_program(memory, field(COLLECTOR_PROGRAMS + 1), data.end),
        place(0)..place(interface_links + 3),
    ];
    // All the constants lie in this range.
    let types = field(TYPES)..field(TYPES + 1).min(data.end);
    facts.bitmaps = masks(memory, &types, slice(type_links, 4));
    facts.derived_tables = tables.map(|bytes| (bytes.start, memory.take(bytes))).into();
    facts.landmarks.insert("types", types.start);
    facts.constants.push(types.clone());
    (facts.type_descriptors, facts.block_bits, facts.has_wide_pointers) = (types, BLOCK_BITS, true);
    Some(())
}

/// The instructions from which the collector learns where the variables have pointers.
fn collector_program(memory: &Contents, start: u64, limit: u64) -> Range<u64> {
    let after_number =
        |at: u64| (at..limit).find(|&it| memory.byte(it) < 0x80).map_or(limit, |it| it + 1);
    let mut at = start;
    while at < limit {
        at = match memory.byte(at) {
            0 => break,
            literal_bits @ ..0x80 => at.saturating_add(1 + u64::from(literal_bits).div_ceil(8)),
            0x80 => after_number(after_number(at + 1)),
            _ => after_number(at + 1),
        };
    }
    start..at.min(limit)
}

/// The linker keeps the masks together, after the pointers to functions.
fn masks(memory: &Contents, types: &Range<u64>, links: Range<u64>) -> Range<u64> {
    const MASK_FIELD: u64 = 32;
    const MOST_BYTES: u64 = 1 << 12;
    let listed = links.step_by(4).map(|link| types.start.wrapping_add(memory.word(link)));
    let mut masks: Vec<u64> = listed.map(|at| memory.word(at.wrapping_add(MASK_FIELD))).collect();
    masks.retain(|mask| *mask > types.start && types.contains(mask));
    masks.sort_unstable();
    // A very large type has a program in place of a mask, which lies elsewhere.
    let middle = masks.get(masks.len() / 2).copied().unwrap_or_default();
    masks.retain(|mask| mask.abs_diff(middle) < MOST_BYTES);
    let (Some(&first), Some(&last)) = (masks.first(), masks.last()) else { return 0..0 };
    let is_mask =
        |&at: &u64| memory.word(at) < FIRST_SLOT << BLOCK_BITS && memory.word(at + 4) == 0;
    let earlier = (types.start..first).rev().skip(7).step_by(8).take_while(is_mask);
    earlier.last().unwrap_or(first)..last.saturating_add(8)
}
