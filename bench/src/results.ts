/** A run's results, and the ratios and targets that follow from them. */
import { least } from 'd3-array';
import type { BackendName } from './backend.js';
import { ENGINES, type Engine } from './engines.js';
import type { Cell } from './measure.js';

/** A workload's results, by engine. */
export interface Row {
  name: string;
  size: string;
  flops?: number;
  cells: Record<string, Cell>;
}

/** The most that WebAssembly can do in a matmul: the best register tile's rate on one core, times the threads. */
export interface Ceiling {
  tile: string;
  gflopsPerCore: number;
  gflops: number;
}

/** A ratio that Sconce must reach inside `scope`. `measured` is missing when the run lacks one of its sides. */
export interface Target {
  workload: string;
  against: 'the ceiling' | 'PyTorch' | 'the fastest JS peer' | 'TF.js';
  required: number;
  measured?: number;
  met?: boolean;
}

const CPU_TARGETS: Target[] = [
  { workload: 'matmul', against: 'the ceiling', required: 0.75 },
  { workload: 'ctc', against: 'PyTorch', required: 2 },
  { workload: 'cnn', against: 'PyTorch', required: 0.8 },
  { workload: 'mlp', against: 'the fastest JS peer', required: 2 },
  { workload: 'softmin', against: 'the fastest JS peer', required: 2 },
];

const WEBGPU_TARGETS: Target[] = [
  { workload: 'tiny-mlp', against: 'the fastest JS peer', required: 2 },
  { workload: 'mlp', against: 'the fastest JS peer', required: 2 },
  { workload: 'matmul-4096', against: 'TF.js', required: 1.5 },
];

/** Where the same ATen kernel dominates both sides, 0.9 counts as level. */
const libtorchTarget = ({ name }: Row): Target => ({
  workload: name,
  against: 'PyTorch',
  required: name === 'tiny-mlp' ? 2 : 0.9,
});

/** An engine's median time on a row, if it was timed. */
export function msOf(row: Row, engine: string): number | undefined {
  const cell = row.cells[engine];
  return cell?.status === 'timed' ? cell.ms : undefined;
}

/** The rate of a call that takes `ms`. */
export const gflops = (flops: number, ms: number): number => flops / ms / 1e6;

function speedOver(row: Row, peer: Pick<Engine, 'name'> | undefined): number | undefined {
  const [own, theirs] = [msOf(row, 'sconce'), peer && msOf(row, peer.name)];
  return own && theirs && theirs / own;
}

const fastest = (row: Row, role: Engine['role']) =>
  least(
    ENGINES.filter((engine) => engine.role === role && msOf(row, engine.name)),
    (engine) => msOf(row, engine.name),
  );

/** Sconce's speed inside `scope`, as a multiple of another. */
export function ratio(row: Row, against: Target['against'], ceiling?: Ceiling): number | undefined {
  if (against === 'TF.js') return speedOver(row, { name: 'tfjs' });
  if (against !== 'the ceiling') return speedOver(row, fastest(row, against === 'PyTorch' ? 'native peer' : 'JS peer'));
  const ms = msOf(row, 'sconce');
  return ms && row.flops && ceiling && gflops(row.flops, ms) / ceiling.gflops;
}

/** The names of the peers that are faster than Sconce inside `scope`. */
export function winningPeers(row: Row): string[] {
  return ENGINES.filter((peer) => peer.role !== 'sconce' && (speedOver(row, peer) ?? 1) < 1).map(({ name }) => name);
}

/** Each target, with what `rows` measured for it. */
export function checkTargets(rows: Row[], ceiling?: Ceiling, backend: BackendName = 'cpu'): Target[] {
  const targets = { cpu: CPU_TARGETS, libtorch: rows.map(libtorchTarget), webgpu: WEBGPU_TARGETS };
  return targets[backend].map((target) => {
    const row = rows.find(({ name }) => name === target.workload);
    const measured = row && ratio(row, target.against, ceiling);
    return measured === undefined ? target : { ...target, measured, met: measured >= target.required };
  });
}
