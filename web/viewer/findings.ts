// Changes and mutants as one list, with those that need a test first.

import type { CheckedChange, CheckedMutant, CheckReport, Place, Verdict } from "wasm-ripple";
import { count, rank } from "./words.ts";

/** What a finding is counted and filtered as. */
export type Status = Verdict | "survived" | "caught";

export interface Finding {
  kind: "change" | "mutant";
  id: string;
  place: Place;
  /** The last line of the place. */
  endLine: number | null;
  /** What to call a change that has no line. */
  name: string | undefined;
  verdict: Verdict;
  status: Status;
  needsTest: boolean;
  witness: string | undefined;
  /** Unedited lines whose code differs because of it. */
  alsoAt: Place[];
  /** One or two sentences. `where` names a place. */
  summary: (where: (place: Place) => string) => string;
}

export function findingsOf({ changes, mutants = [] }: CheckReport): Finding[] {
  const weakest = changes.toSorted((a, b) => rank(a.verdict) - rank(b.verdict));
  // A mutant whose difference got far and still went unseen is the likeliest to matter.
  const farthest = mutants.toSorted((a, b) => rank(b.verdict) - rank(a.verdict));
  const findings = [...weakest.map(ofChange), ...farthest.map(ofMutant)];
  return findings.sort((a, b) => Number(b.needsTest) - Number(a.needsTest));
}

/**
 * The findings with one status. Without one, it is every change and, as in the terminal, the first
 * surviving mutant of each line, unless an unreached change says the same.
 */
export function listed(findings: Finding[], status: string | undefined): Finding[] {
  if (status !== undefined) return findings.filter((it) => it.status === status);
  const changes = findings.filter((it) => it.kind === "change");
  const unreached = changes.filter((it) => it.verdict === "unreached");
  const lines = new Set<string>();
  const isNews = ({ needsTest, verdict, place }: Finding) => {
    if (!needsTest || (verdict === "unreached" && unreached.some((it) => covers(it, place))))
      return false;
    const line = `${place.file}:${place.line ?? place.offset}`;
    return !lines.has(line) && lines.add(line);
  };
  return findings.filter((it) => it.kind === "change" || isNews(it));
}

export function statusOf(kind: Finding["kind"], verdict: Verdict): Status {
  if (kind === "change") return verdict;
  return verdict === "revealed" ? "caught" : "survived";
}

function covers({ place, endLine }: Finding, { side, file, line }: Place): boolean {
  if (line === null || place.line === null || endLine === null) return false;
  return side === place.side && file === place.file && place.line <= line && line <= endLine;
}

function ofChange(change: CheckedChange): Finding {
  const { id, verdict, kind, name, line, endLine, witness, accepted, alsoAt = [] } = change;
  return {
    kind: "change",
    id,
    place: change,
    endLine: endLine ?? line,
    name: line === null && name !== null ? `${name} (${kind})` : undefined,
    verdict,
    status: verdict,
    needsTest: verdict !== "revealed" && !accepted,
    witness: witness ?? undefined,
    alsoAt: alsoAt.map(placeAt),
    summary: (where) => (accepted ? `Accepted: ${accepted}` : summaryOf(change, where)),
  };
}

function ofMutant(mutant: CheckedMutant): Finding {
  const { id, verdict, line, witness, description, advice, end, accepted } = mutant;
  const isCaught = verdict === "revealed";
  const fate = accepted ? `accepted: ${accepted}` : isCaught ? "a test would notice" : advice;
  return {
    kind: "mutant",
    id,
    place: mutant,
    endLine: line,
    name: undefined,
    verdict,
    status: statusOf("mutant", verdict),
    needsTest: !isCaught && !accepted,
    witness: witness ?? undefined,
    alsoAt: [],
    summary: (where) =>
      `${description}; ${fate ?? "no test would notice"}.${end ? ` It dies at ${where(end)}.` : ""}`,
  };
}

function summaryOf(change: CheckedChange, where: (place: Place) => string): string {
  const { verdict, tally, end, why, condition, undoneWith } = change;
  const tests = (number: number, verb: string) =>
    `${count(number, "test")} ${verb}${number === 1 ? "s" : ""}`;
  if (why === "notLinked") return "No test links this code.";
  if (why === "notBuilt") {
    return `Not built${condition ? `, since \`${condition}\` is off` : ""}. No test here can see it.`;
  }
  switch (verdict) {
    case "unreached":
      return "No test runs it.";
    case "executed":
      return `${tests(tally.executed, "run")} it, but it never makes a difference.`;
    case "infected":
      return `${tests(tally.infected, "get")} a different value, but ${end ? `it dies at ${where(end)}` : "no output shows it"}.`;
    case "revealed": {
      const { revealed, unconfirmed = 0 } = tally;
      const sentences = [
        revealed > 0 && `${tests(revealed, "show")} it in the output.`,
        unconfirmed > 0 &&
          `${tests(unconfirmed, "seem")} to show it, which no experiment could check.`,
        undoneWith?.length && `It was undone together with ${undoneWith.join(", ")}.`,
      ];
      return sentences.filter(Boolean).join(" ");
    }
  }
}

function placeAt({ file, line }: Pick<Place, "file" | "line">): Place {
  return { file, line, function: null, offset: null, side: "new" };
}
