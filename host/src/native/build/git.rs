//! Git, with an index and an object store of our own. The user's repository is only ever read.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ripple_core::Both;

use super::backport::normalized;

/// Settings that would have git leave files out, write to the repository, or run the user's hooks.
const OVERRIDES: [&str; 7] = [
    "core.ignoreStat=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "core.hooksPath=/dev/null",
    "submodule.recurse=false",
];
const FILE_MODE: &str = "100644";
pub const SUBMODULE_MODE: &str = "160000";
pub const LINK_MODE: &str = "120000";

pub struct Git {
    pub root: PathBuf,
    git_folder: PathBuf,
    /// Holds our indexes and objects.
    store: PathBuf,
}

/// The files of a revision or of the working tree, with those of its submodules.
#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    pub files: Entries,
    /// What a build is told that `HEAD` is. A new repository has none.
    commit: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub mode: String,
    pub id: String,
}

pub type Entries = std::collections::BTreeMap<String, Entry>;

/// The root of the repository that holds a folder.
pub fn root_of(folder: &Path) -> Result<PathBuf> {
    ask(folder, &["--show-toplevel"]).map(PathBuf::from).context("`--base` needs a git repository")
}

fn ask(folder: &Path, question: &[&str]) -> Result<String> {
    let mut git = Command::new("git");
    line(git.current_dir(folder).args(["rev-parse", "--path-format=absolute"]).args(question))
}

impl Git {
    pub fn open(root: &Path, store: &Path) -> Result<Git> {
        fs::create_dir_all(store.join("objects/info"))?;
        let alternates = store.join("objects/info/alternates");
        let mut alternates = File::options().create(true).append(true).open(alternates)?;
        writeln!(alternates, "{}", ask(root, &["--git-path", "objects"])?)?;
        let git_folder = ask(root, &["--absolute-git-dir"])?.into();
        Ok(Git { root: root.to_owned(), git_folder, store: store.to_owned() })
    }

    /// Without a base, both are the working tree. Git may ignore the paths in `shared`, such as a
    /// lock file. The working tree has them all the same, and a base that lacks them gets today's.
    pub fn snapshots(&self, base: Option<&str>, shared: &[&str]) -> Result<Both<Snapshot>> {
        let commit = base.map(|base| self.commit_to_compare_with(base)).transpose()?;
        let new = Snapshot { files: self.working_tree(shared)?, commit: self.commit("HEAD").ok() };
        let Some(commit) = commit else { return Ok(Both { old: new.clone(), new }) };
        let mut files = self.revision(&commit)?;
        for (path, todays) in shared.iter().filter_map(|&path| new.files.get_key_value(path)) {
            files.entry(path.clone()).or_insert_with(|| todays.clone());
        }
        Ok(Both { old: Snapshot { files, commit: Some(commit) }, new })
    }

    /// As for `git diff`, `main...HEAD` is the merge base and `main..HEAD` is `main` itself. A
    /// revision alone means the merge base.
    fn commit_to_compare_with(&self, base: &str) -> Result<String> {
        let (revision, end) = base.split_once("..").unwrap_or((base, "."));
        let (wants_merge_base, end) = end.strip_prefix('.').map_or((false, end), |it| (true, it));
        ensure!(
            end.is_empty() || self.commit(end)? == self.commit("HEAD")?,
            "`{base}` must end at HEAD, since the base is compared with the working tree"
        );
        let commit = self.commit(revision)?;
        if !wants_merge_base {
            return Ok(commit);
        }
        // During a merge, the working tree holds the commits of both branches.
        let heads = ["HEAD", "MERGE_HEAD"].map(|head| self.commit(head).ok());
        let mut git = self.git("scratch");
        line(git.args(["merge-base", &commit]).args(heads.iter().flatten())).ok().with_context(|| {
            format!(
                "`{revision}` and HEAD have no commit in common. In a shallow clone, fetch more \
                 history. To compare with that very commit, use `--base {revision}..`"
            )
        })
    }

