import { expect, test } from 'vitest';
import { describeInChromium, ISOLATION, testTables } from './support.js';

const cpu = { backend: 'cpu', options: { threads: 2 } };

function testOneThread(guest, description, isolated) {
  test('runs on one thread', async () => {
    expect(guest.started).toEqual({ description, isolated, isPage: true, workers: 0 });
    expect(await guest.call('multiply', 1)).toEqual({ helped: false, right: true });
  });
}

const SIMD = expect.stringMatching(/^WebAssembly SIMD.*, 1 thread$/);

describeInChromium('backend-cpu on a page with no isolation', cpu, (guest) => {
  testOneThread(guest, SIMD, false);
  testTables(guest, { every: 10 });
});

describeInChromium('backend-cpu on the main thread of an isolated page', { ...cpu, headers: ISOLATION }, (guest) => {
  testOneThread(guest, SIMD, true);
  testTables(guest, { only: ['optimizers'], every: 10 });
});

const STRICT = { 'Content-Security-Policy': "default-src 'self'" };

describeInChromium('backend-cpu under a strict content security policy', { ...cpu, headers: STRICT }, (guest) => {
  testOneThread(guest, 'plain JS', false);
  testTables(guest, { only: ['optimizers'], every: 10 });
});
