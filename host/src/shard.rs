//! `--shard`: the part of a suite that this run takes.

use std::io::{self, Write};

use anyhow::{Context, Result};
use ripple_core::report::Shard;
use ripple_core::suite::Suite;
use ripple_interp::Limits;
use sha2::{Digest, Sha256};

use crate::gate::Gate;

pub fn parse(text: &str) -> Result<Shard> {
    let numbers = text.split_once('/').and_then(|(k, n)| k.parse().ok().zip(n.parse().ok()));
    let (index, count) = numbers
        .filter(|(index, count)| (1..=*count).contains(index))
        .context("expected K/N, where K is from 1 to N")?;
    Ok(Shard { index, count, inputs: String::new(), require: None, expect_same: false })
}

/// Deals out the tests of one suite after another, and digests all that the results depend on.
pub struct Dealer {
    shard: Shard,
    dealt: usize,
    digest: Sha256,
}

impl Dealer {
    /// `builds` are bytes that tell these builds from any others.
    pub fn new(shard: Shard, builds: [&[u8]; 2], limits: Limits) -> Dealer {
        let mut digest =
            Sha256::new_with_prefix(format!("{} {limits:?}", env!("CARGO_PKG_VERSION")));
        builds.iter().for_each(|build| digest.update(Sha256::digest(build)));
        Dealer { shard, dealt: 0, digest }
    }

    pub fn deal(&mut self, suite: &mut Suite) -> io::Result<()> {
        let mut digest = io::BufWriter::new(&mut self.digest);
        serde_json::to_writer(&mut digest, &suite.tests)?;
        suite.tests.retain(|_| {
            self.dealt += 1;
            self.shard.holds(self.dealt - 1)
        });
        digest.flush()
    }

    pub fn finish(self, Gate { require, expect_same }: Gate) -> Shard {
        Shard {
            inputs: format!("{:x}", self.digest.finalize()),
            require,
            expect_same,
            ..self.shard
        }
    }
}
