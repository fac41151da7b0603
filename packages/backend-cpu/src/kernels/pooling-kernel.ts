/**
 * The kernels of pooling. Tables say where the windows are, so one kernel serves sliding, adaptive and fractional ones.
 *
 * A vector holds four neighbouring outputs of a row. Where their windows are whole and evenly spaced, which the table
 * marks as regular, each tap is a vector load. Elsewhere each lane loads from an address of its own.
 */
import { computeType, type DType, elementSize, type LoopNest } from '@sconce/core/backend';
import { local, type Value, when } from '../assembler/function.js';
import { i32, v128 } from '../assembler/instructions.js';
import { cast } from '../codegen/convert.js';
import type { Params } from '../codegen/kernel.js';
import { advance, forRange, forVectors, type Lanes } from '../codegen/loops.js';
import { Nest } from '../codegen/nest.js';
import { loadLanes, Stream, spacingOf } from '../codegen/stream.js';
import { LANES, Vec } from '../codegen/vec.js';

/** The int32s that the table has for an output of an outer dim: its start, count and divisor. */
export const OUTER_ENTRY = 3;
/** For four outputs of a row: where their starts, counts and divisors are, their largest count, and if it is regular. */
export const GROUP = { starts: 0, counts: 4, divisors: 8, width: 12, regular: 13, size: 16 };

/** What decides a pooling kernel's code. */
export interface PoolPlan {
  /** `argmax` also gives indices. */
  readonly mode: 'mean' | 'max' | 'argmax';
  readonly from: DType;
  readonly to: DType;
  /** The distance between regular windows, where 3 stands for any larger one. */
  readonly step: number;
  /** The taps in a row of a regular window if they are unrolled, and otherwise 0. */
  readonly unrolled: number;
  /** The pooled dims before the last. */
  readonly outer: number;
  /** Over the rows of the output, in bytes: the input's plane, the output, the indices, and each dim's table. */
  readonly rows: LoopNest;
}

/** Folds taps, given with their distance from the window's first. A mask tells which lanes have not run out of taps. */
interface Folder {
  row(taps: (take: (value: Vec, offset: () => Vec, live?: () => Vec) => void) => void): void;
}

function evenLanes(a: Vec, b: Vec): Vec {
  if (a.parts.length === 1) return Vec.of(a.type, [v128.shuffle(4, a.parts[0], b.parts[0], [0, 2, 4, 6])]);
  return Vec.of(
    a.type,
    [a, b].map(({ parts }) => v128.shuffle(8, parts[0], parts[1], [0, 2])),
  );
}

/** Offsets only grow, so the largest that ever won is the winner's. A lane that has run out repeats its last tap. */
const maximum = (best: Vec, place: Vec | undefined): Folder => ({
  row: (taps) =>
    taps((value, offset) => {
      const unordered = value.ne(value);
      place?.set(place.op('max', best.lt(value).or(unordered).select(offset(), 0)));
      best.set(best.atLeast(value).or(unordered));
    }),
});

/** Each row has a sum of its own, which keeps a large window accurate. */
const total = (sum: Vec): Folder => ({
  row(taps) {
    const part = sum.like(0).variable();
    taps((value, _offset, live) => part.set(part.add(live ? live().select(value, 0) : value)));
    sum.set(sum.add(part));
  },
});

