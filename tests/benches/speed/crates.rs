//! Two releases of a published crate, on one long input.

use ripple_tests::pairs::{self, Pair, Profile};
use ripple_tests::timing::cpu_seconds;
use ripple_tests::{build_folder, ripple};
use serde_json::json;

use super::{print_table, time, under_wasmi};

/// An input is a piece that is repeated, between a head and a tail.
const INPUTS: [(Pair, [&str; 3]); 5] = [
    (pairs::SHLEX, ["", "echo $HOME/{a,b} \"c\" ", ""]),
    (pairs::CSV_CORE, ["", "baz|ab,\"c,d\",efg\n|", ""]),
    (pairs::BASE64, ["", "Pack my box with five dozen jugs. ", ""]),
    (pairs::URLENCODING, ["", "q=caf%C3%A9%20au+lait&", ""]),
    (pairs::XMLPARSER, ["<all>", "<item id='7'>text<!-- note --></item>", "</all>"]),
];
/// An input grows until it takes wasmi this long.
const LONG_SECONDS: f64 = 0.2;

pub fn print(filter: &str) {
    let builds = INPUTS.iter().flat_map(|input| {
        let name = |level| format!("crate {} {level}", input.0.name);
        [(name("debug"), input, Profile::Dev), (name("optimised"), input, Profile::Release)]
    });
    let rows = builds
        .filter(|(name, ..)| name.contains(filter))
        .map(|(name, (pair, parts), profile)| (name, ratios(pair, *parts, profile)));
    print_table(["`run` ÷ wasmi", "`check --track-steps all` ÷ wasmi on both"], rows);
}

fn ratios(pair: &Pair, [head, piece, tail]: [&str; 3], profile: Profile) -> [f64; 2] {
    let modules = pair.build(profile);
    let folder = build_folder("workloads");
    let input = folder.join("input");
    for power in 8.. {
        std::fs::write(&input, [head, &piece.repeat(1 << power), tail].concat()).unwrap();
        if cpu_seconds(|| under_wasmi(&modules.old, "run", &input)) > LONG_SECONDS {
            break;
        }
    }
    let wasmi = modules.as_ref().map(|module| time(|| under_wasmi(module, "run", &input)));

    let suite = |call| {
        let path = folder.join("crate.jsonl");
        std::fs::write(&path, json!({"name": "long", "calls": [call]}).to_string()).unwrap();
        path
    };
    let mut call = json!({"export": "run", "args": [{"bytes": {"path": "input"}}]});
    // `run` would spend its time printing the bytes.
    let tests = suite(call.clone());
    let run =
        time(|| ripple!("run", modules.old, "--tests", tests, "--engine", "interp").succeeded());
    call["returns"] = "bytes".into();
    let tests = suite(call);
    let check = time(|| {
        ripple!("check", modules.old, modules.new, "--tests", tests, "--track-steps", "all")
            .succeeded()
    });
    [run / wasmi.old, check / (wasmi.old + wasmi.new)]
}
