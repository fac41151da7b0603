import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

test('the table of ops has every op, as backend-cpu runs it, or else run: npm run op-table', () => {
  const script = `
    import { cpu } from '@sconce/backend-cpu';
    import { listOps, probe } from './probe.js';
    for (const [name, { statuses }] of await probe(cpu({ threads: 1 }), listOps())) console.log(name, statuses);`;
  const cwd = new URL('../op-table', import.meta.url);
  const found = execFileSync(process.execPath, ['--input-type=module', '--eval', script], { cwd, encoding: 'utf8' });
  const page = readFileSync(new URL('../ops.md', import.meta.url), 'utf8');
  const listed = [...page.matchAll(/^\| (`.*?`) +\| `(.*?)`/gm)].flatMap(([, names, statuses]) =>
    names.split(', ').map((name) => `${name.slice(1, -1)} ${statuses.replaceAll(' ', '')}`),
  );
  expect(listed.sort()).toEqual(found.trim().split('\n').sort());
});
