/** `@sconce/testkit`: holds a backend to PyTorch's results, under vitest. */
import { beforeAll, describe, test } from 'vitest';
import { type BackendFactory, type Harness, listCases, startHarness } from './suite.js';

export * from './suite.js';

/** Declares one vitest test for each case, grouped by table. If the backend cannot start, the suite fails. */
export function describeBackend(factory: BackendFactory): void {
  describe('conformance', { concurrent: false }, () => {
    let harness: Harness;
    beforeAll(async () => {
      harness = await startHarness(factory);
    });
    for (const [table, cases] of listCases()) {
      describe(table, () => {
        for (const given of cases) {
          test(given.title, async ({ skip }) => {
            const { skipped } = await harness.run(given);
            if (skipped) skip(`the backend has no ${skipped}`);
          });
        }
      });
    }
  });
}
