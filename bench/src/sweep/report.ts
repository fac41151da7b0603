/** The sweep's results as text, worst first. */
import { mean, sort } from 'd3-array';
import type { BackendName } from '../backend.js';
import { figure, table } from '../report.js';

/** One module at one size. */
export interface SweepRow {
  name: string;
  size: string;
  /** Of the first input. */
  shape: number[];
  /** The calls that reach ATen's dispatcher in PyTorch's pass. */
  ops: number;
  /** Milliseconds for a pass. */
  times?: { pytorch: number; sconce: number };
  error?: string;
}

/** How many times as long as PyTorch a pass may take, after an allowance in milliseconds for each op. */
const LIMITS: Partial<Record<BackendName, { factor: number; perOp: number }>> = {
  cpu: { factor: 10, perOp: 0 },
  libtorch: { factor: 1.5, perOp: 0.003 },
};

export function reportSweep(rows: readonly SweepRow[], backend: BackendName): string {
  const { factor, perOp } = LIMITS[backend] ?? { factor: Infinity, perOp: 0 };
  const excess = ({ times, ops }: SweepRow) => (times ? (times.sconce - ops * perOp) / times.pytorch : Infinity);
  const sorted = sort(rows, (row) => -excess(row));
  const body = sorted.map((row) => {
    const { name, size, shape, ops, times } = row;
    const figures = times
      ? [times.pytorch, times.sconce, times.sconce / times.pytorch].map(figure)
      : ['', '', 'FAILED'];
    return [name, `${size} ${shape.join('x')}`, String(ops), ...figures, excess(row) > factor ? 'OVER' : ''];
  });
  const typical = Math.exp(mean(rows, ({ times }) => times && Math.log(times.sconce / times.pytorch)) ?? Number.NaN);
  const limit = `${factor}x${perOp ? ` plus ${1000 * perOp} µs an op` : ''}`;
  return [
    table(['', 'Size', 'Ops', 'PyTorch\nms', 'Sconce\nms', 'Times\nas long', ''], body, 2),
    `On the geometric mean, Sconce takes ${figure(typical)} times as long as PyTorch.`,
    ...(factor < Infinity
      ? [`${rows.filter((row) => excess(row) > factor).length} of ${rows.length} rows are over ${limit}.`]
      : []),
    ...rows.flatMap(({ name, size, error }) => (error ? `${name}, ${size}: ${error}` : [])),
  ].join('\n');
}
