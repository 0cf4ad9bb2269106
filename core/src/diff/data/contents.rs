//! Compares the bytes at two addresses, allowing for the pointers and positions among them.

use super::go::BLOCK_BITS;
use super::positions::{LOCATION_BYTES, file_name};
use crate::diff::builds::Builds;
use crate::{Both, Side};

/// How much of two objects is looked at, to tell whether they are one.
const GLANCE_BYTES: u32 = 256;
/// A shorter object is also known by the bytes that follow it.
const CONTEXT_BYTES: u32 = 8;
/// Takes in the hash of one of Go's types.
const OFFSET_SAMPLE_BYTES: u32 = 20;

/// What the two builds hold at some distance from two addresses.
#[derive(Clone, Copy)]
pub(super) enum Finding {
    /// Equal bytes, of which this many are not zero.
    Same {
        filled: u32,
    },
    Differs,
    /// Words that both lie among the static data, equal or not.
    Pointers(Both<u32>),
    /// Two table slots that hold partners.
    MovedSlot(Both<u32>),
    Locations,
    /// Lines or columns that differ.
    MovedLine,
}

/// Gives each finding with its distance and its length. They cover at least `length` bytes.
pub(super) fn compare<'a>(
    builds: &'a Builds<'_>,
    start: Both<u32>,
    length: u32,
) -> impl Iterator<Item = (u32, u32, Finding)> + 'a {
    let length = length
        .min(u32::MAX - LOCATION_BYTES - start.old.max(start.new).min(u32::MAX - LOCATION_BYTES));
    let mut distance = 0;
    std::iter::from_fn(move || {
        let (bytes, finding) = (distance < length)
            .then(|| finding_at(builds, start.map(|it| it + distance), length - distance))?;
        distance += bytes;
        Some((distance - bytes, bytes, finding))
    })
}

fn finding_at(builds: &Builds<'_>, at: Both<u32>, room: u32) -> (u32, Finding) {
    let images = builds.images.as_ref();
    if at.old.is_multiple_of(4) && at.new.is_multiple_of(4) {
        let words = Both::from_fn(|side| images[side].contents.word(at[side]));
        let is_pointer =
            |side: Side| words[side] > 0 && images[side].statics.contains(&words[side]);
        if !words.agree() && Side::BOTH.into_iter().all(|it| images[it].is_in_span_of_test(at[it]))
        {
            return (4, Finding::MovedLine);
        } else if !words.agree() && builds.is_same_slot(words) {
            return (4, Finding::MovedSlot(words));
        } else if let Some(finding) = offsets_in_go_types(builds, at, words) {
            return (4, finding);
        } else if Side::BOTH.into_iter().all(is_pointer) {
            let is_location = |side: Side| images[side].location_at(at[side]).is_some();
            if Side::BOTH.into_iter().all(is_location) {
                return (LOCATION_BYTES, Finding::Locations);
            } else if room >= 4 || (images.old.go.is_some() && at.old.is_multiple_of(8)) {
                return (4, Finding::Pointers(words));
            }
        } else if words.agree() && builds.is_other_function(words.old) {
            return (4, Finding::Differs);
        } else if words.agree() && room >= 4 {
            let blank = Both::from_fn(|side| images[side].contents.blank_from(at[side]));
            let filled = words.old.to_le_bytes().iter().filter(|&&byte| byte != 0).count() as u32;
            return (blank.old.min(blank.new).clamp(4, room), Finding::Same { filled });
        }
    }
    let bytes = Both::from_fn(|side| images[side].contents.byte(at[side]));
    if bytes.agree() {
        (1, Finding::Same { filled: (bytes.old != 0).into() })
    } else if bytes.old.is_ascii_digit()
        && Side::BOTH.into_iter().all(|it| images[it].is_in_spelled_line(at[it]))
    {
        (1, Finding::MovedLine)
    } else {
        (1, Finding::Differs)
    }
}

