//! Makes templates of the tests' own text: a few statements that end in an expression, with holes.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::excerpt::{Cutter, Excerpt, Holes, Snippet};
use super::scope::{Scope, item_around};
use super::setting::{ModuleNames, Setting, Traits};
use super::sites::{Assertion, Callees, Places, Site, SiteFinder, has_length};
use super::write::rust;
use crate::diff::site::OwnCode;
use crate::instrument::mutant::{Code, Span, is_test_file};
use crate::pause;
use crate::suite::Suite;
use crate::wasm::module::{FuncId, Module};
use crate::wasm::source::syntax::{Language, Outline, TokenKind};
use crate::wasm::source::types::{DataTypeId, DataTypes, Shape, TypeReader};

/// All that the test code of one build offers to vary.
pub struct Templates {
    pub language: Language,
    pub list: Vec<Template>,
    pub places: Places,
    pub callees: Arc<Callees>,
    /// Own files whose text was not to be had.
    pub unread: Vec<String>,
}

pub struct Template {
    pub function: FuncId,
    /// In the order of their calls. The search takes the program's state at the first of those.
    pub inputs: Vec<Input>,
    /// In the order in which they end. The last is the template's whole expression.
    pub(super) steps: Vec<Step>,
    pub(super) setting: Arc<Setting>,
}

#[derive(Clone)]
pub struct Input {
    pub site: usize,
    pub param: usize,
    pub ty: DataTypeId,
    /// The next parameter is the number of items.
    pub has_length: bool,
    pub(super) is_receiver: bool,
    /// Nothing else tells the compiler the argument's type.
    pub(super) is_generic: bool,
}

/// An expression whose value can be compared.
pub(super) struct Step {
    pub source: Source,
    /// The function that it calls last.
    pub name: String,
    pub is_helper: bool,
    /// Nothing if it cannot be written by itself.
    pub snippet: Option<Snippet>,
    /// Its type, where the compiler could not infer that.
    pub annotation: Option<String>,
}

pub(super) enum Source {
    /// A call's result, and for C the variables that it may fill, by their parameters.
    Call { site: usize, outputs: Vec<(usize, String)> },
    /// What an assertion prints for one of its two operands when it fails.
    Operand { assertion: usize, is_left: bool, is_compared_with_literal: bool },
}

impl Templates {
    /// `read` gives the text of a source file.
    pub async fn find(
        module: &Module,
        own_code: &OwnCode,
        suite: &Suite,
        read: &dyn Fn(&str) -> Option<String>,
    ) -> Templates {
        let mut by_file = BTreeMap::<&str, Vec<_>>::new();
        for function in module.functions.keys() {
            if let Some(place) = module.place_of(function, |it| own_code.has_file(it)) {
                by_file.entry(module.path(place.file)).or_default().push((function, place.line));
            }
        }
        let tests = FxHashSet::from_iter(suite.tests.iter().map(|it| &*it.name));
        let (mut files, mut unread, mut own_functions) =
            (Vec::new(), Vec::new(), FxHashMap::default());
        for (path, mut functions) in by_file {
            let language =
                Language::of(path).filter(|it| matches!(it, Language::Rust | Language::C));
            let Some(language) = language else { continue };
            let text = read(path);
            let outline = Outline::new(text.as_deref().unwrap_or_default(), language);
            functions.retain(|&(function, line)| {
                let is_test = is_in_tests(path)
                    || outline.is_in_test((line, 0))
                    || is_named_as_test(&module.function_name(function), language, &tests);
                own_functions.insert(function, is_test);
                is_test
            });
            match text {
                Some(text) => files.push((path, text, outline, functions)),
                None => unread.push(path.to_owned()),
            }
            pause().await;
        }

        let traits = Arc::new(Traits::new(module));
        let is_without_std =
            |text: &str| text.lines().any(|it| it.starts_with("#![") && it.contains("no_std"));
        let root = |path: &str| read(&format!("{}/src/lib.rs", path.rsplit_once("/src/")?.0));
        let (places, callees) = Default::default();
        let reader = TypeReader::new(module);
        let mut finder =
            SiteFinder { module, reader, own_functions: &own_functions, places, callees };
        let (mut list, mut language) = (Vec::new(), Language::Rust);
        for (path, text, outline, functions) in files.iter().filter(|it| !it.3.is_empty()) {
            let (code, mut modules) = (Code::new(text, outline), FxHashMap::default());
            let has_std =
                !is_without_std(text) && !root(path).is_some_and(|it| is_without_std(&it));
            language = code.language;
            for &(function, line) in functions {
                let last = code.tokens.partition_point(|it| it.line <= line).saturating_sub(1);
                let Some((item, braces)) = item_around(&code, last) else { continue };
                let names = modules
                    .entry(braces)
                    .or_insert_with_key(|it| Arc::new(ModuleNames::new(&code, it, has_std)));
                let setting =
                    Arc::new(Setting::new(&code, path, &item, names.clone(), traits.clone()));
                let (sites, assertions) = finder.find(function, path, &code, &setting);
                let types = &finder.reader.types;
                let maker = Maker { function, code: &code, item, sites: &sites, types, setting };
                list.extend(maker.templates(&assertions));
                pause().await;
            }
        }
        let callees = Arc::new(Callees { types: finder.reader.types, by_site: finder.callees });
        Templates { language, list, places: finder.places, callees, unread }
    }
}

