use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, ensure};
use clap::Args;
use ripple_core::report::{CheckReport, FORMAT_VERSION, merge_shards};
use serde::Deserialize;

use crate::gate::{Gate, GateOptions};
use crate::publish::Publish;
use crate::render::Sources;
use crate::{Status, System, inputs};

const MAX_REPORT_BYTES: u64 = 1 << 30;

/// Join the reports of `check --shard K/N --json` into that of the whole suite
#[derive(Args)]
pub struct Merge {
    /// One for each shard, in any order
    #[arg(value_name = "REPORT", required = true)]
    reports: Vec<PathBuf>,
    #[command(flatten)]
    gate: GateOptions,
    #[command(flatten)]
    publish: Publish,
}

impl Merge {
    pub fn run(self, system: &impl System) -> Result<Status> {
        let named = |path: &PathBuf| Ok((path.display().to_string(), read(system, path)?));
        let reports: Vec<_> = self.reports.iter().map(named).collect::<Result<_>>()?;
        let shards = reports.iter().filter_map(|(_, report)| report.shard.as_ref());
        let strictest = shards.fold(Gate::default(), |gate, shard| Gate {
            require: gate.require.max(shard.require),
            expect_same: gate.expect_same || shard.expect_same,
        });
        let report = merge_shards(reports).map_err(Error::msg)?;
        self.publish.publish(system, &report, self.gate.or(strictest), &Sources::none(), None)
    }
}

fn read(system: &impl System, path: &Path) -> Result<CheckReport> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Versioned {
        format_version: u32,
    }
    let bytes = inputs::read(system, path, MAX_REPORT_BYTES)?;
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let name = path.display();
    let no_report = || format!("{name}: this is no report of `check --json`");
    let Versioned { format_version } = serde_json::from_slice(json).with_context(no_report)?;
    ensure!(
        format_version == FORMAT_VERSION,
        "{name}: its format is version {format_version}, and this wasm-ripple reads {FORMAT_VERSION}"
    );
    serde_json::from_slice(json).with_context(no_report)
}
