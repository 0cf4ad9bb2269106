//! Puts reads of memory in one form, whichever way the glue made them.
//!
//! One glue scans a string a byte at a time, and another finds its end and then decodes it. Both
//! were given the same string, so the reads between two other events are joined where they touch.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Event, Value};

/// Bytes that were read, which `reads` of the events have touched.
struct Span {
    bytes: Vec<u8>,
    /// The position of the first of those events.
    first: usize,
    reads: usize,
}

/// Joins the reads in one part of a recording.
pub(super) fn join_reads(events: Vec<Event>) -> Vec<Event> {
    let mut joined = Vec::with_capacity(events.len());
    let (mut reads, mut given) = (Vec::new(), FxHashSet::default());
    for event in events {
        given.extend(given_by_module(&event).filter_map(Value::as_u32));
        if matches!(event, Event::Read { .. }) {
            reads.push(event);
        } else {
            joined.extend(join(std::mem::take(&mut reads), &given));
            if matches!(event, Event::Call { .. }) {
                given.clear();
            }
            joined.push(event);
        }
    }
    joined.extend(join(reads, &given));
    joined
}

/// Text without the NUL that ends it, which only some glue looks at.
pub fn without_terminator(bytes: &[u8]) -> &[u8] {
    let text = bytes.strip_suffix(b"\0");
    text.filter(|text| !text.contains(&0) && str::from_utf8(text).is_ok()).unwrap_or(bytes)
}

fn given_by_module(event: &Event) -> impl Iterator<Item = &Value> {
    let (one, several): (_, &[Value]) = match event {
        Event::Return { value, items } => (Some(value), items),
        Event::Import { args, .. } => (None, args),
        Event::Read { number, .. } => (number.as_ref(), &[]),
        _ => (None, &[]),
    };
    one.into_iter().chain(several)
}

/// A read at an address that the module has `given` begins an object, so it is not joined to one
/// that merely ends there: another build may put the two apart.
fn join(reads: Vec<Event>, given: &FxHashSet<u32>) -> impl Iterator<Item = Event> + use<> {
    let mut pieces: Vec<(u32, usize, &[u8])> = Vec::new();
    for (position, read) in reads.iter().enumerate() {
        // A wider number may be an address, and must stay a number to be known for one.
        if let Event::Read { at, bytes, number } = read
            && (number.is_none() || bytes.len() <= size_of::<u16>())
        {
            pieces.push((*at, position, bytes));
        }
    }
    pieces.sort_unstable_by_key(|&(at, position, _)| (at, position));

    let mut spans = BTreeMap::<u32, Span>::new();
    let mut dropped = FxHashSet::default();
    for (at, position, bytes) in pieces {
        let earlier = spans.iter_mut().next_back().filter(|(start, span)| {
            let offset = (at - **start) as usize;
            offset == 0
                || offset < span.bytes.len()
                || offset == span.bytes.len() && !given.contains(&at)
        });
        if let Some((start, span)) = earlier {
            let known = &span.bytes[(at - start) as usize..];
            // Only a damaged recording has reads that disagree, and the replay must meet both.
            if known.iter().zip(bytes).any(|(known, read)| known != read) {
                continue;
            }
            let known = known.len();
            span.bytes.extend(bytes.get(known..).unwrap_or_default());
            dropped.insert(span.first.max(position));
            (span.first, span.reads) = (span.first.min(position), span.reads + 1);
        } else {
            spans.insert(at, Span { bytes: bytes.to_vec(), first: position, reads: 1 });
        }
    }

    let mut reads = reads;
    for (at, span) in spans {
        if span.reads > 1 || span.bytes.len() == 1 {
            reads[span.first] = Event::Read { at, bytes: span.bytes.into(), number: None };
        }
    }
    let kept = reads.into_iter().enumerate().filter(move |(at, _)| !dropped.contains(at));
    kept.map(|(_, read)| read)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The reads that are left, after the module has returned `given`.
    fn joined(given: &str, reads: &[(u32, &str)]) -> Vec<(u32, String)> {
        let reads = reads.iter().map(|(at, bytes)| json!({"read": {"at": at, "bytes": bytes}}));
        let events = std::iter::once(json!({"return": {"value": given}})).chain(reads);
        let events = join_reads(serde_json::from_value(events.collect()).unwrap());
        let text = |event: &Event| match event {
            Event::Read { at, bytes, .. } => Some((*at, bytes.escape_ascii().to_string())),
            _ => None,
        };
        events.iter().filter_map(text).collect()
    }

    #[test]
    fn reads_that_touch_are_one_read() {
        let ways: [&[_]; 3] = [
            &[(8, "t"), (9, "e"), (10, "a")],
            &[(9, "ea"), (8, "t")],
            &[(8, "te"), (8, "tea"), (9, "e")],
        ];
        for reads in ways {
            assert_eq!(joined("8", reads), [(8, "tea".to_owned())]);
        }
    }

    #[test]
    fn neighbouring_objects_stay_apart_and_in_the_order_of_their_reads() {
        let reads = joined("11", &[(11, "jam"), (8, "tea")]);
        assert_eq!(reads, [(11, "jam".to_owned()), (8, "tea".to_owned())]);
    }

    #[test]
    fn only_text_loses_its_last_nul() {
        assert_eq!(without_terminator(b"tea\0"), b"tea");
        assert_eq!(without_terminator(b"\x01\0\0"), b"\x01\0\0");
        assert_eq!(without_terminator(b"\xff\0"), b"\xff\0");
    }
}
