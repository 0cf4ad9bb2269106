//! Turns the paths that a build recorded into those of the machine that reads it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use super::is_library_path;
use crate::wasm::module::Module;

/// How many of a module's files are looked for, to find where its sources are.
const FILES_TRIED: usize = 16;

/// Stands for the workspace in the path of a doctest's own code, whose lines are not those of its file.
pub const DOCTESTS: &str = "doc-tests";

/// `FROM=TO`: replaces the leading folders `FROM` of a path.
#[derive(Clone, Debug, PartialEq)]
pub struct PathMapping {
    from: String,
    to: String,
}

impl Module {
    /// Renames the source files, for reading them where they are now.
    pub fn map_paths(&mut self, mappings: &[PathMapping]) {
        if self.text.is_none() && !mappings.is_empty() {
            let info = self.debug_info_mut();
            info.files.values_mut().for_each(|file| apply(mappings, &mut file.path));
            info.path_map.extend_from_slice(mappings);
        }
    }

    /// For a module that was built in a copy of its source folder.
    pub fn relocate_sources(&mut self, from: &Path, to: &Path) {
        let [from, to] = [from, to].map(|path| path.display().to_string());
        self.map_paths(&[PathMapping { from, to }]);
    }

    /// For a module whose paths were remapped or trimmed. Finds the folder that stands for `root` in
    /// them, by which paths below `root` exist.
    pub fn locate_sources(&mut self, root: &Path, exists: impl Fn(&Path) -> bool) {
        let paths = self.debug_info().files.values().map(|file| file.path.as_str());
        let paths = paths.filter(|path| !is_library_path(path) && !path.starts_with(DOCTESTS));
        if paths.clone().any(|path| Path::new(path).strip_prefix(root).is_ok_and(&exists)) {
            return;
        }
        let mut votes = BTreeMap::<&str, usize>::new();
        for path in paths.take(FILES_TRIED) {
            let mut starts =
                [0].into_iter().chain(path.match_indices(['/', '\\']).map(|it| it.0 + 1));
            let start = starts.find(|&start| {
                Path::new(&path[start..]).is_relative() && exists(Path::new(&path[start..]))
            });
            start.into_iter().for_each(|start| *votes.entry(&path[..start]).or_default() += 1);
        }
        if let Some((from, _)) =
            votes.into_iter().max_by_key(|(from, count)| (*count, Reverse(from.len())))
        {
            self.relocate_sources(Path::new(&from.to_owned()), root);
        }
    }
}

impl FromStr for PathMapping {
    type Err = String;

    fn from_str(text: &str) -> Result<PathMapping, String> {
        let (from, to) = text.split_once('=').ok_or("expected FROM=TO")?;
        Ok(PathMapping { from: from.to_owned(), to: to.to_owned() })
    }
}

impl std::fmt::Display for PathMapping {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}={}", self.from, self.to)
    }
}

/// The last mapping that fits is the one that counts, as it is for compilers.
pub(super) fn apply(mappings: &[PathMapping], path: &mut String) {
    const SEPARATORS: [char; 2] = ['/', '\\'];
    let mapped = mappings.iter().rev().find_map(|PathMapping { from, to }| {
        let rest = path.strip_prefix(from.trim_end_matches(SEPARATORS))?;
        let is_whole = if from.is_empty() {
            !rest.starts_with(SEPARATORS) && !rest.starts_with(['$', '<'])
        } else {
            rest.is_empty() || rest.starts_with(SEPARATORS)
        };
        is_whole.then(|| super::join_path([to, rest.trim_start_matches(SEPARATORS)]))
    });
    if let Some(mapped) = mapped {
        *path = mapped;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_whole_folders_are_replaced() {
        let mappings = ["/build=/home/a", "/build/lib/=.", "=/root"].map(|it| it.parse().unwrap());
        let mapped = |path: &str| {
            let mut path = path.to_owned();
            super::apply(&mappings, &mut path);
            path
        };
        assert_eq!(mapped("/build/main.c"), "/home/a/main.c");
        assert_eq!(mapped("/build/lib/list.c"), "list.c");
        assert_eq!(mapped("/builder/main.c"), "/builder/main.c");
        assert_eq!(mapped("src/main.c"), "/root/src/main.c");
    }
}
