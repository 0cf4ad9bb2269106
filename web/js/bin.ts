#!/usr/bin/env node
const BAD_USAGE = 2;
const args = process.argv.slice(2);

if (args[0] === "shell") {
  const { serveShell } = await import("./serve-shell.ts");
  await serveShell(args.slice(1)).catch((error: Error) => {
    console.error(`error: ${error.message}\n\nUsage: wasm-ripple shell [--port PORT]`);
    process.exitCode = BAD_USAGE;
  });
} else {
  const { runCommand } = await import("./command.ts");
  process.exitCode = await runCommand(args);
}
