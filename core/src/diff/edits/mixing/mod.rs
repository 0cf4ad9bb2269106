//! Writes the sources with some edits undone, for the experiments that no binary can take.
//!
//! Each file holds both versions of every edit, and the one that is off is blanked out. Lines thus
//! have the same numbers in every mix, so that a message which names one never looks like an effect.

mod go;
mod merge;
mod prerequisites;

use std::collections::BTreeSet;

use cranelift_entity::{EntityRef, PrimaryMap};

use self::merge::MergedFile;
use super::edit::{EditId, Nature};
use super::project::{Files, Role};
use super::traces::{Record, Trace};
use crate::Side;
use crate::diff::{ChangeId, Switches};

/// Here each edit is a change, whether or not a report lists it.
pub struct Mixer {
    pub switches: Switches,
    /// What a report calls each.
    pub ids: PrimaryMap<ChangeId, String>,
    /// Each edit that has no code of its own, and the one whose verdict it was given.
    pub hosts: Vec<(ChangeId, ChangeId)>,
    /// The edits that have one string among them, so that no variant can undo them apart.
    pub sharing: BTreeSet<ChangeId>,
    files: Vec<MergedFile>,
}

/// A file's path, and its text unless the mix lacks it.
pub type MixedFile<'a> = (&'a str, Option<String>);

impl Mixer {
    pub(super) fn new(files: &Files<'_>, records: &PrimaryMap<EditId, Record>) -> Mixer {
        let mixed = files.edited.iter().filter(|it| matches!(it.role, Role::Product | Role::Build));
        let merged = Vec::from_iter(mixed.filter_map(|file| MergedFile::new(files, file)));
        let is_rewrite = |(_, edit): &(_, &super::edit::Edit)| {
            edit.is_in_place() || (edit.nature == Nature::Input && edit.lines.transpose().is_some())
        };
        let mut switches = Switches {
            undoable: merged.iter().flat_map(MergedFile::changes).collect(),
            rewrites: files.edits.iter().filter(is_rewrite).map(|(id, _)| change_of(id)).collect(),
            prerequisites: prerequisites::find(files),
        };
        let (mut hosts, mut sharing) = (Vec::new(), BTreeSet::new());
        for (id, record) in records {
            match record.trace {
                Trace::CompiledInto(host) => hosts.push((change_of(id), change_of(host))),
                Trace::SharesString(first) => {
                    hosts.push((change_of(id), change_of(first)));
                    sharing.extend([id, first].map(change_of));
                }
                // A report has one change for the two.
                Trace::Rival(other) => Side::BOTH.into_iter().for_each(|side| {
                    switches.prerequisites.add(side, Some(change_of(id)), Some(change_of(other)));
                }),
                _ => {}
            }
        }
        let ids = records.values().map(|it| it.change.id.clone()).collect();
        Mixer { switches, ids, hosts, sharing, files: merged }
    }

    /// The edited files of the product. Tests stay as they are today.
    pub fn mix(&self, undone: &BTreeSet<ChangeId>) -> Vec<MixedFile<'_>> {
        self.files.iter().map(|file| (file.path.as_str(), file.text(undone))).collect()
    }
}

fn change_of(edit: EditId) -> ChangeId {
    ChangeId::new(edit.index())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Both;
    use crate::diff::edits::{FileDiff, Project, SourceEdits};

    /// Takes a unified diff, and gives the file with each edit undone in turn, without its layout.
    fn each_undone(path: &str, diff: &str) -> Vec<String> {
        let texts = Both { old: '+', new: '-' }.map(|other| {
            let lines = diff.lines().map(str::trim).filter(|it| !it.starts_with(other));
            Some(Vec::from_iter(lines.map(|it| it.trim_start_matches(['+', '-']))).join("\n"))
        });
        let diffs = [FileDiff::new(path.to_owned(), texts)];
        let project =
            Project { diffs: &diffs, read: &|_| None, role: &|_| Role::Product, features: None };
        let mixer = SourceEdits::new(project).mixer();
        let text = |undone| mixer.mix(&undone).remove(0).1.unwrap();
        let line_count = text(BTreeSet::new()).lines().count();
        let undo = |&change: &ChangeId| {
            let text = text(mixer.switches.prerequisites.closure(Side::Old, &[change]));
            assert_eq!(text.lines().count(), line_count);
            Vec::from_iter(text.split_whitespace()).join(" ")
        };
        mixer.switches.undoable.iter().map(undo).collect()
    }

    #[test]
    fn neighbours_are_undone_apart() {
        let diff = "fn f() {\n-if x > 100 { return 0; }\n-y = a + 1;\n+if x > 999 { return 0; }\n+y = a + 2;\n}";
        let expected = [
            "fn f() { if x > 100 { return 0; } y = a + 2; }",
            "fn f() { if x > 999 { return 0; } y = a + 1; }",
        ];
        assert_eq!(each_undone("a.rs", diff), expected);
    }

    #[test]
    fn a_block_goes_with_its_brace_and_leaves_what_it_was_put_around() {
        let diff = "void f() {\n-g();\n+if (a) {\n+  g();\n+  h();\n+}\ni();\n}";
        let expected = ["void f() { g(); i(); }", "void f() { if (a) { g(); } i(); }"];
        assert_eq!(each_undone("a.c", diff), expected);
    }

    #[test]
    fn a_head_whose_block_now_ends_sooner_goes_with_its_brace() {
        let diff = "void f() {\n-switch (a) {\n-case 1:\n+if (g(b, c)) {\nreturn;\n+}\n+switch (a) {\n\
                    case 2:\nh();\n}\n}";
        for text in each_undone("a.c", diff) {
            assert_eq!(text.matches('{').count(), text.matches('}').count(), "{text}");
        }
    }

    #[test]
    fn a_body_without_braces_goes_with_its_condition() {
        let diff = "void f() {\n+if (a)\n+  return;\ni();\n}";
        assert_eq!(each_undone("a.c", diff), ["void f() { i(); }"; 2]);
    }

    #[test]
    fn a_variable_takes_its_uses_along() {
        let diff = "fn f() {\n+let n = 2;\ng();\n-h(a, b, 1);\n+h(a, b, n);\n}";
        let expected = ["fn f() { g(); h(a, b, 1); }", "fn f() { let n = 2; g(); h(a, b, 1); }"];
        assert_eq!(each_undone("a.rs", diff), expected);
    }

    #[test]
    fn a_statement_that_was_split_is_undone_whole() {
        let diff = "int f() {\n-return a + b * c;\n+int r = a + b * c;\n+return r;\n}";
        assert_eq!(each_undone("a.c", diff), ["int f() { return a + b * c; }"; 2]);
    }

    #[test]
    fn old_code_gets_its_imports_and_functions_back() {
        let diff = "-use a::b;\n-fn g() { b() }\nfn f() {\n-h(1, 2, g());\n+h(1, 2, 3);\n}";
        let all = "use a::b; fn g() { b() } fn f() { h(1, 2, g()); }";
        assert_eq!(each_undone("a.rs", diff).last().unwrap(), all);
    }

    #[test]
    fn go_is_left_with_nothing_unused() {
        let diff = "package a\n+import \"x/os\"\nfunc f() {\n+n := 1\ng()\n+os.Exit(n)\n}";
        assert_eq!(each_undone("a.go", diff), ["package a import _ \"x/os\" func f() { g() }"; 2]);
    }
}
