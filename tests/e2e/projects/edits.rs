//! Random edits of every kind to a Rust and a C project. Each is a change at its line or provably no
//! change, and no change lies on a line that was not edited.
//!
//! `RIPPLE_EDIT_ROUNDS` sets how many projects are made in each language.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Project;

/// Pieces of a program, written as diffs. `N` makes each one's names its own, and `K` is a random
/// number. The program calls every `fN`. After `//~` comes what an edited line must be: a change that
/// is `reached` or `unreached`, one with a `why`, or a hunk with an `account`.
const RUST: &[&str] = &[
    " pub fn fN(x: u32) -> u32 {\n     let y = x + 1;\n-    y * K\n+    y + K //~ reached\n }",
    " pub fn fN(mut x: u32) -> u32 {\n+    x += K; //~ reached\n     x / 3\n }",
    " pub fn fN(mut x: u32) -> u32 {\n-    x += K; //~ reached\n     x / 5\n }",
    " pub fn fN(x: u32) -> u32 {\n+    if x > 1K { //~ reached\n+        return x - K; //~ unreached\n+    }\n     x % 7\n }",
    " pub fn fN(x: u32) -> u32 {\n-    if x > 1K { //~ reached\n-        return x - K; //~ unreached\n-    }\n     x % 9\n }",
    " pub fn fN(x: u32) -> u32 {\n     match x {\n         1 => 4,\n+        2 => x + K, //~ unreached\n         _ => 6,\n     }\n }",
    "+fn gN(x: u32) -> u32 {\n+    if x == 0 {\n+        return K; //~ unreached\n+    }\n+    x ^ K //~ reached\n+}\n pub fn fN(x: u32) -> u32 {\n-    x\n+    gN(x) //~ reached\n }",
    "-const CN: u32 = K;\n+const CN: u32 = 1K; //~ reached\n const DN: u32 = CN + 1;\n pub fn fN(x: u32) -> u32 {\n     x + DN\n }",
    "-static SN: [u32; 2] = [1, K];\n+static SN: [u32; 2] = [1, 1K]; //~ reached\n pub fn fN(x: u32) -> u32 {\n     SN[x as usize % 2]\n }",
    " pub fn fN(x: u32) -> u32 {\n-    let text = \"aK\";\n+    let text = \"bK\"; //~ reached\n     x + u32::from(text.as_bytes()[0])\n }",
    " macro_rules! mN {\n-    ($x:expr) => { $x + K };\n+    ($x:expr) => { $x * K }; //~ reached\n }\n pub fn fN(x: u32) -> u32 {\n     mN!(x)\n }",
    " #[derive(Default)]\n struct TN {\n+    _extraN: u64, //~ reached\n     countN: u32,\n }\n pub fn fN(x: u32) -> u32 {\n     TN::default().countN + x\n }",
    " pub fn fN(x: u32) -> u32 { x }\n pub fn unusedN() -> u32 {\n-    K\n+    1K //~ notLinked\n }",
    " pub fn fN(x: u32) -> u32 { x }\n-pub const SPAREN: u32 = K;\n+pub const SPAREN: u32 = 1K; //~ notLinked",
    " pub fn fN(x: u32) -> u32 {\n     #[cfg(unix)]\n-    let x = x + K;\n+    let x = x - K; //~ notBuilt\n     x\n }",
    " pub fn fN(x: u32) -> u32 {\n-    x | 16\n+    x | 0x10 //~ sameCode\n }",
    " pub fn fN(x: u32) -> u32 {\n+    // K //~ noCode\n     x + 2\n }",
    " pub fn fN(x: u32) -> u32 { x }\n #[test]\n fn testN() {\n-    assert!(fN(K) > 0);\n+    assert!(fN(1K) > 1); //~ testCode\n }",
];

const C: &[&str] = &[
    " int fN(int x) {\n   int y = x + 1;\n-  return y * K;\n+  return y + K; //~ reached\n }",
    " int fN(int x) {\n+  x += K; //~ reached\n   return x / 3;\n }",
    " int fN(int x) {\n-  x += K; //~ reached\n   return x / 5;\n }",
    " int fN(int x) {\n+  if (x > 1K) //~ reached\n+    return x - K; //~ unreached\n   return x % 7;\n }",
    " int fN(int x) {\n-  if (x > 1K) //~ reached\n-    return x - K; //~ unreached\n   return x % 9;\n }",
    " int fN(int x) {\n   switch (x) {\n   case 1: return 4;\n+  case 2: return x + K; //~ unreached\n   case 3: return 9;\n   }\n   return 6;\n }",
    "+static int gN(int x) {\n+  if (x == 0)\n+    return K; //~ unreached\n+  return x ^ K; //~ reached\n+}\n int fN(int x) {\n-  return x;\n+  return gN(x); //~ reached\n }",
    "-#define CN K\n+#define CN 1K //~ reached\n #define DN (CN + 1)\n int fN(int x) {\n   return x + DN;\n }",
    "-int sN[] = {1, K};\n+int sN[] = {1, 1K}; //~ reached\n int fN(int x) {\n   return sN[x % 2];\n }",
    " int fN(int x) {\n-  const char *text = \"aK\";\n+  const char *text = \"bK\"; //~ reached\n   return x + text[x - 5];\n }",
    " struct tN {\n+  int extraN; //~ reached\n   int countN;\n };\n int fN(int x) {\n   volatile struct tN t;\n   t.countN = x;\n   return sizeof t + t.countN;\n }",
    " int fN(int x) { return x; }\n int unusedN(void) {\n-  return K;\n+  return 1K; //~ notLinked\n }",
    " int fN(int x) { return x; }\n-#define SPAREN K\n+#define SPAREN 1K //~ notLinked",
    " int fN(int x) {\n #ifdef __linux__\n-  x += K;\n+  x -= K; //~ notBuilt\n #endif\n   return x;\n }",
    " int fN(int x) {\n-  return x | 16;\n+  return x | 0x10; //~ sameCode\n }",
    " int fN(int x) {\n+  // K //~ noCode\n   return x + 2;\n }",
];

