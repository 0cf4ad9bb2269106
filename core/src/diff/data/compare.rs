//! Compares the bytes at two addresses, allowing for the references and positions among them.

use crate::diff::builds::Builds;
use crate::diff::toolchain::{Form, Position};
use crate::{Both, Side};

/// How much of two objects is looked at, to tell whether they are one.
const GLANCE_BYTES: u64 = 256;
/// A shorter object is also known by the bytes that follow it.
const CONTEXT_BYTES: u64 = 8;
/// Fewer bytes than this agree by chance.
const TELLING_BYTES: u64 = 3;

/// What the two builds hold at some distance from two addresses.
#[derive(Clone, Copy)]
pub(super) enum Finding<'a> {
    /// Equal bytes, of which this many are not zero.
    Same {
        filled: u64,
    },
    Differs,
    /// Words that both lead to static data, equal or not.
    Pointers(Both<u64>),
    /// Words that differ, and lead to functions that are partners.
    MovedSlot(Both<u64>),
    Positions(Both<&'a Position>),
}

/// Gives each finding with its distance and its length. They cover at least `length` bytes, unless
/// two positions of different lengths put the builds out of step.
pub(super) fn findings<'a>(
    builds: &'a Builds<'_>,
    start: Both<u64>,
    length: u64,
) -> impl Iterator<Item = (u64, u64, Finding<'a>)> {
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let distance = next.filter(|&distance| distance < length)?;
        let (bytes, finding) = finding_at(builds, start.map(|it| it + distance), length - distance);
        next = bytes.agree().then_some(distance + bytes.old);
        Some((distance, bytes.old.min(bytes.new), finding))
    })
}

fn finding_at<'a>(builds: &'a Builds<'_>, at: Both<u64>, room: u64) -> (Both<u64>, Finding<'a>) {
    let layouts = builds.layouts();
    let (length, finding) = word_at(builds, at, room).unwrap_or_else(|| {
        let bytes = Both::from_fn(|side| layouts[side].contents.byte(at[side]));
        let filled = (bytes.old != 0).into();
        (1, if bytes.agree() { Finding::Same { filled } } else { Finding::Differs })
    });
    if !matches!(finding, Finding::Same { .. })
        && let Some(positions) = Both::from_fn(|it| layouts[it].position_at(at[it])).transpose()
        && Both::from_fn(|side| at[side] - positions[side].bytes.start).agree()
        && Position::are_versions(positions, layouts)
    {
        let rest = Both::from_fn(|side| positions[side].bytes.end - at[side]);
        return (rest, Finding::Positions(positions));
    }
    (Both::from_fn(|_| length), finding)
}

/// Gives nothing where the bytes must be compared one by one.
fn word_at<'a>(builds: &Builds<'_>, at: Both<u64>, room: u64) -> Option<(u64, Finding<'a>)> {
    let layouts = builds.layouts();
    let is_listed = builds.relocation_evidence() == crate::diff::Evidence::Proven;
    if !is_listed && !(at.old | at.new).is_multiple_of(4) {
        return None;
    }
    let words = Both::from_fn(|side| layouts[side].contents.word(at[side]));
    let readings = Both::from_fn(|side| layouts[side].readings(at[side]));
    let mut slots = (0..2).filter_map(|way| readings.map(|it| it.functions[way]).transpose());
    if let Some(slots) = slots.find(|&slots| !words.agree() && builds.is_same_slot(slots)) {
        return Some((4, Finding::MovedSlot(slots)));
    }
    // Where a word can be read in two ways, it is the one that leads to more equal bytes.
    let equal_bytes = |at: &Both<u64>| {
        let bytes = |distance| Both::from_fn(|it| layouts[it].contents.byte(at[it] + distance));
        (0..GLANCE_BYTES).take_while(|&distance| bytes(distance).agree()).count()
    };
    let targets = match [0, 1].map(|way| readings.map(|it| it.addresses[way]).transpose()) {
        [pointers, _] if words.agree() => pointers,
        [Some(pointers), Some(offsets)] => [offsets, pointers].into_iter().max_by_key(equal_bytes),
        [pointers, offsets] => pointers.or(offsets),
    };
    // A short object and what follows it may add up to a pointer.
    let is_whole = room >= 4 || is_listed || layouts.old.facts.has_wide_pointers;
    if let Some(targets) = targets.filter(|_| is_whole) {
        return Some((4, Finding::Pointers(targets)));
    } else if !words.agree() || room < 4 || !at.old.is_multiple_of(4) {
        return None;
    }
    let function = readings.map(|it| it.functions[0]).transpose();
    let is_other = |it: Both<u64>| {
        if is_listed { !builds.is_same_slot(it) } else { builds.is_replaced_function(it.old) }
    };
    if function.is_some_and(is_other) {
        return Some((4, Finding::Differs));
    }
    let blank = Both::from_fn(|side| layouts[side].contents.blank_from(at[side]));
    let filled = words.old.to_le_bytes().iter().filter(|&&byte| byte != 0).count() as u64;
    Some((blank.old.min(blank.new).clamp(4, room), Finding::Same { filled }))
}

