//! Reads a scenario: its commands, and the files of its base and working tree.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use ripple_core::{Both, Side};

use crate::expectation::Expectation;

/// A project that has the first file and lacks the second gets it, with this text.
const IMPLIED_FILES: [(&str, &str, &str); 3] = [
    (
        "src/lib.rs",
        "Cargo.toml",
        "[package]\nname = \"t\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
    ),
    ("a.go", "go.mod", "module example.com/a\ngo 1.24\n"),
    ("p.c", "tests.jsonl", "{\"name\": \"t\"}\n"),
];

#[derive(Default)]
pub struct Scenario {
    /// Commands that run before the base is committed.
    pub setup: Vec<String>,
    pub steps: Vec<Step>,
    /// Texts by path.
    pub files: Both<BTreeMap<String, String>>,
    /// The places at which an added or deleted line may be reported.
    pub edited: Vec<Line>,
    pub marks: Vec<Mark>,
}

pub struct Step {
    pub command: String,
    pub expectations: Vec<Expectation>,
}

#[derive(Clone)]
pub struct Line {
    pub file: String,
    pub side: Side,
    pub number: u64,
}

/// What follows `//~` on a line.
pub struct Mark {
    /// The line itself and, if it was deleted, the lines around the gap that it leaves.
    pub lines: Vec<Line>,
    pub expected: String,
}

impl Scenario {
    pub fn parse(text: &str) -> Result<Scenario> {
        let mut scenario = Scenario::default();
        let mut file = None;
        for line in text.lines() {
            match (line.strip_prefix("== "), file) {
                (Some(name), _) => file = Some(name),
                (None, Some(file)) => scenario.add_source_line(file, line),
                (None, None) => scenario.add_header_line(line).with_context(|| line.to_owned())?,
            }
        }
        for side in Side::BOTH {
            for (present, implied, text) in IMPLIED_FILES {
                if scenario.files[side].contains_key(present) {
                    scenario.files[side].entry(implied.to_owned()).or_insert(text.to_owned());
                }
            }
        }
        let is_checked = scenario.steps.iter().any(|step| !step.expectations.is_empty());
        ensure!(is_checked, "the scenario expects nothing");
        Ok(scenario)
    }

    fn add_header_line(&mut self, line: &str) -> Result<()> {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("%", command) => self.setup.push(command.to_owned()),
            ("$", command) => {
                self.steps.push(Step { command: command.to_owned(), expectations: Vec::new() })
            }
            // The description comes before the first command.
            (word, rest) => {
                if let Some(step) = self.steps.last_mut().filter(|_| !line.is_empty()) {
                    step.expectations.push(Expectation::parse(word, rest)?);
                }
            }
        }
        Ok(())
    }

    fn add_source_line(&mut self, file: &str, line: &str) {
        let (sign, rest) = line.split_at_checked(1).unwrap_or((" ", ""));
        let (text, mark) = rest.split_once(" //~ ").map_or((rest, None), |it| (it.0, Some(it.1)));
        for (side, other_sign) in [(Side::Old, "+"), (Side::New, "-")] {
            if sign != other_sign {
                *self.files[side].entry(file.to_owned()).or_default() += &format!("{text}\n");
            }
        }
        let at = |side: Side, below: u64| {
            let last = self.files[side].get(file).map_or(0, |text| text.lines().count());
            Line { file: file.to_owned(), side, number: last as u64 + below }
        };
        let lines = match sign {
            "-" => vec![at(Side::Old, 0), at(Side::New, 0), at(Side::New, 1)],
            _ => vec![at(Side::New, 0)],
        };
        if matches!(sign, "+" | "-") {
            self.edited.extend(lines.clone());
        }
        self.marks.extend(mark.map(|mark| Mark { lines, expected: mark.to_owned() }));
    }
}
