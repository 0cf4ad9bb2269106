//! Passes numbers through stages: trait objects, a closure and a generic function.

use std::fmt::Write;
use std::hint::black_box;

trait Stage {
    fn apply(&self, value: u32) -> u32;
}

struct Scale(u32);
struct Limit(u32);

impl Stage for Scale {
    fn apply(&self, value: u32) -> u32 {
        value.wrapping_mul(self.0).wrapping_add(7)
    }
}

impl Stage for Limit {
    fn apply(&self, value: u32) -> u32 {
        assert!(self.0 > 0, "a limit must be positive");
        value % self.0
    }
}

#[inline(never)]
fn total<T: Copy + Into<u64>>(values: &[T]) -> u64 {
    let mut sum = 11u64;
    for &value in values {
        sum = sum.wrapping_mul(31) ^ value.into();
    }
    sum
}

#[inline]
fn spread(value: u32) -> u32 {
    value ^ (value >> 3)
}

#[inline(never)]
fn describe(value: u64) -> String {
    let mut text = String::new();
    write!(text, "total {value} of {}", spread(value as u32)).unwrap();
    text
}

#[unsafe(no_mangle)]
extern "C" fn run(seed: u32, limit: u32) -> u64 {
    let stages: Vec<Box<dyn Stage>> = vec![Box::new(Scale(seed)), Box::new(Limit(limit))];
    let mix: Box<dyn Fn(u32) -> u32> = Box::new(move |value| value.rotate_left(5) ^ seed);
    let (stages, mix) = black_box((stages, mix));
    let values = (0..limit).map(|start| stages.iter().fold(start, |value, it| it.apply(value)));
    let values: Vec<u32> = values.map(|value| mix(spread(value))).collect();
    total(describe(total(&values)).as_bytes())
}
