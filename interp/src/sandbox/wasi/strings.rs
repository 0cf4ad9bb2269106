//! The JS string builtins, which a module imports from `wasm:js-string`.

use ripple_core::suite::outputs::{Ending, Trap};

use super::Guest;
use crate::sandbox::{Kind, Reference};

/// Gives nothing for a name or a number of arguments that no builtin has.
pub(super) fn call(name: &str, args: &[u64], guest: &mut Guest<'_>) -> Result<Option<u64>, Ending> {
    Ok(Some(match (name, args) {
        ("cast", &[value]) => guest.object_of(Kind::String, value)?.bits(),
        ("test", &[value]) => (guest.kind_of(value) == Some(Kind::String)).into(),
        ("length", &[string]) => {
            let string = guest.object_of(Kind::String, string)?;
            guest.len_of(string)?
        }
        ("charCodeAt" | "codePointAt", &[string, index]) => {
            let string = guest.object_of(Kind::String, string)?;
            let unit = guest.item_of(string, index as u32 as u64)?;
            let is_high = name == "codePointAt" && (0xd800..0xdc00).contains(&unit);
            match is_high.then(|| guest.item_of(string, index + 1)) {
                Some(Ok(low @ 0xdc00..0xe000)) => {
                    0x1_0000 + ((unit - 0xd800) << 10) + (low - 0xdc00)
                }
                _ => unit,
            }
        }
        ("fromCharCode", &[unit]) => guest.new_string(&[unit as u16])?,
        ("fromCodePoint", &[point]) => match (u16::try_from(point), char::from_u32(point as u32)) {
            (Ok(unit), _) => guest.new_string(&[unit])?,
            (_, Some(letter)) => guest.new_string(letter.encode_utf16(&mut [0; 2]))?,
            _ => return Err(Trap::InvalidConversion.into()),
        },
        ("concat", &[left, right]) => {
            let units = [guest.string(left)?, guest.string(right)?].concat();
            guest.new_string(&units)?
        }
        ("substring", &[string, start, end]) => {
            let string = guest.object_of(Kind::String, string)?;
            let end = end.min(guest.len_of(string)?);
            let units = guest.units_of(string, start.min(end), end.saturating_sub(start))?;
            guest.new_string(&units)?
        }
        ("equals", &[left, right]) => {
            let mut read = |bits| (bits != 0).then(|| guest.string(bits)).transpose();
            (read(left)? == read(right)?).into()
        }
        ("compare", &[left, right]) => {
            (guest.string(left)?.cmp(&guest.string(right)?) as i32 as u32).into()
        }
        ("fromCharCodeArray", &[array, start, end]) => {
            let array = array_of_units(guest, array)?;
            let count = (end as u32).checked_sub(start as u32).ok_or(Trap::ArrayOutOfBounds)?;
            let units = guest.units_of(array, start as u32 as u64, count.into())?;
            guest.new_string(&units)?
        }
        ("intoCharCodeArray", &[string, array, start]) => {
            let (string, array) =
                (guest.object_of(Kind::String, string)?, array_of_units(guest, array)?);
            let len = guest.len_of(string)?;
            let (objects, effects) = guest.heap()?;
            let target = objects.items(array, start as u32 as u64, len, effects)?;
            objects.copy((array, target), (string, 0..2 * len), effects);
            len
        }
        _ => return Ok(None),
    }))
}

fn array_of_units(guest: &mut Guest<'_>, bits: u64) -> Result<Reference, Ending> {
    let array = guest
        .object_of(Kind::Array, Some(bits).filter(|&it| it != 0).ok_or(Trap::NullReference)?)?;
    Ok(Some(array)
        .filter(|_| guest.heap().is_ok_and(|it| it.0.header(array).item_bytes == 2))
        .ok_or(Trap::CastFailure)?)
}
