import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { PredictReport, StudyReport } from "wasm-ripple";
import { count } from "../viewer/words.ts";
import type { Inputs } from "./inputs.ts";
import type * as Plots from "./plots.ts";
import { Status } from "./Status.tsx";
import { useJob, type JobState } from "./useJob.ts";

/** An example is small enough to measure at once. Anything else waits to be asked. */
export function Charts({ inputs }: { inputs: Inputs }) {
  const [isAsked, ask] = useState({ study: false, predict: false });
  const isExample = inputs.pool !== undefined;
  const studying = useJob("study", isExample || isAsked.study ? inputs : undefined);
  const predicting = useJob("predict", isExample || isAsked.predict ? inputs : undefined);
  const [study, prediction] = [studying.last?.answer, predicting.last?.answer];
  return (
    <>
      <Chart
        title="Which criterion finds differences?"
        job={studying}
        action="Run the study"
        onAsk={() => ask({ ...isAsked, study: true })}
      >
        {study && study.strategies.length > 0 && (
          <Drawing report={study} draw={(plots, width) => plots.study(study, width)} />
        )}
        {study && <p class="hint">{studyCaption(study)}</p>}
      </Chart>
      <Chart
        title="Does selecting tests pay?"
        job={predicting}
        action="Predict"
        onAsk={() => ask({ ...isAsked, predict: true })}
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
        {!job.last && !job.isRunning && !job.error && <button onClick={onAsk}>{action}</button>}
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
  useEffect(() => {
    void import("./plots.ts").then((plots) =>
      frame.current?.replaceChildren(draw(plots, frame.current.clientWidth)),
    );
  }, [report]);
  return <div class="drawing" ref={frame} />;
}

function studyCaption({ strategies, versions }: StudyReport): string {
  const pool = count(versions[0]?.tests ?? 0, "test");
  return strategies.length === 0
    ? `None of the ${pool} shows a difference, so no criterion can do better than another.`
    : `Each criterion picks suites from ${pool}. A bar is the share of its picks that show a difference; d is the longest chain followed.`;
}

function predictionCaption({ safe }: PredictReport): string {
  const outlook = safe.pays ? "so selection pays" : "so running every test is cheaper";
  return `A change would select ${Math.round(safe.selectionRate * 100)}% of this suite. That is ${safe.pays ? "below" : "above"} the Leung–White break-even curve, ${outlook}.`;
}
