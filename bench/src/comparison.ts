/** A run of the workloads on the engines. */
import { execFileSync } from 'node:child_process';
import { greatest } from 'd3-array';

import { adapterNote, findAdapter, isSoftware, softwareWorkloads } from './adapter.js';
import { measure } from './measure.js';
import type { Options } from './options.js';
import { report } from './report.js';
import { type Ceiling, checkTargets, type Row, winningPeers } from './results.js';
import { benchPath } from './setup.js';

function findCeiling(threads: number): Ceiling {
  console.error('Measuring the WebAssembly ceiling');
  const output = execFileSync(process.execPath, [benchPath('dist/print-ceiling.js')], { encoding: 'utf8' });
  const tiles: { tile: string; gflops: number }[] = JSON.parse(output);
  const { tile, gflops } = greatest(tiles, (tile) => tile.gflops) ?? tiles[0];
  return { tile, gflopsPerCore: gflops, gflops: gflops * threads };
}

/** The commands of the engines that can be set up. The run goes on without the others, and exits with an error. */
function setUp({ engines, backend }: Options): Map<string, string[]> {
  const commands = new Map<string, string[]>();
  for (const engine of engines) {
    try {
      commands.set(engine.name, engine.setUp(backend));
    } catch (error) {
      console.error(`Leaving out ${engine.name}: ${(error as Error).message}`);
      process.exitCode = 1;
    }
  }
  return commands;
}

/** Measures and prints the chosen workloads, and returns the results for JSON. */
export async function compareWorkloads(options: Options): Promise<object> {
  const adapter = options.backend === 'webgpu' ? findAdapter() : undefined;
  const workloads = adapter && isSoftware(adapter) ? softwareWorkloads(options) : options.workloads;
  for (const { name } of options.workloads.filter((workload) => !workloads.includes(workload))) {
    console.error(`Leaving out ${name}, which is too large for a software adapter`);
  }
  const commands = setUp(options);
  const untimed = options.engines.filter((engine) => engine.untimed).map(({ name }) => name);
  const ceiling =
    options.backend === 'cpu' && workloads.some(({ flops }) => flops) ? findCeiling(options.threads) : undefined;
  const rows: Row[] = [];
  for (const workload of workloads) {
    const { name, size, flops } = workload;
    console.error(`[${rows.length + 1}/${workloads.length}] ${name}`);
    const cells = await measure(workload, commands, options, untimed);
    if (Object.values(cells).some(({ status }) => status === 'failed' || status === 'differs')) process.exitCode = 1;
    rows.push({ name, size, flops, cells });
  }
  const engines = options.engines.filter(({ name }) => commands.has(name));
  if (adapter) console.log(adapterNote(adapter));
  console.log(report(rows, engines, ceiling, options.backend));
  return {
    adapter: adapter && { description: adapter, software: isSoftware(adapter) },
    budgetMs: options.budgetMs,
    ceiling,
    rows: rows.map((row) => ({ ...row, winningPeers: winningPeers(row) })),
    targets: checkTargets(rows, ceiling, options.backend),
  };
}
