import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (path: string) => fileURLToPath(new URL(`packages/${path}`, import.meta.url));

export default defineConfig({
  resolve: {
    // Tests run on the sources. Those that start a process of their own use the built packages.
    alias: [
      { find: '@sconce/core/backend', replacement: source('core/src/backend/index.ts') },
      { find: '@sconce/testkit/suite', replacement: source('testkit/src/suite.ts') },
      {
        find: /^@sconce\/(core|backend-cpu|backend-libtorch|backend-webgpu|testkit)$/,
        replacement: source('$1/src/index.ts'),
      },
      { find: '#host', replacement: source('backend-cpu/src/threads/node.ts') },
      { find: '#gpu', replacement: source('backend-webgpu/src/gpu/node.ts') },
    ],
  },
  test: {
    include: ['{packages,examples}/*/test/**/*.test.ts', '{bench,docs}/test/**/*.test.ts'],
    globalSetup: 'packages/backend-webgpu/test/global-set-up.ts',
    maxWorkers: '100%',
    testTimeout: 300_000,
  },
});
