import { describe, test } from 'vitest';
import { runProgram as runIn } from '../../backend-cpu/test/process.js';
import { loadAddon } from '../src/toolchain/load.js';

const failure = await loadAddon().then(
  () => undefined,
  (error) => error,
);

/** Declares tests that need LibTorch. Without it they are skipped with the reason, except in CI, where they fail. */
export function describeNative(name, body) {
  if (!failure) describe(name, body);
  else {
    test(name, ({ skip }) => {
      if (process.env.CI === 'true') throw failure;
      skip(failure.message.split('\n')[0]);
    });
  }
}

/** The ATen device under test. */
export const device = process.env.SCONCE_LIBTORCH_DEVICE ?? 'cpu';

/** Whether this is the AddressSanitizer run, where freed memory is held back on purpose. */
export const sanitized = process.env.SCONCE_SANITIZE === '1';

/** Runs a program on the built packages in a process of its own. */
export const runProgram = (source, flags) =>
  runIn(`import { libtorch } from '../backend-libtorch/dist/index.js';\n${source}`, flags);
