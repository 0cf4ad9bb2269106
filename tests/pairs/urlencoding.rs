mod exports;

fn drive(input: &[u8]) -> Vec<u8> {
    urlencoding::decode_binary(input).into_owned()
}
