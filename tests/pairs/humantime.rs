mod exports;

fn drive(input: &[u8]) -> Vec<u8> {
    let parsed = humantime::parse_duration(&String::from_utf8_lossy(input));
    parsed.map_or_else(|it| it.to_string(), |it| humantime::format_duration(it).to_string()).into()
}
