import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { useStored } from "./state.ts";

export function Masthead({ children }: { children?: ComponentChildren }) {
  const [chosen, choose] = useStored<"light" | "dark" | undefined>("theme", undefined);
  const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = chosen ?? "";
  }, [chosen]);
  return (
    <header class="masthead">
      <h1>
        <svg viewBox="0 0 32 32" aria-hidden="true">
          <circle cx="16" cy="16" r="4" fill="currentColor" />
          <circle cx="16" cy="16" r="9" opacity=".6" />
          <circle cx="16" cy="16" r="14.5" opacity=".28" />
        </svg>
        wasm-ripple
      </h1>
      {children}
      <button class="theme" onClick={() => choose(() => (isDark ? "light" : "dark"))}>
        {isDark ? "Light" : "Dark"} theme
      </button>
    </header>
  );
}
