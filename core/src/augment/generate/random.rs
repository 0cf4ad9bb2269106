//! Random choices that are the same in the native command and in the npm package.

use std::ops::{Deref, DerefMut};

use fastrand::Rng;

/// [`Rng`] draws a `usize` as wide as the target's, so positions must come from the methods here.
pub struct Random(pub Rng);

impl Random {
    pub fn below(&mut self, count: usize) -> usize {
        self.0.u32(..count as u32) as usize
    }

    pub fn pick<Items>(&mut self, items: Items) -> Option<Items::Item>
    where
        Items: IntoIterator<IntoIter: ExactSizeIterator>,
    {
        let mut items = items.into_iter();
        items.nth(self.below(items.len().max(1)))
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.0.u32(..count) == 0
    }
}

impl Deref for Random {
    type Target = Rng;

    fn deref(&self) -> &Rng {
        &self.0
    }
}

impl DerefMut for Random {
    fn deref_mut(&mut self) -> &mut Rng {
        &mut self.0
    }
}
