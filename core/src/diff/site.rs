//! Sites, the units between which dependences are counted: lines of own code, or statements.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::diff::{BodyMatch, Diff, Place};
use crate::wasm::ir::{Body, NodeId, Op};
use crate::wasm::module::{FuncId, Module};
use crate::wasm::source::{FileId, Location, PathFilter};
use crate::{Both, Side};

/// Code that both builds have is named as the new build names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Site {
    Line { side: Side, file: FileId, line: u32 },
    Statement { side: Side, function: FuncId, root: NodeId },
}

/// Which code of one build has sites.
#[derive(Clone)]
pub struct OwnCode {
    files: SecondaryMap<FileId, bool>,
    /// Functions that are own code although none of their lines is.
    functions: FxHashSet<FuncId>,
    /// Without source lines, everything is own code.
    has_lines: bool,
}

impl OwnCode {
    pub fn new(module: &Module) -> OwnCode {
        OwnCode::with_filter(module, &PathFilter::default())
    }

    pub fn with_filter(module: &Module, filter: &PathFilter) -> OwnCode {
        let mut files = SecondaryMap::new();
        for (id, file) in &module.debug_info().files {
            files[id] = filter.is_own(&file.path);
        }
        let has_lines =
            module.text.is_none() && (module.has_source_lines() || files.values().any(|&it| it));
        OwnCode { files, functions: FxHashSet::default(), has_lines }
    }

    /// Makes a node own code, with its whole source file, unless it is already.
    pub fn include(&mut self, module: &Module, function: FuncId, node: NodeId) {
        self.functions.insert(function);
        let frames = module.frames(function, node);
        if let Some(outermost) =
            frames.last().filter(|_| !frames.iter().any(|it| self.files[it.file]))
        {
            self.files[outermost.file] = true;
        }
    }

    pub fn include_file(&mut self, file: FileId) {
        self.files[file] = true;
    }

    pub fn has_file(&self, file: FileId) -> bool {
        self.files[file]
    }

    /// Whether the function itself, and not only something inlined into it, is own code.
    pub fn has_function(&self, module: &Module, function: FuncId) -> bool {
        let declared = &module.functions[function];
        let starts_in_own_file = || self.frame(module, declared.code.start as u32).is_some();
        declared.import.is_none()
            && (!self.has_lines || self.functions.contains(&function) || starts_in_own_file())
    }

    /// The innermost own frame at a file offset.
    fn frame(&self, module: &Module, offset: u32) -> Option<Location> {
        module.innermost_frame_in(offset, |file| self.files[file])
    }

    /// The site of each node of one function, as its own build names it.
    pub fn sites(
        &self,
        module: &Module,
        side: Side,
        function: FuncId,
    ) -> SecondaryMap<NodeId, Option<Site>> {
        let body = module.body(function);
        let mut sites = SecondaryMap::with_capacity(body.nodes.len());
        if self.has_lines {
            for node in body.instructions() {
                let frame = self.frame(module, body.nodes[node].offset).filter(|it| it.line > 0);
                sites[node] =
                    frame.map(|Location { file, line, .. }| Site::Line { side, file, line });
            }
        }
        if !self.has_function(module, function) {
            return sites;
        }
        if sites.values().any(Option::is_some) {
            fill_gaps(body, &mut sites);
        } else {
            for (node, root) in statement_roots(body).iter() {
                sites[node] = root.map(|root| Site::Statement { side, function, root });
            }
        }
        sites
    }
}

/// Code that the compiler credits to no line belongs with its user, or else with its neighbour.
fn fill_gaps(body: &Body, sites: &mut SecondaryMap<NodeId, Option<Site>>) {
    let uses = body.uses();
    for node in body.nodes.keys().rev() {
        sites[node] = sites[node].or_else(|| sites[uses[node].first?]);
    }
    let mut neighbour = sites.values().find_map(|site| *site);
    for node in body.nodes.keys() {
        neighbour = sites[node].or(neighbour);
        sites[node] = neighbour;
    }
}

/// A temporary with one user is part of that user's statement.
pub(crate) fn statement_roots(body: &Body) -> SecondaryMap<NodeId, Option<NodeId>> {
    let uses = body.uses();
    let mut roots = SecondaryMap::<NodeId, Option<NodeId>>::with_capacity(body.nodes.len());
    for (id, node) in body.nodes.iter().rev() {
        let is_leaf = matches!(node.op, Op::Const(_) | Op::Get(_));
        let is_temporary = !node.named && (uses[id].count == 1 || is_leaf);
        roots[id] = uses[id].first.filter(|_| is_temporary).map_or(Some(id), |user| roots[user]);
    }
    roots
}

/// The sites of a function and its partner. Library code has none.
pub struct Sites(Both<SecondaryMap<NodeId, Option<Site>>>);

impl Sites {
    pub fn new(diff: &Diff, functions: Both<Option<FuncId>>, matched: &BodyMatch) -> Sites {
        let mut sites = Both::from_fn(|side| {
            let own = |function| diff.own_code[side].sites(&diff.modules[side], side, function);
            functions[side].map(own).unwrap_or_default()
        });
        let mut renamed = FxHashMap::default();
        for pair in matched.nodes.iter() {
            if let Some((old, new)) = sites.old[pair.old].zip(sites.new[pair.new]) {
                renamed.entry(old).or_insert(new);
            }
        }
        for (node, site) in sites.old.iter_mut() {
            let of_partner = matched.nodes.partner(Side::Old, node).and_then(|new| sites.new[new]);
            *site = of_partner.or(site.map(|site| *renamed.get(&site).unwrap_or(&site)));
        }
        Sites(sites)
    }

    pub fn of(&self, side: Side, node: NodeId) -> Option<Site> {
        self.0[side][node]
    }
}

impl Diff {
    /// Where a site is, for people.
    pub fn place(&self, site: Site) -> Place {
        match site {
            Site::Line { side, file, line } => {
                let file = Some(self.modules[side].path(file).to_owned());
                Place { side, file, line: Some(line), ..Place::default() }
            }
            Site::Statement { side, function, root } => {
                let module = &self.modules[side];
                let frame = module.frames(function, root).into_iter().find(|frame| frame.line > 0);
                Place {
                    side,
                    function: Some(module.function_name(function)),
                    file: frame.map(|frame| module.path(frame.file).to_owned()),
                    line: frame.map(|frame| frame.line),
                    offset: Some(module.body(function).nodes[root].offset),
                }
            }
        }
    }
}
