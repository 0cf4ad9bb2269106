mod exports;

/// Takes a requirement and a version, with a bar between them.
fn drive(input: &[u8]) -> Vec<u8> {
    let (requirement, version) = str::from_utf8(input).unwrap().split_once('|').unwrap();
    let matches = semver::VersionReq::parse(requirement)
        .and_then(|requirement| Ok(requirement.matches(&version.parse()?)));
    format!("{matches:?}").into_bytes()
}
