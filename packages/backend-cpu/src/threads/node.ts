import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import type { Host } from './host.js';

export const host: Host = {
  cores: availableParallelism(),
  hasThreads: true,
  startsInBackground: true,
  async spawn(source, workerData) {
    // With no execArgv or environment, the worker skips the loaders and preloads of its parent.
    new Worker(`(${source})(require('node:worker_threads').workerData)`, {
      eval: true,
      workerData,
      execArgv: [],
      env: {},
    })
      .on('error', () => {})
      .unref();
  },
};
