//! Remembers the results of operations on labels of any kind.

use rustc_hash::FxHashMap;

const RECENT: usize = 1 << 12;

pub struct Memo<L> {
    /// Answers most questions with one comparison.
    recent: Box<[(u64, u32, L); RECENT]>,
    all: FxHashMap<(u64, u32), L>,
}

impl<L: Copy + Default> Default for Memo<L> {
    fn default() -> Memo<L> {
        Memo { recent: Box::new([(0, 0, L::default()); RECENT]), all: FxHashMap::default() }
    }
}

impl<L: Copy + Default> Memo<L> {
    pub fn clear(&mut self) {
        for ((arguments, operation), _) in self.all.drain() {
            self.recent[Self::index(operation, arguments)] = (0, 0, L::default());
        }
    }

    pub fn size(&self) -> usize {
        self.all.len()
    }

    /// Operations count from 1.
    #[inline(always)]
    pub fn get_recent(&self, operation: u32, arguments: u64) -> Option<L> {
        let (found_arguments, found_operation, result) =
            self.recent[Self::index(operation, arguments)];
        (found_arguments == arguments && found_operation == operation).then_some(result)
    }

    pub fn get(&mut self, operation: u32, arguments: u64) -> Option<L> {
        let result = *self.all.get(&(arguments, operation))?;
        self.recent[Self::index(operation, arguments)] = (arguments, operation, result);
        Some(result)
    }

    pub fn put(&mut self, operation: u32, arguments: u64, result: L) {
        self.all.insert((arguments, operation), result);
    }

    #[inline(always)]
    fn index(operation: u32, arguments: u64) -> usize {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        ((arguments ^ u64::from(operation) << 24).wrapping_mul(GOLDEN_RATIO)
            >> (64 - RECENT.ilog2())) as usize
    }
}
