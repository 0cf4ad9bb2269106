//! The end of the output of `augment --generate`.

use ripple_core::diff::Change;
use ripple_core::propagation::Verdict;
use ripple_core::report::{Generation, Unrevealed};

use super::{BOLD, WARNING, count, text};

/// `chosen` says how many tests were added.
pub fn summary(changes: &[Change], generation: &Generation, chosen: &str) -> String {
    let Generation { seed, runs, unrevealed, interrupted } = generation;
    let mut out = String::new();
    for Unrevealed { change: id, verdict } in unrevealed {
        let change = changes.iter().find(|change| change.id == *id);
        let place = change.map(|change| format!(" at {}", change.place)).unwrap_or_default();
        let farthest = match verdict {
            Verdict::Unreached => "no test reached it",
            Verdict::Executed => "tests executed it, but none was seen to infect",
            _ => "tests infected, but no output differed",
        };
        let line = text(&format!("change {id}{place}: {farthest}"));
        out += &format!("{WARNING}not revealed{WARNING:#}: {line}\n");
    }
    if !unrevealed.is_empty() {
        out += "That does not show that the builds are equivalent: more `--time` or other tests may yet find a difference.\n";
    }
    let search = match (runs, unrevealed.len(), changes.len()) {
        (_, _, 0) => "There is no change to search for".to_owned(),
        (0, 0, _) => "The suite already reveals every change".to_owned(),
        (_, left, all) => format!(
            "{} of {} revealed after {} with seed {seed}",
            all - left,
            count(all, "change"),
            count(*runs as usize, "run")
        ),
    };
    let interrupted = if *interrupted { "Interrupted. " } else { "" };
    out + &format!("{BOLD}{interrupted}{chosen}. {search}.{BOLD:#}\n")
}
