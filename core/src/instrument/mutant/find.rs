//! Lists the mutants of a module.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use sha2::{Digest, Sha256};

use super::binding::{Binder, Index, instructions};
use super::hook::{Effect, Hook, Shape};
use super::operators::{Operator, Relation};
use super::slips::{quoted, slips};
use super::source::{Code, Construct, Form, Operand, arid_tokens, constructs};
use super::{Mutant, MutantKind, Mutants, Point};
use crate::diff::Place;
use crate::pause;
use crate::wasm::ir::Opcode;
use crate::wasm::module::Module;
use crate::wasm::source::FileId;
use crate::wasm::source::syntax::{Language, Outline};

/// An id also digests some text, to tell apart two files of the same name.
const CONTEXT_TOKENS: usize = 8;

/// Which code to mutate.
pub struct Scope<'a> {
    /// Whether a source file is the user's own, and holds no tests.
    pub has_file: &'a dyn Fn(&str) -> bool,
    /// Gives a file's text, if it is what was compiled.
    pub read: &'a dyn Fn(&str) -> Option<String>,
    /// Without this, all of those files.
    pub edited: Option<&'a Edited>,
}

/// The part of the new build that differs from the old one.
#[derive(Default)]
pub struct Edited {
    pub lines: BTreeMap<String, Vec<RangeInclusive<u32>>>,
    /// For code that has no lines.
    pub functions: BTreeSet<String>,
}

impl Edited {
    pub fn add(&mut self, place: &Place, end_line: Option<u32>) {
        match place.file.clone().zip(place.line) {
            Some((file, line)) => {
                self.lines.entry(file).or_default().push(line..=end_line.unwrap_or(line))
            }
            None => self.functions.extend(place.function.clone()),
        }
    }

    pub fn holds(&self, place: &Place) -> bool {
        match place.file.as_ref().zip(place.line) {
            Some((file, line)) => {
                self.lines.get(file).into_iter().flatten().any(|it| it.contains(&line))
            }
            None => place.function.as_ref().is_some_and(|it| self.functions.contains(it)),
        }
    }
}

/// Whether a file holds tests, benchmarks or examples, by its path in its project.
pub fn is_test_file(path: &Path) -> bool {
    let is_test = |name: &OsStr| {
        let name = name.to_string_lossy();
        let words = || name.split(['_', '-']);
        matches!(&*name, "benches" | "examples" | "fuzz" | "testdata" | "_testmain")
            || [words().next(), words().next_back()]
                .iter()
                .any(|it| matches!(it, Some("test" | "tests")))
    };
    // The folders above a project say nothing about it.
    let levels = if path.is_absolute() { 1 } else { usize::MAX };
    let folders = path.ancestors().skip(1).take(levels).filter_map(Path::file_name);
    path.file_stem().into_iter().chain(folders).any(is_test)
}

impl Mutants {
    pub async fn find(module: &Arc<Module>, scope: &Scope<'_>) -> Mutants {
        let mut mutants = Mutants {
            module: module.clone(),
            points: Vec::new(),
            entries: Vec::new(),
            notes: Vec::new(),
        };
        let is_edited = |path: &str| scope.edited.is_none_or(|it| it.lines.contains_key(path));
        let files = module.debug_info().files.iter();
        let files = files.filter(|(_, file)| is_edited(&file.path) && (scope.has_file)(&file.path));
        let files = BTreeSet::from_iter(files.map(|(id, _)| id));
        if files.is_empty() && module.has_source_lines() {
            return mutants;
        }
        let index = Index::new(module, |file| files.contains(&file)).await;
        // For each file that cannot be mutated as text: its lines to leave alone, and the reason.
        let (mut skipped_lines, mut reasons) = (BTreeMap::new(), BTreeMap::new());
        for &file in &files {
            let (path, language) = (module.path(file), Language::of(module.path(file)));
            let text = language.and_then(|_| (scope.read)(path));
            let outline = text.as_deref().zip(language).map(|(text, it)| Outline::new(text, it));
            let code = text.as_deref().zip(outline.as_ref()).map(|(text, it)| Code::new(text, it));
            let is_skipped = code.as_ref().map(skipped_tokens).unwrap_or_default();
            match (language, &code) {
                (Some(Language::Rust | Language::C), Some(_)) if index.is_optimised(file) => {
                    reasons.insert(path, "was built with optimisation");
                }
                (Some(Language::Rust | Language::C | Language::Go), Some(code)) => {
                    mutants.add_file(&index, file, code, &is_skipped, scope);
                    pause().await;
                    continue;
                }
                (Some(_), None) => {
                    _ = reasons
                        .insert(path, "is missing, or may have been edited since it was built")
                }
                _ => {}
            }
            let tokens = code.iter().flat_map(|code| code.tokens.iter().zip(&is_skipped));
            skipped_lines
                .insert(file, FxHashSet::from_iter(tokens.filter(|it| *it.1).map(|it| it.0.line)));
        }
        if !skipped_lines.is_empty() || files.is_empty() {
            mutants.add_instructions(&index, &skipped_lines);
        }
        scope.edited.inspect(|edited| mutants.retain(|it| edited.holds(&it.place)));
        let note = mutants.iter().filter_map(|it| it.place.file.as_deref()).find_map(|path| {
            Some(format!(
                "{} {}, so its mutants are described as instructions",
                path.rsplit(['/', '\\']).next()?,
                reasons.get(path)?
            ))
        });
        mutants.notes.extend(note);
        mutants
    }

