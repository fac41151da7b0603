// Bundles the built package, as an app would.
import { mkdirSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import * as esbuild from 'esbuild';
import * as vite from 'vite';
import { expect, test } from 'vitest';

const folder = fileURLToPath(new URL('../../../docs/node_modules/.bundling/', import.meta.url));

const BUNDLERS = {
  async esbuild(entry) {
    return (await esbuild.build({ entryPoints: [entry], bundle: true, minify: true, format: 'esm', write: false }))
      .outputFiles[0].text;
  },
  async vite(entry) {
    const build = { write: false, rolldownOptions: { input: entry } };
    return (await vite.build({ root: folder, configFile: false, logLevel: 'silent', build })).output[0].code;
  },
};

const USE = 'console.log(use, new nn.Sequential(new nn.Conv2d(1, 2, 3), new nn.ReLU(), new nn.Linear(4, 2)));';
/** Text from other families, and from the used ones' neighbours. */
const UNUSED = [
  'AdaptiveLogSoftmax',
  'flash_attention',
  'max_pool',
  'LSTM',
  'BatchNorm',
  'MSELoss',
  'ConvTranspose2d',
  'Softshrink',
  'softshrink',
  'Bilinear',
  'Adagrad',
  'DataLoader',
];

test.each([
  ['vite', "import { nn, use } from '@sconce/core';"],
  ['esbuild', "import { use } from '@sconce/core'; import * as nn from '@sconce/core/nn';"],
])('%s leaves out the modules that are not used, after %s', async (bundler, imports) => {
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}entry.js`, `${imports}\n${USE}`);
  const code = await BUNDLERS[bundler](`${folder}entry.js`);
  expect(code).toContain('convolution_backward_weight');
  expect(UNUSED.filter((text) => code.includes(text))).toEqual([]);
});
