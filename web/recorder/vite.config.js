// Jest loads its set-up files as CommonJS, so that one hook is bundled.

import { defineConfig } from "vite";

const types = { type: "asset", fileName: "jest.d.cts", source: "export {};\n" };

export default defineConfig({
  build: {
    ssr: "jest.ts",
    outDir: "../../dist/recorder",
    emptyOutDir: false,
    rolldownOptions: { output: { format: "cjs", entryFileNames: "jest.cjs" } },
  },
  plugins: [
    {
      name: "types",
      generateBundle() {
        this.emitFile(types);
      },
    },
  ],
});
