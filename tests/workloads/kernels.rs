//! Three kernels to time. A benchmark edits one of the knobs below to make the new build.

use std::hash::{DefaultHasher, Hash, Hasher};

/// Changes every value, and no decision.
#[inline(never)]
fn salt(rounds: u32) -> u32 {
    rounds % 2 + 101
}

/// Changes the data that decisions are made on.
#[inline(never)]
fn seed(rounds: u32) -> u32 {
    rounds.wrapping_add(202)
}

/// Makes a difference that is soon divided away.
#[inline(never)]
fn early(rounds: u32) -> u32 {
    std::hint::black_box(rounds % 2 + 303)
}

/// Runs once, at the end.
#[inline(never)]
fn late(sum: u32) -> u32 {
    sum.wrapping_add(404)
}

#[unsafe(no_mangle)]
pub fn unused(value: u32) -> u32 {
    value.wrapping_add(505)
}

struct Random(u32);

impl Random {
    fn next(&mut self) -> u32 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 17;
        self.0 ^= self.0 << 5;
        self.0
    }
}

#[unsafe(no_mangle)]
pub fn parse(rounds: u32) -> u32 {
    let (mut random, shift, mut sum) = (Random(seed(rounds)), salt(rounds), early(rounds) / 1000);
    for _ in 0..rounds {
        let mut text = String::new();
        for field in 1..=400 {
            for _ in 0..=random.next() % 7 {
                text.push(char::from(b'0' + ((random.next() % 100 + shift) % 10) as u8));
            }
            text.push_str(if field % 8 == 0 { "\n" } else { ", " });
        }
        for field in text.lines().flat_map(|line| line.split(',')) {
            sum = sum.wrapping_mul(31).wrapping_add(field.trim().parse().unwrap_or(0));
        }
    }
    late(sum)
}

#[unsafe(no_mangle)]
pub fn sort(rounds: u32) -> u32 {
    let (mut random, shift) = (Random(seed(rounds)), salt(rounds));
    let mut hasher = DefaultHasher::new();
    (early(rounds) / 1000).hash(&mut hasher);
    for _ in 0..rounds {
        let mut items: Vec<u32> = (0..1000).map(|_| random.next() / 2 + shift).collect();
        items.sort();
        items.hash(&mut hasher);
    }
    late(hasher.finish() as u32)
}

#[unsafe(no_mangle)]
pub fn floats(rounds: u32) -> u32 {
    const SIDE: usize = 48;
    let (mut random, sum) = (Random(seed(rounds)), early(rounds) / 1000);
    let offset = f64::from(salt(rounds)) / 1e3;
    let mut heat: Vec<f64> =
        (0..SIDE * SIDE).map(|_| f64::from(random.next() % 100) + offset).collect();
    let mut total = 0.0;
    for _ in 0..rounds {
        for cell in SIDE..SIDE * (SIDE - 1) {
            let around = heat[cell - 1] + heat[cell + 1] + heat[cell - SIDE] + heat[cell + SIDE];
            if heat[cell] > 49.5 {
                total += (around / 4.0 - heat[cell]).abs().sqrt() * heat[cell];
            }
            total += around * 0.25;
        }
        heat.rotate_left(1);
    }
    late(sum + (total % 1e9) as u32)
}
