export function loadAnalyzer(): Promise<BufferSource | Response> {
  return fetch(new URL("../../wasm/analyzer_bg.wasm", import.meta.url));
}

export function loadAssembler(): Promise<BufferSource | Response> {
  return fetch(new URL("../../wasm/assembler_bg.wasm", import.meta.url));
}

/** A message, because nested timers wait at least 4 ms, and a second in a hidden tab. */
export function nextTurn(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(null);
  });
}
