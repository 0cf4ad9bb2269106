/**
 * A copy of options or of a test for `src/values.rs` to read. Fields that are `undefined` are left
 * out, and a number that serde has no form for becomes a string, as it would be in a suite.
 */
export function plain(value: unknown, key = ""): unknown {
  switch (typeof value) {
    case "function":
      throw new TypeError(
        `\`${key}\` is a function: give \`imports\` as \`() => ({ env: { … } })\``,
      );
    case "bigint":
      return String(value);
    case "number":
      if (Object.is(value, -0)) return "-0.0";
      if (!Number.isFinite(value)) return String(value);
      // From 2^53 on, a number would arrive as a float, which no integer parameter takes.
      return Number.isInteger(value) && Math.abs(value) < 2 ** 63 ? BigInt(value) : value;
    case "object": {
      if (value === null || value instanceof Uint8Array) return value;
      if (Array.isArray(value)) return value.map((item) => plain(item, key));
      const fields = Object.entries(value).filter(([, field]) => field !== undefined);
      return new Map(fields.map(([name, field]) => [name, plain(field, name)]));
    }
    default:
      return value;
  }
}
