/**
 * Resampling by core's taps, whatever the filter and direction. For each output row, the input rows that it weighs are
 * summed into one line, as vectors. The row is then gathered from that line, four outputs at a time.
 */
import {
  elementSize,
  isFloating,
  type Kernel,
  type Kernels,
  numel,
  type Taps,
  type UpsampleAttrs,
} from '@sconce/core/backend';
import { local, type Value, when } from '../../assembler/function.js';
import { i32 } from '../../assembler/instructions.js';
import type { Params } from '../../codegen/kernel.js';
import { advance, forRange, forVectors } from '../../codegen/loops.js';
import { loadLanes, Stream } from '../../codegen/stream.js';
import { LANES, Vec } from '../../codegen/vec.js';
import type { CpuBuffer } from '../../memory/arena.js';
import { addressOf, blank, type CpuView, type Runtime } from '../../runtime.js';
import { Workspace } from '../workspace.js';
import { dense, lastThree, locateRow, rowAt } from './rows.js';

type Float = 'float32' | 'float64';

/**
 * Packs taps for groups of `lanes` outputs. It starts with the byte offset of each group's records, and of their end. A
 * record has an index for each lane and then a weight for each. Indices count from 1, and a lane that has run out of
 * taps reads element 0, a zero, with a weight that keeps the sign of a zero sum.
 */
function pack({ starts, indices, weights }: Taps, lanes: number, type: Float): Int32Array {
  const size = elementSize(type);
  const tapCount = (o: number) => (o + 1 < starts.length ? starts[o + 1] - starts[o] : 0);
  const widths = new Int32Array(Math.ceil((starts.length - 1) / lanes)).fill(+(lanes > 1));
  for (let o = 0; o + 1 < starts.length; o++) {
    const group = Math.floor(o / lanes);
    widths[group] = Math.max(widths[group], tapCount(o));
  }
  let at = 4 * (widths.length + 1);
  const data = new DataView(new ArrayBuffer(at + widths.reduce((a, b) => a + b) * lanes * (4 + size)));
  data.setInt32(0, at, true);
  for (let group = 0; group < widths.length; group++) {
    for (let j = 0; j < widths[group]; j++, at += lanes * (4 + size)) {
      for (let lane = 0, o = group * lanes; lane < lanes; lane++, o++) {
        const isTap = j < tapCount(o);
        data.setInt32(at + 4 * lane, isTap ? (indices[starts[o] + j] + 1) * (lanes > 1 ? size : 1) : 0, true);
        const weight = isTap ? weights[starts[o] + j] : j > 0 ? -0 : 0;
        if (size === 8) data.setFloat64(at + 4 * lanes + 8 * lane, weight, true);
        else data.setFloat32(at + 4 * lanes + 4 * lane, weight, true);
      }
    }
    data.setInt32(4 * (group + 1), at, true);
  }
  return new Int32Array(data.buffer);
}

const packed = new WeakMap<Taps, Record<string, Int32Array>>();

function tableOf(taps: Taps, lanes: number, type: Float): Int32Array {
  const forms = packed.get(taps) ?? {};
  packed.set(taps, forms);
  forms[type + lanes] ??= pack(taps, lanes, type);
  return forms[type + lanes];
}

/** Calls `body` with the address of each record of one group of a table. */
function forRecords(table: Value, group: Value, bytes: number, body: (record: Value) => void): void {
  const bounds = local(advance(table, group, 4));
  forRange(i32.add(table, i32.load(bounds)), i32.add(table, i32.load(bounds, 4)), bytes, body);
}

