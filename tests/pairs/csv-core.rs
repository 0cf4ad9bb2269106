mod exports;

/// Reads a record from each part between bars, and gives its fields and where they end.
fn drive(input: &[u8]) -> Vec<u8> {
    let mut reader = csv_core::Reader::new();
    let mut output = Vec::new();
    for part in input.split(|&byte| byte == b'|') {
        let (mut fields, mut ends) = ([0; 64], [0; 16]);
        let (_, _, written, count) = reader.read_record(part, &mut fields, &mut ends);
        output.extend(&fields[..written]);
        output.extend(ends[..count].iter().map(|&end| b'0' + end as u8));
        reader.reset();
    }
    output
}
