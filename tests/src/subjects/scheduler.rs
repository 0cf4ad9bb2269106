use fastrand::Rng;

use super::{Subject, edit};

pub static SCHEDULER: Subject = Subject {
    name: "scheduler",
    source: include_str!("../../subjects/scheduler.c"),
    edits: &[
        edit("long-job", "work > 10", "work > 11"),
        edit("exact-fit", "pages <= free_pages", "pages < free_pages"),
        edit("starving", "waited >= STARVING", "waited > STARVING"),
        edit("low-slice", "quantum * 2", "quantum * 3"),
        edit("wake-boost", "job->work < 3", "job->work < 2"),
        edit("rounding", "0, 100) / 100", "0, 100) / 101"),
        edit("busy", "load > 4", "load > 5"),
        edit("stale-wait", "level + 1;\n  job->waited = 0;", "level + 1;"),
        edit("cancel-waiting", "job->pages = 0", "job->pages = 9"),
        edit("demotion", "job->level > 0)", "job->level > 1)"),
    ],
    generate,
};

fn generate(random: &mut Rng) -> (Vec<String>, String) {
    let args = random.bool().then(|| random.u32(1..8).to_string());
    let count = random.usize(4..28);
    let command = |_| match random.u32(0..100) {
        0..38 => format!("new {} {} {}\n", random.u32(0..3), random.u32(1..20), random.u32(1..24)),
        38..64 => format!("tick {}\n", random.u32(1..20)),
        64..72 => "block\n".to_owned(),
        72..80 => format!("wake {}\n", random.u32(0..=10) * 10),
        80..86 => format!("boost {} {}\n", random.u32(0..2), random.u32(0..=10) * 10),
        86..92 => format!("cancel {}\n", random.u32(1..8)),
        92..99 => "report\n".to_owned(),
        _ => "reboot\n".to_owned(),
    };
    (Vec::from_iter(args), (0..count).map(command).collect())
}
