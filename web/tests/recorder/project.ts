// A user's project in a temporary folder, in which the commands of the manual are run.

import { spawnSync } from "node:child_process";
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { homedir, tmpdir } from "node:os";
import path from "node:path";
import { expect } from "vitest";

export const root = path.resolve(import.meta.dirname, "../../..");
export const tools = path.join(homedir(), ".cache/wasm-ripple");

export interface Checked {
  changes: { line: number | null; function: string | null; verdict: string }[];
  tests: {
    name: string;
    verdict: string;
    differs: boolean;
    mark: string | null;
    reveals: string[];
  }[];
}

/** The code blocks under a heading of the manual. */
export function documented(heading: string): string[] {
  const page = readFileSync(path.join(root, "docs/javascript.md"), "utf8");
  const section = page.split(/^## /m).find((it) => it.startsWith(`${heading}\n`)) ?? "";
  return [...section.matchAll(/^```\w+\n(.*?)^```/gms)].map((it) => it[1] ?? "");
}

/** Each test's verdict, by the end of its name. A mark or a stray difference shows in its place. */
export function verdicts({ tests }: Checked): Record<string, string> {
  const entries = tests.map(({ name, verdict, differs, mark }) => {
    const isSound = differs === (verdict === "revealed");
    return [name.split(/ > |::/).at(-1), mark ?? (isSound ? verdict : "differs")];
  });
  return Object.fromEntries(entries) as Record<string, string>;
}

export class Project {
  readonly folder = mkdtempSync(path.join(tmpdir(), "wasm-ripple-"));

  constructor(fixture: string) {
    const source = path.join(import.meta.dirname, fixture);
    cpSync(source, path.extname(fixture) ? this.path(fixture) : this.folder, { recursive: true });
    mkdirSync(this.path("node_modules"));
    symlinkSync(root, this.path("node_modules/wasm-ripple"));
    for (const name of [".bin", "vitest", "sql.js"]) {
      symlinkSync(path.join(root, "node_modules", name), this.path(`node_modules/${name}`));
    }
    this.write("package.json", "{}");
  }

  path(file: string): string {
    return path.join(this.folder, file);
  }

  write(file: string, text: string): void {
    writeFileSync(this.path(file), text);
  }

  edit(file: string, ...edits: [before: string, after: string][]): void {
    let text = readFileSync(this.path(file), "utf8");
    for (const [before, after] of edits) {
      expect(text).toContain(before);
      text = text.replace(before, after);
    }
    this.write(file, text);
  }

  /** The status is that of the last command: a suite may well fail on the new build. */
  attempt(commands: string) {
    const folders = [`${root}/target/debug`, `${tools}/bindgen/bin`, `${tools}/rust/bin`];
    const env = { HOME: homedir(), ...process.env, PATH: [...folders, process.env.PATH].join(":") };
    const own = Object.entries(env).filter(([name]) => !name.startsWith("VITEST"));
    return spawnSync("bash", ["-c", commands], {
      cwd: this.folder,
      env: Object.fromEntries(own),
      encoding: "utf8",
      maxBuffer: Infinity,
    });
  }

  run(commands: string): string {
    const { status, stdout, stderr } = this.attempt(commands);
    expect(status, `${commands}\n${stdout}${stderr}`).toBe(0);
    return stdout;
  }

  json(command: string): unknown {
    return JSON.parse(this.run(`${command.trim()} --json`));
  }

  remove(): void {
    rmSync(this.folder, { recursive: true });
  }
}
