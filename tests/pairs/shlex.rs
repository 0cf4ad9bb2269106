mod exports;

fn drive(input: &[u8]) -> Vec<u8> {
    shlex::quote(str::from_utf8(input).unwrap()).as_bytes().to_vec()
}
