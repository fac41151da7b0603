/** Checks derivatives against the function itself, along one random direction `u`, with no help from PyTorch. */
import { isFloating } from '@sconce/core/backend';
import { isLarge, needsGradient } from '../case/case.js';
import { inputName } from '../case/program.js';
import { Random, weight } from '../case/random.js';
import type { Values } from '../expected.js';
import { compare } from './compare.js';
import type { Check } from './subject.js';

const STEP = 1e-6;
/** A central difference is off by about `STEP ** 2` from truncation and `epsilon / STEP` from rounding. */
const RELATIVE_ERROR = 1e-6;

const numbers = (values: Values | undefined) => Float64Array.from((values?.data ?? []) as ArrayLike<number>);
const dot = (a: Float64Array, b: (index: number) => number) => a.reduce((sum, value, i) => sum + value * b(i), 0);
const largest = (values: Float64Array) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
const scalar = (value: number): Values => ({ dtype: 'float64', shape: [], data: [value] });

function slope(above: Values | undefined, below: Values | undefined): Float64Array {
  const start = numbers(below);
  return numbers(above).map((value, i) => (value - start[i]) / (2 * STEP));
}

function compareSlope(what: string, actual: Values | undefined, of: Values, data: Float64Array): void {
  const bound = RELATIVE_ERROR * Math.max(largest(data), largest(numbers(of)), 0.01);
  compare(what, actual ?? { ...of, data: data.map(() => 0) }, { ...of, data }, () => bound);
}

/** Applies to float64 cases with finite results, whose inputs sit on no kink. */
export const finiteDifferences: Check = async (subject, plain) => {
  const { given, elements } = subject;
  const { order = 2, inputs } = given;
  const varied = [...inputs.keys()].filter((i) => needsGradient(given, i));
  const applies =
    order > 0 &&
    plain.tracked.length > 0 &&
    !isLarge(given) &&
    subject.dtypes.every((dtype) => dtype === 'float64' || !isFloating(dtype)) &&
    varied.every((i) => inputs[i].kind === 'smooth') &&
    plain.tracked.every((i) => numbers(plain.outputs[i]).every(Number.isFinite));
  if (!applies) return;

  const random = new Random(given.title);
  const directions = elements.map(({ length }, i) =>
    varied.includes(i) ? new Float64Array(length).map(() => random.between(-1, 1)) : undefined,
  );
  const shifted = (step: number) =>
    elements.map((data, i) => directions[i]?.map((u, j) => (data[j] as number) + step * u) ?? data);
  const above = await subject.run({}, undefined, shifted(STEP));
  const below = await subject.run({}, undefined, shifted(-STEP));
  const slopes = plain.tracked.map((i) => slope(above.outputs[i], below.outputs[i]));

  const measured = slopes.reduce((sum, values, k) => sum + dot(values, (i) => weight(i, k)), 0);
  const derived = varied.reduce((sum, i) => sum + dot(numbers(plain.gradients[i]), (j) => directions[i]?.[j] ?? 0), 0);
  const size = Math.max(1, ...slopes.map(largest), ...plain.tracked.map((i) => largest(numbers(plain.outputs[i]))));
  compare('the derivative along u', scalar(derived), scalar(measured), () => RELATIVE_ERROR * size);
  if (order < 2) return;

  const twice = await subject.run({ order: 2, directions });
  subject.compareAll(twice);
  for (const i of varied) {
    const gradient = plain.gradients[i];
    const what = `the second derivative of ${inputName(i)} along u`;
    if (gradient) compareSlope(what, twice.second[i], gradient, slope(above.gradients[i], below.gradients[i]));
  }
  // The gradients are linear in those of the outputs, with the outputs' own slopes as the coefficients.
  for (const [k, i] of plain.tracked.entries())
    compareSlope(`the derivative of output ${i} along u`, twice.second[inputs.length + k], plain.outputs[i], slopes[k]);
};
