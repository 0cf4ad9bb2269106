import { chromium } from "@playwright/test";
import { once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import sirv from "sirv";
import { timeCalls } from "./calls.mjs";

const IMPORTS = {
  "wasm-ripple": "/js/index.js",
  "#platform": "/js/platform/browser.js",
  "#wasm/": "/wasm/",
};
const PAGE = `<script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>`;

const [job, folder] = process.argv.slice(2);
const [inputs, scripts, built] = [folder, near("."), near("../../../dist")].map((it) => sirv(it));
const server = createServer((request, response) => {
  if (request.url === "/") return response.setHeader("content-type", "text/html").end(PAGE);
  inputs(request, response, () => scripts(request, response, () => built(request, response)));
}).listen(0, "127.0.0.1");
await once(server, "listening");

const executablePath = process.env.RIPPLE_CHROMIUM ?? "/usr/bin/chromium";
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage();
await page.goto(`http://127.0.0.1:${server.address().port}/`);
const call = await page.evaluateHandle(async (job) => {
  const { prepare } = await import("/jobs.mjs");
  return prepare(job, async (file) => (await fetch(file)).bytes());
}, job);

const session = await page.context().newCDPSession(page);
await session.send("Performance.enable");
await timeCalls(
  () => call.evaluate((call) => call()),
  async () => {
    const { metrics } = await session.send("Performance.getMetrics");
    return metrics.find(({ name }) => name === "ProcessTime").value;
  },
);
await browser.close();
server.close();

function near(path) {
  return fileURLToPath(new URL(path, import.meta.url));
}
