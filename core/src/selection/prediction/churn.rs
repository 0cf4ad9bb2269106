//! How often each line of a file has changed.

use std::ops::Range;

/// For each of the lines, as the newest version numbers them, how many commits changed it. The log
/// holds the file's patches without context, newest first, each after a line that starts with `diff`.
pub fn changes_by_line(log: &str, lines: impl Iterator<Item = u32>) -> Vec<u64> {
    // Where each line stood at the time, until the commit that added it.
    let mut lines: Vec<(Option<u32>, u64)> = lines.map(|line| (Some(line), 0)).collect();
    for patch in log.split("\ndiff ") {
        let hunks: Vec<Hunk> = patch.lines().filter_map(Hunk::parse).collect();
        for (position, changes) in &mut lines {
            let Some(line) = *position else { continue };
            let before = &hunks[..hunks.partition_point(|hunk| hunk.new.start <= line)];
            let Some(Hunk { old, new }) = before.last() else { continue };
            *position = if new.contains(&line) {
                *changes += 1;
                old.clone().nth((line - new.start) as usize).or(old.clone().last())
            } else {
                Some(line - new.end + old.end)
            };
        }
    }
    lines.into_iter().map(|(_, changes)| changes).collect()
}

struct Hunk {
    old: Range<u32>,
    new: Range<u32>,
}

impl Hunk {
    /// Reads `@@ -start,count +start,count @@`. An empty range is named by the line before it.
    fn parse(line: &str) -> Option<Hunk> {
        let range = |text: &str| {
            let (start, count) = text.split_once(',').unwrap_or((text, "1"));
            let count: u32 = count.parse().ok()?;
            let start = start.parse::<u32>().ok()? + u32::from(count == 0);
            Some(start..start + count)
        };
        let (old, rest) = line.strip_prefix("@@ -")?.split_once(" +")?;
        Some(Hunk { old: range(old)?, new: range(rest.split(' ').next()?)? })
    }
}

#[cfg(test)]
mod tests {
    use super::changes_by_line;

    #[test]
    fn a_line_is_followed_back_through_insertions_and_deletions() {
        let log = "diff a\n@@ -0,0 +1,2 @@\n+x\n+y\n@@ -2 +3,0 @@\n-b\n\
                   diff a\n@@ -3 +3 @@ f()\n-c\n+C\n\
                   diff a\n@@ -0,0 +1,4 @@\n+a\n+b\n+c\n+d\n";
        assert_eq!(changes_by_line(log, 1..=5), [1, 1, 1, 2, 1]);
    }
}
