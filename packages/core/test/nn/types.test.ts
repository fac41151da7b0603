import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { useWatched } from '../backends.js';
import { usage } from './typed-usage.js';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

test('typical code compiles under strict, and typical mistakes do not', () => {
  const tsc = here('../../../../node_modules/typescript/bin/tsc');
  const { status, stdout, stderr } = spawnSync(process.execPath, [tsc, '-p', here('.')], { encoding: 'utf8' });
  expect([stdout + stderr, status]).toEqual(['', 0]);
});

test('and it runs', async () => {
  await useWatched();
  expect(usage().item()).toBeGreaterThan(0);
});
