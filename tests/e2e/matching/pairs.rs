//! Consecutive releases of real crates. What changed in each was read from their sources.

use ripple_core::Both;
use ripple_core::diff::ChangeKind;
use ripple_tests::pairs::{self, Pair, Profile};
use ripple_tests::ripple;

use super::{changes, edited_functions};

const PROFILES: [Profile; 2] = [Profile::Dev, Profile::Release];

#[test]
fn only_the_functions_that_changed_are_edited() {
    let parsers = ["parse_cdata", "parse_comment", "parse_next_impl", "parse_pi"];
    // The last two call a method that the new release has, where they used to call `str`'s.
    let xml_char = ["is_xml_char", "parse_pi_impl", "consume_name"];
    let expected: [(Pair, [&[&str]; 2]); 6] = [
        (pairs::SHLEX, [&["{{closure}}"], &["quote"]]),
        (pairs::CSV_CORE, [&["reset"], &["reset"]]),
        (pairs::BASE64, [&[], &[]]),
        (pairs::URLENCODING, [&["decode_binary"], &["decode_binary"]]),
        (pairs::XMLPARSER, [&xml_char, &parsers]),
        (pairs::SEMVER, [&[], &[]]),
    ];
    for (pair, functions) in expected {
        for (profile, expected) in PROFILES.into_iter().zip(functions) {
            let Both { old, new } = pair.build(profile);
            let names = edited_functions(&old, &new);
            let names: Vec<_> = names.iter().filter_map(|it| it.rsplit("::").next()).collect();
            assert_eq!(names, expected, "{} {profile:?}", pair.name);

            let kinds = changes(&old, &new).into_iter().map(|change| change.kind);
            let others: Vec<_> = kinds.filter(|&kind| kind != ChangeKind::Code).collect();
            let alphabet = (pair.name == "base64").then_some(ChangeKind::Data);
            assert_eq!(others, alphabet.as_slice(), "{} {profile:?}", pair.name);
        }
    }
}

#[test]
fn the_differing_input_is_revealed_from_the_line_that_changed() {
    let expected = [
        (pairs::SHLEX, "src/bytes.rs", 171..=174),
        (pairs::CSV_CORE, "src/reader.rs", 490..=490),
        (pairs::BASE64, "pairs/base64.rs", 7..=7),
    ];
    for (pair, file, lines) in expected {
        for profile in PROFILES {
            let (Both { old, new }, suite) = (pair.build(profile), pair.suite());
            let report = ripple!("check", old, new, "--tests", suite, "--json").json();
            let context = format!("{} {profile:?}: {report}", pair.name);
            let [differing, agreeing] = [0, 1].map(|index| &report["tests"][index]);
            assert_eq!(report["changes"].as_array().unwrap().len(), 1, "{context}");
            assert!(differing["verdict"] == "revealed" && differing["mark"].is_null(), "{context}");
            assert!(agreeing["verdict"] != "revealed" && agreeing["mark"].is_null(), "{context}");

            let explained =
                ripple!("explain", old, new, "--tests", suite, "--test", "differing", "--json");
            let first = &explained.json()["steps"][0];
            assert!(first["file"].as_str().unwrap().ends_with(file), "{first} in {context}");
            assert!(lines.contains(&first["line"].as_u64().unwrap()), "{first} in {context}");
        }
    }
}
