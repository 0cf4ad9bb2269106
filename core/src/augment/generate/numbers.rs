//! Mutations of one number.

use super::dictionary::Dictionary;
use super::random::Random;

pub struct Mutator<'a> {
    pub random: &'a mut Random,
    pub dictionary: &'a Dictionary,
}

impl Mutator<'_> {
    /// A number near a known one, or near one that the program compares with.
    pub fn number(&mut self, known: i64) -> i64 {
        let random = &mut *self.random;
        let nudge = random.pick([0, 0, 1, -1]).unwrap_or(0);
        match random.u32(..12) {
            kind @ 0..4
                if let Some(it) = random.pick(&self.dictionary.numbers[kind as usize / 3]) =>
            {
                it.wrapping_add(nudge)
            }
            4 => known.wrapping_add(random.i64(-16..=16)),
            5 => [known.wrapping_mul(2), known / 2, known.wrapping_mul(10)][random.below(3)],
            6 => (1i64 << random.u32(..64)).wrapping_add(nudge),
            7 => known ^ (1 << random.u32(..32)),
            8 | 9 => {
                let bits = random.u32(1..8);
                random.i64(0..1 << bits)
            }
            _ => known.wrapping_add(random.i64(-2..=2)),
        }
    }

    pub fn float(&mut self, known: f64) -> f64 {
        const SPECIAL: [f64; 5] = [0.0, -0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
        let scale = f64::from(1u32 << self.random.u32(..24));
        match self.random.u32(..10) {
            0 => SPECIAL[self.random.below(SPECIAL.len())],
            1 => -known,
            2 | 3 => known + (self.random.f64() - 0.5) / scale,
            4 => known * (0.5 + self.random.f64()),
            5 => {
                self.number((known * 100.0) as i64) as f64
                    / [2.0, 10.0, 100.0][self.random.below(3)]
            }
            6 => (self.random.f64() - 0.5) * 10f64.powi(self.random.i32(-20..=20)),
            _ => self.number(known as i64) as f64,
        }
    }
}
