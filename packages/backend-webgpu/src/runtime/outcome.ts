import type { IndexFault } from '@sconce/core/backend';

/**
 * Whether one op worked, which is known only after its batch has run. Each buffer points at the outcome of its last
 * write, and each outcome at those of its inputs, so an error reaches exactly the reads that depend on it.
 */
export class Outcome {
  readonly op: string;
  settled = false;
  error: Error | undefined = undefined;
  /** For an op that checks values, the errors that it can report. */
  faults: readonly IndexFault[] | undefined = undefined;
  private inputs: Outcome[] | undefined = undefined;

  constructor(op: string) {
    this.op = op;
  }

  dependOn(input: Outcome | undefined): void {
    if (!input || input === this || (input.settled && !input.error)) return;
    this.inputs ??= [];
    this.inputs.push(input);
  }

  /** Outcomes settle in the order of their ops. An input's error comes first, since it may have caused this one. */
  settle(error: Error | undefined): void {
    this.error = this.inputs?.find((input) => input.error)?.error ?? error;
    this.settled = true;
    this.inputs = undefined;
    this.faults = undefined;
  }
}
