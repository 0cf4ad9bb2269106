import { expect, test } from "vitest";
import { toJsonLines } from "../js/json-lines.ts";

test("what JSON cannot hold is written in a suite's forms", () => {
  const values = [[2n ** 60n, NaN, -Infinity, -0, 1.5], { stdin: Buffer.from([0, 255]) }];
  expect(toJsonLines(values)).toBe(
    '["1152921504606846976","NaN","-Infinity","-0.0",1.5]\n{"stdin":{"base64":"AP8="}}\n',
  );
});
