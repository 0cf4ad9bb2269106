//! Follows one run of a template from breakpoint to breakpoint: fills its holes, and reads its steps.

use std::ops::ControlFlow;

use super::memory::{Decoder, Encoder};
use super::template::Source;
use super::{Behaviour, Callees, Input, Template, Value};
use crate::suite::harness::panic_message;
use crate::suite::outputs::{Ending, Limit, Outputs};
use crate::wasm::source::types::Shape;

/// What the steps of a template gave on one build.
#[derive(Clone, Debug)]
pub struct Trace {
    /// For each step its result and then its outputs. Empty for one that did not end.
    pub(super) values: Vec<Vec<Value>>,
    /// The step in which the run ended, and how.
    pub(super) failure: Option<(usize, Behaviour)>,
}

/// A build that stands at a breakpoint.
pub struct Stop<'a> {
    pub site: usize,
    pub has_returned: bool,
    /// The call's wasm parameters, or once it has returned its result.
    pub registers: &'a mut [u64],
    pub memory: &'a mut [u8],
    pub stack_pointer: &'a mut u32,
}

pub struct Tracer<'a> {
    template: &'a Template,
    callees: &'a Callees,
    inputs: &'a [Value],
    trace: Trace,
    open: Option<OpenCall>,
}

struct OpenCall {
    site: usize,
    /// Nothing for a call that the template leaves out.
    step: Option<usize>,
    params: Vec<u64>,
    /// How often the same call has been made again inside this one.
    depth: u32,
}

impl<'a> Tracer<'a> {
    pub fn new(template: &'a Template, callees: &'a Callees, inputs: &'a [Value]) -> Tracer<'a> {
        let trace = Trace { values: vec![Vec::new(); template.steps.len()], failure: None };
        Tracer { template, callees, inputs, trace, open: None }
    }

    /// Breaks once there is nothing more to see.
    pub fn stop(&mut self, stop: Stop<'_>) -> ControlFlow<()> {
        let goes_on = match (&mut self.open, stop.has_returned) {
            (None, false) => self.begin_call(stop),
            // The function that holds the template has returned.
            (None, true) => None,
            (Some(open), _) if open.site != stop.site => Some(()),
            (Some(OpenCall { depth: 0, .. }), true) => self.end_call(stop),
            (Some(open), has_returned) => {
                open.depth = if has_returned { open.depth - 1 } else { open.depth + 1 };
                Some(())
            }
        };
        goes_on.map_or(ControlFlow::Break(()), ControlFlow::Continue)
    }

    fn begin_call(&mut self, stop: Stop<'_>) -> Option<()> {
        let is_here =
            |source: &Source| matches!(source, Source::Call { site, .. } if *site == stop.site);
        let step = self.template.steps.iter().position(|it| is_here(&it.source));
        // A loop has come round.
        step.is_none_or(|it| self.trace.values[it].is_empty()).then_some(())?;
        let (types, stack_pointer) = (&self.callees.types, *stop.stack_pointer);
        let mut encoder = Encoder { types, memory: stop.memory, stack_pointer };
        for (input, value) in self.template.inputs.iter().zip(self.inputs) {
            if input.site == stop.site {
                self.callees.set_input(input, value, stop.registers, &mut encoder)?;
            }
        }
        *stop.stack_pointer = encoder.stack_pointer;
        self.open =
            Some(OpenCall { site: stop.site, step, params: stop.registers.to_vec(), depth: 0 });
        Some(())
    }

    fn end_call(&mut self, stop: Stop<'_>) -> Option<()> {
        let OpenCall { site, step, params, .. } = self.open.take()?;
        let Some(step) = step else { return Some(()) };
        let Source::Call { outputs, .. } = &self.template.steps[step].source else { return None };
        let callee = self.callees.by_site[site].as_ref()?;
        let mut decoder = Decoder::new(&self.callees.types, stop.memory);
        let values = &mut self.trace.values[step];
        values.push(callee.result(&params, stop.registers[0], &mut decoder));
        values.extend(outputs.iter().map(|it| callee.argument(it.0, &params, &mut decoder)));
        (step + 1 < self.template.steps.len()).then_some(())
    }

    /// `outputs` are those of a program that ended before the tracer broke off.
    pub fn finish(mut self, outputs: Option<&Outputs>) -> Trace {
        let Some(Outputs { ending, stderr, .. }) = outputs else { return self.trace };
        let message = panic_message(stderr).map(String::from_utf8_lossy);
        let last = self.template.steps.len() - 1;
        let step = match (&self.open, &self.template.steps[last].source) {
            (Some(open), _) => open.step,
            (None, &Source::Operand { is_left, .. }) => {
                let printed = message.as_ref().and_then(|it| printed_operands(it));
                self.trace.values[last]
                    .extend(printed.map(|it| Value::Text(it[usize::from(!is_left)].to_owned())));
                // A panic on the test's own lines may come from a statement that the template leaves out.
                let is_elsewhere =
                    panic_line(stderr).is_some_and(|it| !self.template.setting.lines.contains(&it));
                (printed.is_none() && is_elsewhere).then_some(last)
            }
            (None, Source::Call { .. }) => None,
        };
        let behaviour = match (ending, message) {
            (Ending::Limit { limit: Limit::Steps }, _) => Some(Behaviour::RunsAway),
            (Ending::Limit { limit: Limit::Memory | Limit::Output } | Ending::Stuck { .. }, _) => {
                None
            }
            (_, Some(message)) => Some(Behaviour::Panics { message: message.trim().to_owned() }),
            (ending, None) => Some(Behaviour::Crashes { cause: ending.to_string() }),
        };
        Trace { failure: step.zip(behaviour), ..self.trace }
    }
}

impl Trace {
    /// Two runs that both fail are alike, whatever they say.
    pub(super) fn differs_at(&self, other: &Trace, step: usize) -> bool {
        let fails = |trace: &Trace| trace.failure.as_ref().is_some_and(|it| it.0 == step);
        match (&self.values[step][..], &other.values[step][..]) {
            ([], []) => false,
            ([], _) => fails(self),
            (_, []) => fails(other),
            (values, others) => {
                values.iter().zip(others).any(|(left, right)| left.differs_from(right))
            }
        }
    }

