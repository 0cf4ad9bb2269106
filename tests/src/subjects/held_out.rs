//! Four more programs, written before `flow` looked at the size of a difference. Three are numerical.

use fastrand::Rng;

use super::{Subject, edit};

pub static HELD_OUT: [&Subject; 4] = [&FLIGHT, &TREND, &PAYROLL, &WRAPPER];

static FLIGHT: Subject = Subject {
    name: "flight",
    source: include_str!("../../subjects/flight.c"),
    edits: &[
        edit("air", "-height / 8500", "-height / 8000"),
        edit("pi", "3.14159265 / 180", "3.1415 / 180"),
        edit("mass", "0.145 *", "0.1451 *"),
        edit("fall", "(gravity + slowing", "(gravity + 0.001 + slowing"),
        edit("lob", "top > 2 * range", "top > 1.8 * range"),
        edit("long", "range > 60", "range > 62"),
        edit("share", "(before.y - ball.y)", "(before.y - ball.y + 0.002)"),
        edit("wind", "ball->vx - wind;", "ball->vx - wind * 0.995;"),
    ],
    generate: |random| {
        let (speed, degrees) = (random.u32(3..45), random.i32(-10..88));
        let (height, wind) = (random.choice([0, 1, 2, 10, 40]).unwrap(), random.i32(-12..12));
        (Vec::new(), format!("{speed} {degrees} {height} {wind}\n"))
    },
};

static TREND: Subject = Subject {
    name: "trend",
    source: include_str!("../../subjects/trend.c"),
    edits: &[
        edit("guard", "yy + 1e-9", "yy + 0.5"),
        edit("smoothing", "0.3 * (values", "0.302 * (values"),
        edit("freedom", "(count - 2)", "(count - 1)"),
        edit("limit", "1.8 * sqrt", "1.85 * sqrt"),
        edit("trust", "line.fit > 0.5", "line.fit > 0.55"),
        edit("rounding", "line.fit + 0.5)", "line.fit + 0.45)"),
        edit("mean", "sum / count;", "sum / (count + 0.001);"),
        edit("start", "level = values[0];", "level = values[1];"),
    ],
    generate: readings,
};

static PAYROLL: Subject = Subject {
    name: "payroll",
    source: include_str!("../../subjects/payroll.c"),
    edits: &[
        edit("dawn", "hour < 6", "hour < 5"),
        edit("allowance", "21000 +", "21040 +"),
        edit("children", "children > 3 ? 3", "children > 4 ? 4"),
        edit("rate", "taxable * 200", "taxable * 201"),
        edit("break", "minutes > 360", "minutes >= 360"),
        edit("overtime", "overtime * 50", "overtime * 51"),
        edit("pension", "gross * 45 / 1000", "(gross * 45 + 999) / 1000"),
        edit("limit", "shifts > 5", "shifts > 6"),
    ],
    generate: |random| {
        let mut text = format!("{} {}\n", random.u32(900..4000), random.u32(..5));
        for _ in 0..random.u32(1..8) {
            text += &format!("{} {}\n", random.u32(5..23), 15 * random.u32(12..44));
        }
        (Vec::new(), text)
    },
};

static WRAPPER: Subject = Subject {
    name: "wrapper",
    source: include_str!("../../subjects/wrapper.c"),
    edits: &[
        edit("slack", "slack > 8", "slack > 9"),
        edit("short-sentence", "length > 3", "length > 5"),
        edit("initials", "!isupper(line", "!isdigit(line"),
        edit("head", "head >= 3", "head >= 4"),
        edit("fits", "gap + head <= width", "gap + head < width"),
        edit("indent", "width > 20 ?", "width > 22 ?"),
        edit("pages", "(lines + 5) / 6", "(lines + 6) / 7"),
        edit("indented-slack", "width - length - indent", "width - length"),
    ],
    generate: |random| {
        let words = "a to the and of river stone quietly afternoon extraordinary well-known co-op \
                     mother-in-law end. why? U.S. 1999. it. * over under";
        let words = Vec::from_iter(words.split(' '));
        let text = (0..random.u32(2..24)).map(|_| random.choice(&words).copied().unwrap());
        let text = Vec::from_iter(text).join(" ");
        (vec![random.u32(14..50).to_string()], text)
    },
};

fn readings(random: &mut Rng) -> (Vec<String>, String) {
    let (level, slope) = (random.f64() * 100.0, random.f64() * 4.0 - 2.0);
    let noise = random.choice([0.5, 3.0, 10.0, 40.0]).unwrap();
    let reading = |index| level + slope * f64::from(index) + noise * (random.f64() - 0.5);
    let count = 4 + (level as u32) % 20;
    (Vec::new(), (0..count).map(reading).map(|it| format!("{it:.1}\n")).collect())
}
