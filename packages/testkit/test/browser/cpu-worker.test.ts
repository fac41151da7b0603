import { expect, test } from 'vitest';
import { describeInChromium, ISOLATION, testTables } from './support.js';

const cpu = { backend: 'cpu', options: { threads: 2 }, worker: true };

describeInChromium('backend-cpu in a worker of an isolated page', { ...cpu, headers: ISOLATION }, (guest) => {
  test('a worker of the pool does a part of a large op', async () => {
    const description = expect.stringMatching(/^WebAssembly SIMD.*, 2 threads$/);
    expect(guest.started).toEqual({ description, isolated: true, isPage: false, workers: 1 });
    expect(await guest.call('multiply', 1000)).toEqual({ helped: true, right: true });
  });
  testTables(guest, { every: 10 });
});

const NO_BLOBS = { ...ISOLATION, 'Content-Security-Policy': "default-src 'self' 'wasm-unsafe-eval'" };

describeInChromium("backend-cpu where a policy refuses the pool's workers", { ...cpu, headers: NO_BLOBS }, (guest) => {
  test('the calling thread does all the work', async () => {
    expect(guest.started.description).toMatch(/^WebAssembly SIMD/);
    expect(await guest.call('multiply', 10)).toEqual({ helped: false, right: true });
  });
});
