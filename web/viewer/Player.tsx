import { useEffect, useState } from "preact/hooks";
import type { Sources } from "./sources.ts";
import { narrate, type Playing } from "./story.ts";

const STEP_MILLISECONDS = 900;

const ICONS = {
  back: "M10 3 5 8l5 5",
  forward: "m6 3 5 5-5 5",
  play: "M5 3v10l8-5z",
  pause: "M5.5 3v10M10.5 3v10",
};

interface Props {
  playing: Playing;
  sources: Sources;
  onMove: (position: number) => void;
}

export function Player({ playing: { story, position }, sources, onMove }: Props) {
  const [isPlaying, setPlaying] = useState(false);
  const last = story.steps.length - 1;

  useEffect(() => setPlaying(false), [story]);
  useEffect(() => {
    if (!isPlaying) return;
    if (position >= last) return setPlaying(false);
    const timer = setTimeout(() => onMove(position + 1), STEP_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [isPlaying, position, story]);

  const moveTo = (target: number) => {
    setPlaying(false);
    onMove(Math.max(0, Math.min(last, target)));
  };
  const toggle = () => {
    if (!isPlaying) onMove(position === last ? 0 : position);
    setPlaying(!isPlaying);
  };

  return (
    <div class="player">
      <button class="primary" onClick={toggle}>
        <Icon name={isPlaying ? "pause" : "play"} />
        {isPlaying ? "Pause" : "Play"}
      </button>
      <button aria-label="Previous step" onClick={() => moveTo(position - 1)}>
        <Icon name="back" />
      </button>
      <button aria-label="Next step" onClick={() => moveTo(position + 1)}>
        <Icon name="forward" />
      </button>
      <input
        type="range"
        aria-label="Step"
        min={0}
        max={last}
        value={position}
        onInput={(event) => moveTo(event.currentTarget.valueAsNumber)}
      />
      <span class="position">
        {position + 1} / {last + 1}
      </span>
      <p class="narration" aria-live="polite">
        {narrate(story, position, sources.where)}
      </p>
    </div>
  );
}

function Icon({ name }: { name: keyof typeof ICONS }) {
  return (
    <svg class={`icon ${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}
