/** Writes values as JSON Lines, in the forms that a suite has for what JSON cannot hold. */
export function toJsonLines(values: readonly unknown[]): string {
  return values.map((value) => JSON.stringify(value, storable) + "\n").join("");
}

function storable(this: Record<string, unknown>, key: string, value: unknown): unknown {
  // A Buffer has already turned itself into an object by the time it is passed as `value`.
  const original = this[key];
  if (original instanceof Uint8Array) return { base64: toBase64(original) };
  if (key === "imports" && typeof value === "function") return undefined;
  if (typeof value === "function") {
    throw new TypeError(`\`${key}\` is a function: give \`imports\` as \`() => ({ env: { … } })\``);
  }
  if (typeof value === "bigint") return value.toString();
  if (Object.is(value, -0)) return "-0.0";
  if (typeof value === "number" && !Number.isFinite(value)) return String(value);
  return value;
}

function toBase64(bytes: Uint8Array): string {
  const chunk = 1 << 13;
  let binary = "";
  for (let start = 0; start < bytes.length; start += chunk) {
    binary += String.fromCharCode(...bytes.subarray(start, start + chunk));
  }
  return btoa(binary);
}
