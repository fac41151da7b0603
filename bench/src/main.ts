/** `pnpm bench`: times Sconce beside its peers. It exits with 1 if an engine fails or computes something else. */
import { writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { compareWorkloads } from './comparison.js';
import { parseOptions, USAGE } from './options.js';
import { sweep } from './sweep/index.js';
import { compareTraining } from './training.js';

async function main(): Promise<void> {
  const options = parseOptions(process.argv.slice(2));
  if (options.help) return console.log(USAGE);

  const machine = { cpu: cpus()[0]?.model.trim(), node: process.version, threads: options.threads };
  console.log(`${machine.cpu}, Node ${machine.node}, threads: ${machine.threads}`);
  const results = await (options.train ? compareTraining : options.sweep ? sweep : compareWorkloads)(options);
  if (options.json) writeFileSync(options.json, `${JSON.stringify({ machine, ...results }, null, 2)}\n`);
}

await main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
