//! Mutations of a whole test: its input bytes, its arguments, and its calls and their values.

use super::Mutator;
use crate::suite::{Argument, Call, Number, Test};
use crate::wasm::module::{Module, Type};

const MAX_CALLS: usize = 64;
const MAX_ARGUMENTS: usize = 16;

pub struct TestMutator<'a> {
    pub values: Mutator<'a>,
    pub module: &'a Module,
    /// Another test, to borrow parts from.
    pub partner: &'a Test,
}

impl TestMutator<'_> {
    pub fn mutate(&mut self, parent: &Test) -> Test {
        let mut test = parent.clone();
        for _ in 0..1 << self.values.random.pick([0, 0, 0, 1, 1, 2]).unwrap_or(0) {
            // Each mutation does nothing to a test that lacks its part, and then the bytes change.
            let is_done = match (self.values.random.u32(..10), &mut test.calls) {
                (0, Some(calls)) => self.mutate_sequence(calls),
                (1..6, Some(calls)) => self.mutate_value(calls).is_some(),
                (0, None) => self.mutate_arguments(&mut test.args),
                (1..5, None) if test.stdin.is_empty() && test.files.is_empty() => {
                    self.mutate_arguments(&mut test.args)
                }
                _ => false,
            };
            if !is_done && self.mutate_input(&mut test).is_none() {
                test.calls.iter_mut().for_each(|calls| _ = self.mutate_value(calls));
            }
        }
        test
    }

    fn mutate_input(&mut self, test: &mut Test) -> Option<()> {
        let skipped =
            usize::from(test.stdin.is_empty() && (test.calls.is_some() || !test.files.is_empty()));
        let position = self.values.random.pick(skipped..test.inputs_mut().count())?;
        let other = self.partner.clone().inputs_mut().take(position + 1).last()?.clone();
        let input = test.inputs_mut().nth(position)?;
        let mut bytes = input.to_vec();
        self.values.mutate_bytes(&mut bytes, &other);
        *input = bytes.into();
        Some(())
    }

    fn mutate_arguments(&mut self, args: &mut Vec<String>) -> bool {
        let at = self.values.random.below(args.len() + 1);
        let borrowed = self.values.random.pick(&self.partner.args).map_or("", String::as_str);
        let mut bytes = match self.values.random.u32(..6) {
            0 => return std::mem::replace(args, self.partner.args.clone()) != *args,
            1 if at < args.len() => {
                args.remove(at);
                return true;
            }
            2.. if at < args.len() => {
                let mut bytes = args.remove(at).into_bytes();
                self.values.mutate_bytes(&mut bytes, borrowed.as_bytes());
                bytes
            }
            _ if args.len() >= MAX_ARGUMENTS => return false,
            1 | 2 if !borrowed.is_empty() => borrowed.into(),
            3 | 4 if let Some(word) = self.values.random.pick(&self.values.dictionary.words) => {
                word.clone()
            }
            _ => self.values.number(0).to_string().into(),
        };
        bytes.retain(|&byte| byte != 0);
        args.insert(at, String::from_utf8_lossy(&bytes).into_owned());
        true
    }

    fn mutate_sequence(&mut self, calls: &mut Vec<Call>) -> bool {
        let count = calls.len();
        let source = match self.values.random.u32(..4) {
            0 if count > 1 => {
                calls.remove(self.values.random.below(count));
                return true;
            }
            1 if count > 1 => {
                calls.swap(self.values.random.below(count), self.values.random.below(count));
                return true;
            }
            2 => calls.as_slice(),
            _ => self.partner.calls.as_deref().unwrap_or_default(),
        };
        let call = self.values.random.pick(source).filter(|_| count < MAX_CALLS).cloned();
        call.map(|call| calls.insert(self.values.random.below(count + 1), call)).is_some()
    }

    fn mutate_value(&mut self, calls: &mut [Call]) -> Option<()> {
        let call = self.values.random.pick(calls)?;
        let params = &self.module.signature(self.module.exported_function(&call.export)?).params;
        let at = self.values.random.pick(0..call.args.len())?;
        let lengths = call.args[..at].iter().filter(|it| matches!(it, Argument::Bytes { .. }));
        let ty = *params.get(at + lengths.count())?;
        let Argument::Number(number) = &mut call.args[at] else { return None };
        let bits = number.bits(ty).ok()?;
        let bits = match ty {
            Type::I32 => (self.values.number((bits as i32).into()) as u32).into(),
            Type::I64 => (self.values.number(bits as i64) as u64).into(),
            Type::F32 => {
                (self.values.float(f32::from_bits(bits as u32).into()) as f32).to_bits().into()
            }
            Type::F64 => self.values.float(f64::from_bits(bits as u64)).to_bits().into(),
            Type::V128 => {
                bits ^ (u128::from(self.values.random.u8(..)) << (8 * self.values.random.u32(..16)))
            }
            Type::FuncRef | Type::ExternRef | Type::ExnRef | Type::AnyRef => return None,
        };
        *number = Number::from_bits(bits, ty);
        Some(())
    }
}
