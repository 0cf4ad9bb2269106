//! Reads a suite. What is read must write out as a suite that reads the same.

#![no_main]

use ripple_core::wasm::module::{Type};
use ripple_core::suite::{Suite, Test};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let read = |text: &[u8]| Suite::from_json_lines("suite", text, |path| Ok(path.into()));
    let Ok(suite) = read(text) else { return };
    for test in suite.tests {
        for number in test.imports.values().flatten() {
            let _ =
                [Type::I32, Type::I64, Type::F32, Type::F64, Type::V128].map(|ty| number.bits(ty));
        }
        let again = read(&serde_json::to_vec(&test).unwrap()).unwrap();
        assert_eq!(again.tests, [Test { line: Some(1), ..test }]);
    }
});
