use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, ensure};
use clap::Args;
use ripple_core::FORMAT_VERSION;
use ripple_core::propagation::{CheckReport, Gate, merge_shards};
use ripple_core::report::Page;
use ripple_interp::Limits;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::gate::GateOptions;
use crate::html::{self, Html};
use crate::publish::Publish;
use crate::render::Sources;
use crate::{Status, System, inputs};

const MAX_REPORT_BYTES: u64 = 1 << 30;

/// Join the reports of `check --shard K/N` into that of the whole suite
#[derive(Args)]
pub struct Merge {
    /// One for each shard, in any order: its JSON, or its page if `--html` is to show ripples
    #[arg(value_name = "REPORT", required = true)]
    reports: Vec<PathBuf>,
    #[command(flatten)]
    gate: GateOptions,
    #[command(flatten)]
    publish: Publish,
    #[command(flatten)]
    html: Html,
}

impl Merge {
    pub fn outputs(&self) -> Vec<&Path> {
        self.publish.outputs().chain(self.html.output()).collect()
    }

    pub fn run(self, system: &impl System) -> Result<Status> {
        let (mut reports, mut pages) = (Vec::new(), Vec::new());
        for path in &self.reports {
            let (report, page) = read(system, path)?;
            reports.push((path.display().to_string(), report));
            pages.extend(page);
        }
        let shards = reports.iter().filter_map(|(_, report)| report.shard.as_ref());
        let strictest = shards.fold(Gate::default(), |gate, shard| Gate {
            require: gate.require.max(shard.require),
            expect_same: gate.expect_same || shard.expect_same,
            require_caught: gate.require_caught || shard.require_caught,
        });
        let report = merge_shards(reports).map_err(Error::msg)?;
        let mut html = self.html.page_builder(Limits::default());
        html.add_pages(pages, &report)?;
        html.write(system, &report, &Sources::none())?;
        self.publish.publish(system, &report, self.gate.or(strictest), &Sources::none(), None)
    }
}

/// A shard's report, and its page if it was written with `--html`.
fn read(system: &impl System, path: &Path) -> Result<(CheckReport, Option<Page>)> {
    let bytes = inputs::read(system, path, MAX_REPORT_BYTES)?;
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    let read = match html::page_data(text) {
        Some(json) => parse(json).map(|page: Page| (page.check.clone(), Some(page))),
        None => parse(text).map(|report| (report, None)),
    };
    read.with_context(|| path.display().to_string())
}

fn parse<Report: DeserializeOwned>(json: &str) -> Result<Report> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Versioned {
        format_version: u32,
    }
    let no_report = "this is no report of `check --json` or `check --html`";
    let Versioned { format_version } = serde_json::from_str(json).context(no_report)?;
    ensure!(
        format_version == FORMAT_VERSION,
        "its format is version {format_version}, and this wasm-ripple reads {FORMAT_VERSION}"
    );
    serde_json::from_str(json).context(no_report)
}
