use std::num::NonZeroUsize;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use ripple_core::Both;
use ripple_core::diff::Diff;
use ripple_core::propagation::{Gate, Verdict};
use ripple_core::suite::Suite;
use ripple_core::wasm::module::Module;
use ripple_interp::{Limits, jobs};

use crate::options::Format;
use crate::render::{self, Sources};
use crate::{Status, System};

const BUILDS: Both<&[u8]> = Both {
    old: include_bytes!("../../assets/demo/old/postage.wasm"),
    new: include_bytes!("../../assets/demo/new/postage.wasm"),
};
const SOURCES: Both<&str> = Both {
    old: include_str!("../../assets/demo/old/postage.c"),
    new: include_str!("../../assets/demo/new/postage.c"),
};
const TESTS: &str = include_str!("../../assets/demo/tests.jsonl");

const INTRODUCTION: &str = "\
Three lines of a postage calculator were edited, and its tests run all three.
But would they notice if an edit were wrong?

";
const NEXT: &str =
    "\nTo check your own builds: wasm-ripple check OLD.wasm NEW.wasm --tests SUITE\n";

/// Check a small built-in pair of builds, and explain one test
#[derive(Args)]
pub struct Demo {
    #[command(flatten)]
    format: Format,
}

impl Demo {
    pub async fn run(self, system: &impl System) -> Result<Status> {
        let modules = Both::try_from_fn(|side| {
            Module::load("postage.wasm", BUILDS[side].to_vec()).map(Arc::new)
        })?;
        let diff = Arc::new(Diff::new(modules));
        let suite = Suite::from_json_lines("tests.jsonl", TESTS.as_bytes(), |path| {
            Err(format!("{path} is not built in"))
        })?;
        let report = jobs::check(
            &diff,
            &suite,
            &[],
            Limits::default(),
            &system.workers(Some(NonZeroUsize::MIN)),
        )
        .await?;

        let sources = Sources::new(&diff, None, |side, _| Some(SOURCES[side].to_owned()));
        let mut text =
            INTRODUCTION.to_owned() + &render::check(&report, Gate::default(), &sources, None);
        for dying in report.changes.iter().filter(|change| change.verdict == Verdict::Infected) {
            let witness = dying.witness.as_deref().unwrap_or_default();
            let explained =
                jobs::explain(&diff, &suite, witness, Some(&dying.change.id), Limits::default())
                    .await?;
            text += &format!(
                "\n`explain` shows how a difference dies:\n\n{}",
                render::explain(&explained, &sources)
            );
        }
        system.print(&self.format.render(&report, || text + NEXT));
        Ok(Status::Done)
    }
}