    fn commit(&self, revision: &str) -> Result<String> {
        let question =
            ["--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")];
        ask(&self.root, &question).ok().with_context(|| {
            let root = self.root.display();
            format!("{root} has no revision `{revision}`. In a shallow clone, fetch it first")
        })
    }

    fn revision(&self, revision: &str) -> Result<Entries> {
        self.with_submodules(&self.commit(revision)?, |submodule, commit| {
            submodule.revision(commit)
        })
    }

    /// The files as they are now: all that git does not ignore, and any of `also` that exist.
    fn working_tree(&self, also: &[&str]) -> Result<Entries> {
        let (users, ours) =
            (PathBuf::from(ask(&self.root, &["--git-path", "index"])?), self.index("scratch"));
        if users.exists() {
            fs::copy(&users, &ours)?;
            // Git takes a file that is no older than the index to be in doubt.
            File::options().write(true).open(&ours)?.set_modified(users.metadata()?.modified()?)?;
            self.stop_assuming_unchanged()?;
        } else {
            line(self.git("scratch").args(["read-tree", "--empty"]))?;
        }
        line(self.git("scratch").args(["add", "--all"]))?;
        for path in also.iter().filter(|path| self.root.join(path).exists()) {
            line(self.git("scratch").args(["add", "--force", "--", path]))?;
        }
        let tree = line(self.git("scratch").arg("write-tree"))?;
        self.with_submodules(&tree, |submodule, _| submodule.working_tree(&[]))
    }

    /// Git can be told not to look at a file, but a compiler still does.
    fn stop_assuming_unchanged(&self) -> Result<()> {
        let listing = output(self.git("scratch").args(["ls-files", "-v", "-z"]))?;
        let listing = String::from_utf8_lossy(&listing);
        // A sparse checkout marks the files that it leaves out in the same way.
        let is_marked = |&(tag, path): &(&str, &str)| match tag {
            "S" | "s" => self.root.join(path).exists(),
            _ => tag == "h",
        };
        let marked = listing.split('\0').filter_map(|it| it.split_once(' ')).filter(is_marked);
        let paths = String::from_iter(marked.flat_map(|(_, path)| [path, "\0"]));
        for option in ["--no-assume-unchanged", "--no-skip-worktree"] {
            let words = ["update-index", option, "-z", "--stdin"];
            line(self.git("scratch").args(words).stdin(input(paths.as_bytes())?))?;
        }
        Ok(())
    }

    fn with_submodules(
        &self,
        tree: &str,
        files_of: impl Fn(&Git, &str) -> Result<Entries>,
    ) -> Result<Entries> {
        let mut entries = self.entries(tree)?;
        let is_present = |path: &String, entry: &mut Entry| {
            entry.mode == SUBMODULE_MODE && self.root.join(path).join(".git").exists()
        };
        let submodules: Vec<_> = entries.extract_if(.., is_present).collect();
        for (folder, commit) in &submodules {
            let inner = files_of(&Git::open(&self.root.join(folder), &self.store)?, &commit.id)?;
            entries.extend(inner.into_iter().map(|(path, it)| (format!("{folder}/{path}"), it)));
        }
        Ok(entries)
    }

    /// Every file of a tree, by its path.
    fn entries(&self, tree: &str) -> Result<Entries> {
        let listing = output(self.git("scratch").args(["ls-tree", "-r", "-z", tree]))?;
        let parse = |record: &str| {
            let (details, path) = record.split_once('\t')?;
            let (mode, id) = (details.split(' ').next()?, details.rsplit(' ').next()?);
            Some((path.to_owned(), Entry { mode: mode.to_owned(), id: id.to_owned() }))
        };
        Ok(String::from_utf8_lossy(&listing).split('\0').filter_map(parse).collect())
    }

    fn tree_of(&self, entries: &Entries) -> Result<String> {
        let record =
            |(path, Entry { mode, id }): (&String, &Entry)| format!("{mode} {id}\t{path}\0");
        let records = input(entries.iter().map(record).collect::<String>().as_bytes())?;
        line(self.git("scratch").args(["read-tree", "--empty"]))?;
        line(self.git("scratch").args(["update-index", "-z", "--index-info"]).stdin(records))?;
        line(self.git("scratch").arg("write-tree"))
    }

    /// Nothing, for a file that is not UTF-8.
    pub fn read(&self, entry: &Entry) -> Result<Option<String>> {
        Ok(String::from_utf8(self.bytes(entry)?).ok())
    }

    pub fn bytes(&self, entry: &Entry) -> Result<Vec<u8>> {
        output(self.git("scratch").args(["cat-file", "blob", &entry.id]))
    }

    /// Says whether the file has changed. `edit` gives nothing to leave it as it is.
    pub fn edit(
        &self,
        files: &mut Entries,
        path: &str,
        edit: impl FnOnce(&str) -> Option<String>,
    ) -> Result<bool> {
        let Some(entry) = files.get(path) else { return Ok(false) };
        let Some(text) = self.read(entry)? else { return Ok(false) };
        let Some(edited) = edit(&text).filter(|edited| *edited != text) else { return Ok(false) };
        self.replace(files, path, Some(&edited)).map(|()| true)
    }

    /// Gives a file a text, whether or not it was there, or else removes it.
    pub fn replace(&self, files: &mut Entries, path: &str, text: Option<&str>) -> Result<()> {
        let mode = files.remove(path).map_or(FILE_MODE.to_owned(), |entry| entry.mode);
        if let Some(text) = text {
            let words = ["hash-object", "-w", "--stdin"];
            let id = line(self.git("scratch").args(words).stdin(input(text.as_bytes())?))?;
            files.insert(path.to_owned(), Entry { mode, id });
        }
        Ok(())
    }

    /// Makes a folder a repository with the user's history, for builds that ask git.
    pub fn make_repository(&self, folder: &Path) -> Result<()> {
        let ours = folder.join(".git");
        if ours.exists() {
            fs::remove_dir_all(&ours)?;
        }
        for inner in ["objects/info", "refs"] {
            fs::create_dir_all(ours.join(inner))?;
        }
        let objects = self.store.join("objects");
        fs::write(ours.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
        let format = ask(&self.root, &["--show-object-format"])?;
        let config = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat";
        fs::write(ours.join("config"), format!("{config} = {format}\n"))?;
        let listing = ["for-each-ref", "--format=%(objectname) %(refname)"];
        fs::write(ours.join("packed-refs"), output(self.git("scratch").args(listing))?)?;
        if let Ok(shallow) = fs::read(ask(&self.root, &["--git-path", "shallow"])?) {
            fs::write(ours.join("shallow"), shallow)?;
        }
        Ok(())
    }

    /// Makes a folder hold a snapshot and no other files but those named `kept`. A file that is
    /// already right keeps its time, so that builds stay incremental.
    pub fn check_out(&self, snapshot: &Snapshot, folder: &Path, kept: &[&str]) -> Result<()> {
        let tree = self.tree_of(&snapshot.files)?;
        let git = || {
            let mut git = self.git("copy");
            git.current_dir(folder).env("GIT_WORK_TREE", folder);
            git
        };
        let read_tree = || line(git().args(["read-tree", "--reset", "-u", &tree]));
        // The index is left from an earlier run, and may be damaged.
        read_tree().or_else(|error| {
            fs::remove_file(self.index("copy")).map_or(Err(error), |()| read_tree())
        })?;
        line(git().args(["clean", "-ffdxq"]).args(kept.iter().flat_map(|name| ["-e", name])))?;
        fs::copy(self.index("copy"), folder.join(".git/index"))?;
        let head = snapshot.commit.as_deref().unwrap_or("ref: refs/heads/main");
        Ok(fs::write(folder.join(".git/HEAD"), format!("{head}\n"))?)
    }

    /// The end of an error's message, if a failed build's `log` names a file that the copy lacks.
    pub fn hint_at_ignored_file(&self, folder: &Path, log: &str) -> String {
        let words =
            ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let ignored = line(self.git("scratch").args(words)).unwrap_or_default();
        let is_ignored = |path: &PathBuf| {
            ignored.split_terminator('\0').any(|it| path.starts_with(it))
                && self.root.join(path).is_file()
        };
        let words = log.split(|it: char| it.is_whitespace() || "'\"`:".contains(it));
        match words.map(|word| normalized(&folder.join(word))).find(is_ignored) {
            Some(path) => format!(
                ". It runs in a copy, which lacks {}: git ignores that file",
                path.display()
            ),
            None => String::new(),
        }
    }

    fn index(&self, name: &str) -> PathBuf {
        self.store.join(format!("{name}.index"))
    }

    fn git(&self, index: &str) -> Command {
        let mut git = Command::new("git");
        git.current_dir(&self.root).args(OVERRIDES.iter().flat_map(|setting| ["-c", setting]));
        git.envs::<_, _, &OsStr>([
            ("GIT_DIR", self.git_folder.as_ref()),
            ("GIT_WORK_TREE", self.root.as_ref()),
            ("GIT_INDEX_FILE", self.index(index).as_ref()),
            ("GIT_OBJECT_DIRECTORY", self.store.join("objects").as_ref()),
        ]);
        git
    }

    /// Forgets what an earlier run left, but for which files it checked out.
    pub fn reset(store: &Path) -> Result<()> {
        for entry in fs::read_dir(store).into_iter().flatten() {
            match entry?.path() {
                path if path.ends_with("copy.index") => {}
                path if path.is_dir() => fs::remove_dir_all(path)?,
                path => fs::remove_file(path)?,
            }
        }
        Ok(())
    }
}

fn input(bytes: &[u8]) -> Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}

fn output(git: &mut Command) -> Result<Vec<u8>> {
    let output = git.output().context("git cannot be run")?;
    ensure!(output.status.success(), "git: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}

fn line(git: &mut Command) -> Result<String> {
    Ok(String::from_utf8(output(git)?)?.trim_end_matches('\n').to_owned())
}
