use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;
use wasm_bindgen_test::wasm_bindgen_test;
use words::{Tally, greet, is_long, padded};

#[wasm_bindgen_test]
fn greets() {
    assert_eq!(greet("Ada"), "Hello, Ada!");
}

#[wasm_bindgen_test]
fn a_short_word_is_not_long() {
    assert!(!is_long("cat"));
}

#[wasm_bindgen_test]
fn padding_leaves_no_spaces() {
    assert_eq!(padded("cat"), "cat");
}

#[wasm_bindgen_test]
async fn counts_a_promised_word() -> Result<(), JsValue> {
    let word = JsFuture::from(js_sys::Promise::resolve(&JsValue::from("cat"))).await?;
    let mut tally = Tally::new();
    tally.add(&word.as_string().unwrap_or_default());
    if tally.letters() == 3 { Ok(()) } else { Err("miscounted".into()) }
}

#[wasm_bindgen_test]
#[should_panic]
fn panics_in_both() {
    panic!("on purpose");
}
