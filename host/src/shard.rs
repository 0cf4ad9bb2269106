//! `--shard`: the part of a suite that this run takes.

use std::io::{self, Write};

use anyhow::{Context, Result};
use ripple_core::diff::Diff;
use ripple_core::propagation::{Gate, Shard};
use ripple_core::suite::Suite;
use ripple_core::wasm::module::Module;
use ripple_interp::Limits;
use sha2::{Digest, Sha256};

pub fn parse(text: &str) -> Result<Shard> {
    let numbers = text.split_once('/').and_then(|(k, n)| k.parse().ok().zip(n.parse().ok()));
    let (index, count) = numbers
        .filter(|(index, count)| (1..=*count).contains(index))
        .context("expected K/N, where K is from 1 to N")?;
    Ok(Shard {
        index,
        count,
        inputs: String::new(),
        require: None,
        expect_same: false,
        require_caught: false,
    })
}

/// Picks this shard's tests from one suite after another. It also digests all that the results
/// depend on, so that `merge` can refuse shards of different runs.
pub struct Sharder {
    shard: Shard,
    tests_seen: usize,
    digest: Sha256,
}

impl Sharder {
    pub fn new(shard: Shard, limits: Limits) -> Sharder {
        let digest = Sha256::new_with_prefix(format!("{} {limits:?}", env!("CARGO_PKG_VERSION")));
        Sharder { shard, tests_seen: 0, digest }
    }

    pub fn keep_own_tests(&mut self, diff: &Diff, suite: &mut Suite) -> io::Result<()> {
        self.add_inputs(&[&diff.modules.old, &diff.modules.new], suite)?;
        suite.tests.retain(|_| {
            self.tests_seen += 1;
            self.shard.holds(self.tests_seen - 1)
        });
        Ok(())
    }

    pub fn add_inputs(&mut self, modules: &[&Module], suite: &Suite) -> io::Result<()> {
        modules.iter().for_each(|module| self.digest.update(Sha256::digest(&module.bytes)));
        let mut digest = io::BufWriter::new(&mut self.digest);
        serde_json::to_writer(&mut digest, &suite.tests)?;
        digest.flush()
    }

    pub fn add_options(&mut self, options: &impl std::fmt::Debug) {
        self.digest.update(format!("{options:?}"));
    }

    pub fn finish(self, Gate { require, expect_same, require_caught }: Gate) -> Shard {
        Shard {
            inputs: format!("{:x}", self.digest.finalize()),
            require,
            expect_same,
            require_caught,
            ..self.shard
        }
    }
}
