import type { JobState } from "./useJob.ts";

/** A job's progress or its error. The style sheet holds progress back, so a quick job never shows. */
export function Status({ job, doing }: { job: JobState<unknown, unknown>; doing: string }) {
  if (job.error !== undefined)
    return (
      <p class="status warning" role="alert">
        {job.error}
      </p>
    );
  if (!job.isRunning) return null;
  return (
    <p class="status working" role="status">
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
