mod exports;

fn drive(input: &[u8]) -> Vec<u8> {
    let tokens = xmlparser::Tokenizer::from(str::from_utf8(input).unwrap());
    tokens.flat_map(|token| format!("{token:?}\n").into_bytes()).collect()
}
