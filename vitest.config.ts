import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["web/**/*.test.ts"],
    testTimeout: 120_000,
    hookTimeout: 600_000,
    // The tests run the built package as Node loads it, and not as Vite would rewrite it.
    server: { deps: { external: [/\/dist\//] } },
  },
});
