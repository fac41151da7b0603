import { describe, inject, test } from 'vitest';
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
