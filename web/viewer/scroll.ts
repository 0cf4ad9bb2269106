/** Brings an element into view within its scroller, and leaves the page where it is. */
export function scrollToCurrent(scroller: HTMLElement | null, selector: string) {
  const target = scroller?.querySelector(selector)?.getBoundingClientRect();
  if (!scroller || !target) return;
  const frame = scroller.getBoundingClientRect();
  const shift = (start: "top" | "left", end: "bottom" | "right") =>
    target[start] >= frame[start] && target[end] <= frame[end]
      ? 0
      : (target[start] + target[end] - frame[start] - frame[end]) / 2;
  scroller.scrollBy(shift("left", "right"), shift("top", "bottom"));
}
