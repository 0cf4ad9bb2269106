import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["dist", "target", "test-results", "host/assets"]),
  js.configs.recommended,
  typescript.configs.strict,
  typescript.configs.stylistic,
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  { files: ["**/*.cjs"], rules: { "@typescript-eslint/no-require-imports": "off" } },
);
