//! Ties the calls that a test function makes to their text, and to the types of their callees.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::abi::Callee;
use super::excerpt::Hole;
use super::memory::is_c_char;
use super::setting::Setting;
use super::syntax::{CallSyntax, asserted, call_named};
use crate::instrument::breakpoints::DirectCall;
use crate::instrument::mutant::{Code, Span};
use crate::wasm::module::{FuncId, Module};
use crate::wasm::source::syntax::Language;
use crate::wasm::source::types::{DataType, DataTypeId, DataTypes, Prototype, Shape, TypeReader};

/// Longer arrays are left as the test has them.
const LONGEST_ARRAY: u32 = 256;
const MAX_DEPTH: u32 = 6;
/// A chain of methods may start this many tokens before the last of them.
const LONGEST_CHAIN: usize = 400;
const STANDARD_CRATES: [&str; 4] = ["", "core", "alloc", "std"];

/// One call in a test's text.
pub struct Site {
    /// Its position among the watched calls.
    pub number: usize,
    pub syntax: CallSyntax,
    pub callee: Arc<Callee>,
    /// Helpers of the tests are own code too.
    pub is_own: bool,
    pub is_helper: bool,
    /// As `str::parse::<Version>` is.
    pub is_generic_over_own_type: bool,
    pub may_mutate: bool,
    pub holes: Vec<Hole>,
}

/// The calls of one build that a debugger has to know, with gaps for those that it lacks.
#[derive(Clone, Default)]
pub struct Places {
    pub watched: Vec<Option<DirectCall>>,
    pub assertions: Vec<Option<DirectCall>>,
}

/// How one build passes the arguments and results of the watched calls.
#[derive(Default)]
pub struct Callees {
    pub types: DataTypes,
    pub(super) by_site: Vec<Option<Arc<Callee>>>,
}

impl Places {
    /// The same calls in another build, where the caller has as many calls to a callee of that name.
    pub fn carry(
        &self,
        from: &Module,
        to: &Module,
        caller_there: impl Fn(FuncId) -> Option<FuncId>,
    ) -> Places {
        let mut known = FxHashMap::default();
        let mut carry = |call: &Option<DirectCall>| {
            let DirectCall { caller, position } = (*call)?;
            let there = caller_there(caller)?;
            let [here_names, there_names] = &*known.entry(caller).or_insert_with(|| {
                [(from, caller), (to, there)].map(|(module, caller)| {
                    let calls = DirectCall::all_in(module, caller).into_iter();
                    Vec::from_iter(calls.map(|it| module.function_name(it.0)))
                })
            });
            let [alike_here, alike_there] = [here_names, there_names].map(|names| {
                Vec::from_iter((0..names.len()).filter(|&it| names[it] == here_names[position]))
            });
            let rank = alike_here.binary_search(&position).ok()?;
            (alike_here.len() == alike_there.len())
                .then(|| DirectCall { caller: there, position: alike_there[rank] })
        };
        let watched = self.watched.iter().map(&mut carry).collect();
        Places { watched, assertions: self.assertions.iter().map(carry).collect() }
    }
}

impl Callees {
    /// Those of another build. One that takes other types there is left out.
    pub fn carry(&self, module: &Module, places: &Places, language: Language) -> Callees {
        let (mut reader, mut calls) = (TypeReader::new(module), FxHashMap::default());
        let mut read = |(call, known): (&Option<DirectCall>, &Option<Arc<Callee>>)| {
            let DirectCall { caller, position } = (*call)?;
            let calls = calls.entry(caller).or_insert_with(|| DirectCall::all_in(module, caller));
            let callee = read_callee(module, &mut reader, calls[position].0, language)?;
            let names = |callee: &Callee, types: &DataTypes| {
                Vec::from_iter(callee.prototype.params.iter().map(|it| types[it.1].name.clone()))
            };
            (names(&callee, &reader.types) == names(known.as_ref()?, &self.types)).then_some(callee)
        };
        let by_site = places.watched.iter().zip(&self.by_site).map(&mut read).collect();
        Callees { types: reader.types, by_site }
    }
}

fn read_callee(
    module: &Module,
    reader: &mut TypeReader<'_>,
    function: FuncId,
    language: Language,
) -> Option<Arc<Callee>> {
    let prototype = reader.prototype(function)?;
    Callee::new(prototype, module.signature(function), &reader.types, language).map(Arc::new)
}

