//! Which changes need a reviewer's attention, and in what order. Every format follows this.

use ripple_core::Side;
use ripple_core::diff::{Change, Lines, Why};
use ripple_core::propagation::{CheckReport, CheckedChange, Gate, Verdict};

/// How many lines may lie between two changes that are shown as one.
const GAP_LINES: u32 = 2;

pub struct Review<'a> {
    /// The most pressing first.
    pub open: Vec<Finding<'a>>,
    pub fine: Vec<Finding<'a>>,
}

/// Neighbouring changes of which there is the same to say.
pub struct Finding<'a> {
    pub changes: Vec<&'a CheckedChange>,
}

impl<'a> Review<'a> {
    pub fn new(report: &'a CheckReport, gate: Gate) -> Review<'a> {
        let mut review = Review { open: Vec::new(), fine: Vec::new() };
        for checked in &report.changes {
            let list =
                if is_open(report, gate, checked) { &mut review.open } else { &mut review.fine };
            match list.last_mut().filter(|it| it.goes_on_with(checked)) {
                Some(finding) => finding.changes.push(checked),
                None => list.push(Finding { changes: vec![checked] }),
            }
        }
        review.open.sort_by_key(|it| (!gate.refuses_change(it.first()), it.first().verdict));
        review
    }
}

fn is_open(report: &CheckReport, gate: Gate, checked: &CheckedChange) -> bool {
    match checked.verdict {
        _ if checked.accepted.is_some() => false,
        _ if gate.refuses_change(checked) => true,
        // After a refactoring, it is the revealed changes that need a look.
        verdict if gate.expect_same => verdict == Verdict::Revealed,
        Verdict::Unreached | Verdict::Infected => true,
        Verdict::Executed => !is_cleared_by_mutants(report, checked),
        Verdict::Revealed => checked.is_unconfirmed(),
    }
}

/// No test can reveal a refactoring, but tests that catch every slip in it do check it. Added code
/// has no old version to differ from, so there nothing but a survivor is a finding.
fn is_cleared_by_mutants(report: &CheckReport, checked: &CheckedChange) -> bool {
    let Some(lines) = checked.change.current_lines() else { return false };
    let mut mutants = report.mutants().iter().filter(|it| {
        let place = &it.mutant.place;
        place.line.is_some_and(|it| lines.numbers().contains(&it))
            && place.file == checked.change.place.file
    });
    let Change { place, replaces, end_line, .. } = &checked.change;
    let is_added = place.side == Side::New && replaces.is_none() && end_line.is_some();
    let has_been_tried = mutants.clone().next().is_some() || (is_added && report.mutants.is_some());
    has_been_tried && mutants.all(|it| !it.is_open())
}

impl<'a> Finding<'a> {
    pub fn first(&self) -> &'a CheckedChange {
        self.changes[0]
    }

    /// On the side of its changes' places.
    pub fn lines(&self) -> Option<Lines> {
        self.changes.iter().filter_map(|it| it.change.lines()).reduce(Lines::with)
    }

    pub fn current_lines(&self) -> Option<Lines> {
        self.changes.iter().filter_map(|it| it.change.current_lines()).reduce(Lines::with)
    }

    fn goes_on_with(&self, next: &CheckedChange) -> bool {
        let [last, this] = [self.changes[self.changes.len() - 1], next]
            .map(|it| (it.change.why, &it.change.condition, &it.change.place.file, &it.accepted));
        // All that lies under one condition needs the same done.
        if last == this
            && next.change.why == Some(Why::NotBuilt)
            && self.first().change.place.side == next.change.place.side
        {
            return true;
        }
        let [last, this] = [self.changes[self.changes.len() - 1], next].map(|it| {
            let (change, place) = (&it.change, &it.change.place);
            (
                it.verdict,
                it.tally,
                &it.accepted,
                change.why,
                &change.condition,
                &place.file,
                &place.function,
                place.side,
            )
        });
        // Only a source diff says where a change ends.
        let end = self.changes[self.changes.len() - 1].change.end_line;
        last == this
            && end
                .zip(next.change.place.line)
                .is_some_and(|(end, line)| line <= end + GAP_LINES + 1)
    }
}

/// Why no test could reach a change, and what would help.
pub fn absence(checked: &CheckedChange) -> Option<String> {
    let condition = checked.change.condition.as_deref().unwrap_or_default();
    let feature = condition.strip_prefix("cfg(feature = \"").and_then(|it| it.strip_suffix("\")"));
    Some(match (checked.change.why?, feature) {
        (Why::NotLinked, _) => "not linked: no test uses it".to_owned(),
        (Why::NotBuilt, Some(feature)) => {
            format!("not built: the feature `{feature}` is off; `--features {feature}` builds it")
        }
        (Why::NotBuilt, None) => format!(
            "not built: these builds have no code from under `{condition}`; build with it, or test it natively and accept it in ripple.toml"
        ),
    })
}
