//! The bits of a reference to an object. They say where it lies, and also when it was made, so that
//! two sides' references can be compared without their heaps.

use ripple_core::Side;

use super::WORD;

const MARK: u64 = 0xa;
const SERIAL_BITS: u32 = 28;
/// For the index of a word.
pub(super) const PLACE_BITS: u32 = 29;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reference(u64);

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Origin {
    /// Both sides made one at the same instruction, with the same serial number.
    #[default]
    Together,
    Alone(Side),
    /// A constant expression made it.
    Constant(Side),
}

const ORIGINS: [Origin; 5] = [
    Origin::Together,
    Origin::Alone(Side::Old),
    Origin::Alone(Side::New),
    Origin::Constant(Side::Old),
    Origin::Constant(Side::New),
];

impl Reference {
    /// For the bits of a managed reference. Gives nothing for null, an `i31` or a value of the host's.
    pub fn new(bits: u64) -> Option<Reference> {
        (bits >> 60 == MARK).then_some(Reference(bits))
    }

    pub(super) fn at(start: usize, origin: Origin, serial: u32) -> Reference {
        let origin = ORIGINS.iter().position(|&it| it == origin).unwrap_or(0) as u64;
        let serial = u64::from(serial) & ((1 << SERIAL_BITS) - 1);
        Reference(
            ((MARK << 3 | origin) << SERIAL_BITS | serial) << PLACE_BITS | (start / WORD) as u64,
        )
    }

    pub fn bits(self) -> u64 {
        self.0
    }

    pub fn origin(self) -> Origin {
        ORIGINS[((self.0 >> (SERIAL_BITS + PLACE_BITS)) as usize & 7).min(ORIGINS.len() - 1)]
    }

    pub fn serial(self) -> u32 {
        (self.0 >> PLACE_BITS) as u32 & ((1 << SERIAL_BITS) - 1)
    }

    pub(super) fn start(self) -> usize {
        (self.0 & ((1 << PLACE_BITS) - 1)) as usize * WORD
    }
}
