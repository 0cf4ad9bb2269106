//! The end of the output of `augment --generate`.

use ripple_core::propagation::Verdict;
use ripple_core::report::{AugmentReport, Generation, Unrevealed};

use super::{BOLD, WARNING, count, text};

const SURVIVORS_SHOWN: usize = 10;

/// `chosen` says how many tests were added.
pub fn summary(report: &AugmentReport, generation: &Generation, chosen: &str) -> String {
    let Generation { seed, runs, unrevealed, interrupted } = generation;
    let (changes, mut out) = (&report.changes, String::new());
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
    let survivors =
        Vec::from_iter(report.mutants.iter().filter(|it| it.is_open()).map(|it| &it.mutant));
    for mutant in survivors.iter().take(SURVIVORS_SHOWN) {
        let line =
            text(&format!("mutant {} at {}: {}", mutant.id, mutant.place, mutant.description));
        out += &format!("{WARNING}not caught{WARNING:#}: {line}\n");
    }
    if !unrevealed.is_empty() || !survivors.is_empty() {
        out += "That does not show that the builds are equivalent: more `--time` or other tests may yet find a difference.\n";
    }
    let search = match (runs, unrevealed.len(), changes.len()) {
        (_, _, 0) => "There is no change to search for".to_owned(),
        (0, 0, _) if report.unit_tests.iter().all(|it| it.old.is_none()) => {
            "The suite already reveals every change".to_owned()
        }
        (_, left, all) => format!(
            "{} of {} revealed after {} with seed {seed}",
            all - left,
            count(all, "change"),
            count(*runs as usize, "run")
        ),
    };
    let caught = match report.mutants.len() {
        0 => String::new(),
        all => format!(" {} of {} caught.", all - survivors.len(), count(all, "surviving mutant")),
    };
    let interrupted = if *interrupted { "Interrupted. " } else { "" };
    out + &format!("{BOLD}{interrupted}{chosen}. {search}.{caught}{BOLD:#}\n")
}
