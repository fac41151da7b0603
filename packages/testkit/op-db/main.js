/**
 * Runs the samples of PyTorch's operator table on a backend of this repository, for every op that Sconce has.
 *
 *     PYTHON=... npm run op-db -- [--backend cpu|libtorch|webgpu] [--dtypes A,B] [--samples FOLDER] [--verbose] [PATTERN]
 *
 * `--samples` keeps the exported samples for the next run, and PATTERN picks ops by name.
 */
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import * as torch from '@sconce/core';
import { listOps } from './calls.js';
import { runSample } from './compare.js';
import { DEPARTURES } from './departures.js';

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    backend: { type: 'string', default: 'cpu' },
    dtypes: { type: 'string', default: 'float32,int64,bool' },
    samples: { type: 'string' },
    verbose: { type: 'boolean' },
  },
});
const names = listOps().filter((name) => name.match(positionals[0]));
const folder = options.samples ? join(options.samples, options.dtypes) : mkdtempSync(join(tmpdir(), 'sconce-op-db-'));
const fileOf = (name) => join(folder, `${name}.json`);

mkdirSync(folder, { recursive: true });
const missing = names.filter((name) => !existsSync(fileOf(name)));
if (missing.length > 0) {
  const script = fileURLToPath(new URL('export.py', import.meta.url));
  execFileSync(process.env.PYTHON ?? 'python3', [script, folder, options.dtypes, ...missing], { stdio: 'inherit' });
}

const backends = await import(`../../backend-${options.backend}/dist/index.js`);
await torch.use(backends[options.backend]());

const tally = () => ({ pass: 0, departs: 0, lacks: 0, fail: 0 });
const format = (counts) =>
  Object.entries(counts)
    .flatMap(([verdict, count]) => (count > 0 ? `${count} ${verdict}` : []))
    .join(', ');
const total = tally();
const absent = [];

for (const name of names) {
  const samples = JSON.parse(readFileSync(fileOf(name), 'utf8'));
  const counts = tally();
  // One example of each kind of mismatch.
  const examples = new Map();
  for (const sample of samples) {
    const [found, reason] = await runSample(name, sample);
    const isMeant = ([entries, pattern]) =>
      entries.test(sample.entry) && pattern.test(`${reason} in ${sample.summary}`);
    const verdict = found === 'fail' && DEPARTURES.some(isMeant) ? 'departs' : found;
    counts[verdict]++;
    total[verdict]++;
    if (verdict === 'lacks') examples.set(reason, `lacks: ${reason}`);
    if (verdict === 'fail' || (verdict === 'departs' && options.verbose)) {
      const kind = options.verbose ? sample.summary : reason.replace(/\[.*|-?\d[\d.e+-]*/g, '');
      if (!examples.has(kind)) examples.set(kind, `${verdict}: ${reason}\n      in ${sample.entry} ${sample.summary}`);
    }
  }
  if (samples.length === 0) absent.push(name);
  else console.log([`${name}: ${format(counts)}`, ...examples.values()].join('\n    '));
}

console.log(`\nNot in the table: ${absent.join(', ')}`);
console.log(`\n${names.length - absent.length} ops on ${options.backend}: ${format(total)}`);
if (!options.samples) rmSync(folder, { recursive: true });
process.exit(total.fail > 0 ? 1 : 0);
