import { useState } from "preact/hooks";
import { count, printable } from "../viewer/words.ts";
import { readDropped, readPicked, type ChosenFile } from "./files.ts";
import { Failure } from "./Status.tsx";

const LISTED_FILES = 100;

interface Props {
  title: string;
  hint: string;
  takesFolders?: boolean;
  files: ChosenFile[];
  /** What is wrong with the files that it holds. */
  problem?: string | undefined;
  /** It may throw, to refuse them. */
  onFiles: (files: ChosenFile[]) => void;
  /** Without a file, all are removed. */
  onRemove: (file?: ChosenFile) => void;
}

/** A place to drop or pick files, with a list of those that it holds. */
export function Zone({ title, hint, takesFolders, files, problem, onFiles, onRemove }: Props) {
  const [refusal, setRefusal] = useState<string>();
  const take = (reading: Promise<ChosenFile[]>) => {
    setRefusal(undefined);
    reading.then(onFiles).catch((error: Error) => setRefusal(`${title}: ${error.message}`));
  };
  const onChange = ({ currentTarget: input }: { currentTarget: HTMLInputElement }) => {
    if (input.files?.length) take(readPicked(input.files));
    input.value = "";
  };
  return (
    <div
      class={`zone ${files.length > 0 ? "filled" : ""}`}
      role="group"
      aria-label={title}
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => {
        event.preventDefault();
        if (event.dataTransfer) take(readDropped(event.dataTransfer));
      }}
    >
      <b>{title}</b>
      {files.length === 0 && <small>{hint}</small>}
      <ul>
        {files.slice(0, LISTED_FILES).map((file) => (
          <li key={file.path}>
            <bdi>{printable(file.path)}</bdi>
            <button aria-label={`Remove ${printable(file.path)}`} onClick={() => onRemove(file)}>
              ✕
            </button>
          </li>
        ))}
        {files.length > LISTED_FILES && (
          <li>and {count(files.length - LISTED_FILES, "more file")}</li>
        )}
      </ul>
      <p class="actions">
        <label>
          Files…
          <input type="file" multiple={takesFolders} onChange={onChange} />
        </label>
        {takesFolders && (
          <label>
            Folder…
            <input type="file" {...{ webkitdirectory: true }} onChange={onChange} />
          </label>
        )}
        {files.length > 1 && <button onClick={() => onRemove()}>Remove all</button>}
      </p>
      {refusal !== undefined && (
        <Failure message={refusal} action="Dismiss" onAct={() => setRefusal(undefined)} />
      )}
      {problem !== undefined && <Failure message={`${title}: ${problem}`} />}
    </div>
  );
}