    fn add_file(
        &mut self,
        index: &Index<'_>,
        file: FileId,
        code: &Code<'_>,
        is_skipped: &[bool],
        scope: &Scope<'_>,
    ) {
        let (module, constructs) = (self.module.clone(), constructs(code));
        let (path, mut binder) = (module.path(file), Binder::new(index, file, code, &constructs));
        // Two constructs can allow the same slip.
        let mut known = FxHashSet::default();
        for construct in constructs.iter().rev().filter(|it| !is_skipped[it.token]) {
            let is_idle =
                |it: usize| is_skipped[it] || matches!(code.word(it), "{" | "}" | ";" | "break");
            // With a base, an unreached change says what an arm's mutant would.
            if matches!(construct.form, Form::Arm)
                && (scope.edited.is_some() || construct.span.clone().all(is_idle))
            {
                continue;
            }
            let Some(hooks) = binder.bind(construct) else { continue };
            let function = hooks.first().map(|hook| self.module.function_name(hook.function));
            let slips = slips(code, construct).into_iter().filter(|slip| match slip.kind {
                // With a base, an unreached change says the same.
                MutantKind::Function => {
                    scope.edited.is_none()
                        && (!hooks.is_empty() || is_always_built(code, construct))
                }
                _ => !hooks.is_empty() && hooks.iter().all(|hook| hook.shape.supports(slip.effect)),
            });
            let slips = slips.filter(|it| known.insert((it.span.clone(), it.description.clone())));
            let mutants = slips.map(|slip| {
                let (file, line) = (Some(path.to_owned()), Some(code.position(slip.span.start).0));
                let place = Place { function: function.clone(), file, line, ..Place::default() };
                let column = Some(code.column(slip.span.start));
                let context = code.source(
                    construct.token..construct.span.end.min(construct.token + CONTEXT_TOKENS),
                );
                let context = &context.replace('\r', "");
                let mutant = Mutant {
                    id: id(&place, column, [&slip.description, context]),
                    kind: slip.kind,
                    place,
                    column,
                    original: Some(code.source(slip.span).to_owned()),
                    replacement: Some(slip.replacement),
                    description: slip.description,
                };
                (mutant, slip.effect)
            });
            let mutants: Vec<_> = mutants.collect();
            let is_null = |it: &Operand| matches!(code.source(it.span.clone()), "NULL" | "nil");
            let names = match &construct.form {
                // The addresses that tests brought would tell nobody anything.
                Form::Comparison(_, operands) if operands.iter().any(is_null) => [None, None],
                Form::Arithmetic(_, operands) | Form::Comparison(_, operands) => {
                    operands.each_ref().map(|it| {
                        (!it.is_constant && !it.span.is_empty())
                            .then(|| quoted(code.source(it.span.clone())))
                    })
                }
                _ => [None, None],
            };
            self.add(Point { hooks, names, mutants: 0..0 }, mutants);
        }
    }

