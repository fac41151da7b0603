/**
 * The generator of the packed matmul.
 *
 * A task is one block of the output. For each slab of up to DEPTH steps of k, it copies its columns of B into panels as
 * wide as a tile, which stay in the L2 cache. It then copies STRIP rows of A at a time into panels as high as a tile,
 * which stay in L1, and sweeps them across B. A panel holds, for each step of k, the values that a tile needs side by
 * side, so the innermost loop is the same for every layout and dtype.
 */
import { computeType, type DType, elementSize, type LoopNest, type Program } from '@sconce/core/backend';
import { local, type Value, when } from '../assembler/function.js';
import { i32, v128 } from '../assembler/instructions.js';
import type { Params } from '../codegen/kernel.js';
import { advance, forRange, forVectors, increment, type Lanes, least } from '../codegen/loops.js';
import { Nest } from '../codegen/nest.js';
import { readScalars, render } from '../codegen/render.js';
import { loadLanes, type Spacing, Stream } from '../codegen/stream.js';
import { accumulateTile, emptyTile, TILE_ROWS, tileWidth, transpose } from '../codegen/tile.js';
import { LANES, type Vec } from '../codegen/vec.js';
import { scratchAddress } from '../runtime.js';

export const DEPTH = 256;
/** Lines (rows of A, columns of B) that are packed together: a cache line of float32. */
export const STRIP = 16;
/** The most columns in a task. */
export const WIDTH = 256;

/** Which of a factor's dims is adjacent in memory: the one across its lines, k, or neither. */
export type Order = 'lines' | 'depth' | 'neither';

/** All that decides the code. */
export interface MatmulVariant {
  readonly dtype: DType;
  readonly stored: DType;
  readonly orders: readonly [a: Order, b: Order];
  /** Over A, B and the output. */
  readonly batch: LoopNest;
  /** Its first input is the product, and the others are matrices that are the same for every batch. */
  readonly epilogue: Program | undefined;
  /** For each of those matrices, the spacing along a row. */
  readonly spacings: readonly Spacing[];
}

/** One factor, seen as lines that run along k. Strides are in bytes. */
interface Factor {
  readonly dtype: DType;
  readonly order: Order;
  readonly lineStride: Value;
  readonly depthStride: Value;
  /** Lines in a panel. */
  readonly width: number;
}

/** Elements from one panel to the next. The extra keeps panels off the same cache sets. */
const panelSize = (width: number) => DEPTH * width + STRIP;

/** Packs a strip of `count` lines, `depth` long. Lines past the count get values that no stored result depends on. */
function packStrip(
  { dtype, order, lineStride, depthStride, width }: Factor,
  source: Value,
  count: Value,
  depth: Value,
  panels: Stream,
): void {
  if (order === 'lines') {
    forRange(0, depth, 1, (k) => {
      const from = new Stream(dtype, local(advance(source, k, depthStride)));
      const to = panels.from(panels.at(i32.mul(k, width)));
      for (let line = 0; line < STRIP; line += LANES) {
        to.store(
          0,
          from.load(0, undefined, line),
          undefined,
          Math.floor(line / width) * panelSize(width) + (line % width),
        );
      }
    });
    return;
  }
  forRange(0, i32.and(i32.add(count, width - 1), -width), LANES, (line) => {
    const starts = [0, 1, 2, 3].map((lane) =>
      local(advance(source, least(i32.add(line, lane), i32.sub(count, 1)), lineStride)),
    );
    const to = panels.from(panels.at(advance(i32.remU(line, width), i32.divU(line, width), panelSize(width))));
    forRange(0, depth, order === 'depth' ? LANES : 1, (k) => {
      const steps =
        order === 'depth'
          ? transpose(starts.map((start) => new Stream(dtype, start).load(k)))
          : [
              loadLanes(
                dtype,
                starts.map((start) => advance(start, k, depthStride)),
              ),
            ];
      const first = local(i32.mul(k, width));
      for (const [step, values] of steps.entries()) to.store(first, values, undefined, step * width);
    });
  });
}

/** The innermost loop: a tile of `rows` by `vectors` sums over `depth` steps of two panels. */
export function multiplyPanels(left: Stream, right: Stream, depth: Value, rows: number, vectors: number): Vec[][] {
  const type = computeType(left.dtype);
  const size = elementSize(type);
  const sums = emptyTile(type, rows, vectors);
  const a = local(left.address);
  accumulateTile(sums, right.address, depth, (use) => {
    use((r) => v128.loadSplat(size, a, r * size));
    increment(a, rows * size);
  });
  return sums;
}

