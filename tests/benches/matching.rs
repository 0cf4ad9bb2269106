//! Times `diff`, and shows how its cost grows with the module and with one function.
//!
//! Each two paths after `--` are timed as a pair too.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use ripple_core::Both;
use ripple_tests::build_folder;
use ripple_tests::command::binary;
use ripple_tests::pairs::{Profile, XMLPARSER};
use ripple_tests::timing::usage;

fn main() {
    println!("| pair | MB of module | s of CPU | MB of memory |");
    println!("| --- | ---: | ---: | ---: |");
    let given: Vec<PathBuf> =
        std::env::args().skip(1).filter(|it| it != "--bench").map(Into::into).collect();
    for [old, new] in given.as_chunks().0 {
        time(&new.display().to_string(), old, new);
    }
    let Both { old, new } = XMLPARSER.build(Profile::Dev);
    time("xmlparser, dev", &old, &new);
    for (functions, statements) in [(20_000, 12), (200_000, 12), (1, 15_000), (1, 150_000)] {
        let [old, new] = [false, true].map(|is_new| generated(functions, statements, is_new));
        time(&format!("generated, {functions} × {} instructions", 7 * statements), &old, &new);
    }
}

fn time(name: &str, old: &Path, new: &Path) {
    let cost = usage(binary("wasm-ripple").arg("diff").args([old, new]).arg("--json"));
    let megabytes = new.metadata().unwrap().len() as f64 / 1e6;
    println!("| {name} | {megabytes:.1} | {:.2} | {:.0} |", cost.cpu_seconds, cost.peak_megabytes);
}

/// A module with no names and no padding. In the new one every function and datum has moved, and one
/// statement in 2,000 is edited or gone.
fn generated(functions: u32, statements: u32, is_new: bool) -> PathBuf {
    let mut random = Rng::with_seed(1);
    let (data, first) = if is_new { (70_016, 1) } else { (70_000, 0) };
    let mut text = "(memory 2048)".to_owned() + &"(func)".repeat(first as usize);
    for function in 0..functions {
        text += "(func (param i32) (result i32)\n";
        for _ in 0..statements {
            let (step, address) = (random.u32(..500), data + 16 * random.u32(..functions.max(100)));
            let step = match random.u32(..4_000) {
                0 if is_new => continue,
                1 if is_new => step + 1,
                _ => step,
            };
            let value =
                format!("(i32.mul (i32.load offset={address} (local.get 0)) (i32.const {step}))");
            writeln!(text, "(local.set 0 (i32.xor (local.get 0) {value}))").unwrap();
        }
        writeln!(text, "(call {} (local.get 0)))", first + function / 2).unwrap();
    }
    let bytes: String = (0..16 * functions.max(100)).map(|_| random.alphabetic()).collect();
    write!(text, "(data (i32.const {data}) \"{bytes}\")").unwrap();

    let buffer = wast::parser::ParseBuffer::new(&text).unwrap();
    let module = wast::parser::parse::<wast::Wat>(&buffer).unwrap().encode().unwrap();
    let path = build_folder("matching").join(format!("{functions}-{statements}-{is_new}.wasm"));
    std::fs::write(&path, module).unwrap();
    path
}
