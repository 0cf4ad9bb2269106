import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";

export function Masthead({ children }: { children: ComponentChildren }) {
  const [chosen, choose] = useState<"light" | "dark">();
  const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  useEffect(() => {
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
      <button class="theme" onClick={() => choose(isDark ? "light" : "dark")}>
        {isDark ? "Light" : "Dark"} theme
      </button>
    </header>
  );
}
