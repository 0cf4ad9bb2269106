//! Makes arguments as small and as plain as they can be while they still do what they were found for.

use super::{NEAR_USIZE_MAX, Value};

/// The last values that `still_works` accepts are the simplest. It must refuse a value that does not
/// fit its type, such as a shortened array.
pub async fn shrink(
    mut values: Vec<Value>,
    mut attempts: u32,
    mut still_works: impl AsyncFnMut(&[Value]) -> bool,
) {
    let mut is_simpler = true;
    while std::mem::take(&mut is_simpler) {
        for input in 0..values.len() {
            // A success leaves the list much as it was, so the tries go on from the same place.
            let (mut next, mut choices) = (0, simpler(&values[input]));
            while next < choices.len() && attempts > 0 {
                attempts -= 1;
                std::mem::swap(&mut values[input], &mut choices[next]);
                if still_works(&values).await {
                    (choices, is_simpler) = (simpler(&values[input]), true);
                } else {
                    std::mem::swap(&mut values[input], &mut choices[next]);
                    next += 1;
                }
            }
        }
    }
}

/// The simplest come first.
fn simpler(value: &Value) -> Vec<Value> {
    match value {
        Value::Bool(true) => vec![Value::Bool(false)],
        &Value::Char(it) => plainer(it).map(Value::Char).collect(),
        // It may be `usize::MAX`, which is wider elsewhere, unlike the numbers below it.
        &Value::Unsigned(it) if it.abs_diff(u32::MAX.into()) <= NEAR_USIZE_MAX => {
            let small = smaller(1 << 24).into_iter();
            small
                .chain((it < u32::MAX.into()).then_some(u32::MAX.into()))
                .map(Value::Unsigned)
                .collect()
        }
        &Value::Unsigned(it) => smaller(it).into_iter().map(Value::Unsigned).collect(),
        &Value::Signed(it) => {
            let same_sign =
                smaller(it.unsigned_abs()).into_iter().map(|size| size as i128 * it.signum());
            same_sign.map(Value::Signed).collect()
        }
        &Value::F32(it) => {
            rounder(it.into(), &it.to_string()).map(|it| Value::F32(it as f32)).collect()
        }
        &Value::F64(it) => rounder(it, &it.to_string()).map(Value::F64).collect(),
        Value::Text(text) => {
            let characters = Vec::from_iter(text.chars());
            let choices = simpler_list(&characters, |&it| plainer(it).collect());
            choices.map(|it| Value::Text(it.into_iter().collect())).collect()
        }
        Value::Bytes(bytes) => {
            let plainer = |&it: &u8| plainer(it.into()).map(|it| it as u8).collect();
            simpler_list(bytes, plainer).map(Value::Bytes).collect()
        }
        Value::List(items) => simpler_list(items, simpler).map(Value::List).collect(),
        Value::Record(name, fields) => {
            let simpler = |(name, value): &(_, Value)| {
                simpler(value).into_iter().map(|it| (Clone::clone(name), it)).collect()
            };
            with_one_replaced(fields, simpler)
                .map(|fields| Value::Record(name.clone(), fields))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// Without runs of items, long ones first, and then with simpler items.
fn simpler_list<'a, T: Clone>(
    items: &'a [T],
    simpler: impl Fn(&T) -> Vec<T> + 'a,
) -> impl Iterator<Item = Vec<T>> {
    let lengths =
        std::iter::successors(Some(items.len()), |it| Some(it / 2)).take_while(|&it| it > 0);
    let shorter = lengths.flat_map(move |length| {
        let starts = (0..items.len()).step_by(if length <= 2 { 1 } else { length });
        starts.map(move |start| {
            [&items[..start], &items[(start + length).min(items.len())..]].concat()
        })
    });
    shorter.chain(with_one_replaced(items, simpler))
}

fn with_one_replaced<'a, T: Clone>(
    items: &'a [T],
    simpler: impl Fn(&T) -> Vec<T> + 'a,
) -> impl Iterator<Item = Vec<T>> {
    (0..items.len()).flat_map(move |index| {
        let replace = move |item| [&items[..index], &[item], &items[index + 1..]].concat();
        simpler(&items[index]).into_iter().map(replace)
    })
}

fn plainer(character: char) -> impl Iterator<Item = char> {
    let choices: &[char] = match character {
        'a' | 'A' | '0' | '1' | ' ' => &[],
        '2'..='9' => &['1', '0'],
        'B'..='Z' => &['a', 'A'],
        '!'..='~' | 'é' => &['a'],
        _ if character.is_ascii() => &['a', ' '],
        _ => &['a', ' ', 'é'],
    };
    choices.iter().copied()
}

/// Whether a number works seldom depends on its size alone, so halving it would soon be stuck.
/// Every round number below it is tried first.
fn smaller(number: u128) -> Vec<u128> {
    let powers = std::iter::successors(Some(1u128), |it| it.checked_mul(10))
        .take_while(|&it| it <= number / 10);
    let round = powers.flat_map(|power| (10..100u128).filter_map(move |it| it.checked_mul(power)));
    let steps = std::iter::successors(Some(number / 2), |it| Some(it / 2)).take_while(|&it| it > 0);
    let mut choices = Vec::from_iter((0..10).chain(round).chain(steps.map(|step| number - step)));
    choices.retain(|&it| it < number);
    choices.dedup();
    choices
}

/// Those that take fewer characters than `text` does.
fn rounder(number: f64, text: &str) -> impl Iterator<Item = f64> {
    let rounded = (0..16).filter_map(move |digits| format!("{number:.digits$e}").parse().ok());
    let length = if number.is_finite() { text.len() } else { usize::MAX };
    [0.0, 1.0, -1.0, 0.5]
        .into_iter()
        .chain(rounded)
        .filter(move |it: &f64| it.is_finite() && it.to_string().len() < length)
}
