import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import sirv from "sirv";

/** Serves the browser shell's static files to this machine alone. Port 0 is any free port. */
export async function serveShell(args: string[]) {
  const { values } = parseArgs({ args, options: { port: { type: "string", default: "0" } } });
  const files = sirv(fileURLToPath(new URL("../shell", import.meta.url)), { etag: true });
  const server = createServer(files).listen(Number(values.port), "127.0.0.1");
  await once(server, "listening");
  const { address, port } = server.address() as AddressInfo;
  console.log(`The shell is at http://${address}:${port}/ (Ctrl-C stops it)`);
}
