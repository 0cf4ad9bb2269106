import { Prose } from "../viewer/Text.tsx";
import type { JobState } from "./useJob.ts";

/** A job's progress or its error. The style sheet holds progress back, so a quick job never shows. */
export function Status({ job, doing }: { job: JobState<unknown, unknown>; doing: string }) {
  if (job.error !== undefined) {
    return <Failure message={job.error} action="Start again" onAct={job.restart} />;
  }
  if (!job.isRunning) return null;
  return (
    <p class="working" role="status">
      {doing}
      {job.progress ? (
        <progress value={job.progress.done} max={job.progress.total} aria-label={doing} />
      ) : (
        <progress aria-label={doing} />
      )}
      <button onClick={job.cancel}>Cancel</button>
    </p>
  );
}

interface FailureProps {
  message: string;
  action?: string;
  onAct?: () => void;
}

export function Failure({ message, action, onAct }: FailureProps) {
  return (
    <p class="warning failure">
      <span role="alert">
        <Prose text={message} />
      </span>
      {action && <button onClick={onAct}>{action}</button>}
    </p>
  );
}

/** A browser remembers that a script failed, so only a reload tries it again. */
export function LoadFailure({ what, cause }: { what: string; cause: string }) {
  const message = `${what} could not be loaded: ${cause}`;
  return <Failure message={message} action="Reload" onAct={() => location.reload()} />;
}
