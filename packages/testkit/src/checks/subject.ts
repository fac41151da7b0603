/** One case on one backend, with the comparisons that the checks share. */
import { type Backend, use } from '@sconce/core';
import { DTYPES, type DType } from '@sconce/core/backend';
import { type Accuracy, type Case, drawInputs, type Elements, fingerprint } from '../case/case.js';
import { allCalls, inputName, mapLeaves } from '../case/program.js';
import { type Expectation, findExpectation, type Reference, type Values } from '../expected.js';
import { compare, compareType, demand } from './compare.js';
import { type Outcome, runCase, type Setup } from './run.js';
import { toleranceOf } from './tolerance.js';
import type { Ledger } from './watch.js';

/** The devices that cases run on. All report to one ledger. */
export interface Devices {
  /** The backend under test. */
  readonly tested: Backend;
  /** The same, with its `kernels` hidden. */
  readonly decomposed: Backend;
  readonly minimal: Backend;
  readonly ledger: Ledger;
}

/** The methods that name a dtype. */
const CASTS: Record<string, DType | undefined> = { float: 'float32', double: 'float64' };

/** A case, ready to run. */
export class Subject {
  readonly given: Case;
  readonly devices: Devices;
  readonly elements: readonly Elements[];
  readonly expected: Expectation;
  /** The dtypes of the inputs and outputs, and those that the calls name. */
  readonly dtypes: readonly DType[];

  constructor(given: Case, devices: Devices) {
    this.given = given;
    this.devices = devices;
    this.elements = drawInputs(given);
    this.expected = findExpectation(fingerprint(given, this.elements));
    const named = new Set<unknown>([...given.inputs, ...this.expected.outputs].map(({ dtype }) => dtype));
    for (const { target, args } of allCalls(given.program)) {
      named.add(CASTS[target.path[target.path.length - 1]]);
      mapLeaves(args, (leaf) => named.add(leaf));
    }
    this.dtypes = DTYPES.filter((dtype) => named.has(dtype));
  }

  /** Runs the case, by default on the backend under test. */
  async run(setup: Setup = {}, backend = this.devices.tested, elements = this.elements): Promise<Outcome> {
    await use(backend);
    return runCase(this.given, elements, this.devices.ledger, setup);
  }

  private compare(what: string, actual: Values, expected: Reference, accuracy: Accuracy, peer?: Values): void {
    const tolerance = toleranceOf(accuracy, expected.dtype, expected.scale, this.dtypes);
    const { signedZeros } = this.given;
    // A peer has rounding errors of its own.
    if (peer) compare(what, actual, peer, (value) => 2 * tolerance(value), signedZeros);
    else if (this.given.accuracy === 'seeded') compareType(what, actual, expected);
    else compare(what, actual, expected, tolerance, signedZeros);
  }

  /** Compares the outputs with PyTorch's, or element by element with those of a `peer` run. */
  compareOutputs({ outputs }: Pick<Outcome, 'outputs'>, peer?: Outcome): void {
    const { accuracy = 'accumulated' } = this.given;
    const expected = this.expected.outputs;
    demand(
      outputs.length === expected.length,
      () => `there are ${outputs.length} outputs, expected ${expected.length}`,
    );
    for (const [i, output] of outputs.entries())
      this.compare(`output ${i}`, output, expected[i], accuracy, peer?.outputs[i]);
  }

  /** Compares the outputs and the gradients. */
  compareAll(outcome: Outcome, peer?: Outcome): void {
    this.compareOutputs(outcome, peer);
    const { tracked, gradients } = this.expected;
    demand(
      `${outcome.tracked}` === `${tracked}`,
      () => `outputs [${outcome.tracked}] require gradients, expected [${tracked}]`,
    );
    for (const [i, expected] of gradients.entries()) {
      const what = `the gradient of ${inputName(i)}`;
      const actual = outcome.gradients[i];
      demand(actual || !expected, () => `${what} is missing`);
      if (actual && expected) this.compare(what, actual, expected, 'accumulated', peer?.gradients[i]);
      else if (actual) compare(what, actual, { ...actual, data: new Float64Array(actual.data.length) });
    }
  }
}

/** One generic check. `plain` is the run with no setup, which has matched PyTorch. */
export type Check = (subject: Subject, plain: Outcome) => Promise<void>;
