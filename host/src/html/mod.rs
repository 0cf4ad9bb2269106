//! The HTML report: the viewer and one check's data, in a file that needs nothing else.

mod outputs;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use ripple_core::diff::Diff;
use ripple_core::propagation::{CheckReport, Verdict};
use ripple_core::report::{Page, RippleReport, TestOutputs};
use ripple_core::suite::{Suite, Test};
use ripple_core::{Both, FORMAT_VERSION, Side};
use ripple_interp::Limits;
use ripple_interp::jobs::{self, Workers};

use crate::System;
use crate::render::Sources;

/// Built from web/viewer by `npm run build:viewer`, and committed so that cargo needs no Node.
const VIEWER: &str = include_str!("../../assets/viewer.js");
const DATA_TAG: &str = r#"<script type="application/json" id="page">"#;

/// A ripple costs a further run of its test, so only this many are added to the witnesses'.
const FURTHER_RIPPLES: usize = 20;
const MAX_RIPPLE_BYTES: usize = 16 << 20;

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct Html {
    /// Write one self-contained page, with the source and a picture of each change's ripple
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

/// What the page shows beside the verdicts, gathered from one pair of builds or from several.
pub struct PageBuilder<'a> {
    /// Without one, nothing is gathered.
    path: Option<&'a Path>,
    limits: Limits,
    builds: Both<String>,
    ripples: Vec<RippleReport>,
    outputs: Vec<TestOutputs>,
    sources: Both<BTreeMap<String, String>>,
    /// The bytes that are left for ripples.
    room: usize,
}

impl Html {
    pub fn output(&self) -> Option<&Path> {
        self.html.as_deref()
    }

    pub fn page_builder(&self, limits: Limits) -> PageBuilder<'_> {
        let (builds, ripples, outputs, sources) = Default::default();
        PageBuilder {
            path: self.html.as_deref(),
            limits,
            builds,
            ripples,
            outputs,
            sources,
            room: MAX_RIPPLE_BYTES,
        }
    }
}

