//! Blind edits to a module's text, which has one instruction or definition on each line.

use fastrand::Rng;

/// The result is often invalid.
pub fn edit(lines: &[String], random: &mut Rng) -> Vec<String> {
    let mut lines = lines.to_vec();
    let (at, other) = (random.usize(1..lines.len()), random.usize(1..lines.len()));
    let stretch = at..lines.len().min(at + random.usize(1..=4));
    match random.u8(..8) {
        0 => drop(lines.drain(stretch)),
        1 => drop(lines.splice(at..at, lines[stretch].to_vec())),
        2 => drop(lines.splice(other..other, lines[stretch].to_vec())),
        3 => lines[stretch].rotate_left(1),
        4 => lines[at] = lines[other].clone(),
        5 => lines.insert(at, random.choice(INSERTIONS).unwrap().to_owned()),
        6 => change_digit(&mut lines[at], random),
        // Definitions are few, and would seldom be picked by chance.
        _ => {
            let definitions = lines.iter_mut().filter(|line| line.starts_with("  ("));
            change_digit(random.choice(definitions.collect::<Vec<_>>()).unwrap(), random)
        }
    }
    lines
}

const INSERTIONS: [&str; 6] =
    ["i32.eqz", "br 0", "return", "i32.const 1 br_if 0", "i64.const 1 i64.add", "f32.neg"];

fn change_digit(line: &mut String, random: &mut Rng) {
    let digits: Vec<_> =
        line.match_indices(|it: char| it.is_ascii_digit()).map(|it| it.0).collect();
    if let Some(at) = random.choice(digits) {
        line.replace_range(at..=at, &random.u8(..4).to_string());
    }
}
