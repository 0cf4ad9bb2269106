// How both the report and the shell start.

import { render, type ComponentChildren } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { restoreState } from "./state.ts";

/** Draws the page in place of the document's `#fallback`, which shows only if no script runs. */
export async function start(page: ComponentChildren): Promise<void> {
  await restoreState();
  document.getElementById("fallback")?.remove();
  const root = document.body.appendChild(document.createElement("div"));
  keepFocusWithin(root);
  render(page, root);
}

/** Shows a message in place of children that fail to draw. */
export function Guard({ children }: { children: ComponentChildren }) {
  const [error] = useErrorBoundary();
  if (!error) return <>{children}</>;
  return (
    <p class="warning" role="alert">
      This cannot be shown, and may be damaged: {String(error)}
    </p>
  );
}

/**
 * A browser sends the focus back to the top of the page when its element is removed, as "Cancel" or
 * "Show more" is once it has been pressed. This gives it to the nearest ancestor that is left.
 */
function keepFocusWithin(root: HTMLElement) {
  let focused: EventTarget[] = [];
  root.addEventListener("focusin", (event) => (focused = event.composedPath()));
  new MutationObserver(() => {
    const left = focused.find((it) => it instanceof HTMLElement && it.isConnected);
    if (left === focused[0] || !(left instanceof HTMLElement)) return;
    if (document.activeElement !== document.body) return;
    if (!left.hasAttribute("tabindex")) left.tabIndex = -1;
    left.focus({ preventScroll: true });
  }).observe(root, { childList: true, subtree: true });
}
