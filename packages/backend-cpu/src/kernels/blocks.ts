/** How the output of a product of matrices is cut into tasks. */
import { type DType, elementSize } from '@sconce/core/backend';
import { type Runtime, SHARED_WORK } from '../runtime.js';
import { STRIP } from './matmul-kernel.js';

/** For one multiply-add in float32. */
export const NANOSECONDS_PER_STEP = 0.035;

export const roundUp = (value: number, unit: number): number => Math.ceil(value / unit) * unit;

/** The size of a block, the number of blocks in each direction, and the nanoseconds that all of them take. */
export interface Blocks {
  readonly rows: number;
  readonly columns: number;
  readonly down: number;
  readonly across: number;
  readonly work: number;
}

/** Blocks as large as can be, since each packs its own operands, but enough of them to share evenly between threads. */
export function planBlocks(
  { threads }: Runtime,
  dtype: DType,
  matrices: number,
  [m, n, k]: readonly number[],
  [highest, widest]: readonly number[],
): Blocks {
  const step = NANOSECONDS_PER_STEP * (elementSize(dtype) === 8 ? 2 : 1);
  const work = matrices * (roundUp(m, 4) * roundUp(n, 8) * (k + 8) * step + 100);
  const wanted =
    work < SHARED_WORK
      ? 1
      : Math.max(Math.min(threads, Math.floor((2 * work) / SHARED_WORK)), Math.min(work / 1e6, 4 * threads));
  let [down, across] = [Math.max(Math.ceil(m / highest), 1), Math.ceil(n / widest)];
  for (;;) {
    const tasks = matrices * down * across;
    const even = tasks >= wanted && (wanted === 1 || tasks % threads === 0 || tasks >= 8 * threads);
    if (even || Math.max(m / down, n / across) <= STRIP) break;
    if (m / down >= n / across) down++;
    else across++;
  }
  const [rows, columns] = [roundUp(m / down, 4), roundUp(n / across, 8)];
  return { rows, columns, down: Math.ceil(m / rows), across: Math.ceil(n / columns), work };
}
