//! JUnit XML: a suite each of changes, tests and mutants. What fails here is what fails the
//! command, and any broken test.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use ripple_core::propagation::{CheckedChange, CheckedMutant, CheckedTest, LeftOut, Mark};

use super::{Findings, INTERRUPTED};
use crate::render::review::Review;
use crate::render::snippet::subject;
use crate::render::text;

struct Case {
    name: String,
    /// The element that says why the case did not pass.
    problem: Option<&'static str>,
    message: String,
}

pub fn junit(findings: &Findings<'_>) -> String {
    let Findings { report, gate, .. } = findings;
    // Only `--expect-same` needs every test to run.
    let not_run = if gate.expect_same { "error" } else { "skipped" };
    let refused = gate.refused_tests(report);
    let Review { open, fine } = Review::new(report, *gate);
    let changes = open.iter().chain(&fine).flat_map(|it| &it.changes);
    let changes = changes.map(|change| change_case(findings, change));
    let tests =
        report.tests.iter().map(|test| test_case(test, refused.contains(&*test.name), not_run));
    let interruption = report.interrupted.then(|| Case {
        name: "the other tests".to_owned(),
        problem: Some("error"),
        message: INTERRUPTED.to_owned(),
    });
    let left_out = report.left_out.iter().map(|LeftOut { name, reason }| Case {
        name: name.clone(),
        problem: Some(not_run),
        message: reason.clone(),
    });
    let tests = tests.chain(left_out).chain(interruption);
    let mut suites = vec![("changes", changes.collect()), ("tests", tests.collect())];
    let mutants = report.mutants().iter().map(|mutant| mutant_case(findings, mutant));
    suites.extend(report.mutants.is_some().then(|| ("mutants", mutants.collect())));
    let xml = document(&suites);
    String::from_utf8_lossy(&xml.expect("writing to memory cannot fail")).into_owned() + "\n"
}

fn change_case(findings: &Findings<'_>, checked: &CheckedChange) -> Case {
    let change = &checked.change;
    let place = findings.location(&change.place).map(|place| format!(" at {place}"));
    let accepted = checked.accepted.as_ref().map(|_| "skipped");
    Case {
        name: format!("{}: {}{}", change.id, subject(change), place.unwrap_or_default()),
        problem: findings.gate.refuses_change(checked).then_some("failure").or(accepted),
        message: format!("{}: {}", checked.verdict, findings.outcome(checked)),
    }
}

fn mutant_case(findings: &Findings<'_>, checked: &CheckedMutant) -> Case {
    let mutant = &checked.mutant;
    let place = findings.location(&mutant.place).map(|place| format!(" at {place}"));
    let accepted = checked.accepted.as_ref().map(|_| "skipped");
    Case {
        name: format!("{}: {}{}", mutant.id, mutant.description, place.unwrap_or_default()),
        problem: findings.gate.refuses_mutant(checked).then_some("failure").or(accepted),
        message: format!("{}: {}", checked.verdict, findings.fate(checked)),
    }
}

fn test_case(test: &CheckedTest, is_refused: bool, not_run: &'static str) -> Case {
    let outputs = match test.mark {
        _ if test.incomplete => "both builds were cut short",
        _ if test.broken => "broken",
        _ if test.never_passes() => "no build passes",
        _ if test.only_in.is_some() => "only one build has the test",
        Some(Mark::Layout) => "the outputs differ by layout",
        Some(Mark::Unexplained) => "the outputs differ, unexplained",
        None if test.differs => "the outputs differ",
        None => "the outputs are the same",
    };
    let problem = match test {
        _ if test.incomplete => Some("error"),
        _ if is_refused || test.broken => Some("failure"),
        _ => test.never_passes().then_some(not_run),
    };
    let why = test.failure.as_ref().map(|failure| format!(": {failure}")).unwrap_or_default();
    Case { name: test.name.clone(), problem, message: format!("{}: {outputs}{why}", test.verdict) }
}

fn document(suites: &[(&str, Vec<Case>)]) -> io::Result<Vec<u8>> {
    let mut writer = Writer::new_with_indent(Vec::new(), b' ', 2);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let root = writer.create_element("testsuites").with_attribute(("name", "wasm-ripple"));
    root.write_inner_content(|writer| {
        suites.iter().try_for_each(|(name, cases)| suite(writer, name, cases))
    })?;
    Ok(writer.into_inner())
}

fn suite(writer: &mut Writer<Vec<u8>>, name: &str, cases: &[Case]) -> io::Result<()> {
    let count = |problem| cases.iter().filter(|it| it.problem == Some(problem)).count().to_string();
    let element = writer.create_element("testsuite").with_attributes([
        ("name", name),
        ("tests", &cases.len().to_string()),
        ("failures", &count("failure")),
        ("errors", &count("error")),
        ("skipped", &count("skipped")),
    ]);
    element.write_inner_content(|writer| cases.iter().try_for_each(|it| case(writer, name, it)))?;
    Ok(())
}

fn case(writer: &mut Writer<Vec<u8>>, suite: &str, case: &Case) -> io::Result<()> {
    let (name, message) = (characters(&case.name), characters(&case.message));
    let element = writer.create_element("testcase");
    element.with_attributes([("classname", suite), ("name", &name)]).write_inner_content(
        |writer| {
            match case.problem {
                Some(problem) => writer
                    .create_element(problem)
                    .with_attribute(("message", &*message))
                    .write_empty(),
                None => {
                    writer.create_element("system-out").write_text_content(BytesText::new(&message))
                }
            }
            .map(drop)
        },
    )?;
    Ok(())
}

/// XML has no way to write control characters, or these two.
fn characters(raw: &str) -> String {
    text(raw).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
