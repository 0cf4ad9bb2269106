// Stands between each new instance and its glue.

import { createHash } from "node:crypto";
import { instantiateAdapter, isAdapter } from "./adapters.ts";
import { mapImports } from "./imports.ts";
import type { Method, Patches } from "./patches.ts";
import type { Build, Session } from "./session.ts";
import { adopt, adoptImport, originals } from "./state.ts";

type NewSession = (build: Build) => Session;

const builds = new WeakMap<WebAssembly.Module, Build>();

export function watchInstances(patches: Patches, newSession: NewSession): void {
  const { Instance } = WebAssembly;
  patches.construction(WebAssembly, "Module", (proceed, [source]) =>
    remember(proceed(), copyOf(source)),
  );
  patches.method(WebAssembly, "compile", async (proceed, _, [source]) => {
    const bytes = copyOf(source);
    return remember((await proceed()) as object, bytes);
  });
  patches.method(WebAssembly, "compileStreaming", async (proceed, _, [source]) => {
    const copy = ((await source) as Response).clone();
    return remember((await proceed()) as object, copyOf(await copy.arrayBuffer()));
  });
  patches.construction(WebAssembly, "Instance", (proceed, args) =>
    instantiate(newSession, args[0] as WebAssembly.Module, args[1], (imports) => {
      args[1] = imports;
      return proceed() as WebAssembly.Instance;
    }),
  );
  const link = (module: WebAssembly.Module, imports: unknown) =>
    instantiate(
      newSession,
      module,
      imports,
      (wrapped) => new Instance(module, wrapped as WebAssembly.Imports),
    );
  patches.method(WebAssembly, "instantiate", async (_, __, [source, imports]) => {
    const module =
      source instanceof WebAssembly.Module
        ? source
        : await WebAssembly.compile(source as BufferSource);
    // Glue expects to finish what it is doing before the start function runs.
    await Promise.resolve();
    const instance = link(module, imports);
    return module === source ? instance : { module, instance };
  });
  patches.method(WebAssembly, "instantiateStreaming", async (_, __, [source, imports]) => {
    const module = await WebAssembly.compileStreaming(source as Response);
    return { module, instance: link(module, imports) };
  });
}

/** Anything but bytes is left for the engine to refuse. */
function copyOf(source: unknown): Buffer {
  const view = ArrayBuffer.isView(source)
    ? source
    : { buffer: source, byteOffset: 0, byteLength: undefined };
  return Buffer.from(new Uint8Array(view.buffer as ArrayBuffer, view.byteOffset, view.byteLength));
}

function remember(module: object, bytes: Buffer): object {
  builds.set(module, { bytes, fingerprint: createHash("sha256").update(bytes).digest("hex") });
  return module;
}

function instantiate(
  newSession: NewSession,
  module: WebAssembly.Module,
  imports: unknown,
  create: (imports: unknown) => WebAssembly.Instance,
): WebAssembly.Instance {
  const build = builds.get(module);
  if (!build) return create(imports);
  if (isAdapter(module, build)) return instantiateAdapter(module, build, imports, create);
  const session = newSession(build);
  const known = new Set<unknown>();
  const wrapped = mapImports(module, imports, (name, item, kind) => {
    if (kind === "function" && typeof item === "function")
      return session.imported(name, item as Method);
    adoptImport(session, name, item, kind);
    known.add(item);
    return item;
  });
  const outer = session.begin("start", []);
  let instance;
  try {
    instance = create(wrapped);
  } catch (error) {
    session.end(outer, { error });
    throw error;
  }
  session.end(outer, { value: undefined });

  const exports = Object.create(null) as Record<string, unknown>;
  for (const [name, item] of Object.entries(instance.exports)) {
    if (typeof item === "function") {
      const method = (exports[name] = session.exported({ export: name }, item as Method));
      originals.set(method, item as Method);
    } else {
      if (!known.has(item)) adopt(session, name, item);
      known.add((exports[name] = item));
    }
  }
  return Object.defineProperty(instance, "exports", { value: Object.freeze(exports) });
}
