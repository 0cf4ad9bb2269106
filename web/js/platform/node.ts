import { readFile } from "node:fs/promises";

export { setImmediate as nextTurn } from "node:timers/promises";

export function loadAnalyzer(): Promise<BufferSource | Response> {
  return readFile(new URL("../../wasm/analyzer_bg.wasm", import.meta.url));
}

export function loadAssembler(): Promise<BufferSource | Response> {
  return readFile(new URL("../../wasm/assembler_bg.wasm", import.meta.url));
}
