//! Turns the paths that a build recorded into those of the machine that reads it.

use std::path::Path;
use std::str::FromStr;

use crate::wasm::module::Module;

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
            !rest.starts_with(SEPARATORS)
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
