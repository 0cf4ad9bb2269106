//! Says how two runs of a template differ, and writes the test that tells them apart.

mod c;
pub(super) mod rust;

use serde::{Deserialize, Serialize};

use super::excerpt::{Piece, Snippet};
use super::template::{Source, Step, Template, Templates};
use super::{Trace, Value};
use crate::wasm::source::syntax::Language;
use crate::wasm::source::types::Shape;

const LONGEST_NAME: usize = 24;

/// What an expression did on one build.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Behaviour {
    Returns {
        value: String,
    },
    Panics {
        message: String,
    },
    /// It traps or exits.
    Crashes {
        cause: String,
    },
    /// It was stopped long after the other build had returned.
    RunsAway,
}

/// How good a test a difference makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quality {
    /// Only something differs that a test cannot name.
    Unwritable,
    ExpectsPanic,
    Asserts,
}

#[derive(Clone)]
pub struct Difference {
    /// The position of the step that differs.
    pub step: usize,
    pub expression: String,
    pub new: Behaviour,
    pub other: Behaviour,
    pub quality: Quality,
    /// The lines of the test's body.
    body: Vec<String>,
}

struct Writer<'a> {
    templates: &'a Templates,
    template: &'a Template,
    inputs: Vec<String>,
}

impl Templates {
    /// The best test that passes with the `new` trace and fails with the `other`.
    pub fn difference(
        &self,
        template: &Template,
        values: &[Value],
        new: &Trace,
        other: &Trace,
    ) -> Option<Difference> {
        let differing = (0..template.steps.len()).filter(|&step| new.differs_at(other, step));
        let mut differing = differing.peekable();
        differing.peek()?;
        let inputs = template.inputs.iter().zip(values).map(|(input, value)| match self.language {
            Language::Rust => rust::argument(&self.callees.types, &template.setting, input, value),
            _ => c::argument(&self.callees.types, input, value),
        });
        let writer = Writer { templates: self, template, inputs: inputs.collect::<Option<_>>()? };
        let found = differing.filter_map(|step| writer.difference(step, new, other));
        // A value says more than its `{:?}` does, and the last step is nearest to what the test checks.
        found.max_by_key(|it| (it.quality, !it.body.iter().any(|line| line.contains("\"{:?}\""))))
    }
}

impl Writer<'_> {
    fn difference(&self, position: usize, new: &Trace, other: &Trace) -> Option<Difference> {
        let step = &self.template.steps[position];
        let Snippet { statements, expression } = step.snippet.as_ref()?;
        let mut body = Vec::new();
        for statement in statements {
            let statement = self.fill_lasting(statement, &mut body);
            body.push(statement);
        }
        let mut subject = self.fill(expression);
        if let Some(ty) = &step.annotation {
            let value = self.fill_lasting(expression, &mut body);
            body.push(format!("let found: {ty} = {value};"));
            subject = "found".to_owned();
        }
        let mut expression = self.fill(expression);
        let evaluate = match self.templates.language {
            Language::Rust => format!("let _ = {subject};"),
            _ => format!("{subject};"),
        };
        let (values, other_values) = (&new.values[position], &other.values[position]);
        let differs =
            |&it: &usize| values[it].differs_from(other_values.get(it).unwrap_or(&Value::Opaque));
        let part = (0..values.len()).find(differs).unwrap_or(0);
        if let Source::Call { outputs, .. } = &step.source
            && let Some((_, name)) = part.checked_sub(1).map(|it| &outputs[it])
        {
            body.push(evaluate.clone());
            expression = format!("{} after {expression}", name.trim_start_matches('&'));
            subject = name.clone();
        }
        let check = values
            .get(part)
            .and_then(|it| self.check(step, part, &subject, it, other_values.get(part)));
        let behaviours =
            [new, other].map(|it| it.behaviour(step, position, part, self.templates.language));
        let [Some(new), Some(other)] = behaviours else { return None };
        let quality = match (&new, &other) {
            // A helper that fails says only that its expectation no longer fits.
            (Behaviour::Panics { .. }, _) if step.is_helper => return None,
            (Behaviour::Panics { .. }, _) if self.templates.language == Language::Rust => {
                Quality::ExpectsPanic
            }
            (Behaviour::Returns { .. }, Behaviour::Returns { .. }) if check.is_none() => {
                Quality::Unwritable
            }
            (Behaviour::Returns { .. }, _) => Quality::Asserts,
            _ => Quality::Unwritable,
        };
        body.extend(check.or(step.annotation.is_none().then_some(evaluate)));
        Some(Difference { step: position, expression, new, other, quality, body })
    }

    /// An assertion that holds for the value, and not for the other one if there is one.
    fn check(
        &self,
        step: &Step,
        part: usize,
        subject: &str,
        value: &Value,
        other: Option<&Value>,
    ) -> Option<String> {
        let (types, setting) = (&self.templates.callees.types, &*self.template.setting);
        let (site, outputs) = match (&step.source, value) {
            (Source::Call { site, outputs }, _) => (*site, outputs),
            (&Source::Operand { is_compared_with_literal, .. }, Value::Text(printed)) => {
                return rust::check_printed(setting, subject, printed, is_compared_with_literal);
            }
            _ => return None,
        };
        let prototype = &self.templates.callees.by_site[site].as_ref()?.prototype;
        let ty = match part.checked_sub(1) {
            Some(output) => prototype.params[outputs[output].0].1,
            None => prototype.result.filter(|&it| types[it].size > 0)?,
        };
        match (self.templates.language, subject.strip_prefix('&'), &types[ty].shape) {
            (Language::Rust, ..) => rust::check(types, setting, subject, ty, value, other),
            (_, Some(variable), &Shape::Pointer { to, .. }) => {
                c::check(types, variable, to, value, other)
            }
            _ => c::check(types, subject, ty, value, other),
        }
    }

    fn fill(&self, pieces: &[Piece]) -> String {
        let text = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            &Piece::Hole(input) => self.inputs[input].clone(),
        };
        pieces.iter().map(text).collect()
    }

    /// For a statement that may go on borrowing its arguments. One that would be a temporary gets a
    /// variable, which is added to `body`.
    fn fill_lasting(&self, pieces: &[Piece], body: &mut Vec<String>) -> String {
        let lasting = |piece: &Piece| match *piece {
            Piece::Hole(input)
                if self.templates.language == Language::Rust
                    && let Some(value) =
                        rust::temporary(&self.template.inputs[input], &self.inputs[input]) =>
            {
                body.push(format!("let input_{input} = {value};"));
                Piece::Text(format!("input_{input}"))
            }
            _ => piece.clone(),
        };
        self.fill(&Vec::from_iter(pieces.iter().map(lasting)))
    }
}