/// How alike two objects look, without following their pointers.
#[derive(Default)]
pub(super) struct Likeness {
    /// Bytes that agree and are not zero.
    pub agreeing: u64,
    pub differing: u64,
    /// Whether they are one string or one source position, whose end is known.
    pub is_whole: bool,
}

impl Likeness {
    pub fn of(builds: &Builds<'_>, at: Both<u64>) -> Likeness {
        let layouts = builds.layouts();
        let positions = Both::from_fn(|it| layouts[it].facts.positions.get(&at[it])).transpose();
        let position = positions
            .filter(|&it| Position::are_versions(it, layouts) && it.old.form != Form::Digits);
        let length = position.map(|it| it.old.bytes.end - it.old.bytes.start);
        if let Some(agreeing) = length.or_else(|| same_text(builds, at)) {
            return Likeness { agreeing, differing: 0, is_whole: true };
        }
        let mut likeness = Likeness::default();
        let room = shared_room(builds, at).min(GLANCE_BYTES);
        for (_, bytes, finding) in findings(builds, at, room) {
            match finding {
                Finding::Same { filled } => likeness.agreeing += filled,
                Finding::Differs => likeness.differing += 1,
                _ => likeness.agreeing += bytes,
            }
        }
        if likeness.differing == 0 && likeness.agreeing > 0 {
            let bytes = |distance| Both::from_fn(|it| layouts[it].contents.byte(at[it] + distance));
            let following = (room..CONTEXT_BYTES).map(bytes).take_while(Both::agree);
            likeness.agreeing += following.filter(|bytes| bytes.old != 0).count() as u64;
        }
        likeness
    }

    /// Whether the objects are equal, in more than chance would give.
    pub fn is_telling(&self) -> bool {
        self.differing == 0 && self.agreeing >= TELLING_BYTES
    }
}

/// The length of a C string that both builds have, which is one constant whatever follows it.
fn same_text(builds: &Builds<'_>, at: Both<u64>) -> Option<u64> {
    let text =
        |side: Side| builds.layouts[side].contents.text(at[side]).take(GLANCE_BYTES as usize);
    let length = text(Side::Old).count() as u64;
    let is_text =
        (CONTEXT_BYTES..GLANCE_BYTES).contains(&length) && text(Side::Old).all(is_printable);
    (is_text && text(Side::Old).eq(text(Side::New))).then_some(length)
}

pub(super) fn is_printable(byte: u8) -> bool {
    byte.is_ascii_graphic() || byte.is_ascii_whitespace()
}

/// How many bytes there are from two addresses to the nearer end of their cells.
pub(super) fn shared_room(builds: &Builds<'_>, at: Both<u64>) -> u64 {
    builds.layouts.old.room(at.old).min(builds.layouts.new.room(at.new))
}

pub(super) fn is_read_only(builds: &Builds<'_>, pair: Both<u64>) -> Option<bool> {
    let known = Both::from_fn(|side| builds.layouts[side].is_read_only(pair[side])).transpose()?;
    Some(known.old && known.new)
}

/// Where the builds do not say, only text and source positions are taken to be constant.
pub(super) fn is_constant(builds: &Builds<'_>, pair: Both<u64>) -> bool {
    let layout = &builds.layouts.old;
    is_read_only(builds, pair).unwrap_or_else(|| {
        let text = layout.contents.text(pair.old).take(4).filter(|&byte| is_printable(byte));
        text.count() as u64 >= TELLING_BYTES || layout.position_at(pair.old).is_some()
    })
}

/// Equal bytes say nothing where both builds have them at both addresses.
pub(super) fn has_really_moved(builds: &Builds<'_>, pair: Both<u64>) -> bool {
    let stays = |address| Likeness::of(builds, Both { old: address, new: address }).differing == 0;
    builds.has_layout_changed || !stays(pair.old) || !stays(pair.new)
}
