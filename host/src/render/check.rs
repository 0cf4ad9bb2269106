//! The output of `check`.

use std::collections::BTreeMap;

use annotate_snippets::Level;
use ripple_core::Side;
use ripple_core::propagation::{
    CheckReport, CheckedChange, CheckedTest, Gate, Mark, Tally, Verdict,
};
use ripple_core::suite::outputs::Ending;

use super::{BOLD, ERROR, Sources, WARNING, changes, count, limit_advice, notes, text};

const BROKEN: &str = "broken";
pub(super) const OUT_OF_BUDGET: &str =
    "tracking ran out of its budget, so a verdict may be too low; `--track-steps all` lifts it";
const NAMES_SHOWN: usize = 5;

/// `explain` is the command that explains a test of the same builds, up to the test's name.
pub fn check(
    report: &CheckReport,
    gate: Gate,
    sources: &Sources<'_>,
    explain: Option<&[String]>,
) -> String {
    let (broken, others): (Vec<_>, Vec<_>) = warnings(report).partition(|it| it.kind == BROKEN);
    let mut out: String = broken.iter().map(|warning| warning.render() + "\n").collect();
    out += &changes::changes(report, gate, sources, explain);
    out += &notes(report.notes.iter().chain(&sources.notes()));
    out.extend(others.iter().map(Warning::render));
    let endings = report.tests.iter().filter_map(|test| test.endings.as_ref());
    out += &limit_advice(endings.flat_map(|it| [&it.old, &it.new]));
    out += &changes::fine(report, gate, sources);
    out + &format!("{BOLD}{}{BOLD:#}\n", summary(report))
}

pub(super) fn level(verdict: Verdict) -> Level<'static> {
    let level = match verdict {
        Verdict::Revealed => Level::NOTE,
        Verdict::Infected | Verdict::Executed => Level::WARNING,
        Verdict::Unreached => Level::ERROR,
    };
    level.with_name(verdict.to_string())
}

pub(super) fn describe(Tally { executed, infected, revealed, unconfirmed }: Tally) -> String {
    let number = |number: u32| if number == 0 { "none".to_owned() } else { number.to_string() };
    let reached = count(executed as usize, "test");
    match (executed, infected) {
        (0, _) => "reached by no test".to_owned(),
        (_, 0) => format!("reached by {reached}, infects none"),
        _ if unconfirmed > 0 => format!(
            "reached by {reached}, infects {infected}, revealed by {} and perhaps by {unconfirmed} that no experiment could check",
            number(revealed)
        ),
        _ => format!("reached by {reached}, infects {infected}, revealed by {}", number(revealed)),
    }
}

/// Something that holds for some of the tests, and that the reader should know.
pub(super) struct Warning {
    pub is_serious: bool,
    pub kind: &'static str,
    /// Completes the sentence "In these tests, …".
    pub what: &'static str,
    pub tests: Vec<String>,
}

impl Warning {
    fn render(&self) -> String {
        let Warning { is_serious, kind, what, tests } = self;
        let style = if *is_serious { ERROR } else { WARNING };
        let mut out =
            format!("{style}{kind}{style:#}: in {}, {what}\n", count(tests.len(), "test"));
        out.extend(tests.iter().take(NAMES_SHOWN).map(|test| format!("  {}\n", text(test))));
        if tests.len() > NAMES_SHOWN {
            out += &format!("  and {} more\n", tests.len() - NAMES_SHOWN);
        }
        out
    }
}

