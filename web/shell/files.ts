// Reads the files and folders that the user picks or drops.
//
// Each is read at once. A browser refuses to read a file that has changed since it was chosen.

import { fileName } from "../viewer/paths.ts";

const MOST = { files: 20_000, bytes: 512 << 20 };

/** Folders that hold neither sources nor tests, and can be huge. */
const SKIPPED = /(^|\/)(\.git|node_modules)\//;

export interface ChosenFile {
  /** From the folder that was chosen, with that folder's name. */
  path: string;
  bytes: Uint8Array;
  modified: number;
}

type Found = [path: string, file: File];

export function readPicked(files: Iterable<File>): Promise<ChosenFile[]> {
  return read([...files].map((file) => [file.webkitRelativePath || file.name, file]));
}

export async function readDropped(transfer: DataTransfer): Promise<ChosenFile[]> {
  // The items are gone once the event has ended, so they are taken before anything is awaited.
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map(async (item): Promise<Found[]> => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    if (entry?.isDirectory) return filesUnder(entry);
    return file ? [[file.name, file]] : [];
  });
  return read((await Promise.all(found)).flat());
}

export function textOf({ bytes }: Pick<ChosenFile, "bytes">): string {
  return new TextDecoder().decode(bytes);
}

export function hasExtension({ path }: ChosenFile, ...extensions: string[]): boolean {
  return extensions.some((it) => fileName(path).toLowerCase().endsWith(`.${it}`));
}

async function filesUnder(entry: FileSystemEntry): Promise<Found[]> {
  const path = entry.fullPath.slice(1);
  const ask = <Answer>(request: (done: (answer: Answer) => void, fail: ErrorCallback) => void) =>
    new Promise<Answer>(request).catch((cause: unknown) => unreadable(path, cause));
  if (entry.isFile) {
    return [[path, await ask<File>((...both) => (entry as FileSystemFileEntry).file(...both))]];
  }
  if (SKIPPED.test(`${path}/`)) return [];
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  let found: Found[] = [];
  for (;;) {
    const entries = await ask<FileSystemEntry[]>((...both) => reader.readEntries(...both));
    if (entries.length === 0 || found.length > MOST.files) return found;
    found = found.concat(...(await Promise.all(entries.map(filesUnder))));
  }
}

async function read(all: Found[]): Promise<ChosenFile[]> {
  const found = all.filter(([path]) => !SKIPPED.test(path));
  const size = found.reduce((sum, [, file]) => sum + file.size, 0);
  if (found.length === 0) throw new Error("There are no files in that.");
  if (found.length > MOST.files || size > MOST.bytes) {
    const limit = `${MOST.files.toLocaleString("en")} files or ${MOST.bytes >> 20} MB`;
    throw new Error(`${found[0]?.[0].split("/")[0]}: this is more than ${limit}`);
  }
  const files = found.map(async ([path, file]) => {
    const contents = await file.arrayBuffer().catch((cause: unknown) => unreadable(path, cause));
    return { path, bytes: new Uint8Array(contents), modified: file.lastModified };
  });
  return Promise.all(files);
}

function unreadable(path: string, cause: unknown): never {
  throw new Error(`${path}: it cannot be read, and may have been moved or changed`, { cause });
}
