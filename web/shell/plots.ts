// All that knows of Observable Plot, which is loaded only when there is a chart to draw.

import * as Plot from "@observablehq/plot";
import type { PredictReport, StrategyResult, StudyReport } from "wasm-ripple";

const FRAME = {
  height: 236,
  style: { fontSize: "12px", fontFamily: "inherit", overflow: "visible" },
};

/** Of the criteria that have chains, the shortest and the longest that are worth comparing. */
export function study({ strategies }: StudyReport, width: number): Element {
  const longest = Math.max(...strategies.map((it) => it.distance ?? 0));
  const shown = strategies.filter(({ distance }) => [null, 2, longest].includes(distance));
  const name = ({ criterion, distance }: StrategyResult) =>
    distance === null ? criterion : `${criterion}, d = ${distance}`;
  const label = ({ dsRatio, size }: StrategyResult) =>
    `${Math.round(dsRatio * 100)}% of ${size.toFixed(1)} tests`;
  const bar = { x: "dsRatio", y: name };
  return picture({
    ...FRAME,
    width,
    ariaLabel: "The share of each criterion's tests that show a difference",
    marginLeft: 96,
    marginRight: 104,
    marginTop: 0,
    x: { domain: [0, 1], tickFormat: "%", ticks: [0, 0.5, 1], grid: true, label: null },
    y: { domain: shown.map(name), label: null, tickSize: 0, padding: 0.3 },
    marks: [
      Plot.barX(shown, {
        ...bar,
        rx: 3,
        fill: (it) => (it.criterion === "flow" ? "var(--glow)" : "var(--accent)"),
      }),
      Plot.text(shown, { ...bar, text: label, textAnchor: "start", dx: 6 }),
    ],
  });
}

export function leungWhite({ safe, costs }: PredictReport, width: number): Element {
  const ratio = safe.analysisCost / costs.test;
  // A page's clock is too coarse for the quickest tests, whose cost then reads as nothing.
  const point = {
    rate: safe.selectionRate,
    ratio: Number.isFinite(ratio) ? Math.max(ratio, 0.01) : 100,
  };
  const [floor, ceiling] = [0.01, Math.max(100, point.ratio)];
  const rates = Array.from({ length: 197 }, (_, index) => (index + 2) / 200);
  const curve = rates.map((rate) => ({ rate, ratio: (1 - rate) / rate }));
  const position = { x: "rate", y: "ratio" };
  const isAtRight = point.rate > 0.6;
  return picture({
    ...FRAME,
    width,
    ariaLabel: "The Leung–White break-even curve, with this suite's point",
    marginBottom: 38,
    marginTop: 26,
    x: { domain: [0, 1], tickFormat: "%", ticks: 4, label: "Share of tests selected" },
    y: {
      type: "log",
      domain: [floor, ceiling],
      ticks: 4,
      tickFormat: "~g",
      grid: true,
      label: "Cost of selecting a test ÷ cost of running it",
    },
    marks: [
      Plot.areaY(curve, {
        x: "rate",
        y1: floor,
        y2: "ratio",
        fill: "var(--revealed)",
        fillOpacity: 0.12,
      }),
      Plot.line(curve, { ...position, stroke: "var(--revealed)", strokeWidth: 2 }),
      Plot.text([{ rate: 0.22, ratio: 0.1 }], {
        ...position,
        text: () => "selection pays",
        fill: "var(--revealed)",
        fontWeight: 600,
      }),
      Plot.dot([point], {
        ...position,
        r: 6,
        fill: "var(--glow)",
        stroke: "var(--panel)",
        strokeWidth: 2,
      }),
      Plot.text([point], {
        ...position,
        text: () => "this suite",
        fontWeight: 600,
        textAnchor: isAtRight ? "end" : "start",
        dx: isAtRight ? -12 : 12,
      }),
    ],
  });
}

/** Plot labels each group of marks, which is not allowed on an element that has no role. */
function picture(options: Plot.PlotOptions): Element {
  const svg = Plot.plot(options);
  svg.setAttribute("role", "img");
  for (const group of svg.querySelectorAll("g")) group.removeAttribute("aria-label");
  return svg;
}
