//! Mutations of a whole test: its input bytes, its arguments, and its calls and their values.

use super::dictionary::Dictionary;
use super::random::Random;
use crate::suite::{Argument, Call, Number, Test};
use crate::wasm::module::{Module, Type};

const MAX_CALLS: usize = 64;
const MAX_ARGUMENTS: usize = 16;

pub struct Mutator<'a> {
    pub random: &'a mut Random,
    pub module: &'a Module,
    pub dictionary: &'a Dictionary,
    /// Another test, to borrow parts from.
    pub partner: &'a Test,
}

impl Mutator<'_> {
    pub fn mutate(&mut self, parent: &Test) -> Test {
        let mut test = parent.clone();
        for _ in 0..1 << self.random.pick([0, 0, 0, 1, 1, 2]).unwrap_or(0) {
            // Each mutation does nothing to a test that lacks its part, and then the bytes change.
            let is_done = match (self.random.u32(..10), &mut test.calls) {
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

    /// A number near a known one, or near one that the program compares with.
    pub fn number(&mut self, known: i64) -> i64 {
        let random = &mut *self.random;
        let nudge = random.pick([0, 0, 1, -1]).unwrap_or(0);
        match random.u32(..12) {
            kind @ 0..4
                if let Some(it) = random.pick(&self.dictionary.numbers[kind as usize / 3]) =>
            {
                it.wrapping_add(nudge)
            }
            4 => known.wrapping_add(random.i64(-16..=16)),
            5 => [known.wrapping_mul(2), known / 2, known.wrapping_mul(10)][random.below(3)],
            6 => (1i64 << random.u32(..64)).wrapping_add(nudge),
            7 => known ^ (1 << random.u32(..32)),
            8 | 9 => {
                let bits = random.u32(1..8);
                random.i64(0..1 << bits)
            }
            _ => known.wrapping_add(random.i64(-2..=2)),
        }
    }

    fn mutate_input(&mut self, test: &mut Test) -> Option<()> {
        let skipped =
            usize::from(test.stdin.is_empty() && (test.calls.is_some() || !test.files.is_empty()));
        let position = self.random.pick(skipped..test.inputs_mut().count())?;
        let other = self.partner.clone().inputs_mut().take(position + 1).last()?.clone();
        let input = test.inputs_mut().nth(position)?;
        let mut bytes = input.to_vec();
        self.mutate_bytes(&mut bytes, &other);
        *input = bytes.into();
        Some(())
    }

    fn mutate_arguments(&mut self, args: &mut Vec<String>) -> bool {
        let at = self.random.below(args.len() + 1);
        let borrowed = self.random.pick(&self.partner.args).map_or("", String::as_str);
        let mut bytes = match self.random.u32(..6) {
            0 => return std::mem::replace(args, self.partner.args.clone()) != *args,
            1 if at < args.len() => {
                args.remove(at);
                return true;
            }
            2.. if at < args.len() => {
                let mut bytes = args.remove(at).into_bytes();
                self.mutate_bytes(&mut bytes, borrowed.as_bytes());
                bytes
            }
            _ if args.len() >= MAX_ARGUMENTS => return false,
            1 | 2 if !borrowed.is_empty() => borrowed.into(),
            3 | 4 if let Some(word) = self.random.pick(&self.dictionary.words) => word.clone(),
            _ => self.number(0).to_string().into(),
        };
        bytes.retain(|&byte| byte != 0);
        args.insert(at, String::from_utf8_lossy(&bytes).into_owned());
        true
    }

    fn mutate_sequence(&mut self, calls: &mut Vec<Call>) -> bool {
        let count = calls.len();
        let source = match self.random.u32(..4) {
            0 if count > 1 => {
                calls.remove(self.random.below(count));
                return true;
            }
            1 if count > 1 => {
                calls.swap(self.random.below(count), self.random.below(count));
                return true;
            }
            2 => calls.as_slice(),
            _ => self.partner.calls.as_deref().unwrap_or_default(),
        };
        let call = self.random.pick(source).filter(|_| count < MAX_CALLS).cloned();
        call.map(|call| calls.insert(self.random.below(count + 1), call)).is_some()
    }

    fn mutate_value(&mut self, calls: &mut [Call]) -> Option<()> {
        let call = self.random.pick(calls)?;
        let params = &self.module.signature(self.module.exported_function(&call.export)?).params;
        let at = self.random.pick(0..call.args.len())?;
        let lengths = call.args[..at].iter().filter(|it| matches!(it, Argument::Bytes { .. }));
        let ty = *params.get(at + lengths.count())?;
        let Argument::Number(number) = &mut call.args[at] else { return None };
        let bits = number.bits(ty).ok()?;
        let bits = match ty {
            Type::I32 => (self.number((bits as i32).into()) as u32).into(),
            Type::I64 => (self.number(bits as i64) as u64).into(),
            Type::F32 => (self.float(f32::from_bits(bits as u32).into()) as f32).to_bits().into(),
            Type::F64 => self.float(f64::from_bits(bits as u64)).to_bits().into(),
            Type::V128 => bits ^ (u128::from(self.random.u8(..)) << (8 * self.random.u32(..16))),
            Type::FuncRef | Type::ExternRef | Type::ExnRef => return None,
        };
        *number = Number::from_bits(bits, ty);
        Some(())
    }

    fn float(&mut self, known: f64) -> f64 {
        const SPECIAL: [f64; 5] = [0.0, -0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
        let scale = f64::from(1u32 << self.random.u32(..24));
        match self.random.u32(..8) {
            0 => SPECIAL[self.random.below(SPECIAL.len())],
            1 => -known,
            2 | 3 => known + (self.random.f64() - 0.5) / scale,
            4 => known * (0.5 + self.random.f64()),
            _ => self.number(known as i64) as f64,
        }
    }
}
