//! The repository as the account of edits sees it: its files, their outlines, and the edits in them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::rc::Rc;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::FileDiff;
use super::edit::{self, Edit, EditId};
use super::moves::Moves;
use crate::wasm::source::syntax::{Language, Outline, StatementId};
use crate::{Both, Side};

/// What the caller knows of the sources. Paths are spelled as the modules spell them.
#[derive(Clone, Copy)]
pub struct Project<'a> {
    /// The files that differ.
    pub diffs: &'a [FileDiff],
    /// Gives today's text of any file in the repository.
    pub read: &'a dyn Fn(&str) -> Option<String>,
    pub role: &'a dyn Fn(&str) -> Role,
    /// The features that Cargo turned on, if it made the builds.
    pub features: Option<&'a BTreeSet<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It may go into the builds.
    Product,
    /// It steers the builds, as a manifest or a build script does.
    Build,
    Test,
    /// Such as documentation or an example.
    Outside,
}

pub(super) struct Files<'a> {
    pub project: Project<'a>,
    /// In the order of files and lines.
    pub edits: PrimaryMap<EditId, Edit>,
    /// In the order of [`Project::diffs`].
    pub edited: Vec<Rc<File>>,
    /// Other files are read only when a difference leads to them.
    by_path: RefCell<FxHashMap<String, Option<Rc<File>>>>,
}

pub(super) struct File {
    pub path: String,
    pub role: Role,
    pub diff: Option<FileDiff>,
    /// Nothing, unless it is in a known language.
    pub outlines: Option<Both<Rc<Outline>>>,
    pub edits: Vec<EditId>,
    pub edit_of: Both<SecondaryMap<StatementId, Option<EditId>>>,
}

impl<'a> Files<'a> {
    pub fn new(project: Project<'a>) -> Files<'a> {
        let files = Vec::from_iter(project.diffs.iter().map(|diff| {
            let outlines = Language::of(&diff.path).map(|language| {
                let texts = diff.texts.as_ref().map(|it| it.as_deref().unwrap_or_default());
                texts.map(|text| Rc::new(Outline::new(text, language)))
            });
            File::new(project, &diff.path, Some(diff.clone()), outlines)
        }));
        let of_product = files.iter().filter(|it| it.role == Role::Product);
        let moves = Moves::between(
            of_product.filter_map(|file| Both::from_fn(|side| file.outline(side)).transpose()),
        );
        let (mut edits, mut edited) = (PrimaryMap::<EditId, Edit>::new(), Vec::new());
        for (index, (mut file, diff)) in files.into_iter().zip(project.diffs).enumerate() {
            for edit in edit::find(index, diff, &file, &moves) {
                let id = edits.push(edit);
                file.edits.push(id);
                for side in Side::BOTH {
                    edits[id].statements[side]
                        .iter()
                        .for_each(|&it| file.edit_of[side][it] = Some(id));
                }
            }
            edited.push(Rc::new(file));
        }
        let by_path = edited.iter().map(|it| (key(&it.path), Some(it.clone()))).collect();
        Files { project, edits, edited, by_path: RefCell::new(by_path) }
    }

    /// Nothing for a file that is not in the repository.
    pub fn get(&self, path: &str) -> Option<Rc<File>> {
        let load = || {
            let text = (self.project.read)(path)?;
            let outline = Language::of(path).map(|language| Rc::new(Outline::new(&text, language)));
            let outlines = outline.map(|it| Both { old: it.clone(), new: it });
            Some(Rc::new(File::new(self.project, path, None, outlines)))
        };
        self.by_path.borrow_mut().entry(key(path)).or_insert_with(load).clone()
    }

    pub fn file_of(&self, edit: EditId) -> &Rc<File> {
        &self.edited[self.edits[edit].file]
    }

    /// The edits to some lines of a file, with those that only the other side has.
    pub fn edits_within(&self, file: &File, side: Side, lines: RangeInclusive<u32>) -> Vec<EditId> {
        let is_within = |id: &EditId| {
            let edit = &self.edits[*id];
            // What the other side has just before these lines is not within them.
            let first = lines.start() + u32::from(edit.lines[side].is_none());
            (first..=*lines.end()).contains(&edit.at[side])
        };
        file.edits.iter().copied().filter(is_within).collect()
    }
}

impl File {
    fn new(
        project: Project<'_>,
        path: &str,
        diff: Option<FileDiff>,
        outlines: Option<Both<Rc<Outline>>>,
    ) -> File {
        let (role, (edits, edit_of)) = ((project.role)(path), Default::default());
        File { path: path.to_owned(), role, diff, outlines, edits, edit_of }
    }

    pub fn outline(&self, side: Side) -> Option<&Outline> {
        self.outlines.as_ref().map(|it| &*it[side])
    }

    pub fn name(&self) -> &str {
        self.path.rsplit(['/', '\\']).next().unwrap_or_default()
    }
}

/// Compilers on Windows mix both separators.
pub(super) fn key(path: &str) -> String {
    path.replace('\\', "/")
}

/// For each name, the items outside functions whose definitions use it.
pub(super) fn users_of_names<'a>(
    outlines: impl Iterator<Item = &'a Outline>,
) -> FxHashMap<&'a str, FxHashSet<&'a str>> {
    let mut users = FxHashMap::<_, FxHashSet<_>>::default();
    for (user, name) in outlines.flat_map(Outline::definitions) {
        users.entry(name).or_default().insert(user);
    }
    users
}
