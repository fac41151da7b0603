/**
 * The kernel for contractions with several columns. A task packs its columns of `b` for a slab of the depth at a time.
 * It reads `a` in place, one number at a time, so the windows cost nothing whatever their stride or dilation. A tile's
 * vectors run along the columns and the output's along the rows, so a tile is transposed as it is stored.
 */
import { computeType, type DType, elementSize } from '@sconce/core/backend';
import { local, type Value, when } from '../../assembler/function.js';
import { i32, v128 } from '../../assembler/instructions.js';
import type { Params } from '../../codegen/kernel.js';
import { advance, forRange, increment, least } from '../../codegen/loops.js';
import { loadLanes, Stream, storeLanes } from '../../codegen/stream.js';
import { accumulateTile, TILE_ROWS, type Tile, tileWidth, transpose } from '../../codegen/tile.js';
import { LANES, Vec } from '../../codegen/vec.js';
import { type Runtime, scratchAddress } from '../../runtime.js';
import { planBlocks } from '../blocks.js';
import { STRIP } from '../matmul-kernel.js';
import {
  ALL_OPERANDS,
  type Contraction,
  holdOperands,
  nestOf,
  Offsets,
  placeTables,
  pushOffsets,
  sizeOf,
} from './contraction.js';

/** The most rows and columns in a task, and the most depth in a slab. */
const [HEIGHT, WIDTH, DEPTH] = [2048, 128, 512];

const FOUR = [0, 1, 2, 3];

