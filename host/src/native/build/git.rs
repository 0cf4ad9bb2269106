//! Git, with an index and an object store of our own. The user's repository is only ever read.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Settings that would have git leave files out, write to the repository, or run the user's hooks.
const OVERRIDES: [&str; 6] = [
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "core.hooksPath=/dev/null",
    "submodule.recurse=false",
];
const SUBMODULE_MODE: &str = "160000";

#[derive(Clone)]
pub struct Git {
    pub root: PathBuf,
    git_folder: PathBuf,
    /// Holds our indexes and objects.
    store: PathBuf,
}

/// The id of a tree object.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree(pub String);

#[derive(Clone, PartialEq)]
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

    /// The files of a revision, with those of its submodules.
    pub fn revision(&self, revision: &str) -> Result<Tree> {
        let question = ["--verify", "--quiet", "--end-of-options", &format!("{revision}^{{tree}}")];
        let tree = ask(&self.root, &question).ok().with_context(|| {
            let root = self.root.display();
            format!("{root} has no revision `{revision}`. In a shallow clone, fetch it first")
        })?;
        self.with_submodules(Tree(tree), |submodule, commit| submodule.revision(commit))
    }

    /// The files as they are now: all that git does not ignore, and any of `also` that exist.
    pub fn working_tree(&self, also: &[&Path]) -> Result<Tree> {
        let (users, ours) =
            (PathBuf::from(ask(&self.root, &["--git-path", "index"])?), self.index("scratch"));
        if users.exists() {
            fs::copy(&users, &ours)?;
            // Git takes a file that is no older than the index to be in doubt.
            File::options().write(true).open(&ours)?.set_modified(users.metadata()?.modified()?)?;
        } else {
            line(self.git("scratch").args(["read-tree", "--empty"]))?;
        }
        line(self.git("scratch").args(["add", "--all"]))?;
        for path in also.iter().filter(|path| self.root.join(path).exists()) {
            line(self.git("scratch").args(["add", "--force", "--"]).arg(path))?;
        }
        let tree = Tree(line(self.git("scratch").arg("write-tree"))?);
        self.with_submodules(tree, |submodule, _| submodule.working_tree(&[]))
    }

    fn with_submodules(
        &self,
        tree: Tree,
        tree_of: impl Fn(&Git, &str) -> Result<Tree>,
    ) -> Result<Tree> {
        let mut entries = self.entries(&tree)?;
        let is_present = |path: &String, entry: &mut Entry| {
            entry.mode == SUBMODULE_MODE && self.root.join(path).join(".git").exists()
        };
        let submodules: Vec<_> = entries.extract_if(.., is_present).collect();
        for (folder, commit) in &submodules {
            let inner = tree_of(&Git::open(&self.root.join(folder), &self.store)?, &commit.id)?;
            let inner = self.entries(&inner)?.into_iter();
            entries.extend(inner.map(|(path, entry)| (format!("{folder}/{path}"), entry)));
        }
        if submodules.is_empty() { Ok(tree) } else { self.tree_of(&entries) }
    }

    /// Every file of a tree, by its path.
    pub fn entries(&self, tree: &Tree) -> Result<Entries> {
        let listing = output(self.git("scratch").args(["ls-tree", "-r", "-z", &tree.0]))?;
        let parse = |record: &str| {
            let (details, path) = record.split_once('\t')?;
            let (mode, id) = (details.split(' ').next()?, details.rsplit(' ').next()?);
            Some((path.to_owned(), Entry { mode: mode.to_owned(), id: id.to_owned() }))
        };
        Ok(String::from_utf8_lossy(&listing).split('\0').filter_map(parse).collect())
    }

    pub fn tree_of(&self, entries: &Entries) -> Result<Tree> {
        let record =
            |(path, Entry { mode, id }): (&String, &Entry)| format!("{mode} {id}\t{path}\0");
        let records = input(entries.iter().map(record).collect::<String>().as_bytes())?;
        line(self.git("scratch").args(["read-tree", "--empty"]))?;
        line(self.git("scratch").args(["update-index", "-z", "--index-info"]).stdin(records))?;
        line(self.git("scratch").arg("write-tree")).map(Tree)
    }

    /// Nothing, for a file that is not UTF-8.
    pub fn read(&self, entry: &Entry) -> Result<Option<String>> {
        Ok(String::from_utf8(output(self.git("scratch").args(["cat-file", "blob", &entry.id]))?)
            .ok())
    }

    /// Stores a text, and gives its id.
    pub fn write(&self, text: &str) -> Result<String> {
        line(
            self.git("scratch")
                .args(["hash-object", "-w", "--stdin"])
                .stdin(input(text.as_bytes())?),
        )
    }

    /// Makes a folder hold a tree and no other files but those named `kept`. A file that is already
    /// right keeps its time, so that builds stay incremental.
    pub fn check_out(&self, tree: &Tree, folder: &Path, kept: &[&str]) -> Result<()> {
        fs::create_dir_all(folder)?;
        let git = || {
            let mut git = self.git("copy");
            git.current_dir(folder).env("GIT_WORK_TREE", folder);
            git
        };
        line(git().args(["read-tree", "--reset", "-u", &tree.0]))?;
        line(git().args(["clean", "-ffdxq"]).args(kept.iter().flat_map(|name| ["-e", name])))
            .map(drop)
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
