/** The results as text. */
import Table from 'cli-table3';
import type { BackendName } from './backend.js';
import type { Engine } from './engines.js';
import { COUNTED } from './job.js';
import { type Ceiling, checkTargets, gflops, type Row, ratio, type Target, winningPeers } from './results.js';

/** A number to three significant digits. */
export const figure = (value: number) => (value < 100 ? value.toPrecision(3) : value.toFixed(0));

/** Rounded down, so that a missed target never reads as met. */
function formatRatio(value: number | undefined, against: Target['against']): string {
  if (value === undefined) return '';
  const hundredths = Math.floor(100 * value);
  return against === 'the ceiling' ? `${hundredths}%` : `${(hundredths / 100).toFixed(2)}x`;
}

/** A table whose first `labels` columns align left, and the rest right. */
export function table(head: string[], rows: string[][], labels = 1): string {
  const colAligns = head.map((_, i) => (i < labels ? ('left' as const) : ('right' as const)));
  const lines = new Table({ head, colAligns, style: { head: [], border: [], compact: true } });
  lines.push(...rows);
  return lines.toString();
}

function formatCell(row: Row, engine: Engine): string {
  const cell = row.cells[engine.name];
  if (cell.status === 'untimed') return 'reference';
  if (cell.status !== 'timed') return cell.status === 'lacks' ? cell.reason : cell.status.toUpperCase();
  const mark = winningPeers(row).includes(engine.name) ? '* ' : '';
  return mark + figure(row.flops ? gflops(row.flops, cell.ms) : cell.ms);
}

const RATIO_TITLES = {
  PyTorch: 'Sconce /\nPyTorch',
  'the fastest JS peer': 'Sconce /\nbest JS',
  'the ceiling': 'Sconce /\nceiling',
};

function resultsTable(title: string, rows: Row[], engines: Engine[], ceiling?: Ceiling): string[] {
  if (rows.length === 0) return [];
  const ratios = (Object.keys(RATIO_TITLES) as (keyof typeof RATIO_TITLES)[]).filter((against) =>
    rows.some((row) => ratio(row, against, ceiling)),
  );
  const head = ['', 'Size', ...engines.map((engine) => engine.title), ...ratios.map((name) => RATIO_TITLES[name])];
  const body = rows.map((row) => [
    winningPeers(row).length > 0 ? `${row.name} *` : row.name,
    row.size,
    ...engines.map((engine) => formatCell(row, engine)),
    ...ratios.map((against) => formatRatio(ratio(row, against, ceiling), against)),
  ]);
  return ['', title, table(head, body, 2)];
}

function countsTable(rows: Row[]): string[] {
  const body = rows.flatMap(({ name, cells: { sconce } }) => {
    const counts = sconce?.status === 'timed' && sconce.counts;
    return counts ? [[name, ...COUNTED.map((kind) => counts[kind].toFixed(1))]] : [];
  });
  if (body.length === 0) return [];
  return [
    'What Sconce asks of the adapter in a call. Queued calls can share a submit',
    table(['', ...COUNTED], body),
    '',
  ];
}

function formatTarget({ workload, against, required, measured, met }: Target): string[] {
  return [
    `${workload} against ${against}`,
    formatRatio(required, against),
    formatRatio(measured, against),
    met === undefined ? 'not measured' : met ? 'met' : 'MISSED',
  ];
}

function versions(rows: Row[], engines: Engine[]): string[] {
  return engines.flatMap(({ name }) => {
    const cell = rows.map((row) => row.cells[name]).find((cell) => 'version' in cell);
    return cell ? [`${name}: ${cell.version}`] : [];
  });
}

function notes({ name, cells }: Row): string[] {
  const ran = Object.values(cells).filter(({ status }) => status !== 'lacks' && status !== 'failed');
  return [
    ...(ran.length === 1 ? [`${name}: one engine ran it, so its result was not compared`] : []),
    ...Object.entries(cells).flatMap(([engine, cell]) =>
      cell.status === 'differs' || cell.status === 'failed'
        ? [`${name}: ${engine} ${cell.status}: ${cell.reason}`]
        : [],
    ),
  ];
}

/** The tables of times, matmul rates and targets, then what went wrong. */
export function report(rows: Row[], engines: Engine[], ceiling?: Ceiling, backend?: BackendName): string {
  const [matmuls, others] = [rows.filter((row) => row.flops), rows.filter((row) => !row.flops)];
  const ceilingNote = ceiling
    ? `. The WebAssembly ceiling is ${figure(ceiling.gflops)}: a ${ceiling.tile} tile does ${figure(ceiling.gflopsPerCore)} on one core`
    : '';
  return [
    ...versions(rows, engines),
    ...resultsTable('Median milliseconds a call', others, engines),
    ...resultsTable(`Matmul (m x k x n) in GFLOP/s${ceilingNote}`, matmuls, engines, ceiling),
    'Ratios are speeds inside scope, so more is better. A * marks a peer that is faster, and its row.',
    '',
    ...countsTable(rows),
    table(['Target', 'Needs', 'Measured', ''], checkTargets(rows, ceiling, backend).map(formatTarget)),
    ...rows.flatMap(notes),
  ].join('\n');
}
