/** Checks that two engines computed the same thing. */
import type { Outputs, Task } from './job.js';

const VALUE_TOLERANCE = 1e-4;
const GRADIENT_TOLERANCE = 1e-3;
/** Rounding can put a ReLU's input on the other side of zero, which switches one whole term of a gradient. */
const RELU_GRADIENT_TOLERANCE = 1e-2;

/** The norm of the difference, as a share of the norm of `expected`. */
function relativeError(actual: Float32Array, expected: Float32Array): number {
  let difference = 0;
  let norm = 0;
  for (let i = 0; i < expected.length; i++) {
    difference += (actual[i] - expected[i]) ** 2;
    norm += expected[i] ** 2;
  }
  return difference === 0 ? 0 : Math.sqrt(difference / norm);
}

/** Says how `actual` differs from `expected` beyond rounding, or returns `undefined` if it does not. */
export function findDifference(kind: Task['kind'] | 'module', actual: Outputs, expected: Outputs): string | undefined {
  const gradientTolerance = ['mlp', 'cnn', 'pronounce'].includes(kind) ? RELU_GRADIENT_TOLERANCE : GRADIENT_TOLERANCE;
  for (const name of Object.keys({ ...expected, ...actual })) {
    const [length, expectedLength] = [actual, expected].map((outputs) => outputs[name]?.length ?? 'no');
    if (length !== expectedLength) return `${name} has ${length} elements against ${expectedLength}`;
    const error = relativeError(actual[name], expected[name]);
    const tolerance = name === 'value' ? VALUE_TOLERANCE : gradientTolerance;
    if (!(error <= tolerance)) return `${name} has a relative error of ${error.toExponential(1)}`;
  }
  return undefined;
}
