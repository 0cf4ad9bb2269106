import { defineConfig } from "vite";
import { CSS_TARGET } from "../viewer/vite.config.ts";

export default defineConfig({
  base: "./",
  worker: { format: "es" },
  build: {
    outDir: "../../dist/shell",
    emptyOutDir: true,
    // The page's policy allows no data: URL.
    assetsInlineLimit: 0,
    cssTarget: CSS_TARGET,
    license: { fileName: "licenses.md" },
  },
});
