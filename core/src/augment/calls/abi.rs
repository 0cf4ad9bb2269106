//! Which wasm parameters carry which bytes of a function's arguments.
//!
//! C passes a scalar, or a struct of one scalar, as itself, and any other struct by its address.
//! Rust also passes a pair of scalars as two parameters, and up to four bytes as one integer. Both
//! return through a pointer what does not fit one result. Rust promises none of this, so a function
//! is left alone unless the outcome is its wasm signature.

use std::collections::BTreeSet;

use super::Value;
use super::memory::{Decoder, Encoder, bits, write};
use crate::wasm::module::{Signature, Type};
use crate::wasm::source::syntax::Language;
use crate::wasm::source::types::{Case, DataTypeId, DataTypes, Prototype, Shape};

const POINTER_BYTES: u32 = 4;
const MAX_DEPTH: u32 = 16;
/// Each parameter may be passed in two ways, so very long lists are not tried.
const MAX_PARAMS: usize = 12;

pub struct Callee {
    pub prototype: Prototype,
    /// For each parameter, its first wasm parameter and how it is passed.
    passing: Vec<(usize, Passing)>,
    returns_by_pointer: bool,
}

#[derive(Clone)]
enum Passing {
    Direct(Vec<Scalar>),
    ByAddress,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Scalar {
    offset: u32,
    size: u32,
    is_float: bool,
}

impl Callee {
    pub fn new(
        prototype: Prototype,
        signature: &Signature,
        types: &DataTypes,
        language: Language,
    ) -> Option<Callee> {
        let has_result = prototype.result.is_some_and(|it| types[it].size > 0);
        let returns_by_pointer = has_result && signature.results.is_empty();
        let ways = prototype.params.iter().map(|it| ways_to_pass(types, it.1, language));
        let ways = Some(Vec::from_iter(ways)).filter(|it| it.len() <= MAX_PARAMS)?;
        // `#[track_caller]` and C's `...` each add a pointer at the end.
        let params = &signature.params[..];
        let passing = [Some(params), params.strip_suffix(&[Type::I32])]
            .into_iter()
            .find_map(|params| fit(&ways, params?, returns_by_pointer.into()))?;
        Some(Callee { prototype, passing, returns_by_pointer })
    }

    /// `params` are the bits of the wasm parameters.
    pub fn argument(&self, index: usize, params: &[u64], decoder: &mut Decoder<'_>) -> Value {
        let ((first, passing), ty) = (&self.passing[index], self.prototype.params[index].1);
        let Passing::Direct(scalars) = passing else {
            return decoder.at(ty, params[*first] as u32);
        };
        let mut bytes = [0; 64];
        for (scalar, bits) in scalars.iter().zip(&params[*first..]) {
            write(&mut bytes, scalar.offset, &bits.to_le_bytes()[..scalar.size as usize]);
        }
        decoder.decode(ty, &bytes)
    }

    pub fn set_argument(
        &self,
        index: usize,
        value: &Value,
        params: &mut [u64],
        encoder: &mut Encoder<'_>,
    ) -> Option<()> {
        let (first, passing) = &self.passing[index];
        let bytes = encoder.encode(self.prototype.params[index].1, value)?;
        match (passing, value) {
            (Passing::ByAddress, _) => params[*first] = encoder.push(&bytes)?.into(),
            // C expects a narrow integer to come with its sign extended.
            (Passing::Direct(scalars), &Value::Signed(number)) if scalars[0].size < 4 => {
                params[*first] = number as u64
            }
            (Passing::Direct(scalars), _) => {
                for (scalar, param) in scalars.iter().zip(&mut params[*first..]) {
                    *param = bits(bytes.get(scalar.offset as usize..)?.get(..scalar.size as usize)?)
                        as u64;
                }
            }
        }
        Some(())
    }

    /// The wasm parameter that holds a scalar argument.
    pub fn slot(&self, index: usize) -> usize {
        self.passing[index].0
    }

