import { readFile } from "node:fs/promises";
import { timeCalls } from "./calls.mjs";
import { prepare } from "./jobs.mjs";

const [job, folder] = process.argv.slice(2);
await timeCalls(await prepare(job, (file) => readFile(`${folder}/${file}`)));
