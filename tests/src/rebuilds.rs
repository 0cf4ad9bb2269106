//! Small programs in six languages, built as they are or with edits, each time in another folder.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::subjects::{create_once, digest};
use crate::toolchain::{clang, tool};
use crate::{build_folder, command, fixture};

/// A program in `tests/rebuilds`, and how to compile it.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub file: &'static str,
    pub flags: &'static [&'static str],
    /// Runs `wasm-opt -O2` on the result, and strips its names.
    pub is_shrunk: bool,
}

/// Text that occurs once in a program, and what replaces it.
pub type Replacement<'a> = (&'a str, &'a str);

impl Recipe {
    pub const fn new(file: &'static str, flags: &'static [&'static str]) -> Recipe {
        Recipe { file, flags, is_shrunk: false }
    }

    pub const fn shrunk(self) -> Recipe {
        Recipe { is_shrunk: true, ..self }
    }

    pub fn source(&self, edits: &[Replacement<'_>]) -> String {
        let original = std::fs::read_to_string(fixture("rebuilds").join(self.file)).unwrap();
        edits.iter().fold(original, |source, (from, to)| {
            assert_eq!(source.matches(from).count(), 1, "{from}");
            source.replace(from, to)
        })
    }

    pub fn build(&self, edits: &[Replacement<'_>]) -> PathBuf {
        self.build_in("here", edits)
    }

    /// The compiler is given the source's whole path, which includes `folder`.
    pub fn build_in(&self, folder: &str, edits: &[Replacement<'_>]) -> PathBuf {
        let text = self.source(edits);
        let folder = build_folder(&format!("rebuilds/{:016x}/{folder}", digest(&text)));
        let source = folder.join(self.file.replace(".as", ".ts"));
        create_once(&source, |path| std::fs::write(path, text).unwrap());
        let module = folder.join(format!("{:x}.wasm", digest(&format!("{self:?}"))));
        create_once(&module, |output| {
            // Some compilers write the output's name into it.
            let linked = output.with_file_name("module.wasm");
            command::finish(self.compiler(&source, &linked).current_dir(&folder)).succeeded();
            if self.is_shrunk {
                let mut shrink = Command::new(installed("binaryen/bin/wasm-opt"));
                shrink.args(["-O2", "--strip-debug"]).arg(&linked).arg("-o").arg(&linked);
                command::finish(&mut shrink).succeeded();
            }
            let map = linked.with_extension("wasm.map");
            if map.exists() {
                std::fs::rename(map, module.with_added_extension("map")).unwrap();
            }
            std::fs::rename(linked, output).unwrap();
        })
    }

    fn compiler(&self, source: &Path, output: &Path) -> Command {
        let with = |mut compiler: Command, args: &[&str]| {
            compiler.args(args).args(self.flags);
            compiler
        };
        let mut compiler = match self.file.rsplit('.').next().unwrap() {
            "c" => with(clang(), &[]),
            "cpp" => with(clang(), &["--driver-mode=g++", "-fno-exceptions"]),
            "rs" => with(
                tool("rustc"),
                &["--edition=2024", "--crate-type=cdylib", "--target=wasm32-unknown-unknown"],
            ),
            "go" => {
                let mut go = with(tool("go"), &["build"]);
                go.env("GOOS", "wasip1").env("GOARCH", "wasm");
                go
            }
            "zig" => {
                let target = ["-target", "wasm32-freestanding", "-fno-entry", "-rdynamic"];
                let mut zig = Command::new(installed("zig/ziglang/zig"));
                zig.arg("build-exe").args(target).args(self.flags).arg(source);
                zig.arg(format!("-femit-bin={}", output.display()));
                return zig;
            }
            _ => with(Command::new(installed("assemblyscript/node_modules/.bin/asc")), &[]),
        };
        // Cargo names the file of a test by a relative path.
        let is_test = self.flags.contains(&"--test");
        compiler.arg("-o").arg(output).arg(if is_test { Path::new(self.file) } else { source });
        compiler
    }
}

fn installed(path: &str) -> PathBuf {
    std::env::home_dir().unwrap().join(".cache/wasm-ripple").join(path)
}
