// Places a ripple's sites in rows by their distance from the change. Dagre spreads each row.

import { Graph, layout } from "@dagrejs/dagre";
import type { Story } from "./story.ts";

/** A long ripple is drawn this many steps at a time, which keeps it legible and quick. */
export const STEPS_PER_SHEET = 48;
export const SITE_HEIGHT = 50;
const ROW_HEIGHT = 80;
const SITE_WIDTH = { least: 132, most: 340, gap: 14 };
/** The side margin holds the edges that swing round a row. */
const MARGIN = { top: 14, side: 36, bottom: 14 };

export interface Point {
  x: number;
  y: number;
}

export interface Sheet {
  /** The middle of each site's top edge. */
  places: Map<number, Point>;
  rows: { distance: number; y: number }[];
  /** The positions of the steps that are drawn. */
  positions: number[];
  siteWidth: number;
  width: number;
  height: number;
}

/** Sites are as wide as lets the widest row fit in `room`. */
export function layOut({ sites, steps }: Story, sheet: number, room: number): Sheet {
  const first = sheet * STEPS_PER_SHEET;
  const drawn = steps.slice(first, first + STEPS_PER_SHEET);
  const shown = [...new Set(drawn.flatMap(({ from, to }) => [from ?? to, to]))];
  const distanceOf = (site: number) => sites[site]?.distance ?? 0;
  const distances = [...new Set(shown.map(distanceOf))].sort((a, b) => a - b);
  const rowOf = (site: number) => distances.indexOf(distanceOf(site));
  const widest = Math.max(
    ...distances.map((_, row) => shown.filter((it) => rowOf(it) === row).length),
  );
  const fitting = (room - 2 * MARGIN.side + SITE_WIDTH.gap) / widest - SITE_WIDTH.gap;
  const siteWidth = Math.floor(Math.max(SITE_WIDTH.least, Math.min(SITE_WIDTH.most, fitting)));

  const graph = new Graph().setGraph({ nodesep: SITE_WIDTH.gap, edgesep: 0, marginx: MARGIN.side });
  graph.setNode("change", { width: 0, height: 0 });
  for (const site of shown) graph.setNode(`${site}`, { width: siteWidth, height: SITE_HEIGHT });
  // Dagre is told only of edges from one row to the next, so its ranks come out as the rows.
  for (const site of shown) {
    const inward = drawn.filter(
      ({ from, to }) => to === site && rowOf(from ?? to) + 1 === rowOf(to),
    );
    for (const { from } of inward) graph.setEdge(`${from}`, `${site}`, {});
    if (inward.length === 0) graph.setEdge("change", `${site}`, { minlen: rowOf(site) + 1 });
  }
  layout(graph);

  const top = (row: number) => MARGIN.top + row * ROW_HEIGHT;
  return {
    places: new Map(shown.map((it) => [it, { x: graph.node(`${it}`).x, y: top(rowOf(it)) }])),
    rows: distances.map((distance, row) => ({ distance, y: top(row) })),
    positions: drawn.map((_, index) => first + index),
    siteWidth,
    width: graph.graph().width,
    height: top(distances.length - 1) + SITE_HEIGHT + MARGIN.bottom,
  };
}

/** An edge to the next row runs straight down. Any other swings round the side. */
export function edgePath(from: Point, to: Point, siteWidth: number): string {
  if (to.y - from.y === ROW_HEIGHT) {
    const lean = Math.max(-1, Math.min(1, (to.x - from.x) / siteWidth)) * (siteWidth / 4);
    const [startX, startY, endX] = [from.x + lean, from.y + SITE_HEIGHT, to.x - lean];
    return `M${startX},${startY} C${startX},${startY + 14} ${endX},${to.y - 22} ${endX},${to.y - 2}`;
  }
  if (to.y === from.y) {
    const lean = Math.sign(to.x - from.x) * (siteWidth / 3);
    const [startX, endX, y] = [from.x + lean, to.x - lean, from.y + SITE_HEIGHT];
    return `M${startX},${y} C${startX},${y + 22} ${endX},${y + 26} ${endX},${y + 2}`;
  }
  const [startX, endX] = [from.x + siteWidth / 2, to.x + siteWidth / 2];
  const [startY, endY] = [from.y + SITE_HEIGHT / 2, to.y + SITE_HEIGHT / 2];
  const bend = Math.max(startX, endX) + 40;
  return `M${startX},${startY} C${bend},${startY} ${bend},${endY} ${endX + 2},${endY}`;
}
