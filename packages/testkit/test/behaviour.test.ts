// Where Sconce departs from PyTorch the reference is a formula, so these pin it to values worked out by hand.
import { listCases } from '@sconce/testkit';
import { expect, test } from 'vitest';
import { drawInputs, fingerprint } from '../src/case/case.js';
import { findExpectation } from '../src/expected.js';

const { LN2 } = Math;
const cases = listCases().get('behaviour');

test.each([
  ['CTC, gradient', [LN2], [0, -1]],
  ['CTC, gradient through a log-softmax', [LN2], [0.5, -0.5]],
  ['CTC, a class at -inf', [LN2], [0, -1, 0]],
  ['CTC, cannot align', [Infinity]],
  ['CTC, cannot align, with zeroInfinity', [0], [0, 0, 0, 0]],
  ['CTC, empty target', [2 * LN2], [-1, 0, -1, 0]],
  ['CTC, input length 0 and target length 0', [0]],
  ['CTC, input length 0 and target length 1', [Infinity]],
  ['CTC, blank inside a target', [-Math.log(6 * 0.9 ** 3)], [-1, 0, -1, 0, -1, 0]],
  ['CTC, unbatched sum', [Math.log(9)], [0, -1, 0, 0, 0, -1]],
  ['CTC, unbatched mean', [Math.log(3)]],
  ['NLL, weighted mean', [3.25]],
  ['NLL, all ignored', [Number.NaN], [0, 0]],
  ['KL, batchmean', [LN2], [-1, 0]],
  ['KL, mean', [LN2 / 2]],
  ['KL, masked class', [0], [-0.5, 0]],
  ['KL, log target of -inf', [LN2], [-1, 0]],
  ['Softmin, large values', [1 / (1 + Math.exp(-1)), 1 / (1 + Math.E)]],
  ['Softmin, one +inf', [1, 0]],
  ['Softmin, only +inf', [Number.NaN, Number.NaN]],
  ['Softmin, one -inf', [Number.NaN, Number.NaN]],
  ['Softmin, 0-d', [1]],
])('the reference for %s', (name, output, gradient = undefined) => {
  const given = cases.find((found) => found.name === `${name} (module)` && found.dtype === 'float64');
  const { outputs, gradients } = findExpectation(fingerprint(given, drawInputs(given)));
  const near = (values) => values.map((value) => (Number.isFinite(value) ? expect.closeTo(value, 12) : value));
  expect([...outputs[0].data]).toEqual(near(output));
  // The stored gradient is that of the output times -61/32.
  if (gradient) expect([...gradients[0].data].map((value) => value / (-61 / 32))).toEqual(near(gradient));
});
