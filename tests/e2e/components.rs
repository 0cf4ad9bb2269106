//! A component that wit-bindgen made takes and gives every kind of WIT value, in both engines.

use ripple_tests::command::finish;
use ripple_tests::scratch::Scratch;
use ripple_tests::toolchain::tool;
use ripple_tests::{build_folder, fixture, ripple};
use serde_json::{Value, json};

#[test]
#[ignore = "builds wit-bindgen"]
fn values_cross_the_canonical_abi_unaltered() {
    let (mut cargo, target) = (tool("cargo"), build_folder("projects/target"));
    cargo.current_dir(fixture("components/shop"));
    finish(cargo.args(["build", "--target=wasm32-wasip2", "--target-dir"]).arg(&target))
        .succeeded();
    let module = target.join("wasm32-wasip2/debug/shop.wasm");

    let line = |item: &str| json!({"item": item, "count": 2, "weight": 0.5});
    let echoed = [
        json!(["cash", [], null, "abc"]),
        json!([{"card": "18446744073709551615"}, ["wrapped", "insured"], {"some": null}, ""]),
        json!([{"voucher": ["é", 2.5]}, ["express"], {"some": -128}, "x"]),
    ];
    let mut calls = vec![
        ("greet", json!(["Zoë"]), json!("hello Zoë, we sell tea and jam")),
        ("total", json!([[line("tea"), line("jam")], "sunday"]), json!({"ok": 28})),
        ("total", json!([[line("gin")], "weekday"]), json!({"err": "gin"})),
        ("wide", json!(vec![line("a"); 5]), json!(vec![["a", "0.5"]; 5])),
        ("[constructor]basket", json!(["Ann"]), json!(1)),
        ("[method]basket.add", json!([1, line("tea")]), json!(2)),
        ("[static]basket.close", json!([1]), json!("Ann: 2")),
    ];
    calls.extend(echoed.map(|value| ("echo", value.clone(), value)));
    let scratch = Scratch::empty();
    let suite = scratch.suite([json!({
        "name": "all",
        "calls": Value::from_iter(calls.iter().map(|it| json!({"export": it.0, "args": it.1}))),
        "imports": {
            "example:shop/prices#price": [3, 4, null],
            "example:shop/prices#names": [["tea", "jam"]],
        },
    })]);
    for engine in ["interp", "wasmtime"] {
        let report =
            ripple!("run", &module, "--tests", &suite, "--engine", engine, "--json").json();
        let results = Value::from_iter(calls.iter().map(|it| json!({"value": it.2})));
        assert_eq!(report["tests"][0]["results"], results, "{report:#}");
        assert_eq!(report["tests"][0]["stdout"], "greeting\ndropped Ann\n");
    }
}
