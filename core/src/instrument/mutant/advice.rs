//! Tells the reviewer what the tests lack, for a mutant that they reach and that changes nothing.

use super::hook::Effect;
use super::{Mutants, Samples};

impl Mutants {
    /// Such as "tests have `age` at 3 and 40, never 18".
    pub fn why_not_infected(&self, mutant: usize, samples: &Samples) -> String {
        let entry = &self.entries[mutant];
        let point = &self.points[entry.point];
        let number = point.hooks.first().and_then(|hook| hook.shape.operands()).map(|it| it.number);
        let pairs = samples
            .pairs(entry.point)
            .filter_map(|pair| number.map(|it| pair.map(|bits| it.show(bits))));
        let pairs: Vec<[String; 2]> = pairs.collect();
        let seen = |show: &dyn Fn(&[String; 2]) -> String| {
            Vec::from_iter(pairs.iter().map(show)).join(" and ")
        };
        let (had, bound) = match (&point.names, pairs.first()) {
            ([Some(name), None], Some([_, bound])) => {
                (format!("{name} at {}", seen(&|it| it[0].clone())), &**bound)
            }
            ([None, Some(name)], Some([bound, _])) => {
                (format!("{name} at {}", seen(&|it| it[1].clone())), &**bound)
            }
            ([Some(left), Some(right)], Some(_)) => (
                format!(
                    "{left} and {right} at {}",
                    seen(&|[left, right]| format!("({left}, {right})"))
                ),
                "equal",
            ),
            _ => Default::default(),
        };
        match entry.effect {
            Effect::Force(truth) if had.is_empty() => format!("no test makes it {}", !truth),
            Effect::Force(truth) => format!("no test makes it {}: the nearest have {had}", !truth),
            Effect::Skip => "in every test, it stores the value that is there already".to_owned(),
            _ if had.is_empty() => "in every test, both give the same value".to_owned(),
            Effect::NegateIfEqual => format!("tests have {had}, never {bound}"),
            _ => format!("both give the same in every test, as with {had}"),
        }
    }
}
