//! Tells `core` which files differ between two revisions, and what each file is for.

use std::path::Path;

use ripple_core::diff::edits::{FileDiff, Role};
use ripple_core::wasm::source::syntax::Language;
use ripple_core::{Both, Side};

use crate::revisions::Built;

const BUILD_FILES: &[&str] = &[
    "Cargo.toml",
    "Cargo.lock",
    "rust-toolchain",
    "rust-toolchain.toml",
    ".cargo",
    "go.mod",
    "go.sum",
    "go.work",
    "Makefile",
    "CMakeLists.txt",
    "meson.build",
    "build.zig",
    "build.zig.zon",
    "asconfig.json",
    "package.json",
    "package-lock.json",
];
const OUTSIDE_FOLDERS: &[&str] = &[".github", "benches", "docs", "examples", "fuzz", "fuzzing"];
const OUTSIDE_ENDINGS: &[&str] = &[".md", ".rst", ".adoc", ".gitignore", "ripple.toml"];

impl Built {
    pub fn file_diffs(&self) -> Vec<FileDiff> {
        let diff = |path: &Path| {
            let texts = Both::from_fn(|side| (self.source)(side, path));
            FileDiff::new(self.root.join(path).display().to_string(), texts).or_whole_file()
        };
        self.changed.iter().map(|path| diff(path)).collect()
    }

    /// Gives a file as it was built, by its whole path.
    pub fn read(&self, side: Side, path: &str) -> Option<String> {
        (self.source)(side, Path::new(path).strip_prefix(&self.root).ok()?)
    }

    /// Goes by what the build said of a file, and else by its name.
    pub fn role(&self, path: &str) -> Role {
        let path = Path::new(path).strip_prefix(&self.root).unwrap_or(Path::new(path));
        let known = self.roles.iter().filter(|(start, _)| path.starts_with(start));
        let (start, role) = known
            .max_by_key(|(start, _)| start.iter().count())
            .map_or((Path::new(""), Role::Product), |(start, role)| (start, *role));
        let has_part = |names: &[&str]| {
            path.iter().skip(start.iter().count()).any(|it| names.iter().any(|name| it == *name))
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match role {
            Role::Product if has_part(BUILD_FILES) => Role::Build,
            Role::Product
                if OUTSIDE_ENDINGS.iter().any(|it| name.ends_with(it))
                    || name.starts_with("LICENSE") =>
            {
                Role::Outside
            }
            // Whether source code is in a build is for the builds to show.
            Role::Product if Language::of(&name).is_some() => Role::Product,
            Role::Product => {
                let is_compiled = self.compiled_names.as_ref().map(|it| it.contains(&*name));
                let is_input = is_compiled.unwrap_or_else(|| !has_part(OUTSIDE_FOLDERS));
                if is_input { Role::Product } else { Role::Outside }
            }
            role => role,
        }
    }
}
