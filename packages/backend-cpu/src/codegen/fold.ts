/**
 * Running totals. The accuracy of a float sum does not fall with its length: float32 adds up in float64, and float64
 * carries its rounding error along.
 */
import type { ScalarType } from '@sconce/core/backend';
import type { Value } from '../assembler/function.js';
import { i32 } from '../assembler/instructions.js';
import { cast } from './convert.js';
import { forGroups, forRange, type Lanes, least } from './loops.js';
import { binary } from './render.js';
import { laneMask } from './stream.js';
import { LANES, Vec } from './vec.js';

/** `peak` and `trough` are a float `max` and `min` that may pass over NaN, and are faster for it. */
export type FoldOp = 'sum' | 'prod' | 'max' | 'min' | 'peak' | 'trough';

/** Values that a total combines at a time before it touches its state. */
export const GROUP = 4;

/** The type that a total of `values` is kept in. */
export function totalType(op: FoldOp, values: ScalarType): ScalarType {
  if (values === 'float32' && (op === 'sum' || op === 'prod')) return 'float64';
  return values === 'bool' ? 'int32' : values;
}

function neutral(op: FoldOp, type: ScalarType): Vec {
  if (op === 'sum' || op === 'prod') return Vec.constant(type, op === 'sum' ? 0 : 1);
  const highest = type === 'int64' ? 2n ** 63n - 1n : type === 'int32' ? 2n ** 31n - 1n : undefined;
  if (op === 'min' || op === 'trough') return Vec.constant(type, highest ?? Infinity);
  return Vec.constant(type, highest ? ~highest : -Infinity);
}

/** Four running totals, one in each lane. */
export class Total {
  /** Variables: the total, and for a float64 sum what rounding has taken from it. */
  readonly state: readonly Vec[];
  private readonly op: FoldOp;
  private readonly empty: Vec;

  /** Starts empty, here. */
  constructor(op: FoldOp, values: ScalarType) {
    this.op = op;
    this.empty = neutral(op, totalType(op, values));
    this.state = Array.from({ length: op === 'sum' && values === 'float64' ? 2 : 1 }, () => this.empty.variable());
  }

  private readonly combine = (a: Vec, b: Vec): Vec => {
    const { op } = this;
    if (op === 'peak' || op === 'trough') return op === 'peak' ? a.atLeast(b) : a.atMost(b);
    return binary(op === 'sum' ? 'add' : op === 'prod' ? 'mul' : op, a, b);
  };

  /** Takes in one value, or a group of four. Four floats are summed before they are widened. */
  absorb(values: readonly Vec[]): void {
    const [total, lost] = this.state;
    const [a, b, c, d] = this.op === 'sum' ? values : values.map((value) => cast(value, total.type));
    const value = cast(d ? this.combine(this.combine(a, b), this.combine(c, d)) : a, total.type);
    const next = this.combine(total, value);
    if (lost) {
      const taken = next.sub(total);
      lost.set(lost.add(total.sub(next.sub(taken)).add(value.sub(taken))));
    }
    total.set(next);
  }

  /** Takes in a run of `count` elements. `load` gives elements `i + skip` and on. */
  absorbRun(count: Value, load: (i: Value, lanes: Lanes, skip: number) => Vec): void {
    forGroups(
      count,
      GROUP * LANES,
      (i) => this.absorb([0, 1, 2, 3].map((k) => load(i, undefined, k * LANES))),
      (first) =>
        forRange(first, count, LANES, (i) => {
          const lanes = least(i32.sub(count, i), LANES);
          this.absorb([laneMask(lanes).select(cast(load(i, lanes, 0), this.empty.type), this.empty)]);
        }),
    );
  }

  /** The total of each lane. */
  get each(): Vec {
    const [total, lost] = this.state;
    // An infinite total has a NaN for its error.
    return lost ? total.add(lost.eq(lost).select(lost, 0)) : total;
  }

  /** The total of all lanes, in every lane. */
  get all(): Vec {
    return this.each.across(this.combine);
  }
}
