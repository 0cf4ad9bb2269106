//! Tells whether a test, and what it shows, are still what was recorded.

use rustc_hash::FxHashMap;
use sha2::{Digest as _, Sha256};

use crate::suite::outputs::Outputs;
use crate::suite::{Bytes, Test};

pub type Digest = [u8; 16];

/// Longer inputs are often fixtures that many tests share, and are hashed once.
const SHORT_INPUT: usize = 1024;

#[derive(Default)]
pub struct Digests {
    /// By address. Each input is kept, so that its address is not used again.
    long_inputs: FxHashMap<usize, (Bytes, Digest)>,
    json: Vec<u8>,
}

impl Digests {
    /// Covers all that the module sees of the test, and not how the suite spells it.
    pub fn of(&mut self, test: &Test) -> Digest {
        let (mut test, mut hasher) = (test.clone(), Sha256::new());
        test.recorded_runs.digests().for_each(|digest| hasher.update(digest));
        if let Some(files) = test.binary.as_ref().and_then(|it| it.surroundings.files.digest()) {
            hasher.update(files);
        }
        for input in test.inputs_mut() {
            let input = std::mem::take(input);
            hasher.update((input.len() as u64).to_le_bytes());
            if input.len() <= SHORT_INPUT {
                hasher.update(&*input);
            } else {
                let known = self.long_inputs.entry(input.as_ptr() as usize);
                hasher.update(
                    known
                        .or_insert_with(|| {
                            (input.clone(), shorten(Sha256::new_with_prefix(&*input)))
                        })
                        .1,
                );
            }
        }
        self.json.clear();
        serde_json::to_writer(&mut self.json, &test).expect("a test is plain data");
        shorten(hasher.chain_update(&self.json))
    }
}

pub fn digest_of_outputs(outputs: &Outputs) -> Digest {
    shorten(Sha256::new_with_prefix(postcard::to_stdvec(outputs).expect("outputs are plain data")))
}

fn shorten(hasher: Sha256) -> Digest {
    let digest = hasher.finalize();
    std::array::from_fn(|index| digest[index])
}