pub struct SiteFinder<'a> {
    pub module: &'a Module,
    pub reader: TypeReader<'a>,
    /// For each function of own code, whether it is part of the tests.
    pub own_functions: &'a FxHashMap<FuncId, bool>,
    pub places: Places,
    pub callees: Vec<Option<Arc<Callee>>>,
}

/// An assertion's position among all, and what it checks.
pub type Assertion = (usize, Vec<Span>);

impl SiteFinder<'_> {
    /// The sites come with enclosing calls first. `path` is that of the function's file.
    pub fn find(
        &mut self,
        function: FuncId,
        path: &str,
        code: &Code<'_>,
        setting: &Setting,
    ) -> (Vec<Site>, Vec<Assertion>) {
        let module = self.module;
        let (mut sites, mut assertions) = (BTreeMap::new(), Vec::new());
        for (position, (callee, offset)) in
            DirectCall::all_in(module, function).into_iter().enumerate()
        {
            let call = Some(DirectCall { caller: function, position });
            let location = module.innermost_frame_in(offset, |_| true);
            let Some(location) = location.filter(|it| module.path(it.file) == path) else {
                continue;
            };
            let start = (location.line, location.column);
            let Ok(token) = code.tokens.binary_search_by_key(&start, |it| it.start()) else {
                continue;
            };
            let name = module.function_name(callee);
            if name.starts_with("core::panicking::") || name == "__assert_fail" {
                // `assert!(false)` has no branch of its own.
                let checked = asserted(code, token)
                    .filter(|it| code.word(it[0].start) != "false" || it.len() > 1);
                if let Some(checked) = checked {
                    assertions.push((self.places.assertions.len(), checked));
                    self.places.assertions.push(call);
                }
                continue;
            }
            let role = self.own_functions.get(&callee).copied();
            let Some(typed) = read_callee(module, &mut self.reader, callee, code.language) else {
                continue;
            };
            let key = |it: &CallSyntax| (it.span.start, usize::MAX - it.span.end);
            let syntax = calls_at(code, token, &typed.prototype.name)
                .find(|it| !sites.contains_key(&key(it)));
            if let Some(syntax) =
                syntax.filter(|_| role.is_some() || code.language == Language::Rust)
            {
                sites.insert(key(&syntax), self.site(syntax, typed.clone(), role, code, setting));
                self.places.watched.push(call);
                self.callees.push(Some(typed));
            }
        }
        (sites.into_values().collect(), assertions)
    }

    fn site(
        &self,
        syntax: CallSyntax,
        callee: Arc<Callee>,
        role: Option<bool>,
        code: &Code<'_>,
        setting: &Setting,
    ) -> Site {
        let (types, number) = (&self.reader.types, self.callees.len());
        let Prototype { name, params, generics, .. } = &callee.prototype;
        let mut holes: Vec<Hole> = Vec::new();
        let has_message = role.is_none() && name.starts_with("expect");
        let is_plain = params.len() == syntax.arguments.len() && !has_message;
        for (param, span) in syntax.arguments.iter().cloned().enumerate().filter(|_| is_plain) {
            if holes.last().is_some_and(|it| it.span.end == span.end) {
                continue;
            } else if has_length(types, &callee.prototype, param, code.language) {
                holes.push(Hole {
                    span: span.start..syntax.arguments[param + 1].end,
                    site: number,
                    param,
                });
            } else if types[params[param].1].size > 0
                && can_vary(types, params[param].1, setting, false, MAX_DEPTH)
            {
                holes.push(Hole { span, site: number, param });
            }
        }
        Site {
            number,
            is_own: role.is_some(),
            is_helper: role == Some(true),
            is_generic_over_own_type: generics.iter().any(|&it| is_own_type(types, it, MAX_DEPTH)),
            may_mutate: params.iter().any(|it| may_mutate(types, it.1, MAX_DEPTH)),
            holes,
            syntax,
            callee,
        }
    }
}

/// The calls to a function of some name that a compiler may have placed at a token, inner ones first.
///
/// That is the name itself, the start of the call's path or chain, or for C a macro around the call.
fn calls_at(code: &Code<'_>, token: usize, name: &str) -> impl Iterator<Item = CallSyntax> {
    let is_exact = code.word(token) == name;
    let is_macro = code.language == Language::C && !is_exact && code.word(token + 1) == "(";
    let end = match (is_exact, is_macro) {
        (true, _) => token + 1,
        (_, true) => code.skip(token + 1),
        _ => token + LONGEST_CHAIN,
    };
    let calls =
        (token..end).filter(|&it| code.word(it) == name).filter_map(|it| call_named(code, it));
    let mut by_end = BTreeMap::new();
    by_end.extend(
        calls
            .filter(|it| is_exact || is_macro || it.span.start == token)
            .map(|it| (it.span.end, it)),
    );
    by_end.into_values()
}

