// Runs every `ts` block of the README and the manual. A block marked `ts test` is a vitest file, and is only type-checked.
import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, expect, test } from 'vitest';

const root = fileURLToPath(new URL('../..', import.meta.url));
const folder = join(root, 'docs/dist');
const node = (...args) => promisify(execFile)(process.execPath, args, { cwd: root });

const pages = [
  'README.md',
  ...readdirSync(join(root, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const samples = pages.flatMap((page) =>
  [...readFileSync(join(root, page), 'utf8').matchAll(/^```ts( test)?\n(.*?)^```/gms)].map(([, isSuite, code], i) => ({
    name: `${basename(page, '.md')}-${i + 1}`,
    isSuite,
    code,
  })),
);

beforeAll(async () => {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(join(folder, 'src'), { recursive: true });
  for (const { name, code } of samples) writeFileSync(join(folder, `src/${name}.ts`), code);
  const config = { extends: '../../tsconfig.base.json', compilerOptions: { types: ['node'], declaration: false } };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(config));
  const { stdout } = await node('node_modules/typescript/bin/tsc', '-p', folder).catch((failure) => failure);
  expect(stdout).toBe('');
}, 120_000);

test.each(samples.filter((sample) => !sample.isSuite))(
  '$name runs, and prints what its comments say',
  async ({ name, code }) => {
    const { stdout, stderr } = await node(join(folder, `dist/${name}.js`));
    expect(stderr).toBe('');
    for (const [, printed] of code.matchAll(/\/\/ prints: (.*)/g)) expect(stdout).toContain(printed);
  },
);
