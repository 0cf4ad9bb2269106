use fastrand::Rng;

use super::{Subject, edit};

pub static STATISTICS: Subject = Subject {
    name: "statistics",
    source: include_str!("../../subjects/statistics.c"),
    edits: &[
        edit("tolerance", "tolerance = 1e-9", "tolerance = 1e-3"),
        edit("short-fraction", "n = 24", "n = 3"),
        edit("stirling", "1 / (12 * x)", "1 / (13 * x)"),
        edit("correction", "table->total < 40", "table->total < 30"),
        edit("thin-cell", "column) < 5", "column) <= 5"),
        edit("sparse", "thin * 5 >", "thin * 4 >"),
        edit("median", "sorted[count / 2]) / 2", "sorted[count / 2] + 1) / 2"),
        edit("rounded", "factor > 9", "factor > 10"),
        edit("weak", "association < 0.3", "association < 0.31"),
        edit("filled", "sums[index] > 0", "sums[index] > 1"),
    ],
    generate,
};

fn generate(random: &mut Rng) -> (Vec<String>, String) {
    let args = (random.u32(0..3) == 0).then(|| random.u32(1..5).to_string());
    let (rows, columns) = (random.u32(2..5), random.u32(2..6));
    let base = random.choice([0, 0, 3, 10, 30]).unwrap();
    let spread = random.choice([4, 10, 20, 40]).unwrap();
    let mut text = format!("{rows} {columns}\n");
    for _ in 0..rows {
        let counts = (0..columns).map(|_| (base + random.u32(0..spread)).to_string());
        text += &(Vec::from_iter(counts).join(" ") + "\n");
    }
    if random.u32(0..40) == 0 {
        text.truncate(text.len() / 2);
    }
    (Vec::from_iter(args), text)
}
