//! A quick hash that has 64 bits, and the same ones, on every target.
//!
//! Fx has only 32 on wasm32, where the npm package must give the same answers as the command.

use std::hash::{Hash, Hasher};

/// 2^64 divided by the golden ratio.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

pub fn digest_of(value: impl Hash) -> u64 {
    let mut digest = Digest(SPREAD);
    value.hash(&mut digest);
    digest.0
}

struct Digest(u64);

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(8) {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            self.write_u64(u64::from_le_bytes(word));
        }
    }

    fn write_u64(&mut self, word: u64) {
        let mixed = (self.0 ^ word).wrapping_mul(SPREAD);
        self.0 = (mixed ^ (mixed >> 32)).wrapping_add(1).wrapping_mul(SPREAD);
    }

    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }

    fn write_isize(&mut self, word: isize) {
        self.write_u64(word as i64 as u64);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
