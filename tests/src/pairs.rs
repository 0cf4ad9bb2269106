//! Consecutive releases of real crates, each built behind a small driver from `tests/pairs`.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use ripple_core::Both;
use serde_json::json;

use crate::command::finish;
use crate::toolchain::tool;
use crate::{build_folder, fixture};

pub struct Pair {
    /// The crate's name, which is also its driver's.
    pub name: &'static str,
    pub versions: Both<&'static str>,
    /// An input for which the releases give different outputs, where one is known.
    pub differing: Option<&'static str>,
    pub agreeing: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    Dev,
    /// With debug information.
    Release,
}

pub const SHLEX: Pair = Pair::new("shlex", "1.2.0", "1.2.1", Some("{a,b}"), "a b");
pub const CSV_CORE: Pair =
    Pair::new("csv-core", "0.1.11", "0.1.12", Some("baz|ab,c\n"), "a,b\n|c,d\n");
pub const BASE64: Pair = Pair::new("base64", "0.22.0", "0.22.1", Some("AAA"), "\0\0\0");
pub const URLENCODING: Pair = Pair::new("urlencoding", "2.1.2", "2.1.3", None, "a%20b");
pub const XMLPARSER: Pair = Pair::new("xmlparser", "0.13.5", "0.13.6", None, "<a>hi</a>");
pub const SEMVER: Pair = Pair::new("semver", "1.0.12", "1.0.13", None, "^1.2|1.4.0");
pub const ALL: [Pair; 6] = [SHLEX, CSV_CORE, BASE64, URLENCODING, XMLPARSER, SEMVER];

impl Pair {
    const fn new(
        name: &'static str,
        old: &'static str,
        new: &'static str,
        differing: Option<&'static str>,
        agreeing: &'static str,
    ) -> Pair {
        Pair { name, versions: Both { old, new }, differing, agreeing }
    }

    /// The two modules, built unless an earlier run has built them. Each exports `run`, which takes
    /// bytes and returns bytes.
    pub fn build(&self, profile: Profile) -> Both<PathBuf> {
        self.versions.map(|version| self.build_release(version, profile))
    }

    /// A suite with a test named `agreeing`, and one named `differing` where there is such an input.
    pub fn suite(&self) -> PathBuf {
        let inputs = [("differing", self.differing), ("agreeing", Some(self.agreeing))];
        let lines = inputs.into_iter().filter_map(|(name, input)| {
            let call = json!({"export": "run", "args": [{"bytes": input?}], "returns": "bytes"});
            Some(json!({"name": name, "calls": [call]}).to_string() + "\n")
        });
        let folder = build_folder("pairs");
        let draft = tempfile::NamedTempFile::new_in(&folder).unwrap();
        fs::write(&draft, lines.collect::<String>()).unwrap();
        let suite = folder.join(format!("{}.jsonl", self.name));
        draft.persist(&suite).unwrap();
        suite
    }

    fn build_release(&self, version: &str, profile: Profile) -> PathBuf {
        let name = self.name;
        let driver = fixture(&format!("pairs/{name}.rs"));
        let manifest = format!(
            "[package]\nname = 'driver'\nedition = '2024'\n\
             [lib]\npath = {driver:?}\ncrate-type = ['cdylib']\n\
             [dependencies]\n{name} = '={version}'\n\
             [profile.release]\ndebug = true\n\
             [workspace]\n"
        );
        let mut inputs = DefaultHasher::new();
        let sources = [driver, fixture("pairs/exports.rs")].map(|path| fs::read(path).unwrap());
        (&manifest, sources).hash(&mut inputs);

        let (profile, output) = match profile {
            Profile::Dev => ("dev", "debug"),
            Profile::Release => ("release", "release"),
        };
        let package = build_folder(&format!("pairs/{name}-{version}"));
        let module = package.join(format!("{profile}-{:08x}.wasm", inputs.finish() as u32));
        // Every driver is linked to the same place in the shared target folder.
        let target = build_folder("pairs/target");
        let lock = File::create(target.join("lock")).unwrap();
        lock.lock().unwrap();
        if !module.exists() {
            fs::write(package.join("Cargo.toml"), manifest).unwrap();
            let mut cargo = tool("cargo");
            cargo.args(["build", "--target", "wasm32-unknown-unknown", "--profile", profile]);
            finish(cargo.current_dir(&package).env("CARGO_TARGET_DIR", &target)).succeeded();
            let linked = target.join("wasm32-unknown-unknown").join(output).join("driver.wasm");
            let draft = module.with_extension("part");
            fs::copy(linked, &draft).unwrap();
            fs::rename(draft, &module).unwrap();
        }
        module
    }
}
