//! What Dart's core library asks of JavaScript. Each import is known by its source text.
//!
//! Here is what printing, strings, numbers, errors, clocks and hashing need. There is no event loop.

use ripple_core::suite::outputs::{Ending, Limit};
use ripple_core::wasm::module::{Import, Signature, Type};

use super::clock::EPOCH;
use super::file_system::STDOUT;
use super::{Guest, World};
use crate::sandbox::{Kind, Space};

/// JavaScript allows no longer string.
const LONGEST_STRING: usize = 1 << 29;

impl World {
    /// Gives nothing for JavaScript that is not known here.
    pub(super) fn call_dart(
        &mut self,
        source: &str,
        signature: &Signature,
        args: &[u64],
        guest: &mut Guest<'_>,
    ) -> Result<Option<u64>, Ending> {
        let number = |index: usize| match signature.params[index] {
            Type::F64 => f64::from_bits(args[index]),
            Type::I64 => args[index] as i64 as f64,
            _ => (args[index] as i32).into(),
        };
        let give = |number: f64| match signature.results[..] {
            [Type::F64] => number.to_bits(),
            _ => (number as i32 as u32).into(),
        };
        let method = source
            .strip_prefix("Function.prototype.call.bind(")
            .and_then(|it| it.strip_suffix(')'));
        let body = method.or(source.split_once(" => ").map(|(_, body)| body)).unwrap_or(source);
        Ok(Some(match (body, args) {
            ("printToConsole(s)", &[text]) => {
                let line = guest.text(text)? + "\n";
                self.files.append(STDOUT, line.as_bytes(), guest.effects).map(|()| 0)?
            }
            ("globalThis.Math", []) => guest.new_value(Kind::Opaque, &[])?,
            ("x0.random()", [_]) => give(self.draw(guest.effects, fastrand::Rng::f64)),
            ("Date.now" | "1000 * performance.now()", []) => {
                guest.effects.read(Space::Clock.cell(0u32), self.clock);
                give(if body == "Date.now" {
                    (EPOCH + self.clock) / 1_000_000
                } else {
                    self.clock / 1_000
                } as f64)
            }
            (r#"typeof dartUseDateNowForTicks !== "undefined""#, []) => 0,
            ("new Date(s * 1000).getTimezoneOffset() * 60", [_]) => give(0.0),
            // A trace would differ with every rebuild.
            ("new Error().stack", []) => guest.new_text("")?,
            (_, &[trace]) if body.contains("let frames = stackString.split") => trace,

            ("Number.prototype.toString", [_]) => guest.new_text(&spell(number(0)))?,
            (
                "Number.prototype.toString" | "BigInt.prototype.toString",
                &[bits, radix @ 2..=36],
            ) => {
                let integer =
                    if signature.params[0] == Type::I64 { bits as i64 } else { number(0) as i64 };
                guest.new_text(&spell_integer(integer, radix))?
            }
            ("d.toFixed(digits)", [_, _]) if number(0).abs() < 1e21 => {
                guest.new_text(&spell_fixed(number(0), number(1).clamp(0.0, 100.0) as usize))?
            }
            ("d.toExponential(f)", [_, _]) if number(0).is_finite() => guest
                .new_text(&spell_exponential(number(0), number(1).clamp(0.0, 100.0) as usize))?,
            ("d.toPrecision(precision)", [_, _]) if number(0).is_finite() => {
                guest.new_text(&spell_precisely(number(0), number(1).clamp(1.0, 100.0) as usize))?
            }
            (_, &[text]) if body == "+s" || body.contains("return parseFloat(s)") => {
                let text = guest.text(text)?;
                let text = text.trim();
                let is_spelled =
                    !text.contains(['i', 'I']) || text.trim_start_matches(['+', '-']) == "Infinity";
                give(text.parse().ok().filter(|_| is_spelled).unwrap_or(f64::NAN))
            }

            ("JSON.stringify(s)", &[text]) => {
                let quoted = serde_json::Value::from(guest.text(text)?).to_string();
                guest.new_text(&quoted)?
            }
            (
                "s.toUpperCase()"
                | "String.prototype.toLowerCase"
                | "s.trim()"
                | "s.trimLeft()"
                | "s.trimRight()",
                &[text],
            ) => {
                let (text, is_space) = (guest.text(text)?, |it: char| {
                    it.is_whitespace() && it != '\u{85}' || it == '\u{feff}'
                });
                guest.new_text(&match body {
                    "s.toUpperCase()" => text.to_uppercase(),
                    "String.prototype.toLowerCase" => text.to_lowercase(),
                    "s.trim()" => text.trim_matches(is_space).to_owned(),
                    "s.trimLeft()" => text.trim_start_matches(is_space).to_owned(),
                    _ => text.trim_end_matches(is_space).to_owned(),
                })?
            }
            ("string.repeat(times)", &[text, _]) => {
                let (units, times) = (guest.string(text)?, number(1) as usize);
                if units.len().saturating_mul(times) > LONGEST_STRING {
                    return Err(Limit::Memory.into());
                }
                guest.new_string(&units.repeat(times))?
            }
            ("String.prototype.indexOf" | "s.lastIndexOf(p, i)", &[text, pattern, _]) => {
                let (units, pattern) = (guest.string(text)?, guest.string(pattern)?);
                let (from, is_at) = ((number(2) as usize).min(units.len()), |&at: &usize| {
                    units[at..].starts_with(&pattern)
                });
                let found = if method.is_some() {
                    (from..=units.len()).find(is_at)
                } else {
                    (0..=from).rfind(is_at)
                };
                give(found.map_or(-1.0, |at| at as f64))
            }
            ("o.replaceAll(p, () => r)", &[text, pattern, replacement]) => {
                let [units, pattern, replacement] =
                    [guest.string(text)?, guest.string(pattern)?, guest.string(replacement)?];
                let mut parts = split(&units, &pattern);
                if pattern.is_empty() {
                    parts = [&[&[][..]], &parts[..], &[&[]]].concat();
                }
                if parts.len().saturating_mul(replacement.len()) > LONGEST_STRING {
                    return Err(Limit::Memory.into());
                }
                guest.new_string(&parts.join(&replacement[..]))?
            }
            ("string.split(token)", &[text, token]) => {
                let (units, token) = (guest.string(text)?, guest.string(token)?);
                let parts = split(&units, &token).into_iter().map(|part| guest.new_string(part));
                let parts = parts.collect::<Result<Vec<_>, _>>()?;
                guest.new_value(Kind::List, &parts)?
            }

            ("Object.is" | "l === r", &[left, right]) => {
                match [left, right].map(|it| guest.kind_of(it)) {
                    [Some(Kind::String), Some(Kind::String)] => {
                        (guest.string(left)? == guest.string(right)?).into()
                    }
                    _ => (left == right).into(),
                }
            }
            ("o === undefined", [_]) => 0,
            ("o instanceof Array", &[value]) => (guest.kind_of(value) == Some(Kind::List)).into(),
            ("a.length" | "o.length", &[list]) => {
                let list = guest.object_of(Kind::List, list)?;
                give(guest.len_of(list)? as f64)
            }
            ("a[i]" | "o[i]", &[list, _]) => {
                let list = guest.object_of(Kind::List, list)?;
                guest.item_of(list, number(1) as u32 as u64)?
            }
            ("String(o)", &[value]) if guest.kind_of(value) == Some(Kind::String) => value,
            (_, &[value]) if body.starts_with("{ if (o === ") && body.contains("typeof") => {
                return Ok(classify(body, value, guest.kind_of(value)));
            }
            _ => return Ok(None),
        }))
    }
}

/// A function of `Math`, which Dart imports by its name.
pub(super) fn call_math(import: &Import, signature: &Signature, args: &[u128]) -> Option<u128> {
    let numbers = Vec::from_iter(args.iter().map(|&bits| f64::from_bits(bits as u64)));
    let result = match (import.name.as_str(), &numbers[..]) {
        _ if import.module != "Math" || signature.results != [Type::F64] => return None,
        ("sin", [x]) => x.sin(),
        ("cos", [x]) => x.cos(),
        ("tan", [x]) => x.tan(),
        ("asin", [x]) => x.asin(),
        ("acos", [x]) => x.acos(),
        ("atan", [x]) => x.atan(),
        ("exp", [x]) => x.exp(),
        ("log", [x]) => x.ln(),
        ("atan2", &[y, x]) => y.atan2(x),
        ("pow", &[x, y]) => x.powf(y),
        _ => return None,
    };
    Some(if result.is_nan() { f64::NAN } else { result }.to_bits().into())
}

/// Follows a chain of `if (TEST) return NUMBER;` to the first test that a value passes.
fn classify(body: &str, value: u64, kind: Option<Kind>) -> Option<u64> {
    let passed = match kind {
        None if value == 0 => "o === null",
        Some(Kind::String) => "=== 'string'",
        Some(Kind::List) => "instanceof Array)",
        _ => "return",
    };
    let start = body.find(passed).filter(|_| passed != "return").or(body.rfind("return"))?;
    body[start..].split_once("return ")?.1.split(';').next()?.parse().ok()
}

fn split<'a>(mut units: &'a [u16], token: &[u16]) -> Vec<&'a [u16]> {
    if token.is_empty() {
        return units.chunks(1).collect();
    }
    let mut parts = Vec::new();
    while let Some(at) = units.windows(token.len()).position(|it| it == token) {
        parts.push(&units[..at]);
        units = &units[at + token.len()..];
    }
    parts.push(units);
    parts
}

