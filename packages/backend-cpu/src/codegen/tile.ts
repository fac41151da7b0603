/**
 * The innermost loop of matmul, convolution and attention. A tile's sums live in eight registers: more would spill on
 * x64. Each step multiplies one number for each row by one vector of columns, which come from a packed panel.
 */
import { elementSize, type ScalarType } from '@sconce/core/backend';
import { local, repeat, type Value } from '../assembler/function.js';
import { i32, v128 } from '../assembler/instructions.js';
import { advance, increment } from './loops.js';
import { Stream } from './stream.js';
import { isWide, LANES, Vec } from './vec.js';

export const TILE_ROWS = 4;

/** The columns in a tile. */
export const tileWidth = (type: ScalarType): number => (isWide(type) ? LANES : 2 * LANES);

/** Variables, by row and then by vector. */
export type Tile = Vec[][];

export function emptyTile(type: ScalarType, rows = TILE_ROWS, vectors = tileWidth(type) / LANES): Tile {
  return Array.from({ length: rows }, () => Array.from({ length: vectors }, () => Vec.constant(type, 0).variable()));
}

/** Emits one step of the left factor: it calls `use` with a splat load for each row, and then moves on. */
export type Walk = (use: (factor: (row: number) => Value) => void) => void;

/** Adds `depth` steps, at least one, to `sums`. A step's columns lie side by side, `pitch` bytes after the last step's. */
export function accumulateTile(sums: Tile, panel: Value, depth: Value, walk: Walk, pitch?: number): void {
  const { type } = sums[0][0];
  const stepBytes = pitch ?? sums[0].length * LANES * elementSize(type);
  const b = local(panel);
  const end = local(advance(b, depth, stepBytes));
  // One step a turn: before Node 24, V8 moves all the loads of an unrolled body to its top, and spills them.
  repeat(() => {
    const columns = sums[0].map((_, v) => new Stream(type, b).load(0, undefined, v * LANES));
    walk((factorOf) => {
      for (const [r, row] of sums.entries()) {
        const repeated = local(factorOf(r));
        const factor = Vec.of(type, isWide(type) ? [repeated, repeated] : [repeated]);
        for (const [v, sum] of row.entries()) sum.set(factor.madd(columns[v], sum));
      }
    });
    increment(b, stepBytes);
    return i32.ne(b, end);
  });
}

/** Turns four vectors into four others, where vector `k` holds lane `k` of each. */
export function transpose(rows: readonly Vec[]): Vec[] {
  const { type } = rows[0];
  if (isWide(type)) {
    const pair = (r: number, k: number) =>
      v128.shuffle(8, rows[r].parts[k >> 1], rows[r + 1].parts[k >> 1], [k & 1, 2 + (k & 1)]);
    return rows.map((_, k) => Vec.of(type, [pair(0, k), pair(2, k)]));
  }
  const mix = (bytes: number, a: Vec, b: Vec, picks: number[]) =>
    Vec.of(type, [v128.shuffle(bytes, a.parts[0], b.parts[0], picks)]);
  return [
    [0, 4, 1, 5],
    [2, 6, 3, 7],
  ].flatMap((picks) => {
    const [upper, lower] = [mix(4, rows[0], rows[1], picks), mix(4, rows[2], rows[3], picks)];
    return [mix(8, upper, lower, [0, 2]), mix(8, upper, lower, [1, 3])];
  });
}
