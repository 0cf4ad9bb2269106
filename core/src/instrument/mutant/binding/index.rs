//! The nodes of own code, by their place in the source.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::function::Function;
use crate::instrument::mutant::operators::Operator;
use crate::pause;
use crate::wasm::ir::NodeId;
use crate::wasm::module::Module;
use crate::wasm::source::syntax::Position;
use crate::wasm::source::{FileId, Location, is_library_path};

pub struct Index<'a> {
    pub(super) functions: Vec<Function<'a>>,
    /// Each instance's place among the functions, and whether it was inlined there.
    instances: Vec<(usize, bool)>,
    nodes: BTreeMap<(FileId, Position), Vec<(usize, NodeId)>>,
    optimised_files: FxHashSet<FileId>,
    pub(super) has_overflow_checks: bool,
}

/// One generic instance or inlined copy of some source text.
pub struct Instance<'a> {
    pub function: &'a Function<'a>,
    pub is_inlined: bool,
    /// The first position that has any of its nodes.
    pub start: Position,
    /// In ascending order, and never empty.
    pub nodes: Vec<NodeId>,
}

impl<'a> Index<'a> {
    /// A module without source lines is all own code.
    pub async fn new(module: &'a Module, is_wanted: impl Fn(FileId) -> bool) -> Index<'a> {
        let (functions, instances, nodes, optimised_files) = Default::default();
        let mut index =
            Index { functions, instances, nodes, optimised_files, has_overflow_checks: false };
        // Wanted code may be inlined into any function of the user's, such as a test.
        let files = module.debug_info().files.iter();
        let own = files.filter(|(id, file)| is_wanted(*id) || !is_library_path(&file.path));
        let own = FxHashSet::from_iter(own.map(|(id, _)| id));
        for (id, declared) in module.functions.iter().filter(|(_, it)| it.import.is_none()) {
            let ends = [declared.code.start, declared.code.end - 1];
            let is_own =
                |at: usize| module.innermost_frame_in(at as u32, |it| own.contains(&it)).is_some();
            if own.is_empty() || module.text.is_some() || ends.into_iter().any(is_own) {
                index.add(Function::new(module, id), &is_wanted);
                pause().await;
            }
        }
        index
    }

    fn add(&mut self, function: Function<'a>, is_wanted: impl Fn(FileId) -> bool) {
        let module = function.module;
        let is_optimised = module.is_optimised(function.id);
        let mut instances = FxHashMap::<Vec<Location>, usize>::default();
        for node in function.body.instructions() {
            let frames = module.frames(function.id, node);
            let Some((at, callers)) = frames.split_first().filter(|it| is_wanted(it.0.file)) else {
                continue;
            };
            let instance = *instances.entry(callers.to_vec()).or_insert_with(|| {
                self.instances.push((self.functions.len(), !callers.is_empty()));
                self.instances.len() - 1
            });
            self.nodes.entry((at.file, (at.line, at.column))).or_default().push((instance, node));
            self.optimised_files.extend(is_optimised.then_some(at.file));
        }
        self.has_overflow_checks |= function
            .checks
            .iter()
            .any(|it| matches!(it.1, Some(Operator::Add | Operator::Sub | Operator::Mul)));
        self.functions.push(function);
    }

    pub fn is_optimised(&self, file: FileId) -> bool {
        self.optimised_files.contains(&file)
    }

    /// The code of a part of a file.
    pub(super) fn instances(&self, file: FileId, part: Range<Position>) -> Vec<Instance<'_>> {
        let mut found = BTreeMap::<usize, (Position, Vec<NodeId>)>::new();
        // Where there are columns, a function's prologue has none.
        let has_columns = part.start.1 > 0;
        let places = self.nodes.range((file, part.start)..(file, part.end));
        for (&(_, position), nodes) in places.filter(|((_, it), _)| it.1 > 0 || !has_columns) {
            for &(instance, node) in nodes {
                found.entry(instance).or_insert((position, Vec::new())).1.push(node);
            }
        }
        let instances = found.into_iter().map(|(instance, (start, mut nodes))| {
            let (function, is_inlined) = self.instances[instance];
            nodes.sort_unstable();
            Instance { function: &self.functions[function], is_inlined, start, nodes }
        });
        instances.collect()
    }
}

impl Instance<'_> {
    pub fn last(&self) -> NodeId {
        self.nodes[self.nodes.len() - 1]
    }
}
