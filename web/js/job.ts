import { nextTurn } from "#platform";

/** How long a job works before the event loop gets a turn. */
const SLICE_MILLISECONDS = 5;

export interface JobProgress {
  done: number;
  total: number;
}

export interface Control {
  /** Stops the job, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Called as tests finish, at most once in a few milliseconds. */
  onProgress?: ((progress: JobProgress) => void) | undefined;
}

interface Job extends JobProgress {
  advance(): string | undefined;
}

/**
 * Advances a job to its answer. V8 only switches to optimised code at a call, so the many short
 * calls also make the first job as fast as later ones.
 */
export async function finish<Answer>(job: Job, { signal, onProgress }: Control): Promise<Answer> {
  let reported = 0;
  for (;;) {
    signal?.throwIfAborted();
    const deadline = performance.now() + SLICE_MILLISECONDS;
    let answer;
    do answer = job.advance();
    while (answer === undefined && performance.now() < deadline);

    if (onProgress && job.done !== reported) {
      reported = job.done;
      onProgress({ done: reported, total: job.total });
    }
    if (answer !== undefined) return JSON.parse(answer) as Answer;
    await nextTurn();
  }
}
