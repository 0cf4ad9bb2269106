import { printable } from "./words.ts";

/** A sentence in which `backticks` mark code. */
export function Prose({ text }: { text: string }) {
  const parts = printable(text).split(/`([^`]+)`/);
  return <span>{parts.map((part, index) => (index % 2 ? <code>{part}</code> : part))}</span>;
}
