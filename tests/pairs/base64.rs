mod exports;

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};

fn drive(input: &[u8]) -> Vec<u8> {
    GeneralPurpose::new(&base64::alphabet::BIN_HEX, NO_PAD).encode(input).into_bytes()
}
