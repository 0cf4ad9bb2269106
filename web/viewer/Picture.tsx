import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { edgePath, layOut, SITE_HEIGHT, STEPS_PER_SHEET, type Sheet } from "./layout.ts";
import { scrollWithin } from "./scroll.ts";
import type { Sources } from "./sources.ts";
import { statesAt, type Playing, type Story } from "./story.ts";
import { Values } from "./Values.tsx";

/** A picture that is too wide shrinks as far as this, and then scrolls. */
const LEAST_ZOOM = 0.75;

interface Props {
  playing: Playing;
  sources: Sources;
  onSite: (site: number) => void;
}

export function Picture({ playing: { story, states, current, position }, sources, onSite }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState(0);
  useLayoutEffect(() => {
    const measure = () => setRoom(scroller.current?.clientWidth ?? 0);
    const observer = new ResizeObserver(measure);
    if (scroller.current) observer.observe(scroller.current);
    measure();
    return () => observer.disconnect();
  }, []);
  const sheetNumber = Math.floor(position / STEPS_PER_SHEET);
  const sheet = useMemo(() => layOut(story, sheetNumber, room), [story, sheetNumber, room]);
  // Sites that are still to come show how they will end, so the whole ripple reads at a glance.
  const lastStates = useMemo(() => statesAt(story, story.steps.length - 1), [story]);
  useLayoutEffect(() => scrollWithin(scroller.current, ".site.current"), [sheet, position]);
  const { width, height, siteWidth } = sheet;
  const zoom = String(Math.max(LEAST_ZOOM, Math.min(1, room / width)));

  return (
    <div class="picture" ref={scroller}>
      <div class="sheet" style={{ minWidth: `${width}px`, height: `${height}px`, zoom }}>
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
            const [site, state] = [story.sites[index], states.get(index) ?? lastStates.get(index)];
            if (!site) return null;
            const outcome = !states.has(index)
              ? "waiting"
              : state?.isInfected
                ? "infected"
                : "dead";
            const text = sources.lineAt(site);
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
                title={`${sources.where(site)}, at distance ${site.distance}\n${text ?? ""}`}
                onClick={() => onSite(index)}
              >
                <code>
                  {text !== undefined && <span class="number">{site.line}</span>}
                  {text ?? sources.where(site)}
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