impl Template {
    /// The call at which a run of the template begins.
    pub fn first_site(&self) -> usize {
        self.inputs[0].site
    }

    /// The assertion that has to fail for the last step to be seen.
    pub fn failing_assertion(&self) -> Option<usize> {
        match self.steps.last()?.source {
            Source::Operand { assertion, .. } => Some(assertion),
            Source::Call { .. } => None,
        }
    }

    /// The file and the line after which a new test goes.
    pub fn place(&self) -> (&str, u32) {
        let Setting { file, lines, language, .. } = &*self.setting;
        // In C it has to come before the function that calls it.
        (file, if *language == Language::C { lines.start() - 1 } else { *lines.end() })
    }

    /// Equal for templates that do the same, wherever in one module they are.
    pub fn key<'a>(&'a self, types: &'a DataTypes) -> impl std::hash::Hash + Eq + use<'a> {
        let inputs = Vec::from_iter(self.inputs.iter().map(|it| &types[it.ty].name));
        let steps = Vec::from_iter(self.steps.iter().map(|it| (&it.snippet, &it.annotation)));
        (&self.setting.file, self.setting.module.start, inputs, steps)
    }
}

fn is_in_tests(path: &str) -> bool {
    is_test_file(Path::new(path))
        || path.rsplit_once("/tests/").is_some_and(|it| !it.1.contains("src/"))
}

/// Macros make tests whose text is not marked as one.
fn is_named_as_test(name: &str, language: Language, tests: &FxHashSet<&str>) -> bool {
    match language {
        Language::Rust => name.split_once("::").is_some_and(|it| tests.contains(it.1)),
        _ => name.split('_').any(|word| matches!(word, "main" | "test" | "tests")),
    }
}

/// Makes the templates of one function.
struct Maker<'a> {
    function: FuncId,
    code: &'a Code<'a>,
    item: Span,
    sites: &'a [Site],
    types: &'a DataTypes,
    setting: Arc<Setting>,
}

