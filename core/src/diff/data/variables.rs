//! What debug information says of two addresses.

use crate::diff::builds::Builds;
use crate::{Both, Side};

pub(super) fn is_same_variable(builds: &Builds<'_>, pair: Both<u32>) -> bool {
    places_in_variable(builds, pair).is_some_and(|it| it.map(|(offset, _)| offset).agree())
}

/// As when an edit picks other elements of an array. Fields do move in a variable that grew.
pub(super) fn is_other_part_of_variable(builds: &Builds<'_>, pair: Both<u32>) -> bool {
    places_in_variable(builds, pair).is_some_and(|it| it.old.0 != it.new.0 && it.old.1 == it.new.1)
}

/// A pointer just past a buffer has the address of whatever the linker put next.
pub(super) fn is_end_of_same_variable(builds: &Builds<'_>, pair: Both<u32>) -> bool {
    let last_bytes = places_in_variable(builds, pair.map(|address| address.saturating_sub(1)));
    let is_last = |(offset, size): (u32, usize)| offset as usize + 1 == size;
    last_bytes.is_some_and(|it| is_last(it.old) && is_last(it.new))
}

pub(super) fn is_one_variable(builds: &Builds<'_>, side: Side, first: u32, last: u32) -> bool {
    builds.modules[side].variable_at(first).is_some_and(|variable| variable.bytes.contains(&last))
}

/// The offsets of two addresses in the variable that holds both, and its sizes.
fn places_in_variable(builds: &Builds<'_>, pair: Both<u32>) -> Option<Both<(u32, usize)>> {
    let found = Both::from_fn(|side| builds.modules[side].variable_at(pair[side])).transpose()?;
    let place = |side: Side| (pair[side] - found[side].bytes.start, found[side].bytes.len());
    (found.old.name == found.new.name).then(|| Both::from_fn(place))
}
