//! Works on files and folders, and prints what comes of it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Seek, SeekFrom, Write};
use std::time::{Duration, Instant};

fn main() -> io::Result<()> {
    println!("{:?} {:?}", std::env::args(), std::env::vars().collect::<Vec<_>>());
    println!("{:?} {}", io::copy(&mut io::stdin(), &mut io::stderr()), io::stdout().is_terminal());

    fs::create_dir_all("out/deep/er")?;
    println!("{:?}", fs::copy("input.txt", "out/deep/copy.txt"));
    let mut file = File::options().read(true).write(true).open("out/deep/copy.txt")?;
    file.seek(SeekFrom::End(3))?;
    file.write_all(b"beyond")?;
    file.set_len(file.metadata()?.len() - 1)?;
    file.rewind()?;
    let mut bytes = Vec::new();
    println!("{:?} {bytes:?}", file.read_to_end(&mut bytes));
    writeln!(File::options().append(true).open("notes/a.txt")?, "appended")?;
    fs::rename("notes/b.txt", "input.txt")?;

    println!("{:?}", fs::read("missing"));
    println!("{:?}", File::create_new("input.txt").map(drop));
    println!("{:?}", fs::remove_dir("out"));
    println!("{:?}", fs::write("../outside", ""));
    for number in 0..200 {
        fs::write(format!("empty/a file with a long name, number {number}"), "")?;
    }
    let names: HashSet<_> = fs::read_dir("empty")?.map(|it| it.unwrap().file_name()).collect();
    println!("{} {:?}", names.len(), fs::remove_dir_all("empty"));

    let start = Instant::now();
    std::thread::sleep(Duration::from_millis(20));
    println!("{}", start.elapsed() >= Duration::from_millis(20));
    std::process::exit(3)
}