    /// `params` are those that the call began with.
    pub fn result(&self, params: &[u64], result: u64, decoder: &mut Decoder<'_>) -> Value {
        match self.prototype.result {
            None => Value::Record("".into(), Vec::new()),
            Some(ty) if self.returns_by_pointer => decoder.at(ty, params[0] as u32),
            Some(ty) => decoder.decode(ty, &result.to_le_bytes()),
        }
    }
}

fn fit(ways: &[Vec<Passing>], params: &[Type], first: usize) -> Option<Vec<(usize, Passing)>> {
    let Some((choices, later)) = ways.split_first() else {
        return (first == params.len()).then(Vec::new);
    };
    choices.iter().find_map(|passing| {
        let wanted = match passing {
            Passing::Direct(scalars) => scalars.iter().map(|it| it.wasm_type()).collect(),
            Passing::ByAddress => vec![Type::I32],
        };
        params.get(first..)?.starts_with(&wanted).then_some(())?;
        let mut rest = fit(later, params, first + wanted.len())?;
        rest.insert(0, (first, passing.clone()));
        Some(rest)
    })
}

/// The likelier way comes first. DWARF does not say whether rustc takes a type for a pair.
fn ways_to_pass(types: &DataTypes, ty: DataTypeId, language: Language) -> Vec<Passing> {
    let size = types[ty].size;
    let mut scalars = BTreeSet::new();
    let is_flat = size == 0 || find_scalars(types, ty, 0, &mut scalars, MAX_DEPTH).is_some();
    let most = if language == Language::Rust { 2 } else { 1 };
    let direct = (is_flat && scalars.len() <= most)
        .then(|| Passing::Direct(scalars.into_iter().flat_map(Scalar::halves).collect()));
    let whole = match language == Language::Rust && size <= POINTER_BYTES {
        true => Passing::Direct(vec![Scalar { offset: 0, size, is_float: false }]),
        false => Passing::ByAddress,
    };
    let is_aggregate = !matches!(types[ty].shape, Shape::Integer { .. } | Shape::Float) && size > 0;
    direct.into_iter().chain(is_aggregate.then_some(whole)).collect()
}

/// Gives nothing for a type that is never taken apart.
fn find_scalars(
    types: &DataTypes,
    id: DataTypeId,
    offset: u32,
    found: &mut BTreeSet<Scalar>,
    depth: u32,
) -> Option<()> {
    let (ty, depth) = (&types[id], depth.checked_sub(1)?);
    let integer = |offset, size| Scalar { offset, size, is_float: false };
    let mut add_fields = |case: &Case| {
        let mut fields = case.fields.iter();
        fields.try_for_each(|it| find_scalars(types, it.ty, offset + it.offset, found, depth))
    };
    match &ty.shape {
        _ if ty.size == 0 => {}
        Shape::Struct(case) => add_fields(case)?,
        Shape::Enum { tag, cases } => {
            cases.iter().try_for_each(add_fields)?;
            let tag = integer(offset + tag.start, tag.len() as u32);
            found.extend(Some(tag).filter(|it| it.size > 0));
        }
        Shape::Array { .. } => return None,
        // A wide pointer, or something that holds one.
        Shape::Sequence { .. } | Shape::Opaque if ty.size > POINTER_BYTES => {
            (ty.size == 2 * POINTER_BYTES).then_some(())?;
            found.extend([0, POINTER_BYTES].map(|it| integer(offset + it, POINTER_BYTES)));
        }
        shape => {
            found.insert(Scalar { offset, size: ty.size, is_float: matches!(shape, Shape::Float) });
        }
    }
    Some(())
}

impl Scalar {
    /// A 128-bit integer takes two parameters.
    fn halves(self) -> impl Iterator<Item = Scalar> {
        let size = self.size.min(8);
        (0..self.size / size).map(move |half| Scalar {
            offset: self.offset + 8 * half,
            size,
            ..self
        })
    }

    fn wasm_type(self) -> Type {
        match (self.is_float, self.size > 4) {
            (false, false) => Type::I32,
            (false, true) => Type::I64,
            (true, false) => Type::F32,
            (true, true) => Type::F64,
        }
    }
}
