/** Compares the start of an example's training with that of its PyTorch twin. `twin.py` is the other half. */
import * as torch from '@sconce/core';
import { expect, test } from 'vitest';
import { describeNative } from '../../../packages/backend-libtorch/test/support.js';
import { BACKENDS } from '../src/backends.js';

/** Gives `model` weights that Python can compute too, from Park and Miller's generator. */
export function withFormulaWeights(model) {
  let state = 1;
  for (const [name, parameter] of model.namedParameters()) {
    const { shape } = parameter;
    const fanIn = parameter.numel() / shape[0];
    const values = new Float32Array(parameter.numel()).map(() => {
      state = (state * 48271) % 2147483647;
      const draw = (2 * state) / 2147483647 - 1;
      return shape.length > 1 ? draw / Math.sqrt(fanIn) : draw / 10 + Number(name.endsWith('weight'));
    });
    torch.noGrad(() => parameter.copy_(torch.tensor(values, { shape })));
  }
  return model;
}

/**
 * Training magnifies rounding, so each step's bound follows the `drift` that the twin measured between PyTorch's own runs.
 * Those are few, and another order of summation moves more than the weights' last bits, hence the factor and the floor.
 */
const tolerance = (drift) => Math.max(10 * drift, 2e-6);

/** Tests that the losses which `begin` resolves to start as `expected` does, on backend-cpu and backend-libtorch. */
export function testFirstLosses(expected, begin) {
  const follows = (name) =>
    test(`the first ${expected.length} losses follow PyTorch's on ${name}`, async () => {
      await torch.use(await BACKENDS[name]());
      let step = 0;
      for await (const loss of await begin()) {
        const { loss: wanted, drift } = expected[step];
        expect(Math.abs(loss / wanted - 1), `step ${step}`).toBeLessThan(tolerance(drift));
        if (++step === expected.length) break;
      }
      expect(step).toBe(50);
    });
  follows('cpu');
  describeNative('with LibTorch', () => follows('libtorch'));
}