export function generateMatmul(
  params: Params,
  { dtype, stored, orders, batch, epilogue, spacings }: MatmulVariant,
): void {
  const type = computeType(dtype);
  const tileColumns = tileWidth(type);
  const bases = params.ints(3);
  const [m, n, k, blockRows, blockColumns, rowBlocks, columnBlocks, slab] = params.ints(8);
  const [left, right] = [TILE_ROWS, tileColumns].map(
    (width, i): Factor => ({ dtype, order: orders[i], lineStride: params.int(), depthStride: params.int(), width }),
  );
  const batches = new Nest(params, batch, [dtype, dtype, stored]);
  const extras = spacings.map((spacing, i) => {
    const [address, rowStride, columnStride] = params.ints(3);
    return { rowStride, stream: new Stream((epilogue as Program).inputs[i + 1], address, spacing, columnStride) };
  });
  const scalars = readScalars(params, epilogue);

  const spill = new Stream(type, scratchAddress(params));
  const packedLeft = spill.from(spill.at(TILE_ROWS * tileColumns));
  const packedRight = spill.from(packedLeft.at((STRIP / TILE_ROWS) * panelSize(TILE_ROWS)));
  const panelAt = (packed: Stream, line: Value, width: number) =>
    packed.from(packed.at(i32.mul(i32.divU(line, width), panelSize(width))));
  const outputStride = local(i32.mul(n, elementSize(stored)));

  /** Adds a tile to what earlier slabs stored, and applies the epilogue after the last slab. */
  const storeTile = (
    sums: Vec[][],
    output: Stream,
    row: Value,
    column: Value,
    rows: Value,
    columns: Value,
    done: Value,
    isLast: Value,
  ) => {
    const rowOf = (stream: Stream, r: Value | number, stride: Value) =>
      stream.from(advance(stream.at(column), i32.add(row, r), stride));
    const finishRow = (r: Value | number, values: Vec[], j: Value | number, lanes: Lanes) => {
      const out = rowOf(output, r, outputStride);
      const update = (change: (value: Vec, skip: number) => Vec) => {
        for (const [v, value] of values.entries()) value.set(change(value, v * LANES));
      };
      when(done, () => update((value, skip) => value.add(out.load(j, lanes, skip))));
      if (epilogue) {
        when(isLast, () => {
          const others = extras.map(({ stream, rowStride }) => rowOf(stream, r, rowStride));
          update(
            (value, skip) =>
              render(epilogue, { input: (i) => (i === 0 ? value : others[i - 1].load(j, lanes, skip)), scalars })[0],
          );
        });
      }
      for (const [v, value] of values.entries()) out.store(j, value, lanes, v * LANES);
    };
    when(
      i32.and(i32.geU(rows, TILE_ROWS), i32.geU(columns, tileColumns)),
      () => {
        for (const [r, values] of sums.entries()) finishRow(r, values, 0, undefined);
      },
      () => {
        for (const [i, sum] of sums.flat().entries()) spill.store(0, sum, undefined, i * LANES);
        forRange(0, least(rows, TILE_ROWS), 1, (r) =>
          forVectors(least(columns, tileColumns), (j, lanes) =>
            finishRow(r, [spill.load(advance(j, r, tileColumns))], j, lanes),
          ),
        );
      },
    );
  };

  const multiplyBlock = ([a, b, out]: Stream[], firstRow: Value, firstColumn: Value) => {
    const output = new Stream(stored, out.address);
    const rows = least(blockRows, i32.sub(m, firstRow));
    const columns = least(blockColumns, i32.sub(n, firstColumn));
    forRange(0, k, slab, (done) => {
      const depth = least(slab, i32.sub(k, done));
      const isLast = local(i32.eq(i32.add(done, depth), k));
      const startOf = (factor: Factor, matrix: Stream, line: Value) =>
        local(advance(advance(matrix.address, done, factor.depthStride), line, factor.lineStride));
      forRange(0, columns, STRIP, (j) =>
        packStrip(
          right,
          startOf(right, b, i32.add(firstColumn, j)),
          least(i32.sub(columns, j), STRIP),
          depth,
          panelAt(packedRight, j, tileColumns),
        ),
      );
      forRange(0, rows, STRIP, (strip) => {
        const row = local(i32.add(firstRow, strip));
        const height = least(i32.sub(rows, strip), STRIP);
        packStrip(left, startOf(left, a, row), height, depth, packedLeft);
        forRange(0, columns, tileColumns, (j) => {
          const panel = panelAt(packedRight, j, tileColumns);
          forRange(0, height, TILE_ROWS, (i) => {
            const sums = multiplyPanels(
              panelAt(packedLeft, i, TILE_ROWS),
              panel,
              depth,
              TILE_ROWS,
              tileColumns / LANES,
            );
            storeTile(
              sums,
              output,
              local(i32.add(row, i)),
              local(i32.add(firstColumn, j)),
              i32.sub(height, i),
              i32.sub(columns, j),
              done,
              isLast,
            );
          });
        });
      });
    });
  };

  const blocks = local(i32.mul(rowBlocks, columnBlocks));
  forRange(params.begin, params.end, 1, (task) => {
    const [matrix, block] = [local(i32.divU(task, blocks)), local(i32.remU(task, blocks))];
    const firstRow = local(i32.mul(i32.divU(block, columnBlocks), blockRows));
    const firstColumn = local(i32.mul(i32.remU(block, columnBlocks), blockColumns));
    batches.forRuns(bases, matrix, i32.add(matrix, 1), (streams) => multiplyBlock(streams, firstRow, firstColumn));
  });
}
