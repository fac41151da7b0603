import { describe, inject, test, vi } from 'vitest';
import { runProgram as runIn } from '../../backend-cpu/test/process.js';
import { NO_ADAPTER } from './adapter.js';

/** Declares tests that need an adapter. Without one they are skipped with the reason, except in CI, where they fail. */
export function describeGpu(name, body) {
  if (inject('adapter')) describe(name, body);
  else {
    test(name, ({ skip }) => {
      if (process.env.CI === 'true') throw new Error(NO_ADAPTER);
      skip(NO_ADAPTER);
    });
  }
}

/** Runs a program on the built packages in a process of its own. */
export const runProgram = (source, flags) =>
  runIn(`import { webgpu } from '../backend-webgpu/dist/index.js';\n${source}`, flags);

/**
 * Dawn waits for the device by polling with `setImmediate`. On a software adapter that takes the core that the shaders
 * need, and fills the heap. This makes each poll sleep for a moment, for the rest of the test file.
 */
export function sleepBetweenPolls() {
  const { setImmediate: schedule } = globalThis;
  const never = new Int32Array(new SharedArrayBuffer(4));
  vi.stubGlobal('setImmediate', (...args) => {
    Atomics.wait(never, 0, 0, 0.1);
    return schedule(...args);
  });
}
