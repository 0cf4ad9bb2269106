/** A copy of the imports that a module needs. Faulty ones are left for the engine to refuse. */
export function mapImports(
  module: WebAssembly.Module,
  imports: unknown,
  convert: (name: string, item: unknown, kind: string) => unknown,
): unknown {
  const converted = Object.create(null) as Record<string, Record<string, unknown>>;
  for (const { module: group, name, kind } of WebAssembly.Module.imports(module)) {
    const given = (imports as WebAssembly.Imports | undefined)?.[group];
    if (!given) return imports;
    (converted[group] ??= Object.create(null) as Record<string, unknown>)[name] = convert(
      `${group}.${name}`,
      given[name],
      kind,
    );
  }
  return converted;
}
