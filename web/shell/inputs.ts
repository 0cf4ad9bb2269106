// What the shell checks, and how files become it.

import type { Both, CheckReport, Page } from "wasm-ripple";

const FORMAT_VERSION = 1;

export interface Build {
  /** Tells the worker whether it has loaded this build already. */
  id: number;
  name: string;
  bytes: Uint8Array | string;
  /** A source map, or a file of DWARF. */
  debug?: Uint8Array | undefined;
  /** Source text, by whatever path it was given under. */
  sources: Record<string, string>;
}

export interface Inputs extends Both<Build> {
  /** JSON Lines. */
  tests: string;
  /** More tests than the suite has, for the study. */
  pool?: string;
}

let builds = 0;

export function build(name: string, bytes: Build["bytes"], sources: Build["sources"] = {}): Build {
  return { id: ++builds, name, bytes, sources };
}

export function linesOf(suite: string): string[] {
  return suite
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

export function isModule(file: File): boolean {
  return /\.(wasm|wat)$/i.test(file.name) && !isDebugFile(file);
}

function isDebugFile(file: File): boolean {
  return /\.(map|debug|dwarf|debug\.wasm)$/i.test(file.name);
}

export async function readBuild(module: File, others: File[]): Promise<Build> {
  const [debug, sources] = [others.findLast(isDebugFile), others.filter((it) => !isDebugFile(it))];
  const texts = await Promise.all(sources.map(async (file) => [pathOf(file), await file.text()]));
  const bytes = /\.wat$/i.test(module.name) ? await module.text() : await bytesOf(module);
  return {
    ...build(module.name, bytes, Object.fromEntries(texts)),
    debug: debug && (await bytesOf(debug)),
  };
}

/** JSON Lines files are suites. Any other file is the standard input of one test. */
export async function readSuite(files: File[]): Promise<string> {
  const read = async (file: File) =>
    /\.jsonl$/i.test(file.name)
      ? file.text()
      : JSON.stringify({ name: pathOf(file), stdin: { base64: toBase64(await bytesOf(file)) } });
  return (await Promise.all(files.map(read))).join("\n");
}

/** Reads what `check --html` or `check --json` wrote. An HTML report's script is never run. */
export async function readReport(file: File): Promise<Page> {
  const text = await file.text();
  const json =
    /<script type="application\/json" id="page">([^<]*)/.exec(
      text.trimStart().startsWith("<") ? text : "",
    )?.[1] ?? text;
  const refusal = new Error(
    `${file.name}: this is no report of \`check --html\` or \`check --json\``,
  );
  const stored = await new Response(json).json().catch(() => Promise.reject(refusal));
  if (typeof stored?.formatVersion !== "number") throw refusal;
  if (stored.formatVersion !== FORMAT_VERSION) {
    throw new Error(
      `${file.name}: its format is version ${stored.formatVersion}, and this shell reads ${FORMAT_VERSION}`,
    );
  }
  const page = "check" in stored ? (stored as Page) : pageOf(stored as CheckReport);
  if (![page.check?.changes, page.check?.tests].every(Array.isArray)) throw refusal;
  return page;
}

export function pageOf(check: CheckReport): Page {
  const [builds, sources] = [
    { old: "old", new: "new" },
    { old: {}, new: {} },
  ];
  return { formatVersion: FORMAT_VERSION, builds, check, ripples: [], outputs: [], sources };
}

const toBase64 = (bytes: Uint8Array) =>
  btoa(Array.from(bytes, (it) => String.fromCharCode(it)).join(""));

function pathOf(file: File): string {
  return file.webkitRelativePath || file.name;
}

async function bytesOf(file: File): Promise<Uint8Array> {
  return new Uint8Array(await file.arrayBuffer());
}