/// As JavaScript writes a number.
fn spell(number: f64) -> String {
    match number.abs() {
        0.0 => "0".to_owned(),
        f64::INFINITY => if number < 0.0 { "-Infinity" } else { "Infinity" }.to_owned(),
        1e21.. => format!("{number:e}").replace('e', "e+"),
        ..1e-6 => format!("{number:e}"),
        _ => number.to_string(),
    }
}

/// JavaScript rounds a tie away from zero, where Rust rounds it to even.
fn spell_fixed(number: f64, digits: usize) -> String {
    let exact = format!("{:.1100}", number.abs());
    let rest = exact.split_once('.').map_or("", |(_, fraction)| &fraction[digits..]);
    let size =
        if rest.trim_end_matches('0') == "5" { number.abs().next_up() } else { number.abs() };
    format!("{}{size:.digits$}", if number < 0.0 { "-" } else { "" })
}

fn spell_exponential(number: f64, digits: usize) -> String {
    let exact = format!("{:.800e}", number.abs());
    let is_tie =
        exact[2 + digits..].split('e').next().is_some_and(|it| it.trim_end_matches('0') == "5");
    let size = if is_tie { number.abs().next_up() } else { number.abs() };
    let text = format!("{}{size:.digits$e}", if number < 0.0 { "-" } else { "" });
    if text.contains("e-") { text } else { text.replace('e', "e+") }
}