impl PageBuilder<'_> {
    /// `test_prefix` goes before the names of this pair's tests in the whole report.
    pub async fn add(
        &mut self,
        diff: &Arc<Diff>,
        suite: &Suite,
        check: &CheckReport,
        sources: &Sources<'_>,
        test_prefix: &str,
        workers: &impl Workers,
    ) -> Result<()> {
        if self.path.is_none() {
            return Ok(());
        }
        self.builds = diff.modules.as_ref().map(|module| module.name.clone());
        for test in followed(suite, check) {
            let mut ripple = jobs::ripple(diff, test, self.limits, workers.engine()).await;
            ripple.test.name.insert_str(0, test_prefix);
            ripple
                .graphs
                .retain(|graph| check.changes.iter().any(|it| it.change.id == graph.change));
            self.add_ripple(ripple)?;
        }
        if !check.interrupted {
            for mut it in
                outputs::of_differing_tests(diff, suite, check, self.limits, workers).await?
            {
                it.test.insert_str(0, test_prefix);
                self.outputs.push(it);
            }
        }
        self.add_sources(diff, check, sources);
        Ok(())
    }

    /// Takes what the pages of the shards of `check` hold, and first the ripples of its witnesses.
    pub fn add_pages(&mut self, pages: Vec<Page>, check: &CheckReport) -> Result<()> {
        let mut ripples = Vec::new();
        for mut page in pages {
            self.builds = page.builds;
            ripples.append(&mut page.ripples);
            self.outputs.append(&mut page.outputs);
            Side::BOTH
                .into_iter()
                .for_each(|side| self.sources[side].append(&mut page.sources[side]));
        }
        let witnesses = witnesses(check);
        ripples.sort_by_key(|ripple| !witnesses.contains(ripple.test.name.as_str()));
        ripples.into_iter().try_for_each(|ripple| self.add_ripple(ripple))
    }

    /// Keeps a ripple if there is room for it.
    fn add_ripple(&mut self, ripple: RippleReport) -> Result<()> {
        if let Some(left) = self.room.checked_sub(serde_json::to_string(&ripple)?.len()) {
            self.room = left;
            self.ripples.push(ripple);
        }
        Ok(())
    }

    /// Takes both builds' versions of the files that hold a change or a site.
    fn add_sources(&mut self, diff: &Diff, check: &CheckReport, sources: &Sources<'_>) {
        let graphs = self.ripples.iter().flat_map(|ripple| &ripple.graphs);
        let sites = graphs.flat_map(|graph| &graph.sites).map(|site| &site.place);
        let places = check.changes.iter().map(|it| &it.change.place).chain(sites);
        let names: HashSet<&str> =
            places.filter_map(|it| it.file.as_deref()).map(file_name).collect();
        for side in Side::BOTH {
            let is_text = diff.modules[side].text.is_some();
            let paths = diff.own_files(side).into_iter();
            let shown = paths.filter(|path| is_text || names.contains(file_name(path)));
            self.sources[side].extend(
                shown.filter_map(|path| Some((path.to_owned(), sources.file(side, path)?))),
            );
        }
    }

    /// `files` gives those that hold a finding and that no build names, such as a manifest.
    pub fn write(
        self,
        system: &impl System,
        check: &CheckReport,
        files: &Sources<'_>,
    ) -> Result<()> {
        let PageBuilder { path: Some(path), builds, ripples, outputs, mut sources, .. } = self
        else {
            return Ok(());
        };
        let changes = check.changes.iter().map(|it| &it.change.place);
        let places = changes.chain(check.mutants().iter().map(|it| &it.mutant.place));
        for file in BTreeSet::from_iter(places.filter_map(|place| place.file.as_ref())) {
            if Side::BOTH.into_iter().all(|side| !sources[side].contains_key(file)) {
                for side in Side::BOTH {
                    sources[side].extend(files.file(side, file).map(|text| (file.clone(), text)));
                }
            }
        }
        let page = Page {
            format_version: FORMAT_VERSION,
            builds,
            check: check.clone(),
            ripples,
            outputs,
            sources,
        };
        system.write(path, document(&page)?.as_bytes()).with_context(|| path.display().to_string())
    }
}

/// The witnesses, and then a few more of the tests that reach a change, first those that differ.
/// None after an interruption, and none that is too long to track.
fn followed<'a>(suite: &'a Suite, check: &CheckReport) -> Vec<&'a Test> {
    let witnesses = witnesses(check);
    let trackable = check.tests.iter().filter(|it| !check.interrupted && !it.partly_tracked);
    let (first, mut further): (Vec<_>, Vec<_>) =
        trackable.partition(|it| witnesses.contains(it.name.as_str()));
    further.retain(|it| it.verdict > Verdict::Unreached && !it.incomplete);
    further.sort_by_key(|it| !it.differs);
    further.truncate(FURTHER_RIPPLES);
    let groups = [first, further]
        .map(|tests| HashSet::<_>::from_iter(tests.iter().map(|it| &it.name).cloned()));
    groups
        .into_iter()
        .flat_map(|names| suite.tests.iter().filter(move |it| names.contains(&it.name)))
        .collect()
}

fn witnesses(check: &CheckReport) -> HashSet<&str> {
    check.changes.iter().filter_map(|it| it.witness.as_deref()).collect()
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// The JSON of the [`Page`] in a document, if it is an HTML report.
pub fn page_data(document: &str) -> Option<&str> {
    let (_, rest) = document.strip_prefix("<!doctype html>")?.split_once(DATA_TAG)?;
    rest.split('<').next()
}

fn document(page: &Page) -> Result<String> {
    // With no `<` in it, nothing in the data can end its element.
    let data = serde_json::to_string(page)?.replace('<', "\\u003c");
    Ok(format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>wasm-ripple report</title>
<body>
<p id="fallback">If no report appears here, JavaScript is turned off or this file was cut short.</p>
{DATA_TAG}{data}</script>
<script>{VIEWER}</script>
</html>
"#
    ))
}
