//! The old build and the new one.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub enum Side {
    Old,
    #[default]
    New,
}

impl Side {
    pub const BOTH: [Side; 2] = [Side::Old, Side::New];

    pub fn other(self) -> Side {
        match self {
            Side::Old => Side::New,
            Side::New => Side::Old,
        }
    }
}

/// One value for each build.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct Both<T> {
    pub old: T,
    pub new: T,
}

impl<T> Both<T> {
    #[inline(always)]
    pub fn from_fn(mut make: impl FnMut(Side) -> T) -> Self {
        Both { old: make(Side::Old), new: make(Side::New) }
    }

    pub fn try_from_fn<E>(mut make: impl FnMut(Side) -> Result<T, E>) -> Result<Self, E> {
        Ok(Both { old: make(Side::Old)?, new: make(Side::New)? })
    }

    #[inline(always)]
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Both<U> {
        Both { old: convert(self.old), new: convert(self.new) }
    }

    #[inline(always)]
    pub fn as_ref(&self) -> Both<&T> {
        Both { old: &self.old, new: &self.new }
    }

    #[inline(always)]
    pub fn as_mut(&mut self) -> Both<&mut T> {
        Both { old: &mut self.old, new: &mut self.new }
    }

    #[inline(always)]
    pub fn agree(&self) -> bool
    where
        T: PartialEq,
    {
        self.old == self.new
    }
}

impl<T> Both<Option<T>> {
    pub fn only(side: Side, value: T) -> Self {
        let mut both = Both { old: None, new: None };
        both[side] = Some(value);
        both
    }

    /// The sides that have a value.
    pub fn iter(&self) -> impl Iterator<Item = (Side, &T)> {
        Side::BOTH.into_iter().filter_map(|side| Some((side, self[side].as_ref()?)))
    }

    pub fn transpose(self) -> Option<Both<T>> {
        Some(Both { old: self.old?, new: self.new? })
    }
}

impl<T> Index<Side> for Both<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, side: Side) -> &T {
        match side {
            Side::Old => &self.old,
            Side::New => &self.new,
        }
    }
}

impl<T> IndexMut<Side> for Both<T> {
    #[inline(always)]
    fn index_mut(&mut self, side: Side) -> &mut T {
        match side {
            Side::Old => &mut self.old,
            Side::New => &mut self.new,
        }
    }
}
