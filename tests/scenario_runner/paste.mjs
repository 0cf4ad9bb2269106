// Pastes the tests of the report on standard input into both copies of a scenario's project.
// Only the code above a scenario's tests is edited, so lines are counted from the end of the file.
import { readFileSync, writeFileSync } from "node:fs";
import { relative } from "node:path";

const tests = JSON.parse(readFileSync(0, "utf8")).unitTests.filter((test) => test.code);
const linesOf = (path) => readFileSync(path, "utf8").split("\n");
for (const test of tests.sort((left, right) => left.line - right.line)) {
  const path = relative(".", test.file).replace(/^\.\.\/new\//, "");
  const fromEnd = linesOf(path).length - test.line;
  for (const copy of [`../old/${path}`, `../new/${path}`]) {
    const lines = linesOf(copy);
    lines.splice(-fromEnd, 0, test.code);
    writeFileSync(copy, lines.join("\n"));
  }
  console.log(test.code);
}
