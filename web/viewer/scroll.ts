/** Brings an element into view within its scroller, and leaves the page where it is. */
export function scrollWithin(scroller: HTMLElement | null, selector: string) {
  const target = scroller?.querySelector(selector)?.getBoundingClientRect();
  if (!scroller || !target) return;
  const frame = scroller.getBoundingClientRect();
  const style = getComputedStyle(scroller);
  const shift = (start: "top" | "left", end: "bottom" | "right") => {
    const padding = (edge: string) =>
      parseFloat(style.getPropertyValue(`scroll-padding-${edge}`)) || 0;
    const isInView =
      target[start] >= frame[start] + padding(start) && target[end] <= frame[end] - padding(end);
    return isInView ? 0 : (target[start] + target[end] - frame[start] - frame[end]) / 2;
  };
  scroller.scrollBy(shift("left", "right"), shift("top", "bottom"));
}

/**
 * Scrolls the page to the source panel. On a narrow screen the ripple lies below that, and the
 * panel's `scroll-margin` makes room for it.
 */
export function bringIntoView(panel: HTMLElement | null) {
  panel?.scrollIntoView({ block: "nearest" });
}
