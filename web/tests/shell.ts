// The shell, served by the package's own command.

import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll } from "vitest";
import { BIN } from "./support.ts";

let server: ChildProcessWithoutNullStreams;
let url: string;
beforeAll(async () => {
  server = spawn(process.execPath, [BIN, "shell"]);
  url = /http:\S+/.exec(String(await once(server.stdout, "data")))?.[0] ?? "";
});
afterAll(() => server.kill());

export const shell = (tab?: string) => (tab ? `${url}#tab=${tab}` : url);
