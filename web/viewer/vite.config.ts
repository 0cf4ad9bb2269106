import { defineConfig } from "vite";

/** The first with `light-dark()`, which the theme button depends on. */
export const CSS_TARGET = ["chrome123", "firefox120", "safari17.5"];

export default defineConfig({
  build: {
    lib: { entry: "report.tsx", formats: ["iife"], name: "viewer", fileName: () => "viewer.js" },
    outDir: "../../host/assets",
    cssTarget: CSS_TARGET,
    license: { fileName: "viewer.licenses.md" },
  },
});
