//! What a scenario's command must do, and how what it did falls short.

use std::path::Path;

use anyhow::{Result, bail};
use regex_lite::Regex;
use ripple_core::Side;
use ripple_tests::command::Finished;
use serde_json::Value;

use crate::scenario::{Line, Mark, Scenario};

/// From the weakest to the strongest.
const VERDICTS: [&str; 4] = ["unreached", "executed", "infected", "revealed"];

pub enum Expectation {
    Status(Vec<usize>),
    Says(Regex),
    NeverSays(Regex),
    Changes(Vec<usize>),
    OnlyEditedLines,
    Marks,
}

impl Expectation {
    pub fn parse(word: &str, rest: &str) -> Result<Expectation> {
        let numbers = || rest.split('|').map(str::parse).collect::<Result<_, _>>();
        Ok(match word {
            "status" => Expectation::Status(numbers()?),
            "says" => Expectation::Says(Regex::new(rest)?),
            "never-says" => Expectation::NeverSays(Regex::new(rest)?),
            "changes" => Expectation::Changes(numbers()?),
            "only-edited-lines" => Expectation::OnlyEditedLines,
            "marks" => Expectation::Marks,
            _ => bail!("`{word}` is no expectation"),
        })
    }

    pub fn faults(&self, finished: &Finished, scenario: &Scenario) -> Vec<String> {
        let printed = || format!("{}{}", finished.stdout, finished.stderr);
        let unless = |holds: bool, fault: String| Vec::from_iter((!holds).then_some(fault));
        let one_of = |what: &str, allowed: &[usize], seen: usize| {
            unless(allowed.contains(&seen), format!("{what} is {seen}, not one of {allowed:?}"))
        };
        match self {
            Self::Status(allowed) => one_of("the status", allowed, finished.status as usize),
            Self::Says(it) => unless(it.is_match(&printed()), format!("it does not say /{it}/")),
            Self::NeverSays(it) => unless(!it.is_match(&printed()), format!("it says /{it}/")),
            Self::Changes(allowed) => {
                one_of("the number of changes", allowed, list(&finished.json(), "changes").len())
            }
            Self::OnlyEditedLines => list(&finished.json(), "changes")
                .iter()
                .filter(|change| !is_at(change, &scenario.edited))
                .map(|it| {
                    format!("a change at {}:{}, which was not edited", it["file"], it["line"])
                })
                .collect(),
            Self::Marks if scenario.marks.is_empty() => vec!["no line has a mark".to_owned()],
            Self::Marks => {
                let report = finished.json();
                scenario.marks.iter().filter_map(|mark| fault_of_mark(mark, &report)).collect()
            }
        }
    }
}

fn fault_of_mark(Mark { lines, expected }: &Mark, report: &Value) -> Option<String> {
    let weakest = |key| {
        let here = Vec::from_iter(list(report, key).iter().filter(|item| is_at(item, lines)));
        let is_given = |verdict: &&str| here.iter().any(|item| item["verdict"] == *verdict);
        VERDICTS.into_iter().find(is_given).unwrap_or("none")
    };
    let (seen, allowed) = match expected.as_str() {
        "caught" => (weakest("mutants"), vec!["revealed"]),
        "survives" => (weakest("mutants"), VERDICTS[..3].to_vec()),
        "not revealed" => (weakest("changes"), VERDICTS[..3].to_vec()),
        verdicts => (weakest("changes"), verdicts.split('|').collect()),
    };
    let Line { file, number, .. } = &lines[0];
    (!allowed.contains(&seen)).then(|| format!("{file}:{number} should be {expected}, is {seen}"))
}

fn list<'a>(report: &'a Value, key: &str) -> &'a [Value] {
    report[key].as_array().map_or(&[], Vec::as_slice)
}

/// Whether a change or a mutant covers any of the lines.
fn is_at(item: &Value, lines: &[Line]) -> bool {
    let side = if item["side"] == "old" { Side::Old } else { Side::New };
    let path = Path::new(item["file"].as_str().unwrap_or_default());
    let first = item["line"].as_u64().unwrap_or(0);
    let covered = first..=item["endLine"].as_u64().unwrap_or(first);
    lines
        .iter()
        .any(|it| path.ends_with(&it.file) && it.side == side && covered.contains(&it.number))
}