impl Difference {
    /// A name from the function and its arguments, which neither the file nor `is_taken` has.
    pub fn name(
        &self,
        template: &Template,
        values: &[Value],
        is_taken: impl Fn(&str) -> bool,
    ) -> String {
        let snippet = template.steps[self.step].snippet.iter();
        let pieces = snippet.flat_map(|it| it.statements.iter().chain([&it.expression])).flatten();
        let shown = pieces.filter_map(|piece| match *piece {
            Piece::Hole(input) => values.get(input),
            Piece::Text(_) => None,
        });
        let text = Vec::from_iter(shown.map(|it| match it {
            Value::Text(text) => text.clone(),
            Value::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
            other => other.to_string().replace('-', "minus "),
        }));
        let text = text.join(" ").to_lowercase();
        let words = text.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let suffix = match Vec::from_iter(words).join("_") {
            _ if text.is_empty() => "empty".to_owned(),
            words if (1..=LONGEST_NAME).contains(&words.len()) => words,
            _ => "edge_case".to_owned(),
        };
        let prefix = if template.setting.language == Language::Rust { "" } else { "test_" };
        let takes_input = |it: &&Step| matches!(it.source, Source::Call { site, .. } if site == template.first_site());
        let first = template.steps.iter().find(takes_input).filter(|it| it.name != "new");
        let first = &first.unwrap_or(&template.steps[self.step]).name;
        let name = format!("{prefix}{}_with_{suffix}", first.to_lowercase().trim_matches('_'));
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        let mut names = std::iter::once(name.clone()).chain(numbered);
        let is_free = |it: &String| !template.setting.module.words.contains(it) && !is_taken(it);
        names.find(is_free).expect("the numbers never run out")
    }

    /// The whole test, unless there is none to write.
    pub fn code(&self, template: &Template, name: &str) -> Option<String> {
        let setting = &template.setting;
        let mut lines = setting.conditions.clone();
        match (setting.language, self.quality, &self.new) {
            (_, Quality::Unwritable, _) => return None,
            (Language::Rust, _, behaviour) => {
                lines.push("#[test]".to_owned());
                if let Behaviour::Panics { message } = behaviour {
                    // A number in the message may depend on the width of `usize`.
                    let start = message.split(|it: char| it == '\n' || it.is_ascii_digit()).next();
                    let expected = start.unwrap_or_default().trim_end();
                    lines.push(format!("#[should_panic(expected = {expected:?})]"));
                }
                lines.push(format!("fn {name}() {{"));
            }
            _ => lines.push(format!("static void {name}(void) {{")),
        }
        let needs_std = !setting.module.has_std && self.body.iter().any(|it| it.contains("std::"));
        let body = needs_std
            .then_some("extern crate std;")
            .into_iter()
            .chain(self.body.iter().map(String::as_str));
        lines.extend(body.map(|line| format!("    {line}")));
        Some(lines.join("\n") + "\n}\n")
    }
}

impl Trace {
    /// `part` picks the result or one of the outputs.
    fn behaviour(
        &self,
        step: &Step,
        position: usize,
        part: usize,
        language: Language,
    ) -> Option<Behaviour> {
        let value = match (self.values[position].get(part), &step.source) {
            (None, _) => return self.failure.clone().filter(|it| it.0 == position).map(|it| it.1),
            (Some(Value::Text(printed)), Source::Operand { .. }) => printed.clone(),
            (Some(Value::Bytes(bytes)), _) if language == Language::C => c::string(bytes),
            (Some(value), _) => value.to_string(),
        };
        Some(Behaviour::Returns { value })
    }
}
