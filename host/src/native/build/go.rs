//! Builds the tests of Go packages, and removes those that do not compile.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use ripple_core::propagation::LeftOut;

use super::backport::normalized;
use super::command::{Project, Target};
use super::git::{Entries, Git};
use crate::inputs::portable_name;
use crate::revisions::Built;

const MODULE: &str = "wasm-ripple-tests.wasm";
/// Without inlining, an edit's code stays in the function that was edited. With `-e`, the compiler
/// gives all its errors at once.
const COMPILE_TESTS: [&str; 7] = ["go", "test", "-c", "-vet=off", "-gcflags=-l -e", "-o", MODULE];
const FOR_WASI: [(&str, &str); 2] = [("GOOS", "wasip1"), ("GOARCH", "wasm")];
const DECLARATIONS: [&str; 5] = ["func", "var", "const", "type", "import"];

pub fn build(base: Option<&str>, patterns: &[String]) -> Result<Built> {
    let (project, within) = Project::open(base, Path::new(""))?;
    project.folder.check_out(&project.sources.new, &[])?;
    // Listed for this machine, so that a package whose tests cannot be built for WASI is named.
    let format = "-f={{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}} {{.Dir}}{{end}}";
    let mut list = Command::new("go");
    list.args(["list", "-e", format, "--"]).args(patterns);
    let listed = project.folder.run(list.current_dir(project.folder.copy.join(within)), |_| ())?;
    ensure!(listed.status.success(), "{}", listed.stderr.trim());
    let target = |line: &str| {
        let (package, folder) = line.split_once(' ')?;
        Some(Target {
            label: package.to_owned(),
            shown: format!("go test -c {package}"),
            words: COMPILE_TESTS.map(String::from).to_vec(),
            is_quiet: true,
            env: &FOR_WASI,
            folder: Path::new(folder).strip_prefix(&project.folder.copy).ok()?.to_owned(),
            module: MODULE.into(),
        })
    };
    let targets = Vec::from_iter(listed.stdout.lines().filter_map(target));
    ensure!(!targets.is_empty(), "`{}` names no package that has tests", patterns.join(" "));
    project.build(&targets, None)
}

/// Go would compile the commit's id into a program, and that is no edit.
pub fn without_version_stamp(command: &mut Command) {
    let flags = std::env::var("GOFLAGS").unwrap_or_default();
    command.env("GOFLAGS", format!("-buildvcs=false {flags}"));
}

pub fn is_test_file(path: &str) -> bool {
    path.ends_with("_test.go")
}

pub fn is_for_tests(path: &str) -> bool {
    is_test_file(path) || path.split('/').any(|part| part == "testdata")
}

/// An error of the compiler's, such as `./a_test.go:4:2: undefined: Double`.
struct Error<'a> {
    line: usize,
    column: usize,
    message: &'a str,
}

/// Removes what the errors in `log` point at in test files, and gives the tests among that. Gives
/// nothing if nothing could be removed. The compiler ran in `folder`.
pub fn remove_failing_tests(
    git: &Git,
    files: &mut Entries,
    folder: &Path,
    log: &str,
) -> Result<Option<Vec<LeftOut>>> {
    let mut errors = BTreeMap::<String, Vec<Error<'_>>>::new();
    for (file, error) in log.lines().filter_map(parse_error) {
        errors.entry(portable_name(&normalized(&folder.join(file)))).or_default().push(error);
    }
    if !errors.keys().all(|path| is_test_file(path)) {
        return Ok(None);
    }
    let (mut removed, mut is_edited) = (Vec::new(), false);
    for (path, errors) in errors {
        is_edited |= git.edit(files, &path, |text| remove(text, &errors, &mut removed))?;
    }
    Ok(is_edited.then_some(removed))
}

fn parse_error(line: &str) -> Option<(&str, Error<'_>)> {
    let (place, message) = line.split_once(": ")?;
    let mut parts = place.rsplitn(3, ':');
    let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some((parts.next()?, Error { line, column, message }))
}

/// Goes by gofmt's layout, in which each declaration starts a line. Lines keep their numbers.
fn remove(text: &str, errors: &[Error<'_>], removed: &mut Vec<LeftOut>) -> Option<String> {
    let original = Vec::from_iter(text.split('\n'));
    let first_word = |line: usize| original[line].split([' ', '(']).next().unwrap_or_default();
    let is_start = |line: &usize| DECLARATIONS.contains(&first_word(*line));
    let mut lines = Vec::from_iter(original.iter().map(|line| line.to_string()));
    // From the last, so that an edit moves no column that is still needed.
    for Error { line, column, message } in errors.iter().rev() {
        let line = line.checked_sub(1).filter(|&line| line < original.len())?;
        let start = (0..=line).rfind(is_start)?;
        if first_word(start) == "import" {
            let (before, rest) = lines[line].split_at_checked(column.checked_sub(1)?)?;
            let (path, after) = rest.split_once('"')?.1.split_once('"')?;
            let path = if message.ends_with("not used") { path } else { "unsafe" };
            lines[line] = format!("{before}_ \"{path}\"{after}");
            continue;
        }
        let name = original[start].strip_prefix("func ").and_then(|it| it.split('(').next());
        // Without these, the other tests would still compile, and behave in another way.
        if matches!(name, Some("init" | "TestMain")) {
            return None;
        }
        let is_test =
            |name: &&str| ["Test", "Example", "Fuzz"].iter().any(|it| name.starts_with(it));
        if let Some(name) = name.filter(is_test).filter(|_| !lines[start].is_empty()) {
            removed.push(LeftOut { name: name.to_owned(), reason: message.to_string() });
        }
        let next = (start + 1..original.len()).find(is_start).unwrap_or(original.len());
        // A comment above the next declaration, such as `//go:embed`, belongs to that.
        let end = (start..next).rfind(|&line| !original[line].starts_with("//"))?;
        lines[start..=end].fill(String::new());
    }
    Some(lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::{parse_error, remove};

    #[test]
    fn a_test_that_does_not_compile_goes_and_the_other_lines_stay() {
        let text = "package a\nimport (\"os\"; t \"testing\")\nfunc TestNew(t *T) {\n\tNew()\n}\n//go:embed a\nvar a string";
        let log = "./a_test.go:2:9: \"os\" imported and not used\n./a_test.go:4:2: undefined: New";
        let errors = Vec::from_iter(log.lines().map(|line| parse_error(line).unwrap().1));
        let mut removed = Vec::new();
        let expected =
            "package a\nimport (_ \"os\"; t \"testing\")\n\n\n\n//go:embed a\nvar a string";
        assert_eq!(remove(text, &errors, &mut removed).unwrap(), expected);
        assert_eq!((&*removed[0].name, &*removed[0].reason), ("TestNew", "undefined: New"));
    }
}
