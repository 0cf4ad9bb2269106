// Answers a module's calls with a test's JavaScript functions. `src/imports.rs` is the other half.

/** The memory of the module that is calling. It can be used only during a call. */
export interface CallerMemory {
  /** What is read counts among the test's outputs. */
  read(start: number | bigint, length: number | bigint): Uint8Array;
  write(start: number | bigint, bytes: Uint8Array): void;
}

export type ImportObject = Record<string, Record<string, (...args: never[]) => unknown>>;

/** Called anew for each run of each build, so that the two builds share no state. */
export type MakeImports = (memory: CallerMemory) => ImportObject;

interface Access {
  read: (start: number, length: number) => Uint8Array | undefined;
  write: (start: number, bytes: Uint8Array) => boolean;
}

/** Calls an import. It gives the results, or nothing if the test has no such import. */
type Invoke = (
  module: string,
  name: string,
  args: never[],
  resultTypes: string[],
  read: Access["read"],
  write: Access["write"],
) => (number | bigint)[] | undefined;

/** The imports of one run of one build. */
export function instantiate(make: MakeImports): Invoke {
  let imports: ImportObject | undefined;
  let access: Access | undefined;
  const memory = memoryOf(() => access ?? fail("memory can be used only during a call"));
  return (module, name, args, resultTypes, read, write) => {
    access = { read, write };
    try {
      imports ??= make(memory);
      const functions = imports[module] ?? {};
      if (!Object.hasOwn(functions, name)) return undefined;
      const returned = functions[name]?.(...args);
      if (returned instanceof Promise) throw new TypeError("an import cannot be async");
      const results = resultTypes.length > 1 ? [...(returned as unknown[])] : [returned];
      return resultTypes.map((type, index) => convert(results[index], type));
    } catch (cause) {
      const thrown = cause instanceof Error ? `${cause.name}: ${cause.message}` : String(cause);
      throw new Error(`threw ${thrown}`, { cause });
    } finally {
      access = undefined;
    }
  };
}

function memoryOf(access: () => Access): CallerMemory {
  // An i32 arrives signed, and an address is not.
  const unsigned = (value: number | bigint) =>
    typeof value === "bigint" ? Number(BigInt.asUintN(64, value)) : value >>> 0;
  return {
    read: (start, length) =>
      access().read(unsigned(start), unsigned(length)) ?? fail("a read is out of bounds"),
    write: (start, bytes) => {
      if (!access().write(unsigned(start), bytes)) fail("a write is out of bounds");
    },
  };
}

/** Converts a result as the WebAssembly JavaScript interface would. */
function convert(value: unknown, type: string): number | bigint {
  if (type === "i64") return BigInt.asIntN(64, BigInt(value as bigint));
  return type === "f32" || type === "f64" ? Number(value) : Number(value) | 0;
}

function fail(message: string): never {
  throw new RangeError(message);
}