pub(super) fn warnings(report: &CheckReport) -> impl Iterator<Item = Warning> {
    let list = |is_serious, kind, what, detail: &dyn Fn(&CheckedTest) -> Option<String>| {
        let named = |test: &CheckedTest| Some(format!("`{}`{}", test.name, detail(test)?));
        Warning { is_serious, kind, what, tests: report.tests.iter().filter_map(named).collect() }
    };
    let ending = |test: &CheckedTest, side, holds: fn(&Ending) -> bool| {
        let ending = Some(&test.endings.as_ref()?[side]).filter(|ending| holds(ending))?;
        Some(format!(", {ending}"))
    };
    let may_be_too_low = report.changes.iter().any(|it| {
        it.verdict < Verdict::Revealed && it.accepted.is_none() && it.change.why.is_none()
    });
    let marked = |mark| move |test: &CheckedTest| (test.mark == Some(mark)).then(String::new);
    let only_in = |side| {
        move |test: &CheckedTest| {
            let failure = ending(test, side, |ending| *ending != Ending::SUCCESS);
            (test.only_in == Some(side)).then(|| failure.unwrap_or_default())
        }
    };
    let stopped = |side, is_incomplete| {
        move |test: &CheckedTest| {
            ending(test, side, Ending::is_cut_short)
                .filter(|_| test.incomplete == is_incomplete && (is_incomplete || test.differs))
        }
    };
    let why = |test: &CheckedTest| test.failure.as_ref().map(|it| format!(": {it}"));
    let left_out = report.left_out.iter().map(|it| format!("`{}`: {}", it.name, it.reason));
    [
        list(true, BROKEN, "the old build passes and the new one fails", &|test| {
            why(test).filter(|_| test.broken)
        }),
        Warning {
            is_serious: false,
            kind: "left out",
            what: match report.changes.iter().any(|it| it.verdict == Verdict::Unreached) {
                true => "there is no result, so what is unreached here may be tested natively",
                false => "there is no result",
            },
            tests: left_out.collect(),
        },
        list(false, "removed", "only the old build has the test", &only_in(Side::Old)),
        list(false, "failing", "both builds fail, perhaps before they reach a change", &|test| {
            test.fails_on_both.then(|| why(test).unwrap_or_default())
        }),
        list(false, "added", "only the new build has the test", &only_in(Side::New)),
        list(
            false,
            "warning",
            "only the old build was cut short, which is a difference",
            &stopped(Side::Old, false),
        ),
        list(
            false,
            "warning",
            "only the new build was cut short, which is a difference",
            &stopped(Side::New, false),
        ),
        list(false, "partial", OUT_OF_BUDGET, &|test| {
            (test.partly_tracked && may_be_too_low).then(String::new)
        }),
        list(
            false,
            "layout",
            "an output differs only because addresses or source positions moved",
            &marked(Mark::Layout),
        ),
        list(
            true,
            "unexplained",
            "outputs differ and no change reached them. This is a bug in wasm-ripple",
            &marked(Mark::Unexplained),
        ),
        list(true, "incomplete", "both builds were cut short", &stopped(Side::New, true)),
    ]
    .into_iter()
    .filter(|warning| !warning.tests.is_empty())
}

/// Such as `3 changes: 1 revealed, 2 unreached`.
pub(super) fn tallied<'a>(changes: impl IntoIterator<Item = &'a CheckedChange>) -> String {
    let mut numbers = BTreeMap::<Verdict, usize>::new();
    changes.into_iter().for_each(|change| *numbers.entry(change.verdict).or_default() += 1);
    let tallies = numbers.iter().rev().map(|(verdict, number)| format!("{number} {verdict}"));
    match numbers.values().sum() {
        0 => "No changes".to_owned(),
        all => format!("{}: {}", count(all, "change"), Vec::from_iter(tallies).join(", ")),
    }
}

pub(super) fn summary(report: &CheckReport) -> String {
    let changes = tallied(&report.changes);
    let differing = report.tests.iter().filter(|test| test.differs).count();
    let interrupted = if report.interrupted { " Interrupted before the other tests." } else { "" };
    let shard = report.shard.as_ref().map(|shard| format!("Shard {shard}. ")).unwrap_or_default();
    let broken = Some(report.tests.iter().filter(|test| test.broken).count()).filter(|&it| it > 0);
    let broken = broken.map(|it| format!(" {}.", count(it, "broken test"))).unwrap_or_default();
    let mutants = super::mutants::summary(report);
    // `mutate` compares no builds.
    let compared = (mutants.is_none() || !report.tests.is_empty() || !report.changes.is_empty())
        .then(|| {
            format!(
                "{changes}. Outputs differ in {differing} of {}.{broken}",
                count(report.tests.len(), "test")
            )
        });
    format!("{shard}{}{interrupted}", Vec::from_iter(compared.into_iter().chain(mutants)).join(" "))
}
