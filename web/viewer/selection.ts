// What the address selects in a report.

import { useMemo } from "preact/hooks";
import type { CheckReport } from "wasm-ripple";
import { findingsOf, listed, type Finding } from "./findings.ts";
import { useAddress, type Address } from "./state.ts";

export interface Selection {
  findings: Finding[];
  /** The findings that the filter lets through. */
  shown: Finding[];
  /** Without one, the viewer follows the change that the test takes farthest. */
  finding: Finding | undefined;
  test: string | undefined;
  /** What the address names and the report lacks. */
  missing: string | undefined;
}

/** `typed` names a test outside the suite, which is followed unless the address names another. */
export function useSelection(check: CheckReport, typed?: string): Selection {
  const address = useAddress();
  const findings = useMemo(() => findingsOf(check), [check]);
  const shown = useMemo(() => listed(findings, address.show), [findings, address.show]);

  const id = address.mutant ?? address.change;
  const kind = address.mutant === undefined ? "change" : "mutant";
  const named = findings.find((it) => it.kind === kind && it.id === id);
  const namedTest = check.tests.find((it) => it.name === address.test)?.name;
  const missing =
    id !== undefined && !named
      ? `${kind} ${id}`
      : address.test !== undefined && namedTest === undefined
        ? `test “${address.test}”`
        : undefined;

  const chosenTest = namedTest ?? typed;
  if (named || chosenTest !== undefined) {
    return { findings, shown, missing, finding: named, test: chosenTest ?? named?.witness };
  }
  // A broken test leads the report. Otherwise, a difference that dies has the most to show.
  const broken = address.show === undefined ? check.tests.find((it) => it.broken) : undefined;
  const finding = broken
    ? undefined
    : (shown.find((it) => it.needsTest && it.status === "infected") ?? shown[0]);
  const test = finding ? finding.witness : (broken ?? check.tests[0])?.name;
  return { findings, shown, missing, finding, test };
}

export function addressOf({ kind, id }: Finding): Address {
  return { change: undefined, mutant: undefined, test: undefined, [kind]: id };
}

export function addressOfTest(test: string): Address {
  return { change: undefined, mutant: undefined, test };
}