function generate(params: Params, type: Float): void {
  const size = elementSize(type);
  const [input, output, lines, lineBytes] = params.ints(4);
  const [tables, from, to] = [params.ints(3), params.ints(3), params.ints(3)];
  const zero = Vec.constant(type, 0);
  const origin = new Stream(type, local(advance(lines, params.thread, lineBytes)));
  const line = origin.from(origin.at(1));
  origin.store(0, zero, 1);
  const forTaps = (d: number, o: Value, body: (index: Value, weight: Vec) => void) =>
    forRecords(tables[d], o, 4 + size, (record) =>
      body(i32.sub(i32.load(record), 1), new Stream(type, i32.add(record, 4), 0).load(0)),
    );
  // The line has room for a whole last vector.
  const setLine = (value: (i: Value) => Vec) => forRange(0, from[2], LANES, (i) => line.store(i, value(i)));

  forRange(params.begin, params.end, 1, (row) => {
    const [plane, z, y] = locateRow(row, to[0], to[1]);
    const started = local(i32.const(0));
    forTaps(0, z, (depth, outer) =>
      forTaps(1, y, (height, inner) => {
        const source = rowAt(type, input, advance(height, advance(depth, plane, from[0]), from[1]), from[2]);
        const weight = outer.mul(inner);
        when(
          started,
          () => setLine((i) => source.load(i).madd(weight, line.load(i))),
          () => setLine((i) => source.load(i).mul(weight)),
        );
        started.set(i32.const(1));
      }),
    );
    when(i32.eqz(started), () => setLine(() => zero));

    const target = rowAt(type, output, row, to[2]);
    forVectors(to[2], (i, lanes) => {
      const sum = Vec.constant(type, -0).variable();
      forRecords(tables[2], i32.divU(i, LANES), LANES * (4 + size), (record) => {
        const addresses = [0, 4, 8, 12].map((offset) => i32.add(origin.address, i32.load(record, offset)));
        sum.set(loadLanes(type, addresses).madd(new Stream(type, i32.add(record, 4 * LANES)).load(0), sum));
      });
      target.store(i, sum, lanes);
    });
  });
}

/** The taps of a dim that the image lacks. */
const SINGLE: Taps = { starts: Int32Array.of(0, 1), indices: Int32Array.of(0), weights: Float64Array.of(1) };

function launch(space: Workspace, input: CpuView, output: CpuView, attrs: UpsampleAttrs): void {
  const { runtime } = space;
  const { shape } = output;
  const type = output.dtype as Float;
  const kernel = runtime.kernel(generate, type, (params) => generate(params, type));
  const [from, to] = [lastThree(input.shape.slice(2), 1), lastThree(shape.slice(2), 1)];
  const taps = lastThree(
    attrs.to.map((_, d) => attrs.taps(d)),
    SINGLE,
  );
  const tables = taps.map((table, d) => tableOf(table, d === 2 ? LANES : 1, type));
  // The scratch holds a line for each thread, a cache line apart, and then the tables.
  const lineWords = ((from[2] + 1 + LANES) * elementSize(type)) / 4 + 16;
  const scratch = space.own(
    blank('int32', [tables.reduce((sum, { length }) => sum + length, runtime.threads * lineWords)]),
  );
  runtime.arena.hold([input, output, scratch]);
  const args = [addressOf(input), addressOf(output), addressOf(scratch), 4 * lineWords];
  let word = addressOf(scratch) / 4 + runtime.threads * lineWords;
  for (const table of tables) {
    (runtime.arena.array('int32') as Int32Array).set(table, word);
    args.push(4 * word);
    word += table.length;
  }
  const rows = numel(shape) / to[2];
  const summed = shape[0] * shape[1] * taps[0].indices.length * taps[1].indices.length;
  runtime.launch(
    kernel,
    [...args, ...from, ...to],
    rows,
    summed * (5 + 0.1 * from[2]) + rows * 0.25 * tables[2].length,
  );
}

export function upsampleKernels(runtime: Runtime): Kernels<CpuBuffer> {
  const resample: Kernel<CpuBuffer, 'upsample'> = ([input], attrs, specs) => {
    if (!isFloating(input.dtype)) return undefined;
    return Workspace.run(runtime, specs, (space, [output]) => launch(space, dense(space, input), output, attrs));
  };
  return { upsample: resample, upsample_backward: resample };
}
