//! Builds the real pairs and prints where they are, as JSON, for the npm package's tests.

use ripple_tests::pairs::{ALL, Profile};
use serde_json::{Value, json};

fn main() {
    let built = ALL.iter().flat_map(|pair| {
        [Profile::Dev, Profile::Release].map(|profile| {
            let (name, modules) = (format!("{} {profile:?}", pair.name), pair.build(profile));
            json!({"name": name, "old": modules.old, "new": modules.new, "tests": pair.suite()})
        })
    });
    println!("{}", built.collect::<Value>());
}