impl Maker<'_> {
    /// One or two for each operand of an assertion, and for each call that is no part of those.
    fn templates(&self, assertions: &[Assertion]) -> Vec<Template> {
        let mut roots = Vec::new();
        for (assertion, operands) in assertions.iter().filter(|it| it.1.len() == 2) {
            for (operand, other) in [(0, 1), (1, 0)].map(|it| (&operands[it.0], &operands[it.1])) {
                let kind = self.code.tokens[other.start].kind;
                let source = Source::Operand {
                    assertion: *assertion,
                    is_left: operand.start < other.start,
                    is_compared_with_literal: other.len() == 1 && kind != TokenKind::Word,
                };
                let is_plain = self.site_at(operand).and_then(|it| it.callee.prototype.result);
                let is_plain = is_plain.is_some_and(|it| rust::is_plain(self.types, it));
                roots.push((operand.clone(), (!is_plain).then_some(source)));
            }
        }
        roots.extend(self.sites.iter().map(|it| (it.syntax.span.clone(), None)));

        let (mut templates, mut covered) = (Vec::new(), FxHashSet::default());
        for (span, operand) in roots {
            let cutter = self.cutter(span.start);
            for which in [Holes::Given, Holes::Outermost] {
                let Some(excerpt) = cutter.cut(span.clone(), which) else { continue };
                let holes = Vec::from_iter(excerpt.holes.iter().map(|it| (it.site, it.param)));
                let calls = cutter.steps(&excerpt);
                let mut is_new =
                    operand.is_some() && covered.insert((span.clone(), true, holes.clone()));
                for call in &calls {
                    let before = |it: &&(usize, usize)| {
                        calls.iter().any(|other| {
                            other.number == it.0 && other.syntax.span.end <= call.syntax.span.end
                        })
                    };
                    is_new |= covered.insert((
                        call.syntax.span.clone(),
                        false,
                        holes.iter().filter(before).copied().collect(),
                    ));
                }
                if is_new && !holes.is_empty() {
                    templates.push(self.template(&cutter, &excerpt, &span, operand.as_ref()));
                }
            }
        }
        templates
    }

    fn template(
        &self,
        cutter: &Cutter<'_>,
        excerpt: &Excerpt,
        span: &Span,
        operand: Option<&Source>,
    ) -> Template {
        let calls = cutter.steps(excerpt);
        let holes = calls.iter().flat_map(|it| &it.holes).filter(|it| excerpt.holes.contains(it));
        let holes = Vec::from_iter(holes.cloned());
        let inputs = calls.iter().flat_map(|site| {
            let (prototype, language) = (&site.callee.prototype, self.code.language);
            holes.iter().filter(|it| it.site == site.number).map(move |hole| Input {
                site: hole.site,
                param: hole.param,
                ty: prototype.params[hole.param].1,
                has_length: has_length(self.types, prototype, hole.param, language),
                is_receiver: site.syntax.is_method && hole.param == 0,
                is_generic: !prototype.generics.is_empty() || prototype.name.ends_with("from"),
            })
        });
        let step = |span: &Span, site: &Site, source| {
            let cutter = self.cutter(span.start);
            let annotation = self.annotation(span);
            let excerpt =
                cutter.cut(span.clone(), Holes::These(&holes)).filter(|_| annotation.is_some());
            Step {
                source,
                name: site.callee.prototype.name.clone(),
                is_helper: site.is_helper,
                snippet: excerpt.map(|it| cutter.snippet(&it, &holes)),
                annotation: annotation.flatten(),
            }
        };
        let mut steps = Vec::from_iter(calls.iter().map(|site| {
            step(
                &site.syntax.span,
                site,
                Source::Call { site: site.number, outputs: self.outputs(site) },
            )
        }));
        if let Some(&Source::Operand { assertion, is_left, is_compared_with_literal }) = operand {
            let named = calls.iter().rfind(|it| it.is_own).unwrap_or(&calls[0]);
            let source = Source::Operand { assertion, is_left, is_compared_with_literal };
            steps.push(Step { is_helper: false, ..step(span, named, source) });
        }
        Template {
            function: self.function,
            inputs: inputs.collect(),
            steps,
            setting: self.setting.clone(),
        }
    }

    fn cutter(&self, token: usize) -> Cutter<'_> {
        Cutter {
            code: self.code,
            sites: self.sites,
            scope: Scope::at(self.code, &self.item, token),
        }
    }

    fn site_at(&self, span: &Span) -> Option<&Site> {
        self.sites.iter().find(|it| it.syntax.span == *span)
    }

    /// A call such as `parse()` or `collect()` takes its type from what is done with its result.
    /// Gives nothing if an expression needs its type spelled out, and that cannot be done.
    fn annotation(&self, span: &Span) -> Option<Option<String>> {
        let types = self.types;
        let chain = self
            .sites
            .iter()
            .filter(|it| it.syntax.span.start == span.start && it.syntax.span.end <= span.end);
        let open = chain.filter(|it| !it.syntax.has_type_arguments).flat_map(|site| {
            let prototype = &site.callee.prototype;
            let mentions = |ty: DataTypeId, generic: DataTypeId| {
                ty == generic || types[ty].name.contains(&types[generic].name)
            };
            let is_closure = |&it: &DataTypeId| {
                types[it].name.starts_with('{') || types[it].name.starts_with("fn(")
            };
            let is_open = move |&generic: &DataTypeId| {
                prototype.result.is_some_and(|it| mentions(it, generic))
                    && !prototype.params.iter().any(|it| mentions(it.1, generic))
            };
            let has_closure = prototype.generics.iter().any(is_closure);
            prototype.generics.iter().copied().filter(move |it| !has_closure && is_open(it))
        });
        let spell = |ty| rust::type_name(types, &self.setting, ty);
        let open = Vec::from_iter(open.filter(|&it| types[it].name != "Global"));
        if open.is_empty() {
            return Some(None);
        }
        let result = self.site_at(span)?.callee.prototype.result?;
        open.into_iter().all(|it| spell(it) != "_").then(|| Some(spell(result)))
    }

    /// The arguments such as `&count` or `buffer` through which a function of C's may answer.
    fn outputs(&self, site: &Site) -> Vec<(usize, String)> {
        let code = self.code;
        let params = site.callee.prototype.params.iter().zip(&site.syntax.arguments).enumerate();
        let outputs = params.filter(|(_, ((_, ty), span))| {
            let is_variable = span.len() == 1 + usize::from(code.word(span.start) == "&")
                && code.is_name(span.end - 1);
            code.language == Language::C
                && is_variable
                && matches!(self.types[*ty].shape, Shape::Pointer { is_mutable: true, .. })
        });
        outputs.map(|(param, (_, span))| (param, code.source(span.clone()).to_owned())).collect()
    }
}