export function generatePool(params: Params, { mode, from, to, step, unrolled, outer, rows }: PoolPlan): void {
  const [type, size] = [computeType(from), elementSize(from)];
  const bases = params.ints(4 + outer);
  const [length, gap, stepBytes] = params.ints(3);
  /** For each outer dim, in elements: the distance between inputs, and between taps. */
  const pitches = Array.from({ length: outer }, () => params.ints(2));
  const nest = new Nest(params, rows, Array<DType>(bases.length).fill('uint8'));
  const splat = (value: Value) => Vec.splat('int32', value);

  const regularTap = (address: Value) => {
    if (step !== 2) return new Stream(from, address, spacingOf(step), stepBytes).load(0);
    const adjacent = new Stream(from, address);
    return evenLanes(adjacent.load(0), adjacent.load(0, undefined, LANES));
  };

  const poolRow = ([plane, output, indices, groups, ...entries]: Value[]) => {
    const [starts, counts, divisors] = [0, 1, 2].map((k) => entries.map((entry) => local(i32.load(entry, 4 * k))));
    const corner = local(starts.reduce<Value>((sum, start, d) => advance(sum, start, pitches[d][0]), i32.const(0)));
    const origin = local(advance(plane, corner, size));
    const shared = mode === 'mean' && splat(divisors.reduce<Value>((a, b) => i32.mul(a, b), i32.const(1)));
    const forRows = (visit: (offset: Value) => void, d = 0, offset: Value = i32.const(0)): void =>
      d === outer
        ? visit(offset)
        : forRange(0, counts[d], 1, (t) => forRows(visit, d + 1, local(advance(offset, t, pitches[d][1]))));

    forVectors(length, (o: Value, lanes: Lanes) => {
      const group = local(advance(groups, o, (4 * GROUP.size) / LANES));
      const column = (at: number) => new Stream('int32', group).load(0, undefined, at);
      const width = local(i32.load(group, 4 * GROUP.width));
      const result = Vec.constant(type, mode === 'mean' ? 0 : -Infinity).variable();
      const place = mode === 'argmax' ? Vec.constant('int32', 0).variable() : undefined;
      const folder = mode === 'mean' ? total(result) : maximum(result, place);

      const regular = () => {
        const first = local(advance(origin, i32.load(group, 4 * GROUP.starts), size));
        forRows((row) =>
          folder.row((take) => {
            const tap = (t: Value | number) => {
              const offset = local(advance(row, t, gap));
              take(regularTap(local(advance(first, offset, size))), () => splat(offset));
            };
            if (unrolled === 0) forRange(0, width, 1, tap);
            for (let t = 0; t < unrolled; t++) tap(t);
          }),
        );
      };
      const irregular = () => {
        const [taps, firsts] = [column(GROUP.counts), column(GROUP.starts)];
        const reach = taps.sub(1).op('max', 0).mul(splat(gap));
        const addresses = firsts.shift('shl', Math.log2(size)).add(splat(origin));
        forRows((row) =>
          folder.row((take) =>
            forRange(0, width, 1, (t) => {
              const offsets = splat(i32.mul(t, gap)).op('min', reach).add(splat(row));
              const at = offsets.shift('shl', Math.log2(size)).add(addresses);
              const value = loadLanes(from, [at.lane(0), at.lane(1), at.lane(2), at.lane(3)]);
              take(
                value,
                () => offsets,
                () => splat(t).lt(taps),
              );
            }),
          ),
        );
      };
      when(i32.load(group, 4 * GROUP.regular), regular, irregular);

      const pooled = shared ? result.div(cast(column(GROUP.divisors).mul(shared), type)) : result;
      new Stream(to, output).store(o, pooled, lanes);
      if (place)
        new Stream('int64', indices).store(o, cast(place.add(column(GROUP.starts)).add(splat(corner)), 'int64'), lanes);
    });
  };

  nest.forRuns(bases, params.begin, params.end, (streams, count) =>
    forRange(0, count, 1, (j) => poolRow(streams.map((stream) => local(stream.at(j))))),
  );
}

/** Each item clears one plane of the input's gradient, and adds that plane's `grad` to it while it is in cache. */
export function generateMaxPoolBackward(params: Params, dtype: DType): void {
  const size = elementSize(dtype);
  const [grads, indices, outputs, pooled, length] = params.ints(5);
  forRange(params.begin, params.end, 1, (plane) => {
    const output = new Stream(dtype, local(advance(outputs, i32.mul(plane, length), size)));
    forVectors(length, (i, lanes) => output.store(i, Vec.constant(computeType(dtype), 0), lanes));
    const first = local(i32.mul(plane, pooled));
    forRange(first, i32.add(first, pooled), 1, (i) => {
      const winner = new Stream(dtype, local(output.at(i32.load(advance(indices, i, 8)))), 0);
      winner.store(0, winner.load(0).add(new Stream(dtype, advance(grads, i, size), 0).load(0)), 1);
    });
  });
}
