/** Running totals. Float sums are kept in float64, so their accuracy does not fall with their length. */
import type { ScalarType } from '@sconce/core/backend';
import type { Value } from '../assembler/function.js';
import { i32 } from '../assembler/instructions.js';
import { cast } from './convert.js';
import { forGroups, forRange, type Lanes, least } from './loops.js';
import { binary } from './render.js';
import { laneMask } from './stream.js';
import { LANES, Vec } from './vec.js';

/** `peak` is a float `max` that may pass over NaN, and is faster for it. */
export type FoldOp = 'sum' | 'prod' | 'max' | 'min' | 'peak';

/** Values that a fold combines at a time before it touches its total. */
export const GROUP = 4;

/** One way to combine values of one type. */
export class Fold {
  /** The type of the running total. */
  readonly type: ScalarType;
  private readonly op: FoldOp;

  constructor(op: FoldOp, values: ScalarType) {
    this.op = op;
    this.type = Fold.totalType(op, values);
  }

  static totalType(op: FoldOp, values: ScalarType): ScalarType {
    if (values === 'float32' && (op === 'sum' || op === 'prod')) return 'float64';
    return values === 'bool' ? 'int32' : values;
  }

  /** The value that changes nothing. */
  neutral(type = this.type): Vec {
    if (this.op === 'sum' || this.op === 'prod') return Vec.constant(type, this.op === 'sum' ? 0 : 1);
    const highest = type === 'int64' ? 2n ** 63n - 1n : type === 'int32' ? 2n ** 31n - 1n : undefined;
    if (this.op === 'min') return Vec.constant(type, highest ?? Infinity);
    return Vec.constant(type, highest ? ~highest : -Infinity);
  }

  readonly combine = (a: Vec, b: Vec): Vec => {
    const { op } = this;
    return op === 'peak' ? a.atLeast(b) : binary(op === 'sum' ? 'add' : op === 'prod' ? 'mul' : op, a, b);
  };

  /** `total` with one value, or a group of four, combined into it. Four floats are summed before they are widened. */
  absorb(total: Vec, values: readonly Vec[]): Vec {
    const [a, b, c, d] = this.op === 'sum' ? values : values.map((value) => cast(value, this.type));
    return this.combine(total, cast(d ? this.combine(this.combine(a, b), this.combine(c, d)) : a, this.type));
  }

  /** Adds a run of `count` elements to the lanes of the variable `total`. `load` gives elements `i + skip` and on. */
  absorbRun(total: Vec, count: Value, load: (i: Value, lanes: Lanes, skip: number) => Vec): void {
    forGroups(
      count,
      GROUP * LANES,
      (i) =>
        total.set(
          this.absorb(
            total,
            [0, 1, 2, 3].map((k) => load(i, undefined, k * LANES)),
          ),
        ),
      (first) =>
        forRange(first, count, LANES, (i) => {
          const lanes = least(i32.sub(count, i), LANES);
          total.set(this.absorb(total, [laneMask(lanes).select(cast(load(i, lanes, 0), this.type), this.neutral())]));
        }),
    );
  }
}