/// Whether a parameter of C's points to constant numbers, and the next says how many there are.
pub fn has_length(
    types: &DataTypes,
    prototype: &Prototype,
    param: usize,
    language: Language,
) -> bool {
    let (Language::C, [(_, data), (name, length), ..]) = (language, &prototype.params[param..])
    else {
        return false;
    };
    let Shape::Pointer { to, is_mutable: false } = types[*data].shape else { return false };
    let name = name.to_lowercase();
    matches!(types[to].shape, Shape::Integer { .. } | Shape::Float)
        && matches!(types[*length].shape, Shape::Integer { .. })
        && types[*length].size >= 4
        && (name == "n" || ["len", "size", "count", "num"].iter().any(|it| name.contains(it)))
}

/// Whether every value of a type is one that the test could have written. What the callee would own
/// cannot be made up, since it would have to come from the program's heap.
fn can_vary(
    types: &DataTypes,
    id: DataTypeId,
    setting: &Setting,
    is_borrowed: bool,
    depth: u32,
) -> bool {
    let (ty, Some(depth)) = (&types[id], depth.checked_sub(1)) else { return false };
    let part = |id, is_borrowed| can_vary(types, id, setting, is_borrowed, depth);
    let is_reference = ty.name.starts_with('&') && !ty.name.starts_with("&mut ");
    let is_known = ty.name.starts_with('(')
        || matches!(&*ty.path(), "core::option::Option" | "core::ops::range::Range")
        || setting.constructs(ty);
    match (&ty.shape, setting.language) {
        (Shape::Bool | Shape::Char | Shape::Integer { .. } | Shape::Float, _) => true,
        (&Shape::Pointer { to, is_mutable }, Language::C) => !is_mutable && is_c_char(types, to),
        (Shape::Enum { cases, .. }, Language::C) => !cases.is_empty(),
        (_, Language::C) => false,
        (&Shape::Pointer { to, .. }, _) => is_reference && part(to, true),
        (&Shape::Array { element, count }, _) => {
            (1..=LONGEST_ARRAY).contains(&count) && part(element, is_borrowed)
        }
        (&Shape::Sequence { element, .. }, _) => {
            (is_reference || (is_borrowed && !ty.namespace.is_empty())) && part(element, true)
        }
        (Shape::Struct(case), _) => {
            is_known && case.fields.iter().all(|it| part(it.ty, is_borrowed))
        }
        (Shape::Enum { cases, .. }, _) => {
            let mut fields = cases.iter().flat_map(|it| &it.fields);
            is_known && !cases.is_empty() && fields.all(|it| part(it.ty, is_borrowed))
        }
        (Shape::Opaque, _) => false,
    }
}

/// Whether a callee can alter what its caller sees through a value of this type.
fn may_mutate(types: &DataTypes, id: DataTypeId, depth: u32) -> bool {
    let (ty, Some(depth)) = (&types[id], depth.checked_sub(1)) else { return false };
    let is_shared_cell = ty.namespace == "core::cell" || ty.namespace.starts_with("std::sync");
    ty.name.starts_with("&mut ")
        || is_shared_cell
        || matches!(&*ty.namespace, "alloc::rc" | "alloc::sync" | "core::sync::atomic")
        || match &ty.shape {
            &Shape::Pointer { to, is_mutable } => is_mutable || may_mutate(types, to, depth),
            Shape::Struct(case) => case.fields.iter().any(|it| may_mutate(types, it.ty, depth)),
            _ => false,
        }
}

pub fn is_standard(ty: &DataType) -> bool {
    STANDARD_CRATES.contains(&ty.namespace.split("::").next().unwrap_or_default())
}

fn is_own_type(types: &DataTypes, id: DataTypeId, depth: u32) -> bool {
    let (ty, Some(depth)) = (&types[id], depth.checked_sub(1)) else { return false };
    let pointee = if let Shape::Pointer { to, .. } = ty.shape { Some(to) } else { None };
    !is_standard(ty)
        || ty.generics.iter().copied().chain(pointee).any(|it| is_own_type(types, it, depth))
}
