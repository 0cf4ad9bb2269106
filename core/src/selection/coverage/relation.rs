//! Which tests have which marks. Tests are much alike, so each distinct row is kept once, as a list
//! of words that are themselves kept once.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::instrument::probes::{Marks, Word};

pub type RowId = u32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Relation {
    words: Vec<Word>,
    /// Positions in `words`.
    rows: Vec<Vec<u32>>,
}

#[derive(Default)]
pub struct RelationBuilder {
    words: Vec<Word>,
    word_ids: FxHashMap<Word, u32>,
    row_ids: FxHashMap<Vec<u32>, RowId>,
}

/// The relation by mark.
pub struct Columns(FxHashMap<u32, Vec<(Word, Vec<RowId>)>>);

impl RelationBuilder {
    pub fn add(&mut self, marks: &Marks) -> RowId {
        let row = marks.0.iter().map(|&word| match self.word_ids.entry(word) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                self.words.push(word);
                *new.insert(self.words.len() as u32 - 1)
            }
        });
        let (row, next) = (row.collect(), self.row_ids.len() as RowId);
        *self.row_ids.entry(row).or_insert(next)
    }

    pub fn finish(self) -> Relation {
        let mut rows = vec![Vec::new(); self.row_ids.len()];
        self.row_ids.into_iter().for_each(|(row, id)| rows[id as usize] = row);
        Relation { words: self.words, rows }
    }
}

impl Relation {
    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    pub fn row(&self, row: RowId) -> Marks {
        Marks(self.words_of(row).collect())
    }

    pub fn words_of(&self, row: RowId) -> impl Iterator<Item = Word> {
        self.rows[row as usize].iter().map(|&word| self.words[word as usize])
    }

    /// Every mark that some row has, perhaps more than once.
    pub fn marks(&self) -> impl Iterator<Item = u32> {
        self.words.iter().flat_map(|word| word.iter())
    }

    /// For each row, the values of its marks combined. Each word is looked into only once.
    pub fn fold_rows<T: Copy + Default>(
        &self,
        value: impl Fn(u32) -> T,
        combine: impl Fn(T, T) -> T,
    ) -> Vec<T> {
        let of_word = |word: &Word| word.iter().map(&value).fold(T::default(), &combine);
        let words: Vec<T> = self.words.iter().map(of_word).collect();
        let of_row =
            |row: &Vec<u32>| row.iter().map(|&it| words[it as usize]).fold(T::default(), &combine);
        self.rows.iter().map(of_row).collect()
    }

    pub fn columns(&self) -> Columns {
        let mut holders = vec![Vec::new(); self.words.len()];
        for (id, row) in (0..).zip(&self.rows) {
            row.iter().for_each(|&word| holders[word as usize].push(id));
        }
        let mut columns = FxHashMap::<u32, Vec<_>>::default();
        for (&word, rows) in self.words.iter().zip(holders) {
            columns.entry(word.index).or_default().push((word, rows));
        }
        Columns(columns)
    }

    pub(super) fn is_within(&self, mark_count: u32) -> bool {
        self.words.iter().all(|word| word.index < mark_count.div_ceil(64))
            && self.marks().all(|mark| mark < mark_count)
            && self.rows.iter().flatten().all(|&word| (word as usize) < self.words.len())
    }
}

impl Columns {
    /// The rows that have any of the marks, in ascending order.
    pub fn rows_with(&self, marks: Range<u32>) -> Vec<RowId> {
        let indices = marks.start / 64..marks.end.div_ceil(64);
        let words = indices.filter_map(|index| self.0.get(&index)).flatten();
        let words = words.filter(|(word, _)| word.iter().any(|mark| marks.contains(&mark)));
        let mut rows: Vec<RowId> = words.flat_map(|(_, rows)| rows).copied().collect();
        // This sort merges the runs that are already in order.
        rows.sort();
        rows.dedup();
        rows
    }
}
