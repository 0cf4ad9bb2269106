use fastrand::Rng;

use super::{Subject, edit};

pub static LEXER: Subject = Subject {
    name: "lexer",
    source: include_str!("../../subjects/lexer.c"),
    edits: &[
        edit("long-name", "size > LONGEST_NAME", "size >= LONGEST_NAME"),
        edit("hex-digit", "c - 'A' + 10", "c - 'A' + 11"),
        edit("flat-comments", "nesting++", "nesting = 1"),
        edit("tab-escape", "return 9;", "return 8;"),
        edit("largest-integer", "value > 65535", "value > 65536"),
        edit("plus-exponent", "peek(0) == '-' || peek(0) == '+'", "peek(0) == '-'"),
        edit("deep-brackets", "depth >= DEEPEST", "depth >= DEEPEST - 1"),
        edit("hash", "hash * 31", "hash * 33"),
        edit("shift", "->++<<", "->++>>"),
        edit("last-capital", "c <= 'Z'", "c < 'Z'"),
    ],
    generate,
};

fn generate(random: &mut Rng) -> (Vec<String>, String) {
    let args = (random.u32(0..3) == 0).then(|| "-v".to_owned());
    let count = random.usize(2..20);
    let piece = |_| token(random) + pick(random, " | | | |\n|\t|");
    (Vec::from_iter(args), (0..count).map(piece).collect())
}

fn token(random: &mut Rng) -> String {
    let several = |random: &mut Rng, most, choices| -> String {
        (0..random.usize(0..=most)).map(|_| pick(random, choices)).collect()
    };
    match random.u32(0..100) {
        0..24 => {
            let longest = if random.u32(0..8) == 0 { 15 } else { 5 };
            let size = random.usize(1..=longest);
            (0..size).map(|_| random.alphabetic()).collect()
        }
        24..34 => pick(random, "if|else|while|return|let|fn|break").to_owned(),
        34..43 => random.u32(0..1000).to_string(),
        43..45 => ((1 << random.u32(8..20)) - random.u32(0..2)).to_string(),
        45..48 => format!("0x1{}", several(random, 3, "0|7|a|f|B|E")),
        48..52 => format!("{}.5{}", random.u32(0..99), pick(random, "|||e3|E-2|e+1|e")),
        52..59 => format!("\"{}\"", several(random, 6, r#"a|b|c|x|y| |7|\n|\t|\"|\\|\q"#)),
        59..76 => pick(random, "+|-|*|/|=|<|>|,|;|;|==|!=|<=|>=|&&|->|++|<<|>>").to_owned(),
        76..93 => pick(random, "(|(|[|{|((|()|)|]|}").to_owned(),
        93..97 => format!("/* {} */", several(random, 3, "note|to do|*|\n|/* inner */")),
        97..99 => "# remark\n".to_owned(),
        _ => pick(random, "@|$|\"|/*").to_owned(),
    }
}

fn pick(random: &mut Rng, choices: &'static str) -> &'static str {
    random.choice(Vec::from_iter(choices.split('|'))).unwrap()
}
