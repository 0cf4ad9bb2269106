//! Where the report of a check goes: the terminal, and the files that CI systems read.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use ripple_core::propagation::{CheckReport, Gate};

use crate::inputs::repository_root;
use crate::options::Format;
use crate::render::ci::{self, Findings};
use crate::render::{self, Sources};
use crate::{Status, System};

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct Publish {
    #[command(flatten)]
    pub format: Format,
    /// Write Markdown, for a pull request or a job summary
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write JUnit XML, with a case for each change and each test
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write LCOV coverage of the changed lines
    #[arg(long, value_name = "FILE")]
    lcov: Option<PathBuf>,
    /// Write the mutants as mutation-testing-elements JSON, which Stryker's viewers read
    #[arg(long, value_name = "FILE")]
    stryker: Option<PathBuf>,
    /// Print annotations for GitHub Actions; with `--json`, to standard error
    #[arg(long)]
    github: bool,
}

impl Publish {
    pub fn outputs(&self) -> impl Iterator<Item = &Path> {
        [&self.markdown, &self.junit, &self.lcov, &self.stryker]
            .into_iter()
            .filter_map(Option::as_deref)
    }

    pub fn needs_line_counts(&self) -> bool {
        self.lcov.is_some()
    }

    /// `explain` is the command that explains a test of the same builds, up to the test's name.
    pub fn publish(
        &self,
        system: &impl System,
        report: &CheckReport,
        gate: Gate,
        sources: &Sources<'_>,
        explain: Option<&[String]>,
    ) -> Result<Status> {
        system.print(&self.format.render(report, || render::check(report, gate, sources, explain)));
        let folder = system.current_folder().unwrap_or_default();
        let root = repository_root(system).unwrap_or_default();
        let findings = Findings { report, gate, sources, folder: &folder, root: &root };
        match (self.github, self.format.json) {
            (true, false) => system.unguarded().print(&ci::annotations(&findings)),
            (true, true) => system.unguarded().print_error(&ci::annotations(&findings)),
            (false, _) => {}
        }
        let write = |path: &Option<PathBuf>, render: fn(&Findings<'_>) -> String| {
            path.iter().try_for_each(|path| {
                let written = system.write(path, render(&findings).as_bytes());
                written.with_context(|| path.display().to_string())
            })
        };
        write(&self.markdown, ci::markdown)?;
        write(&self.junit, ci::junit)?;
        // These have no way to say that they are partial.
        if !report.interrupted {
            write(&self.lcov, ci::lcov)?;
            write(&self.stryker, ci::stryker)?;
        }
        Ok(crate::gate::judge(gate, report, system))
    }
}
