import { describe, expect, test } from "vitest";
import { Tally, greet, initial, is_long, map_words, padded } from "./pkg/words.js";

test("greets", () => expect(greet("Zoë")).toBe("Hello, Zoë!"));
test("a short word is not long", () => expect(is_long("cat")).toBe(false));
test("padding leaves no spaces", () => expect(padded("cat")).toBe("cat"));
test("an empty word has no initial", () => expect(() => initial("")).toThrow("no letters"));
test("maps words", () => expect(map_words("to be", initial)).toEqual(["T", "B"]));
test("passes on an error", () => expect(() => map_words("to  be", initial)).toThrow("no letters"));

describe("a tally", () => {
  const tally = new Tally();
  test("takes a word", () => tally.add("née"));
  test("has counted it", () => expect(tally.letters()).toBeGreaterThan(0));
});
