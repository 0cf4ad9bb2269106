//! Mutations of one run of bytes. Most inputs are text, so most mutations keep its tokens whole.
//!
//! LibAFL's mutators were declined: they work on its own state and input traits, which bring in a
//! whole fuzzer, and they know nothing of decimal numbers or lines.

use std::ops::Range;

use super::Mutator;

/// An input grows no further once it is this long, unless it began longer.
const LONGEST: usize = 4096;
const LONGEST_TOKEN: u64 = 1100;

impl Mutator<'_> {
    /// `other` is the same input of another test.
    pub fn mutate_bytes(&mut self, bytes: &mut Vec<u8>, other: &[u8]) {
        let longest = LONGEST.max(bytes.len());
        let (range, replacement) = self.edit(bytes, other);
        bytes.splice(range, replacement);
        bytes.truncate(longest);
    }

    fn edit(&mut self, bytes: &[u8], other: &[u8]) -> (Range<usize>, Vec<u8>) {
        let piece = self.piece(bytes);
        let before = piece.start..piece.start;
        let either = if self.random.bool() { piece.clone() } else { before.clone() };
        let at = self.random.below(bytes.len() + 1);
        let byte_or_gap = at..(at + self.random.below(2)).min(bytes.len());
        match self.random.u32(..22) {
            0..4 if let Some(digits) = self.digits(bytes) => {
                let known =
                    str::from_utf8(&bytes[digits.clone()]).ok().and_then(|it| it.parse().ok());
                (digits, self.number(known.unwrap_or(0)).to_string().into())
            }
            4 => (piece, Vec::new()),
            5 | 6 => (either, other[self.piece(other)].to_vec()),
            7 => (either, bytes[self.piece(bytes)].to_vec()),
            8 => {
                let times = self.number(2).rem_euclid(20) as usize;
                (before, bytes[piece].repeat(times.min(LONGEST / bytes.len().max(1) + 1)))
            }
            9 => (bytes.len()..bytes.len(), other[self.piece(other).start..].to_vec()),
            10 if let Some(word) = self.random.pick(&self.dictionary.words) => {
                (either, word.clone())
            }
            11 if at < bytes.len() => {
                let flipped = bytes[at] ^ (1 << self.random.u32(..8));
                (at..at + 1, vec![flipped])
            }
            12 => {
                let mut number = self.number(0).to_le_bytes()[..1 << self.random.u32(..4)].to_vec();
                if self.random.bool() {
                    number.reverse();
                }
                (at..(at + number.len()).min(bytes.len()), number)
            }
            13 => (byte_or_gap, vec![self.number(b'\n'.into()) as u8]),
            16 if at < bytes.len() => self.lengthened(bytes, at),
            17 => (byte_or_gap, self.odd_character().to_string().into()),
            18 => (if self.random.bool() { 0..at } else { at..bytes.len() }, Vec::new()),
            19 | 20 if let Some(word) = self.random.pick(&self.dictionary.near_words) => {
                let places = [byte_or_gap, either, 0..0, bytes.len()..bytes.len(), 0..bytes.len()];
                (places[self.random.below(places.len())].clone(), word.clone())
            }
            21 if let Some(text) = bytes.utf8_chunks().next().map(|it| it.valid()) => {
                let range = if text.get(piece.clone()).is_some() { piece } else { 0..text.len() };
                let recase = if self.random.bool() { str::to_lowercase } else { str::to_uppercase };
                (range.clone(), recase(&text[range]).into())
            }
            14 => (byte_or_gap, vec![self.random.u8(..)]),
            _ => (byte_or_gap, vec![self.random.u8(b' '..=b'~')]),
        }
    }

    /// Gives the token at a place, or the whole input, a length that the program compares with.
    fn lengthened(&mut self, bytes: &[u8], at: usize) -> (Range<usize>, Vec<u8>) {
        let kind = |byte: u8| {
            (
                byte.is_ascii_digit(),
                byte.is_ascii_alphabetic(),
                byte == bytes[at] || byte.is_ascii_alphanumeric(),
            )
        };
        let token = run_around(bytes, at, |byte| kind(byte) == kind(bytes[at]));
        let length = if self.random.one_in(4) { bytes.len() } else { token.len() };
        let wanted = self.number(length as i64).unsigned_abs() % (LONGEST_TOKEN + 1);
        let added = (wanted as usize).saturating_sub(length);
        (token.end..token.end, bytes[token].iter().copied().cycle().take(added).collect())
    }

    /// One of the characters that code tends to get wrong.
    pub fn odd_character(&mut self) -> char {
        const ODD: [char; 24] = [
            '\0',
            '\t',
            '\n',
            '\r',
            ' ',
            '\x0c',
            '\x1b',
            '\x7f',
            '\u{85}',
            '\u{a0}',
            'é',
            'É',
            'ß',
            'İ',
            '\u{301}',
            'Σ',
            '٣',
            '\u{200b}',
            '\u{2028}',
            '€',
            '中',
            '\u{feff}',
            '🦀',
            char::MAX,
        ];
        ODD[self.random.below(ODD.len())]
    }

    /// A line, a word, or a few bytes.
    fn piece(&mut self, bytes: &[u8]) -> Range<usize> {
        if bytes.is_empty() {
            return 0..0;
        }
        let at = self.random.below(bytes.len());
        let with_separator = |range: Range<usize>| range.start..(range.end + 1).min(bytes.len());
        match self.random.u32(..5) {
            0 | 1 => with_separator(run_around(bytes, at, |byte| byte != b'\n')),
            2 => with_separator(run_around(bytes, at, |byte| !byte.is_ascii_whitespace())),
            3 => at..at + 1,
            _ => at..(at + self.random.below(8) + 1).min(bytes.len()),
        }
    }

    /// The first decimal number after a random place, or failing that before it.
    pub fn digits(&mut self, bytes: &[u8]) -> Option<Range<usize>> {
        let from = self.random.below(bytes.len() + 1);
        let at = (from..bytes.len()).chain(0..from).find(|&at| bytes[at].is_ascii_digit())?;
        Some(run_around(bytes, at, |byte| byte.is_ascii_digit()))
    }
}

fn run_around(bytes: &[u8], at: usize, belongs: impl Fn(u8) -> bool) -> Range<usize> {
    let start = bytes[..at].iter().rposition(|&byte| !belongs(byte)).map_or(0, |it| it + 1);
    let length = bytes[at..].iter().take_while(|&&byte| belongs(byte)).count();
    start..at + length
}
