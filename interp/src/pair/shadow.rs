//! A label for each cell of one side's state, allocated a page at a time. The default label is none.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::sandbox::Space;

const PAGE: usize = 1 << 10;
const SWEPT_PAGES: usize = 32;
/// These take 128 MiB. A further page has one label for all its cells: the latest that any was given.
const EXACT_PAGES: usize = 1 << 15;

#[derive(Default)]
pub struct Shadows<L> {
    pub registers: Vec<L>,
    pub first_memory: Shadow<L>,
    pub globals: Shadow<L>,
    others: FxHashMap<Space, Shadow<L>>,
}

impl<L: Copy + Default + PartialEq> Shadows<L> {
    /// Leaves the registers alone.
    pub fn clear(&mut self) {
        self.first_memory.clear();
        self.globals.clear();
        self.others.clear();
    }

    /// Whether nothing outside the registers has had a label yet.
    pub fn is_blank(&self) -> bool {
        self.first_memory.is_blank() && self.globals.is_blank() && self.others.is_empty()
    }

    pub fn labels(&self) -> impl Iterator<Item = L> {
        let shadows = [&self.first_memory, &self.globals].into_iter().chain(self.others.values());
        let labels = shadows.flat_map(|it| it.pages.as_flattened().iter().chain(&it.coarse_pages));
        labels.chain(&self.registers).copied()
    }

    pub fn has_table_labels(&self) -> bool {
        self.others.keys().any(|space| matches!(space, Space::Table(_)))
    }

    /// The stretches of a range that have one label each, leaving out those with none.
    pub fn runs(&self, space: Space, cells: Range<u64>) -> Vec<(Range<u64>, L)> {
        match space {
            Space::Registers => {
                let runs = cells.map(|cell| (cell..cell + 1, self.registers[cell as usize]));
                runs.filter(|&(_, label)| label != L::default()).collect()
            }
            Space::Memory(0) => self.first_memory.runs(cells),
            Space::Globals => self.globals.runs(cells),
            _ => self.others.get(&space).map(|shadow| shadow.runs(cells)).unwrap_or_default(),
        }
    }

    pub fn fill(&mut self, space: Space, cells: Range<u64>, label: L) {
        match space {
            Space::Registers => {
                self.registers[cells.start as usize..cells.end as usize].fill(label)
            }
            Space::Memory(0) => self.first_memory.fill(cells, label),
            Space::Globals => self.globals.fill(cells, label),
            _ if label == L::default() && !self.others.contains_key(&space) => {}
            _ => self.others.entry(space).or_default().fill(cells, label),
        }
    }
}

#[derive(Default)]
pub struct Shadow<L> {
    /// For each page, one more than its index in `pages`, or zero if it has no labels.
    directory: Vec<u32>,
    pages: Vec<[L; PAGE]>,
    /// Their indices go on from where `pages` must end.
    coarse_pages: Vec<L>,
}

impl<L: Copy + Default + PartialEq> Shadow<L> {
    fn clear(&mut self) {
        self.directory.clear();
        self.pages.clear();
        self.coarse_pages.clear();
    }

    #[inline(always)]
    pub fn is_blank(&self) -> bool {
        self.directory.is_empty()
    }

    /// Becomes blank again if every label has been overwritten. It looks only at a small shadow.
    pub fn sweep(&mut self) {
        if self.pages.len() <= SWEPT_PAGES
            && self.pages.iter().all(|page| *page == [L::default(); PAGE])
        {
            self.clear();
        }
    }

    /// The label that `N` cells share, if they share one and lie in one page.
    #[inline(always)]
    pub fn get<const N: usize>(&self, start: u64) -> Option<L> {
        let within = start as usize % PAGE;
        if within > PAGE - N {
            return None;
        }
        let index = self.page_index(start);
        let Some(page) = self.pages.get(index) else { return Some(self.coarse_label(index)) };
        let labels = &page[within..within + N];
        Some(labels[0]).filter(|&first| *labels == [first; N])
    }

    #[inline(always)]
    pub fn set<const N: usize>(&mut self, start: u64, label: L) {
        let (within, index) = (start as usize % PAGE, self.page_index(start));
        match self.pages.get_mut(index) {
            Some(page) if within <= PAGE - N => page[within..within + N].fill(label),
            None if within <= PAGE - N && label == L::default() => {}
            _ => self.fill(start..start + N as u64, label),
        }
    }

    #[inline(always)]
    fn coarse_label(&self, index: usize) -> L {
        self.coarse_pages.get(index.wrapping_sub(EXACT_PAGES)).copied().unwrap_or_default()
    }

    /// Out of range for a page that has no labels.
    #[inline(always)]
    fn page_index(&self, cell: u64) -> usize {
        self.directory
            .get((cell / PAGE as u64) as usize)
            .map_or(0, |&entry| entry as usize)
            .wrapping_sub(1)
    }

    pub fn runs(&self, cells: Range<u64>) -> Vec<(Range<u64>, L)> {
        let mut runs: Vec<(Range<u64>, L)> = Vec::new();
        let end = cells.end.min(self.end());
        for (mut start, within) in by_page(cells.start..end) {
            let index = self.page_index(start);
            let mut add = |len: usize, label: L| {
                let end = start + len as u64;
                match runs.last_mut() {
                    _ if label == L::default() => {}
                    Some((last, had)) if last.end == start && *had == label => last.end = end,
                    _ => runs.push((start..end, label)),
                }
                start = end;
            };
            match self.pages.get(index) {
                Some(page) => page[within].chunk_by(L::eq).for_each(|it| add(it.len(), it[0])),
                None => add(within.len(), self.coarse_label(index)),
            }
        }
        runs
    }

    pub fn erase(&mut self, cells: Range<u64>) {
        self.fill(cells.start..cells.end.min(self.end()), L::default());
    }

    /// No cell from here on has a label.
    fn end(&self) -> u64 {
        self.directory.len() as u64 * PAGE as u64
    }

    #[inline(never)]
    pub fn fill(&mut self, cells: Range<u64>, label: L) {
        for (start, within) in by_page(cells) {
            if self.page_index(start) == usize::MAX && label != L::default() {
                let number = (start / PAGE as u64) as usize;
                self.directory.resize(self.directory.len().max(number + 1), 0);
                match self.pages.len() {
                    EXACT_PAGES => self.coarse_pages.push(L::default()),
                    _ => self.pages.push([L::default(); PAGE]),
                }
                self.directory[number] = (self.pages.len() + self.coarse_pages.len()) as u32;
            }
            let index = self.page_index(start);
            if let Some(page) = self.pages.get_mut(index) {
                page[within].fill(label);
            } else if let Some(page) = self.coarse_pages.get_mut(index.wrapping_sub(EXACT_PAGES))
                && (label != L::default() || within.len() == PAGE)
            {
                *page = label;
            }
        }
    }
}

/// Splits a range at page boundaries: each part's first cell, and its place within its page.
fn by_page(mut cells: Range<u64>) -> impl Iterator<Item = (u64, Range<usize>)> {
    std::iter::from_fn(move || {
        let (start, within) = (cells.start, cells.start as usize % PAGE);
        let len = cells.end.saturating_sub(start).min((PAGE - within) as u64);
        cells.start += len;
        (len > 0).then(|| (start, within..within + len as usize))
    })
}
