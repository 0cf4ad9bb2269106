import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { PredictReport, StudyReport } from "wasm-ripple";
import { count } from "../viewer/words.ts";
import type { Inputs, Suite } from "./inputs.ts";
import type * as Plots from "./plots.ts";
import { LoadFailure, Status } from "./Status.tsx";
import { useJob, type JobState } from "./useJob.ts";
import { useLoaded } from "./useLoaded.ts";

const CRITERIA = {
  random: "run the change",
  branch: "then take each way out of each branch that depends on it",
  du: "then use each value that depends on it, from definition to use",
  chain: "run each chain of up to d dependences from the change",
  prop: "propagate a difference to the end of each such chain",
  flow: "carry a difference over each dependence, at any distance",
};

interface Props {
  inputs: Inputs;
  /** More tests than the suite has, for the study. */
  pool: Suite | undefined;
  /** An example as it was written is small enough to measure at once. Anything else waits. */
  isEager: boolean;
}

export function Charts({ inputs, pool, isEager }: Props) {
  const [asked, ask] = useState<{ study?: Inputs; predict?: Inputs }>({});
  const pooled = useMemo(() => ({ ...inputs, tests: pool ?? inputs.tests }), [inputs, pool]);
  const studying = useJob("study", isEager || asked.study === inputs ? pooled : undefined);
  const predicting = useJob("predict", isEager || asked.predict === inputs ? inputs : undefined);
  const [study, prediction] = [studying.answer, predicting.answer];
  return (
    <>
      <Chart
        title="Which criterion finds differences?"
        job={studying}
        action="Run the study"
        onAsk={() => ask({ ...asked, study: inputs })}
      >
        {study && study.strategies.length > 0 && (
          <Drawing report={study} draw={(plots, width) => plots.study(study, width)} />
        )}
        {study && <p class="hint">{studyCaption(study)}</p>}
        {study && study.strategies.length > 0 && (
          <dl class="hint">
            {Object.entries(CRITERIA).map(([name, meaning]) => (
              <>
                <dt>{name}</dt>
                <dd>{meaning}</dd>
              </>
            ))}
          </dl>
        )}
      </Chart>
      <Chart
        title="Does selecting tests pay?"
        job={predicting}
        action="Predict"
        onAsk={() => ask({ ...asked, predict: inputs })}
      >
        {prediction && (
          <Drawing
            report={prediction}
            draw={(plots, width) => plots.leungWhite(prediction, width)}
          />
        )}
        {prediction && <p class="hint">{predictionCaption(prediction)}</p>}
      </Chart>
    </>
  );
}

interface ChartProps {
  title: string;
  job: JobState<unknown, unknown>;
  action: string;
  onAsk: () => void;
  children: ComponentChildren;
}

function Chart({ title, job, action, onAsk, children }: ChartProps) {
  return (
    <section class="panel chart" aria-label={title}>
      <header>
        <h3>{title}</h3>
      </header>
      <div>
        {!job.answer && !job.isRunning && !job.error && <button onClick={onAsk}>{action}</button>}
        {children}
        <Status job={job} doing="Measuring" />
      </div>
    </section>
  );
}

function Drawing({
  report,
  draw,
}: {
  report: unknown;
  draw: (plots: typeof Plots, width: number) => Element;
}) {
  const frame = useRef<HTMLDivElement>(null);
  const { loaded: plots, error } = useLoaded(() => import("./plots.ts"));
  useEffect(() => {
    if (plots) frame.current?.replaceChildren(draw(plots, frame.current.clientWidth));
  }, [report, plots]);
  if (error !== undefined) return <LoadFailure what="The chart's script" cause={error} />;
  return <div class="drawing" ref={frame} />;
}

function studyCaption({ strategies, versions }: StudyReport): string {
  const pool = count(versions[0]?.tests ?? 0, "test");
  return strategies.length === 0
    ? `None of the ${pool} shows a difference, so no criterion can do better than another.`
    : `Each criterion picks suites from ${pool}. A bar is the share of its picks that show a difference. The picks must:`;
}

function predictionCaption({ safe }: PredictReport): string {
  const outlook = safe.pays ? "so selection pays" : "so running every test is cheaper";
  return `A change would select ${Math.round(safe.selectionRate * 100)}% of this suite. That is ${safe.pays ? "below" : "above"} the Leung–White break-even curve, ${outlook}.`;
}
