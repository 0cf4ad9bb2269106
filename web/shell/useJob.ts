import { proxy, wrap } from "comlink";
import { useEffect, useRef, useState } from "preact/hooks";
import type { JobProgress } from "wasm-ripple";
import type { Jobs, JobWorker } from "./worker.ts";

const PROGRESS_MILLISECONDS = 100;

const worker = wrap<JobWorker>(
  new Worker(new URL("./worker.ts", import.meta.url), { type: "module" }),
);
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
}

/** Runs a job in the worker whenever `given` changes, and cancels the one before. */
export function useJob<Name extends keyof Jobs, Given extends Parameters<Jobs[Name]>[0]>(
  name: Name,
  given: Given | undefined,
) {
  type Answer = Awaited<ReturnType<Jobs[Name]>>;
  type Stored = Pick<JobState<Given, Answer>, "last" | "error" | "progress"> & { ended?: Given };
  const [state, setState] = useState<Stored>({});
  const stop = useRef<() => void>(undefined);

  useEffect(() => {
    if (!given) return;
    const ticket = ++tickets;
    let [isWanted, shownAt] = [true, 0];
    const update = (added: Stored) => isWanted && setState((state) => ({ ...state, ...added }));
    const onProgress = (progress: JobProgress) => {
      if (performance.now() - shownAt < PROGRESS_MILLISECONDS) return;
      shownAt = performance.now();
      update({ progress });
    };
    update({ progress: undefined });
    worker.start(ticket, name, given, proxy(onProgress)).then(
      (answer: unknown) =>
        update({ ended: given, error: undefined, last: { given, answer: answer as Answer } }),
      (error: Error) => update({ ended: given, error: error.message }),
    );
    stop.current = () => {
      isWanted = false;
      void worker.cancel(ticket);
    };
    return stop.current;
  }, [given]);

  const hasEnded = given !== undefined && state.ended === given;
  return {
    ...state,
    answer: state.last?.given === given ? state.last?.answer : undefined,
    error: hasEnded ? state.error : undefined,
    isRunning: given !== undefined && !hasEnded,
    cancel() {
      stop.current?.();
      setState((state) => ({ ...state, ended: given, error: "Cancelled." }));
    },
  } satisfies JobState<Given, Answer>;
}
