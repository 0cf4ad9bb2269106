import { proxy, wrap } from "comlink";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { JobProgress } from "wasm-ripple";
import type { Jobs, JobWorker } from "./worker.ts";

const PROGRESS_MILLISECONDS = 100;

let connection: ReturnType<typeof connect> | undefined = connect();
let tickets = 0;

export interface JobState<Given, Answer> {
  /** The latest answer and what it is the answer to. It stays while the next is worked out. */
  last?: { given: Given; answer: Answer };
  /** The answer to what is given now. */
  answer?: Answer | undefined;
  error?: string | undefined;
  progress?: JobProgress | undefined;
  isRunning: boolean;
  cancel: () => void;
  restart: () => void;
}

/** Runs a job in the worker whenever `given` changes, and cancels the one before. */
export function useJob<Name extends keyof Jobs, Given extends Parameters<Jobs[Name]>[0]>(
  name: Name,
  given: Given | undefined,
) {
  type Answer = Awaited<ReturnType<Jobs[Name]>>;
  type Stored = Pick<JobState<Given, Answer>, "last" | "error" | "progress"> & { ended?: number };
  const [state, setState] = useState<Stored>({});
  const [attempt, setAttempt] = useState(0);
  const ticket = useMemo(() => ++tickets, [given, attempt]);
  const stop = useRef<() => void>(undefined);

  useEffect(() => {
    if (!given) return;
    const { worker, failure } = (connection ??= connect());
    let [isWanted, shownAt] = [true, 0];
    const update = (added: Stored) => isWanted && setState((state) => ({ ...state, ...added }));
    const onProgress = (progress: JobProgress) => {
      if (performance.now() - shownAt < PROGRESS_MILLISECONDS) return;
      shownAt = performance.now();
      update({ progress });
    };
    update({ progress: undefined });
    Promise.race([worker.start(ticket, name, given, proxy(onProgress)), failure]).then(
      (answer: unknown) =>
        update({ ended: ticket, error: undefined, last: { given, answer: answer as Answer } }),
      (error: Error) => update({ ended: ticket, error: error.message }),
    );
    stop.current = () => {
      isWanted = false;
      void worker.cancel(ticket);
    };
    return stop.current;
  }, [ticket]);

  const hasEnded = state.ended === ticket;
  return {
    ...state,
    answer: state.last?.given === given ? state.last?.answer : undefined,
    error: hasEnded ? state.error : undefined,
    isRunning: given !== undefined && !hasEnded,
    cancel() {
      stop.current?.();
      setState((state) => ({ ...state, ended: ticket, error: "Cancelled." }));
    },
    restart: () => setAttempt(attempt + 1),
  } satisfies JobState<Given, Answer>;
}

/** A worker whose script fails never answers, so `failure` rejects, and the next job makes another. */
function connect() {
  const thread = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
  const failure = new Promise<never>((_, reject) => {
    thread.onerror = ({ message }) => {
      thread.terminate();
      connection = undefined;
      reject(new Error(`The analyzer's script could not be run${message ? `: ${message}` : "."}`));
    };
  });
  // It may fail before any job waits for it.
  failure.catch(() => undefined);
  return { worker: wrap<JobWorker>(thread), failure };
}
