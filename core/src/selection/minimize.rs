//! A near-minimal set cover. The least one is NP-hard to find, and the greedy one is close.

use std::cmp::Reverse;

use crate::selection::coverage::RowId;

/// Picks rows so that each column that has any rows has a picked one, and no picked row is spare.
/// Each column is sorted.
pub fn cover(columns: &[Vec<RowId>], row_count: usize) -> Vec<RowId> {
    let mut gains = vec![0u32; row_count];
    columns.iter().flatten().for_each(|&row| gains[row as usize] += 1);
    let mut is_covered = vec![false; columns.len()];
    let mut picked: Vec<(RowId, Vec<usize>)> = Vec::new();
    while let Some((row, _)) =
        (0..).zip(&gains).filter(|(_, gain)| **gain > 0).min_by_key(|(_, gain)| Reverse(**gain))
    {
        let held: Vec<usize> =
            (0..columns.len()).filter(|&it| columns[it].binary_search(&row).is_ok()).collect();
        for &column in &held {
            if !std::mem::replace(&mut is_covered[column], true) {
                columns[column].iter().for_each(|&row| gains[row as usize] -= 1);
            }
        }
        picked.push((row, held));
    }

    // Later picks may together cover all that an early one did.
    let mut holders = vec![0u32; columns.len()];
    picked.iter().flat_map(|(_, held)| held).for_each(|&column| holders[column] += 1);
    picked.retain(|(_, held)| {
        let is_spare = held.iter().all(|&column| holders[column] > 1);
        held.iter().for_each(|&column| holders[column] -= u32::from(is_spare));
        !is_spare
    });
    picked.into_iter().map(|(row, _)| row).collect()
}

#[cfg(test)]
mod tests {
    use super::cover;

    #[test]
    fn the_greedy_first_pick_is_dropped_once_it_is_spare() {
        let columns = [vec![1], vec![0, 1], vec![0, 1], vec![0, 2], vec![0, 2], vec![2], vec![]];
        assert_eq!(cover(&columns, 3), [1, 2]);
    }
}