function generate(params: Params, dtype: DType): void {
  const type = computeType(dtype);
  const [size, width] = [elementSize(dtype), tileWidth(type)];
  const bases = params.ints(4);
  const [m, n, k, blockRows, blockColumns, rowBlocks, columnBlocks, slab, parts, partDepth, partStride] =
    params.ints(11);
  const [bStride, outStride, biasStride] = params.ints(3);
  const batches = new Offsets(params, dtype, ALL_OPERANDS);
  const rowOffsets = new Offsets(params, dtype, ['a', 'out']);
  const depthOffsets = new Offsets(params, dtype, ['a', 'b']);

  const [[rowA, rowOut, depthA, depthB], rest] = placeTables(scratchAddress(params), [HEIGHT, HEIGHT, DEPTH, DEPTH]);
  const initial = new Stream(dtype, rest);
  const panelOf = (j: Value) => advance(initial.at(WIDTH), i32.divU(j, width), (DEPTH * width + STRIP) * size);

  /** Columns past the last repeat it. */
  const fourColumns = (base: Value, stride: Value, j: Value, columns: Value) =>
    FOUR.map((lane) => local(advance(base, least(i32.add(j, lane), i32.sub(columns, 1)), stride)));

  const pack = (b: Value, j: Value, columns: Value, depth: Value) => {
    const starts = fourColumns(b, bStride, j, columns);
    const panel = initial.from(advance(panelOf(j), i32.remU(j, width), size));
    forRange(0, depth, LANES, (d) => {
      const at = (step: number) => starts.map((start) => i32.add(start, depthB.get(d, step)));
      const put = (steps: Vec[]) => {
        for (const [step, values] of steps.entries()) panel.store(i32.mul(d, width), values, undefined, step * width);
      };
      when(
        depthB.adjacent(d, size),
        () => put(transpose(at(0).map((address) => new Stream(dtype, address).load(0)))),
        () => put(FOUR.map((step) => loadLanes(dtype, at(step)))),
      );
    });
  };

  const multiply = (a: Value, i: Value, j: Value, depth: Value): Tile => {
    const start = Array.from({ length: width / LANES }, (_, v) => initial.load(j, undefined, v * LANES));
    const sums = FOUR.map(() => start.map((values) => values.variable()));
    const rows = FOUR.map((r) => local(i32.add(a, rowA.get(i, r))));
    const entry = local(depthA.address);
    accumulateTile(sums, panelOf(j), depth, (use) => {
      const offset = local(i32.load(entry));
      use((r) => v128.loadSplat(size, i32.add(rows[r], offset)));
      increment(entry, 4);
    });
    return sums;
  };

  /** Rows past the last repeat it, so they store the same values to the same place. */
  const store = (sums: Tile, out: Value, i: Value, columns: Value, adds: Value) => {
    const values = sums[0].flatMap((_, v) => transpose(sums.map((row) => row[v])));
    const eachColumn = (read: (at: Value) => Vec, write: (at: Value, value: Vec) => void) => {
      for (const [c, value] of values.entries()) {
        when(i32.gtU(columns, c), () => {
          const at = local(advance(out, c, outStride));
          when(adds, () => value.set(value.add(read(at))));
          write(at, value);
        });
      }
    };
    const offsets = FOUR.map((r) => local(rowOut.get(i, r)));
    const run = (at: Value) => new Stream(dtype, i32.add(at, offsets[0]));
    const apart = (at: Value) => offsets.map((offset) => i32.add(at, offset));
    when(
      rowOut.adjacent(i, size),
      () =>
        eachColumn(
          (at) => run(at).load(0),
          (at, value) => run(at).store(0, value),
        ),
      () =>
        eachColumn(
          (at) => loadLanes(dtype, apart(at)),
          (at, value) => storeLanes(dtype, apart(at), value),
        ),
    );
  };

  forRange(params.begin, params.end, 1, (task) => {
    const left = local(task);
    const [columnBlock, rowBlock, part] = [columnBlocks, rowBlocks, parts].map((count) => {
      const digit = local(i32.remU(left, count));
      left.set(i32.divU(left, count));
      return digit;
    });
    const [firstRow, firstColumn] = [local(i32.mul(rowBlock, blockRows)), local(i32.mul(columnBlock, blockColumns))];
    const [rows, columns] = [least(blockRows, i32.sub(m, firstRow)), least(blockColumns, i32.sub(n, firstColumn))];
    const [a, ...others] = batches.locate(bases, left);
    const [b, whole, bias] = [bStride, outStride, biasStride].map((stride, o) =>
      local(advance(others[o], firstColumn, stride)),
    );
    const out = local(advance(whole, part, partStride));
    const begin = local(i32.mul(part, partDepth));
    const end = least(k, i32.add(begin, partDepth));
    rowOffsets.fill([rowA, rowOut], firstRow, rows);

    forRange(begin, end, slab, (done) => {
      const depth = least(slab, i32.sub(end, done));
      depthOffsets.fill([depthA, depthB], done, depth);
      forRange(0, i32.and(i32.add(columns, width - 1), -width), LANES, (j) => {
        pack(b, j, columns, depth);
        when(
          i32.and(i32.eqz(done), i32.ne(bases[3], 0)),
          () => initial.store(j, loadLanes(dtype, fourColumns(bias, biasStride, j, columns))),
          () => initial.store(j, Vec.constant(type, 0)),
        );
      });
      const adds = local(i32.ne(done, begin));
      forRange(0, rows, STRIP, (strip) =>
        forRange(0, columns, width, (j) =>
          forRange(strip, least(i32.add(strip, STRIP), rows), TILE_ROWS, (i) =>
            store(multiply(a, i, j, depth), local(advance(out, j, outStride)), i, local(i32.sub(columns, j)), adds),
          ),
        ),
      );
    });
  });
}

/** How the depth is split. Part `p` sums `depth` steps into an output that is `p * stride` elements further on. */
export interface Parts {
  readonly depth: number;
  readonly stride: number;
}

export function contractTiled(runtime: Runtime, job: Contraction, split?: Parts): void {
  const { column, out } = job;
  const { dtype } = out;
  const size = elementSize(dtype);
  const [m, n, k] = [sizeOf(job.rows), column.size, sizeOf(job.depth)];
  const depth = split?.depth ?? k;
  const parts = Math.ceil(k / depth);
  const matrices = sizeOf(job.batch) * parts;
  const { rows, columns, down, across, work } = planBlocks(runtime, dtype, matrices, [m, n, depth], [HEIGHT, WIDTH]);
  const slab = Math.ceil(depth / Math.ceil(depth / DEPTH) / LANES) * LANES;

  const kernel = runtime.kernel(generate, dtype, (params) => generate(params, dtype));
  const args = holdOperands(runtime, job);
  args.push(m, n, k, rows, columns, down, across, slab, parts, depth);
  for (const stride of [split?.stride, column.b, column.out, column.bias]) args.push((stride ?? 0) * size);
  pushOffsets(args, nestOf(job.batch, ALL_OPERANDS));
  pushOffsets(args, nestOf(job.rows, ['a', 'out']));
  pushOffsets(args, nestOf(job.depth, ['a', 'b']));
  runtime.launch(kernel, args, matrices * down * across, work);
}
