//! Settles the verdicts that are in doubt, by building the sources with some edits undone.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use ripple_core::Side;
use ripple_core::diff::edits::MixedFile;
use ripple_core::propagation::{CheckReport, Doubts};
use ripple_interp::Limits;
use ripple_interp::jobs::{Rebuilds, Target};

use super::Checking;
use crate::System;
use crate::config::Config;
use crate::revisions::{Built, BuiltPair};

impl Checking {
    /// Each of `targets` was made of the pair at the same place in `pairs`.
    pub(super) async fn rebuild(
        &self,
        system: &impl System,
        (config, limits): (&Config, Limits),
        (built, pairs, targets): (&Built, &[&BuiltPair], &[Target<'_>]),
        doubts: Doubts<'_>,
        report: &mut CheckReport,
    ) -> Result<()> {
        let differs = |target: &Target<'_>| {
            report.tests.iter().any(|it| it.differs && it.name.starts_with(&target.test_prefix))
        };
        let wanted =
            pairs.iter().zip(targets).map(|(pair, it)| differs(it).then_some(&*pair.label));
        let wanted = Vec::from_iter(wanted);
        let failure = RefCell::new(Ok(()));
        let try_build = |files: &[MixedFile<'_>]| -> Result<Vec<_>> {
            let files = files.iter().filter_map(|(path, text)| {
                Some((Path::new(path).strip_prefix(&built.root).ok()?, text.as_deref()))
            });
            let labels = Vec::from_iter(wanted.iter().flatten().copied());
            let modules = (built.rebuild)(&BTreeMap::from_iter(files), &labels)?;
            let load = |label: &Option<&str>| {
                let (label, path) = modules.get_key_value((*label)?)?;
                Some(built.load(system, Side::New, path, label))
            };
            wanted.iter().map(|it| load(it).transpose()).collect()
        };
        let build = |files: &[MixedFile<'_>]| {
            try_build(files).unwrap_or_else(|error| {
                *failure.borrow_mut() = Err(error);
                Vec::new()
            })
        };
        let (accepts, most_builds) = (&config.accepts(), self.rebuilds);
        let job = Rebuilds { targets, build: &build, most_builds, accepts, limits };
        job.run(report, doubts, &self.common.workers(system)?).await;
        failure.into_inner()
    }
}
