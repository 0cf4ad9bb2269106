// Files the user's sources under the paths that a build knows them by, if they are what it was
// compiled from. As the command does, it goes by a recorded digest, or else by the files' times.

import type { Both, Comparison, Side } from "wasm-ripple";
import { fileName, pairPaths } from "../viewer/paths.ts";
import { textOf } from "./files.ts";
import type { Project, SourceFile } from "./inputs.ts";

const NAMED_FILES = 3;

const DOUBTS = {
  ambiguous: "Several files have that name, so give the folder that holds them.",
  different: "The build was compiled from other text.",
  later: "It was written after the module, so it may not be what was compiled.",
  swapped: "It is older than the file given for the old build, so the two may be swapped.",
};

export interface Verified {
  sources: Both<Record<string, string>>;
  /** Why some of the files are not shown. */
  problems: string[];
  /** Whether any is held back only for its time, which a copy or a checkout can change. */
  restsOnTimes: boolean;
}

interface Candidate {
  /** The build's name for the file. */
  path: string;
  file: SourceFile;
  doubt?: keyof typeof DOUBTS | undefined;
}

export async function verifySources(
  comparison: Comparison,
  project: Project,
  ignoresTimes: boolean,
): Promise<Verified> {
  const judged = (side: Side) => judge(comparison, side, project, ignoresTimes);
  const [old, fresh] = [await judged("old"), await judged("new")];
  markSwapped(old, fresh);
  return {
    sources: { old: textsOf(old), new: textsOf(fresh) },
    problems: [...problemsOf("old", old), ...problemsOf("new", fresh)],
    restsOnTimes: [...old, ...fresh].some((it) => it.doubt === "later"),
  };
}

async function judge(comparison: Comparison, side: Side, project: Project, ignoresTimes: boolean) {
  const paths = (await comparison.files())[side];
  const { bytes } = project.inputs[side];
  if (typeof bytes === "string") {
    return paths.map((path): Candidate => ({ path, file: { path, bytes } }));
  }
  const files = project.sources[side];
  const placed = pairPaths(
    files.map((file) => file.path),
    paths,
  );
  const taken = new Set(placed.values());
  const lacking = new Set(paths.filter((path) => !taken.has(path)).map(fileName));

  const candidates: Candidate[] = [];
  for (const file of files) {
    const path = placed.get(file.path);
    if (path !== undefined) {
      const matches = await comparison.wasCompiledFrom(side, path, file.bytes);
      const isLater = matches === undefined && file.isLater && !ignoresTimes;
      const doubt = matches === false ? "different" : isLater ? "later" : undefined;
      candidates.push({ path, file, doubt });
    } else if (lacking.has(fileName(file.path))) {
      candidates.push({ path: file.path, file, doubt: "ambiguous" });
    }
  }
  return candidates;
}

/** The old source predates both modules, so its time alone cannot show it to be on the wrong side. */
function markSwapped(old: Candidate[], fresh: Candidate[]) {
  const pathsOf = (candidates: Candidate[]) => candidates.map((it) => it.path);
  const partners = pairPaths(pathsOf(fresh), pathsOf(old));
  const late = new Map(old.filter((it) => it.doubt === "later").map((it) => [it.path, it.file]));
  for (const candidate of fresh) {
    const partner = late.get(partners.get(candidate.path) ?? "");
    if ((partner?.modified ?? 0) > (candidate.file.modified ?? 0)) candidate.doubt ??= "swapped";
  }
}

function textsOf(candidates: Candidate[]): Record<string, string> {
  const text = ({ bytes }: SourceFile) => (typeof bytes === "string" ? bytes : textOf({ bytes }));
  const sound = candidates.filter((it) => !it.doubt);
  return Object.fromEntries(sound.map(({ path, file }) => [path, text(file)]));
}

function problemsOf(side: Side, candidates: Candidate[]): string[] {
  return Object.entries(DOUBTS).flatMap(([doubt, reason]) => {
    const paths = candidates.filter((it) => it.doubt === doubt).map((it) => it.file.path);
    const more = paths.length > NAMED_FILES ? ` and ${paths.length - NAMED_FILES} more` : "";
    const names = paths.slice(0, NAMED_FILES).join(", ") + more;
    return paths.length > 0 ? [`Not shown for the ${side} build: ${names}. ${reason}`] : [];
  });
}