    /// `files` gives the lines of each that are test code or arid.
    fn add_instructions(&mut self, index: &Index<'_>, files: &BTreeMap<FileId, FxHashSet<u32>>) {
        let module = self.module.clone();
        let mut groups =
            indexmap::IndexMap::<_, (Place, Vec<Hook>), rustc_hash::FxBuildHasher>::default();
        for instructions::Operation { node, opcode, hook } in instructions::all(index) {
            let at = module.frames(hook.function, node).first().copied().filter(|it| it.line > 0);
            let function = module.function_name(hook.function);
            let is_wanted = match at {
                Some(at) => files.get(&at.file).is_some_and(|skipped| !skipped.contains(&at.line)),
                None => files.is_empty(),
            };
            if !is_wanted || function.contains("::tests::") && at.is_none() {
                continue;
            }
            let (file, line) = at.map(|at| (module.path(at.file).to_owned(), at.line)).unzip();
            // Copies of one operation have the same column. Without a column, each stands alone.
            let offset = Some(hook.offset).filter(|_| at.is_none_or(|at| at.column == 0));
            let place = Place { function: Some(function), file, line, offset, ..Place::default() };
            groups.entry((at, offset, opcode)).or_insert((place, Vec::new())).1.push(hook);
        }
        for ((at, _, opcode), (place, hooks)) in groups {
            let column = at.map(|at| at.column).filter(|&column| column > 0);
            let mutants =
                other_instructions(opcode, &hooks[0].shape).map(|(kind, effect, other)| {
                    let description =
                        format!("`{}` could be `{other}`", opcode.name().replacen('_', ".", 1));
                    let id = id(&place, column, [&description, ""]);
                    let (place, original, replacement) = (place.clone(), None, None);
                    (Mutant { id, kind, place, column, original, replacement, description }, effect)
                });
            let mutants: Vec<_> = mutants.collect();
            let names = ["the first operand", "the second operand"].map(|it| Some(it.to_owned()));
            self.add(Point { hooks, names, mutants: 0..0 }, mutants);
        }
    }
}

/// Says for each token whether it is test code or arid.
pub(super) fn skipped_tokens(code: &Code<'_>) -> Vec<bool> {
    let tokens = code.tokens.iter().zip(arid_tokens(code));
    tokens.map(|(token, is_arid)| is_arid || code.outline.is_in_test(token.start())).collect()
}

/// Whether a function with no code in the module was left out because nothing calls it. It might
/// also be switched off, or have been evaluated or inlined to nothing by the compiler.
fn is_always_built(code: &Code<'_>, function: &Construct) -> bool {
    let header =
        (0..function.token).rev().take_while(|&it| !matches!(code.word(it), "{" | "}" | ";"));
    let is_special = header.into_iter().any(|it| matches!(code.word(it), "const" | "always"));
    let mut conditions = code
        .outline
        .conditions
        .iter()
        .filter(|it| it.span.contains(&code.position(function.token)));
    matches!(code.language, Language::Rust | Language::Go)
        && !is_special
        && conditions.all(|it| it.holds(None) == Some(true))
}

fn other_instructions(
    opcode: Opcode,
    shape: &Shape,
) -> impl Iterator<Item = (MutantKind, Effect, String)> {
    let number = shape.operands().map(|it| it.number);
    let spell = move |name: &str, has_sign: bool| {
        let sign = number
            .filter(|it| has_sign && !it.is_float())
            .map(|it| if it.is_signed { "_s" } else { "_u" });
        format!("{}.{name}{}", &opcode.name()[..3], sign.unwrap_or_default())
    };
    let relation = Relation::of_opcode(opcode);
    let relations = [
        (MutantKind::Sense, Effect::Negate, relation.map(Relation::negated)),
        (MutantKind::Bound, Effect::NegateIfEqual, relation.and_then(Relation::with_other_bound)),
    ];
    let relations = relations.into_iter().filter_map(move |(kind, effect, other)| {
        other.map(|other| (kind, effect, spell(other.name(), other.is_order())))
    });
    relations.chain(Operator::of_opcode(opcode).map(Operator::mistaken).map(|other| {
        let has_sign = matches!(other, Operator::Div | Operator::Shr);
        (MutantKind::Operator, Effect::Operator(other), spell(other.name(), has_sign))
    }))
}

/// Folders are left out, since they differ from one checkout to the next.
fn id(place: &Place, column: Option<u32>, texts: [&str; 2]) -> String {
    let digest = Sha256::digest(format!("{place} {column:?} {:?} {texts:?}", place.offset));
    format!("m{digest:.8x}")
}
