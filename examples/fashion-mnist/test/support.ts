import { existsSync } from 'node:fs';
import { describe } from 'vitest';
import { DATA_FLAG } from '../src/data.js';

export const FOLDER = process.env.FASHION_MNIST ?? DATA_FLAG.fallback;

/** Tests that need the data. Without it they are skipped, except in CI, where they fail. */
export function describeWithData(tests) {
  const skips = !existsSync(FOLDER) && process.env.CI !== 'true';
  if (skips)
    console.warn(`Skipping the tests on Fashion-MNIST: ${FOLDER} is missing. FASHION_MNIST can name another folder`);
  describe.skipIf(skips)('on Fashion-MNIST', tests);
}