fn spell_precisely(number: f64, digits: usize) -> String {
    let text = spell_exponential(number, digits - 1);
    match text.split_once('e').and_then(|(_, exponent)| exponent.parse::<isize>().ok()) {
        Some(exponent @ -6..) if exponent < digits as isize => {
            spell_fixed(number, (digits as isize - 1 - exponent) as usize)
        }
        _ => text,
    }
}

fn spell_integer(integer: i64, radix: u64) -> String {
    let rests = std::iter::successors(Some(integer.unsigned_abs()), |rest| {
        Some(rest / radix).filter(|&it| it > 0)
    });
    let digits = rests.filter_map(|rest| char::from_digit((rest % radix) as u32, radix as u32));
    Vec::from_iter(digits.chain((integer < 0).then_some('-'))).into_iter().rev().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_spelled_as_in_javascript() {
        let spelled = [1.0, -0.0, 0.1, 1e21, 1.5e-7, 1e-6, f64::NAN, f64::NEG_INFINITY].map(spell);
        assert_eq!(spelled, ["1", "0", "0.1", "1e+21", "1.5e-7", "0.000001", "NaN", "-Infinity"]);
        assert_eq!([spell_fixed(2.5, 0), spell_fixed(-1.005, 2)], ["3", "-1.00"]);
        assert_eq!(
            [spell_exponential(25.0, 0), spell_precisely(1234.5678, 6)],
            ["3e+1", "1234.57"]
        );
        assert_eq!([spell_integer(-255, 16), spell_integer(0, 2)], ["-ff", "0"]);
    }
}