#[test]
fn every_edit_to_rust_is_accounted_for() {
    for seed in 0..rounds(3) {
        let calls: String =
            (0..RUST.len()).map(|it| format!("     std::hint::black_box(f{it}(5));\n")).collect();
        let program = Program::new(RUST, seed, "", &format!(" #[test]\n fn all() {{\n{calls} }}"));
        program.check("rust", "src/lib.rs", "cargo ripple --lib --json");
    }
}

#[test]
fn every_edit_to_c_is_accounted_for() {
    let command = "wasm-ripple check --json --tests inputs --module vote.wasm --build 'clang-19 --target=wasm32-wasi -g vote.c -o vote.wasm'";
    for seed in 0..rounds(6) {
        let calls: String =
            (0..C.len()).map(|it| format!("   printf(\"%d\\n\", f{it}(5));\n")).collect();
        let program = Program::new(
            C,
            seed,
            " #include <stdio.h>\n",
            &format!(" int main(void) {{\n{calls} }}"),
        );
        program.check("c", "vote.c", command);
    }
}

fn rounds(usual: u64) -> u64 {
    std::env::var("RIPPLE_EDIT_ROUNDS").map_or(usual, |it| it.parse().unwrap())
}

#[derive(Default)]
struct Program {
    seed: u64,
    /// The old text and the new one.
    texts: [String; 2],
    /// Each line that only one side has, by that side's name.
    edited: BTreeSet<(&'static str, u64)>,
    marks: Vec<(&'static str, u64, String)>,
}

impl Program {
    /// The first one makes every edit, and the others about half of them.
    fn new(pieces: &[&str], seed: u64, start: &str, end: &str) -> Program {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut pieces = Vec::from_iter(pieces.iter().enumerate());
        random.shuffle(&mut pieces);
        let mut program = Program { seed, ..Program::default() };
        program.add(start, false);
        for (index, piece) in pieces {
            let piece = piece
                .replace('N', &index.to_string())
                .replace('K', &random.u32(20..99).to_string());
            program.add(&format!("{piece}\n // Piece {index} ends."), seed == 0 || random.bool());
        }
        program.add(end, false);
        program
    }

    fn add(&mut self, piece: &str, is_edited: bool) {
        for line in piece.lines() {
            let (sign, rest) = line.split_at(1);
            let (text, mark) = rest.split_once(" //~ ").unzip();
            let has_line = [sign != "+", sign == " " || (sign == "+") == is_edited];
            for (index, side) in ["old", "new"].into_iter().enumerate().filter(|it| has_line[it.0])
            {
                self.texts[index] += &format!("{}\n", text.unwrap_or(rest));
                if !has_line[1 - index] {
                    let number = self.texts[index].lines().count() as u64;
                    self.edited.insert((side, number));
                    self.marks.extend(mark.map(|it| (side, number, it.to_owned())));
                }
            }
        }
    }

    fn check(&self, language: &str, file: &str, command: &str) {
        let project = Project::new(language);
        project.write(file, &self.texts[0]);
        project.write("NOTES.md", "One.\n");
        project.run("git add -A && git commit -qm Base").succeeded();
        project.write(file, &self.texts[1]);
        project.write("NOTES.md", "Two.\n");
        let report = project.run(command).succeeded().json();
        let [changes, hunks] = ["changes", "edits"].map(|it| report[it].as_array().unwrap());

        let mut faults = Vec::new();
        let lines =
            |it: &Value| it["line"].as_u64().unwrap_or(0)..=it["endLine"].as_u64().unwrap_or(0);
        for change in changes {
            let side = if change["side"] == "old" { "old" } else { "new" };
            let is_in_file = change["file"].as_str().is_some_and(|it| it.ends_with(file));
            if !is_in_file
                || lines(change).is_empty()
                || !lines(change).all(|it| self.edited.contains(&(side, it)))
            {
                faults.push(format!("on an unedited line: {change}"));
            }
        }
        for (side, line, mark) in &self.marks {
            let change = changes.iter().find(|it| it["side"] == *side && lines(it).contains(line));
            let hunk = hunks.iter().find(|it| {
                it["file"].as_str().unwrap().ends_with(file) && lines(it).contains(line)
            });
            let found = match change {
                Some(change) if change["why"].is_string() => change["why"].as_str(),
                Some(change) if change["verdict"] == "unreached" => Some("unreached"),
                Some(_) => Some("reached"),
                None => hunk.and_then(|it| it["account"].as_str()),
            };
            if found != Some(mark) {
                faults.push(format!("{side} line {line} should be {mark}, and is {found:?}"));
            }
        }
        let notes = hunks.iter().find(|it| it["file"].as_str().unwrap().ends_with("NOTES.md"));
        assert_eq!(notes.unwrap()["account"], "notInBuild");
        let numbered =
            self.texts[1].lines().zip(1..).map(|(text, number)| format!("{number:3} {text}\n"));
        assert!(
            faults.is_empty(),
            "seed {}:\n{}\n{}",
            self.seed,
            faults.join("\n"),
            numbered.collect::<String>()
        );
    }
}
