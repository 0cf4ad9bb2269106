import type { Offer, Offers } from "#wasm/analyzer.js";
import { Lease, withAnalyzer } from "./analyzer.ts";
import { toRequest, type TestInput } from "./inputs.ts";
import { finish, type Control } from "./job.ts";

/** Takes tests one at a time, from a fuzzer or a property test, and says what each adds. */
export class Augmenter {
  #offers: Lease<Offers>;
  #latest: Promise<unknown> = Promise.resolve();

  constructor(offers: Offers) {
    this.#offers = new Lease(offers);
  }

  /** A test is worth keeping if `adds` is above 0. Offers are judged in the order they are made. */
  offer(test: TestInput, control: Control = {}): Promise<Offer> {
    const judge = () =>
      withAnalyzer((hold) =>
        finish<Offer>(
          hold(this.#offers.get().offer(toRequest("test", { tests: [test] }))),
          control,
        ),
      );
    const offer = this.#latest.then(judge, judge);
    this.#latest = offer;
    return offer;
  }

  /** Gives the memory back now, and not when the object is collected. */
  free(): void {
    this.#offers.free();
  }
}
