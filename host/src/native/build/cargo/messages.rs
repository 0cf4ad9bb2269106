//! The parts of cargo's JSON that are read here.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

pub type PackageId = String;

#[derive(Deserialize)]
pub struct Metadata {
    pub packages: Vec<Package>,
    pub workspace_members: Vec<PackageId>,
    pub resolve: Option<Resolve>,
    pub workspace_root: PathBuf,
    pub target_directory: PathBuf,
}

#[derive(Deserialize)]
pub struct Resolve {
    pub nodes: Vec<Node>,
}

#[derive(Deserialize)]
pub struct Node {
    pub id: PackageId,
    pub deps: Vec<NodeDep>,
    pub features: Vec<String>,
}

#[derive(Deserialize)]
pub struct NodeDep {
    pub pkg: PackageId,
    pub dep_kinds: Vec<DepKindInfo>,
}

#[derive(Deserialize)]
pub struct DepKindInfo {
    #[serde(deserialize_with = "kind")]
    pub kind: DependencyKind,
}

#[derive(Deserialize, PartialEq)]
pub enum DependencyKind {
    Normal,
    #[serde(rename = "dev")]
    Development,
    #[serde(rename = "build")]
    Build,
}

fn kind<'a, D: serde::Deserializer<'a>>(from: D) -> Result<DependencyKind, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or(DependencyKind::Normal))
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub id: PackageId,
    pub manifest_path: PathBuf,
    pub targets: Vec<Target>,
    pub dependencies: Vec<Dependency>,
    pub features: BTreeMap<String, Vec<String>>,
    pub authors: Vec<String>,
    pub description: Option<String>,
    pub homepage: Option<String>,
    pub repository: Option<String>,
    pub license: Option<String>,
    pub license_file: Option<String>,
    pub readme: Option<String>,
    pub rust_version: Option<String>,
}

#[derive(Deserialize)]
pub struct Dependency {
    pub name: String,
    pub rename: Option<String>,
    pub req: String,
    #[serde(deserialize_with = "kind")]
    pub kind: DependencyKind,
    pub optional: bool,
    pub uses_default_features: bool,
    pub features: Vec<String>,
    pub source: Option<String>,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    pub src_path: PathBuf,
    #[serde(default)]
    pub doctest: bool,
    kind: Vec<String>,
}

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
pub enum Message {
    CompilerArtifact(Artifact),
    CompilerMessage(CompilerMessage),
    BuildScriptExecuted(BuildScript),
}

#[derive(Deserialize)]
pub struct Artifact {
    pub manifest_path: PathBuf,
    pub target: Target,
    pub profile: Profile,
    pub features: Vec<String>,
    pub filenames: Vec<PathBuf>,
    pub executable: Option<PathBuf>,
    pub package_id: PackageId,
}

#[derive(Deserialize)]
pub struct Profile {
    pub test: bool,
}

#[derive(Deserialize)]
pub struct CompilerMessage {
    pub target: Target,
    pub message: Diagnostic,
}

#[derive(Deserialize)]
pub struct BuildScript {
    pub package_id: PackageId,
    pub env: Vec<(String, String)>,
    pub out_dir: PathBuf,
}

#[derive(Deserialize)]
pub struct Diagnostic {
    pub level: DiagnosticLevel,
    pub message: String,
    pub rendered: Option<String>,
    pub spans: Vec<DiagnosticSpan>,
    pub children: Vec<Diagnostic>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum DiagnosticLevel {
    Error,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct DiagnosticSpan {
    pub file_name: String,
    pub line_start: usize,
    pub column_start: usize,
    pub is_primary: bool,
    pub expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
pub struct Expansion {
    pub span: DiagnosticSpan,
}

impl Target {
    fn is(&self, kind: &str) -> bool {
        self.kind.iter().any(|it| it == kind)
    }

    pub fn is_test(&self) -> bool {
        self.is("test")
    }

    pub fn is_bin(&self) -> bool {
        self.is("bin")
    }

    pub fn is_bench(&self) -> bool {
        self.is("bench")
    }

    pub fn is_example(&self) -> bool {
        self.is("example")
    }

    pub fn is_proc_macro(&self) -> bool {
        self.is("proc-macro")
    }

    pub fn is_custom_build(&self) -> bool {
        self.is("custom-build")
    }
}
