// Matches and shortens paths by their last parts, since two builds rarely share a root folder.

function partsOf(path: string): string[] {
  return path.split(/[/\\]/).filter((part) => part !== "" && part !== ".");
}

export function fileName(path: string): string {
  return partsOf(path).at(-1) ?? path;
}

function sharedParts(one: string, other: string): number {
  const [ours, theirs] = [partsOf(one).reverse(), partsOf(other).reverse()];
  const differing = ours.findIndex((part, index) => part !== theirs[index]);
  return differing < 0 ? ours.length : differing;
}

/** The candidate that ends in the most of the same parts as `path`. A tie gives none. */
function closest(path: string, candidates: string[]): string | undefined {
  if (candidates.includes(path)) return path;
  const [best, second] = candidates
    .map((candidate) => ({ candidate, shared: sharedParts(path, candidate) }))
    .sort((a, b) => b.shared - a.shared);
  return best && best.shared > (second?.shared ?? 0) ? best.candidate : undefined;
}

/** Pairs each of `ours` with one of `theirs`, where each is the other's closest. */
export function pairPaths(ours: string[], theirs: string[]): Map<string, string> {
  const [ourNames, theirNames] = [byFileName(ours), byFileName(theirs)];
  const pairs = new Map<string, string>();
  for (const path of ours) {
    const partner = closest(path, theirNames.get(fileName(path)) ?? []);
    if (partner !== undefined && closest(partner, ourNames.get(fileName(path)) ?? []) === path) {
      pairs.set(path, partner);
    }
  }
  return pairs;
}

/** For each path, the fewest last parts that tell it from the others: `util.c`, or `net/util.c`. */
export function shortNames(paths: string[]): Map<string, string> {
  const names = byFileName([...new Set(paths)]);
  const shorten = (path: string) => {
    const others = names.get(fileName(path))?.filter((it) => it !== path) ?? [];
    const needed = 1 + Math.max(0, ...others.map((other) => sharedParts(path, other)));
    return partsOf(path).slice(-needed).join("/");
  };
  return new Map([...names.values()].flat().map((path) => [path, shorten(path)]));
}

function byFileName(paths: string[]): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const path of paths)
    groups.set(fileName(path), [...(groups.get(fileName(path)) ?? []), path]);
  return groups;
}
