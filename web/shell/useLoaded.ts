import { useEffect, useState } from "preact/hooks";

/** Loads something once, such as a script or an example. */
export function useLoaded<Loaded>(load: () => Promise<Loaded>) {
  const [state, setState] = useState<{ loaded?: Loaded; error?: string }>({});
  useEffect(() => {
    load().then(
      (loaded) => setState({ loaded }),
      (error: Error) => setState({ error: error.message }),
    );
  }, []);
  return state;
}
