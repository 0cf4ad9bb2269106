import { useEffect, useMemo, useRef } from "preact/hooks";
import { edgePath, layOut, SITE_HEIGHT, STEPS_PER_SHEET, type Sheet } from "./layout.ts";
import { scrollToCurrent } from "./scroll.ts";
import { lineAt, type Library, type Playing } from "./sources.ts";
import type { SiteState, Story } from "./story.ts";
import { where } from "./words.ts";

interface Props extends Playing {
  position: number;
  library: Library;
  onSite: (site: number) => void;
}

export function Picture({ story, states, current, position, library, onSite }: Props) {
  const sheetNumber = Math.floor(position / STEPS_PER_SHEET);
  const sheet = useMemo(() => layOut(story, sheetNumber), [story, sheetNumber]);
  const scroller = useRef<HTMLDivElement>(null);
  useEffect(() => scrollToCurrent(scroller.current, ".site.current"), [sheet, position]);
  const { width, height, siteWidth } = sheet;

  return (
    <div class="picture" ref={scroller}>
      <div class="sheet" style={{ minWidth: `${width}px`, height: `${height}px` }}>
        {sheet.rows.map(({ distance, y }) => (
          <div
            class="ring"
            style={{ top: `${y}px` }}
            title={`Distance ${distance} from the change`}
          >
            <span>{distance}</span>
          </div>
        ))}
        <div class="graph" style={{ width: `${width}px` }}>
          <Edges story={story} sheet={sheet} position={position} />
          {[...sheet.places].map(([index, { x, y }]) => {
            const [site, state] = [story.sites[index], states.get(index)];
            if (!site) return null;
            const outcome = state ? (state.isInfected ? "infected" : "dead") : "waiting";
            const text = lineAt(library, site);
            return (
              <button
                key={index}
                class={`site ${outcome} ${index === current ? "current" : ""}`}
                style={{
                  left: `${x - siteWidth / 2}px`,
                  top: `${y}px`,
                  width: `${siteWidth}px`,
                  height: `${SITE_HEIGHT}px`,
                }}
                title={`${where(site)}, at distance ${site.distance}\n${text ?? ""}`}
                onClick={() => onSite(index)}
              >
                <code>
                  {text !== undefined && <span class="number">{site.line}</span>}
                  {text ?? where(site)}
                </code>
                {state && <Values state={state} />}
                {state?.reveals ? (
                  <span class="flag reveals">✓ to output</span>
                ) : (
                  state?.hasDeath && <span class="flag dies">✕ dies</span>
                )}
              </button>
            );
          })}
        </div>
      </div>
    </div>
  );
}

function Values({ state }: { state: SiteState }) {
  if (!state.isInfected) return <span class="values">both: {state.new}</span>;
  return (
    <span class="values">
      <span class="old">{state.old ?? "not run"}</span>
      <b> ≠ </b>
      <span class="new">{state.new ?? "not run"}</span>
    </span>
  );
}

function Edges({ story, sheet, position }: { story: Story; sheet: Sheet; position: number }) {
  const edges = sheet.positions.map((at) => {
    const step = story.steps[at];
    if (!step || step.from === null || step.from === step.to) return null;
    const [from, to] = [sheet.places.get(step.from), sheet.places.get(step.to)];
    if (!from || !to) return null;
    const kind = step.cause === undefined ? `${step.dependence} lit` : "dead";
    return (
      <path
        key={at}
        class={`edge ${at > position ? `${step.dependence} waiting` : kind} ${at === position ? "current" : ""}`}
        d={edgePath(from, to, sheet.siteWidth)}
        marker-end="url(#arrow)"
      />
    );
  });
  return (
    <svg width={sheet.width} height={sheet.height} aria-hidden="true">
      <marker
        id="arrow"
        viewBox="0 0 8 8"
        refX="6"
        refY="4"
        markerWidth="9"
        markerHeight="9"
        markerUnits="userSpaceOnUse"
        orient="auto"
      >
        <path d="M0,0 L8,4 L0,8 Z" />
      </marker>
      {edges.toReversed()}
    </svg>
  );
}

export function Key() {
  const line = (kind: string) => (
    <svg width="26" height="8" aria-hidden="true">
      <path class={`edge ${kind}`} d="M1,4 H25" />
    </svg>
  );
  return (
    <p class="key">
      <span>{line("data lit")} data</span>
      <span>{line("control lit")} control</span>
      <span>{line("dead")} absorbed</span>
      <span>Rings count the distance from the change</span>
    </p>
  );
}
