import { listCases, minimalBackend, startHarness } from '@sconce/testkit';
import { expect, test } from 'vitest';
import { isLarge } from '../src/case/case.js';

test('every small float32 case needs only the required dtypes, unless it names another', async () => {
  const harness = await startHarness(() => minimalBackend({ dtypes: ['float32', 'int32', 'int64', 'bool'] }));
  let ran = 0;
  for (const given of [...listCases().values()].flat()) {
    if (given.dtype !== 'float32' || given.variant || given.inputs.length === 0 || isLarge(given)) continue;
    if (!(await harness.run(given)).skipped) ran++;
  }
  expect(ran).toBeGreaterThan(500);
});
