import * as torch from '@sconce/core';
import { expect, test } from 'vitest';
import { describeNative } from '../../../packages/backend-libtorch/test/support.js';
import { describeGpu } from '../../../packages/backend-webgpu/test/support.js';
import { BACKENDS } from '../../common/src/backends.js';
import { loadWords, shuffledBatches } from '../src/data.js';
import { EPOCHS, Pronouncer } from '../src/model.js';
import { encode, train } from '../src/train.js';

const SEED = 0;
const STEPS = 50;
const batches = shuffledBatches(loadWords().training, EPOCHS, SEED).map(encode);

/**
 * Training magnifies rounding. In 16 runs on backend-cpu alone, moving the first weights by about an ulp changed the
 * loss by up to 1e-6 of itself within 3 steps, 9e-5 within 20, and 3e-3 within 50.
 */
const tolerance = (step) => (step < 3 ? 1e-5 : step < 20 ? 5e-4 : 1e-2);

/** The start of the run that `npm start -- --backend <name>` makes. */
async function firstLosses(name) {
  await torch.use(await BACKENDS[name]());
  torch.manualSeed(SEED);
  const losses = [];
  for await (const loss of train(new Pronouncer(), batches)) {
    if (losses.push(loss) === STEPS) break;
  }
  return losses;
}

for (const [name, describeBackend] of Object.entries({ webgpu: describeGpu, libtorch: describeNative })) {
  describeBackend(`on ${name}`, () => {
    test(`the first ${STEPS} losses follow those on the CPU`, async () => {
      const expected = await firstLosses('cpu');
      const losses = await firstLosses(name);
      expect(losses).toHaveLength(STEPS);
      for (const [step, loss] of losses.entries()) {
        expect(Math.abs(loss / expected[step] - 1), `step ${step}`).toBeLessThan(tolerance(step));
      }
    });
  });
}
