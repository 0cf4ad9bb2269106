// @ts-check
// Runs a WASI command on each test of a suite, and prints every test's outputs as one JSON array.
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { WASI } from "node:wasi";

const [modulePath = "", suitePath = ""] = process.argv.slice(2);
const module = new WebAssembly.Module(readFileSync(modulePath));
const folder = mkdtempSync(join(tmpdir(), "streams-"));

/** @param {{ args?: string[], stdin?: string }} test */
function run({ args = [], stdin: input = "" }) {
  writeFileSync(join(folder, "in"), input);
  const stdin = openSync(join(folder, "in"), "r");
  const stdout = openSync(join(folder, "out"), "w");
  const stderr = openSync(join(folder, "err"), "w");
  const wasi = new WASI({ version: "preview1", args: ["subject", ...args], stdin, stdout, stderr });
  const imports = { wasi_snapshot_preview1: wasi.wasiImport };
  const status = wasi.start(new WebAssembly.Instance(module, imports));
  [stdin, stdout, stderr].forEach((stream) => closeSync(stream));
  return [status, ...["out", "err"].map((name) => readFileSync(join(folder, name), "latin1"))];
}

const lines = readFileSync(suitePath, "utf8").trimEnd().split("\n");
console.log(JSON.stringify(lines.map((line) => run(JSON.parse(line)))));
rmSync(folder, { recursive: true });
