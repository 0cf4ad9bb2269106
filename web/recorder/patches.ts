// Replaces properties of built-in objects, in a way that can be undone.

export type Method = (this: unknown, ...args: unknown[]) => unknown;

export class Patches {
  readonly #undo: (() => void)[] = [];

  define(owner: object, key: PropertyKey, descriptor: PropertyDescriptor): void {
    const before = Object.getOwnPropertyDescriptor(owner, key);
    Object.defineProperty(owner, key, { configurable: true, ...descriptor });
    this.#undo.push(() => {
      if (before) Object.defineProperty(owner, key, before);
      else Reflect.deleteProperty(owner, key);
    });
  }

  /** `around` gets a function that runs the original method. */
  method(
    owner: object,
    key: string,
    around: (proceed: () => unknown, self: unknown, args: unknown[]) => unknown,
  ): void {
    const original = Reflect.get(owner, key) as Method | undefined;
    if (!original) return;
    const value = new Proxy(original, {
      apply: (_, self, args: unknown[]) => around(() => original.apply(self, args), self, args),
    });
    this.define(owner, key, { value, writable: true });
  }

  /** `around` may change the arguments before it proceeds. Built-in methods still use the original. */
  construction(
    owner: object,
    key: string,
    around: (proceed: () => object, args: unknown[]) => object,
  ): void {
    const original = Reflect.get(owner, key) as (new (...args: unknown[]) => object) | undefined;
    if (!original) return;
    const value: typeof original = new Proxy(original, {
      construct: (_, args: unknown[], kind) =>
        around(
          () => Reflect.construct(original, args, kind === value ? original : kind) as object,
          args,
        ),
      get: (_, name, self) =>
        Reflect.get(original, name, self === value ? original : self) as unknown,
    });
    this.define(owner, key, { value, writable: true });
    this.define(original.prototype as object, "constructor", { value, writable: true });
  }

  undo(): void {
    this.#undo
      .splice(0)
      .reverse()
      .forEach((step) => {
        step();
      });
  }
}
