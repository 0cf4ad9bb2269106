//! What can be wrong with a test, whatever the module.

use std::collections::BTreeSet;

use super::Test;

const MAX_DEPTH: usize = 100;
const FORMAT: &str = "a suite is UTF-8 text with one JSON object on each line";

pub(super) fn parse_line(line: &[u8]) -> Result<Test, String> {
    // Serde would take an array for a test's fields in order.
    if !line.trim_ascii_start().starts_with(b"{") {
        return Err(format!("expected `{{`: {FORMAT}"));
    }
    serde_json::from_slice(line).map_err(|error| {
        let cause = error.to_string().replace("at line 1 column", "at column");
        if error.is_eof() { format!("{cause}: {FORMAT}") } else { cause }
    })
}

/// Refuses what a module could not be given as it is written.
pub(super) fn check(test: &Test) -> Result<(), String> {
    let mut strings = test.args.iter().chain(test.env.keys()).chain(test.env.values());
    if let Some(string) = strings.find(|it| it.contains('\0')) {
        return Err(format!(
            "{string:?} holds a NUL, at which an argument or a variable would end"
        ));
    }
    if let Some(name) = test.env.keys().find(|name| name.is_empty() || name.contains('=')) {
        return Err(format!("`{name}` cannot be the name of a variable"));
    }
    check_files(test)
}

fn check_files(test: &Test) -> Result<(), String> {
    let (mut files, mut folders) = (BTreeSet::new(), BTreeSet::new());
    for (path, bytes) in &test.files {
        let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        let is_folder = path.ends_with('/');
        if names.contains(&"..") || names.is_empty() || path.ends_with("/.") {
            return Err(format!("`{path}` names no file inside the test's own folder"));
        }
        if is_folder && *bytes != Default::default() {
            return Err(format!("`{path}` is a folder, so its contents must be \"\""));
        }
        let depth = names.len() - usize::from(!is_folder);
        if depth > MAX_DEPTH {
            return Err(format!("a file lies more than {MAX_DEPTH} folders deep"));
        }
        folders.extend((1..=depth).map(|end| names[..end].join("/")));
        if !is_folder && !files.insert(names.join("/")) {
            return Err(format!("the file `{path}` is given twice"));
        }
    }
    match files.intersection(&folders).next() {
        Some(path) => Err(format!("`{path}` is given both as a file and as a folder")),
        None => Ok(()),
    }
}