    pub fn has_run_away(&self) -> bool {
        matches!(self.failure, Some((_, Behaviour::RunsAway)))
    }

    /// What one step showed, in the form that experiments compare.
    pub fn outputs_at(&self, step: usize) -> Outputs {
        let shown = Vec::from_iter(self.values[step].iter().map(Value::to_string)).join("\n");
        let (stderr, files, results, imports, has_assertions) = Default::default();
        let (ending, stdout) = (Ending::SUCCESS, shown.into_bytes().into());
        Outputs { ending, stdout, stderr, files, results, imports, has_assertions }
    }
}

impl Callees {
    /// The value that a call which is about to be made has for an input.
    pub fn input(&self, input: &Input, stop: &Stop<'_>) -> Option<Value> {
        let callee = self.by_site[input.site].as_ref()?;
        let mut decoder = Decoder::new(&self.types, stop.memory);
        match self.types[callee.prototype.params[input.param].1].shape {
            Shape::Pointer { to, .. } if input.has_length => {
                let [data, count] =
                    [0, 1].map(|it| stop.registers[callee.slot(input.param + it)] as u32);
                decoder.list_at(to, data, count)
            }
            _ => Some(callee.argument(input.param, stop.registers, &mut decoder)),
        }
    }

    fn set_input(
        &self,
        input: &Input,
        value: &Value,
        params: &mut [u64],
        encoder: &mut Encoder<'_>,
    ) -> Option<()> {
        let callee = self.by_site[input.site].as_ref()?;
        match self.types[callee.prototype.params[input.param].1].shape {
            Shape::Pointer { to, .. } if input.has_length => {
                let (mut bytes, count) = encoder.list(to, value)?;
                // As the string literal that the test will have.
                bytes.push(0);
                params[callee.slot(input.param)] = encoder.push(&bytes)?.into();
                params[callee.slot(input.param + 1)] = count.into();
                Some(())
            }
            _ => callee.set_argument(input.param, value, params, encoder),
        }
    }
}

fn printed_operands(message: &str) -> Option<[&str; 2]> {
    let (rest, right) = message.strip_prefix("assertion `left ")?.rsplit_once("\n right: ")?;
    Some([rest.rsplit_once("\n  left: ")?.1, right.strip_suffix('\n').unwrap_or(right)])
}

fn panic_line(stderr: &[u8]) -> Option<u32> {
    let place = str::from_utf8(stderr).ok()?.rsplit_once(" panicked at ")?.1.lines().next()?;
    place.rsplit(':').nth(2)?.parse().ok()
}
