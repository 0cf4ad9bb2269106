use js_sys::Function;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub fn greet(name: &str) -> String {
    let greeting = "Hello";
    format!("{greeting}, {name}!")
}

#[wasm_bindgen]
pub fn is_long(word: &str) -> bool {
    word.chars().count() > 8
}

#[wasm_bindgen]
pub fn initial(word: &str) -> Result<char, JsError> {
    let first = word.chars().next().ok_or(JsError::new("no letters"))?;
    Ok(first.to_ascii_uppercase())
}

#[wasm_bindgen]
pub fn padded(word: &str) -> String {
    let width = word.len() + 2;
    format!("{word:width$}").trim_end().to_owned()
}

#[wasm_bindgen]
pub fn untested(word: &str) -> usize {
    word.len() * 2
}

#[wasm_bindgen]
pub fn map_words(text: &str, convert: &Function) -> Result<Vec<String>, JsValue> {
    let convert = |word: &str| convert.call1(&JsValue::NULL, &word.into());
    text.split(' ').map(|word| Ok(convert(word)?.as_string().unwrap_or_default())).collect()
}

#[wasm_bindgen]
#[derive(Default)]
pub struct Tally {
    letters: u32,
}

#[wasm_bindgen]
impl Tally {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Tally {
        Tally::default()
    }

    pub fn add(&mut self, word: &str) {
        self.letters += word.len() as u32;
    }

    pub fn letters(&self) -> u32 {
        self.letters
    }
}