/// Go's types name their methods by slot, and other types and names by offset. Where a word could
/// be an offset or a pointer, it is the one that leads to more equal bytes.
fn offsets_in_go_types(builds: &Builds<'_>, at: Both<u32>, words: Both<u32>) -> Option<Finding> {
    let types = Both::from_fn(|side| {
        let go = builds.images[side].go.as_ref();
        go.map(|go| &go.types).filter(|types| !words.agree() && types.contains(&at[side]))
    });
    let types = types.transpose()?;
    let methods = words.map(|slot| slot.saturating_mul(1 << BLOCK_BITS));
    if builds.is_same_slot(methods) {
        return Some(Finding::MovedSlot(methods));
    }
    let targets = Both::from_fn(|side| {
        let target = types[side].start.checked_add(words[side]).filter(|_| words[side] > 0);
        target.filter(|target| types[side].contains(target))
    });
    let likeness = |at: Both<u32>| {
        let bytes = |distance| {
            Both::from_fn(|it| builds.images[it].contents.byte(at[it].wrapping_add(distance)))
        };
        (0..OFFSET_SAMPLE_BYTES).take_while(|&distance| bytes(distance).agree()).count()
    };
    let targets = targets.transpose()?;
    let may_be_pointers = Side::BOTH.into_iter().all(|side| {
        let image = &builds.images[side];
        at[side].is_multiple_of(8)
            && image.contents.word(at[side] + 4) == 0
            && image.statics.contains(&words[side])
    });
    (!may_be_pointers || likeness(targets) > likeness(words)).then_some(Finding::Pointers(targets))
}

/// How alike two objects look, without following their pointers.
#[derive(Default)]
pub(super) struct Likeness {
    /// Bytes that agree and are not zero.
    pub agreeing: u32,
    pub differing: u32,
}

impl Likeness {
    pub fn of(builds: &Builds<'_>, at: Both<u32>) -> Likeness {
        if let Some(paths) = moved_paths(builds, at) {
            return Likeness { agreeing: paths.old, differing: 0 };
        }
        if let Some(length) = same_text(builds, at) {
            return Likeness { agreeing: length, differing: 0 };
        }
        let mut likeness = Likeness::default();
        let room = shared_room(builds, at).min(GLANCE_BYTES);
        for (_, bytes, finding) in compare(builds, at, room) {
            match finding {
                Finding::Same { filled } => likeness.agreeing += filled,
                Finding::Differs => likeness.differing += 1,
                _ => likeness.agreeing += bytes,
            }
        }
        let following = (room..CONTEXT_BYTES).map(|distance| {
            Both::from_fn(|it| builds.images[it].contents.byte(at[it].wrapping_add(distance)))
        });
        if likeness.differing == 0 && likeness.agreeing > 0 {
            let agreeing = following.take_while(Both::agree).filter(|bytes| bytes.old != 0);
            likeness.agreeing += agreeing.count() as u32;
        }
        likeness
    }

    /// Whether the objects are equal, in more than chance would give.
    pub fn is_telling(&self) -> bool {
        self.differing == 0 && self.agreeing >= 3
    }
}

/// The length of a C string that both builds have, which is one constant whatever follows it.
fn same_text(builds: &Builds<'_>, at: Both<u32>) -> Option<u32> {
    let text = |side: Side| builds.images[side].contents.text(at[side]).take(GLANCE_BYTES as usize);
    let length = text(Side::Old).count() as u32;
    let is_text =
        (CONTEXT_BYTES..GLANCE_BYTES).contains(&length) && text(Side::Old).all(is_printable);
    (is_text && text(Side::Old).eq(text(Side::New))).then_some(length)
}

pub(super) fn is_printable(byte: u8) -> bool {
    byte.is_ascii_graphic() || byte.is_ascii_whitespace()
}

/// How many bytes there are from two addresses to the nearer cut.
pub(super) fn shared_room(builds: &Builds<'_>, at: Both<u32>) -> u32 {
    builds.images.old.room(at.old).min(builds.images.new.room(at.new))
}

/// The lengths of two paths of one source file, if they are in different folders.
pub(super) fn moved_paths(builds: &Builds<'_>, at: Both<u32>) -> Option<Both<u32>> {
    let old = builds.images.old.source_path_at(at.old)?;
    let paths = Both { old, new: builds.images.new.source_path_at(at.new)? };
    // Words before a path make it a message, and a message that differs is a change.
    let starts_as_path = |path: &str| !path.split(['/', '\\']).next().unwrap_or("").contains(' ');
    let is_moved = !paths.agree()
        && file_name(&paths.old) == file_name(&paths.new)
        && starts_as_path(&paths.old)
        && starts_as_path(&paths.new);
    is_moved.then(|| paths.map(|path| path.len() as u32))
}
