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

export class ImportInstance {
  #make: MakeImports;
  #imports: ImportObject | undefined;
  #access: Access | undefined;

  constructor(make: MakeImports) {
    this.#make = make;
  }

  /** An exception must not unwind through the analyzer, so it is returned as a failure. */
  invoke(
    module: string,
    name: string,
    args: never[],
    resultTypes: string[],
    read: Access["read"],
    write: Access["write"],
  ): string {
    this.#access = { read, write };
    try {
      this.#imports ??= this.#make(this.#memory());
      const functions = this.#imports[module] ?? {};
      if (!Object.hasOwn(functions, name)) return "null";
      const returned = functions[name]?.(...args);
      if (returned instanceof Promise) throw new TypeError("an import cannot be async");
      const results = resultTypes.length > 1 ? [...(returned as unknown[])] : [returned];
      return JSON.stringify({ Ok: resultTypes.map((type, index) => spell(results[index], type)) });
    } catch (error) {
      const thrown = error instanceof Error ? `${error.name}: ${error.message}` : String(error);
      return JSON.stringify({ Err: `threw ${thrown}`.toWellFormed() });
    } finally {
      this.#access = undefined;
    }
  }

  #memory(): CallerMemory {
    const access = () => this.#access ?? fail("memory can be used only during a call");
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
}

/** Converts a result as the WebAssembly JavaScript interface would, and writes it as a suite would. */
function spell(value: unknown, type: string): string {
  if (type === "i64") return BigInt.asIntN(64, BigInt(value as bigint)).toString();
  if (type !== "f32" && type !== "f64") return String(Number(value) | 0);
  const number = type === "f32" ? Math.fround(Number(value)) : Number(value);
  return Object.is(number, -0) ? "-0.0" : String(number);
}

function fail(message: string): never {
  throw new RangeError(message);
}
