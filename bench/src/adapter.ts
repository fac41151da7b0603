/** The WebGPU adapter that a run is on. */
import { spawnSync } from 'node:child_process';
import type { Options } from './options.js';
import { benchPath } from './setup.js';
import { GPU_WORKLOADS, type Workload } from './workloads.js';

/** Whether a call takes many seconds on a software adapter. */
const isHeavy = ({ task, flops = 0 }: Workload) => flops > 1e9 || task.kind === 'adaptive';

/** Sconce's description of the adapter, from a process that is gone before anything is timed. Throws if there is none. */
export function findAdapter(): string {
  const { status, stdout, stderr } = spawnSync(process.execPath, [benchPath('dist/print-adapter.js')], {
    encoding: 'utf8',
  });
  if (status !== 0) throw new Error(stderr.trim() || 'WebGPU did not start');
  return stdout.trim();
}

/** Whether the adapter of that description runs on the CPU. */
export const isSoftware = (adapter: string): boolean => adapter.includes('software');

/** The chosen rows that run on a software adapter. A heavy one does only if it was named, and one for GPUs never. */
export function softwareWorkloads({ workloads, named }: Options): Workload[] {
  return workloads
    .filter((workload) => !GPU_WORKLOADS.includes(workload))
    .filter((workload) => !isHeavy(workload) || named.includes(workload.name));
}

/** What a report says of its adapter. */
export function adapterNote(adapter: string): string {
  const warning = "\nThis is a software adapter, which runs on the CPU. These are not a GPU's timings.";
  return `Adapter: ${adapter}${isSoftware(adapter) ? warning : ''}`;
}
