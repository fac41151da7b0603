/**
 * What core asks of a backend. `B` is the backend's own handle on a block of memory, which core never looks into.
 *
 * Core has validated shapes, dtypes and devices before any call, and no step has an empty operand. A step's outputs do
 * not overlap its inputs, except that an output of `map` can be exactly one of its inputs.
 */
import type { Program, ScalarValue } from '../ir/program.js';
import type { DType, StorageArray } from '../tensor/dtype.js';
import type { Layout } from '../tensor/layout.js';
import type { Kernels } from './kernels.js';

/** Elements of a buffer, seen through a layout. It is only valid during the call that it is passed to. */
export interface View<B> extends Layout {
  readonly buffer: B;
  readonly dtype: DType;
}

/**
 * Builds the error for an index `value` that is out of range, given its row-major position in the index operand.
 *
 * A backend throws it from the call, before writing anything. One that cannot see values yet may defer it: every later
 * read that depends on the call's outputs then rejects with it.
 */
export type IndexFault = (value: number, position: number) => Error;

/** Computes `program` for every element. All operands have one shape, and a stride of 0 repeats an input. */
export interface MapStep<B> {
  readonly kind: 'map';
  readonly program: Program;
  readonly inputs: readonly View<B>[];
  readonly scalars: readonly ScalarValue[];
  readonly outputs: readonly View<B>[];
}

/** How a reduction combines elements. NaN wins in the last four, and the first of equal elements in the last two. */
export type ReduceOp = 'sum' | 'prod' | 'max' | 'min' | 'argmax' | 'argmin';

/**
 * Reduces the trailing dims of `input` that the contiguous `output` lacks. The dtypes are equal, except that `argmax`
 * and `argmin` reduce exactly one dim and give int64. Bools come only to `max` and `min`. A float sum must not lose
 * accuracy with its length, so add pairwise or in a wider type.
 */
export interface ReduceStep<B> {
  readonly kind: 'reduce';
  readonly op: ReduceOp;
  readonly input: View<B>;
  readonly output: View<B>;
}

/** Multiplies `[...batch, m, k]` by `[...batch, k, n]` into a contiguous `[...batch, m, n]`, in any one dtype but bool. */
export interface MatmulStep<B> {
  readonly kind: 'matmul';
  readonly a: View<B>;
  readonly b: View<B>;
  readonly output: View<B>;
}

/**
 * Sets `output[i][j] = source[index[i][j]][j]`, shown for `dim` 0. `index` is int32 or int64 and has the shape of the
 * contiguous `output`; `source` differs from them only in `dim`.
 */
export interface GatherStep<B> {
  readonly kind: 'gather';
  readonly source: View<B>;
  readonly dim: number;
  readonly index: View<B>;
  readonly output: View<B>;
  readonly fault: IndexFault;
}

/**
 * Sets or adds to `target[index[i][j]][j]` from `source[i][j]`, shown for `dim` 0. `index` is int32 or int64 and has the
 * shape of `source`; `target` differs from them only in `dim`. Colliding adds all count, and of colliding sets any one
 * wins. Bools are only set.
 */
export interface ScatterStep<B> {
  readonly kind: 'scatter';
  readonly op: 'set' | 'add';
  readonly target: View<B>;
  readonly dim: number;
  readonly index: View<B>;
  readonly source: View<B>;
  readonly fault: IndexFault;
}

/** Writes running sums or products along the last dim to a contiguous `output` of the same dtype, which is not bool. */
export interface ScanStep<B> {
  readonly kind: 'scan';
  readonly op: 'sum' | 'prod';
  readonly input: View<B>;
  readonly output: View<B>;
}

/** Sorts stably along the last dim, with NaN as the largest value. `indices` is contiguous and int64. */
export interface SortStep<B> {
  readonly kind: 'sort';
  readonly input: View<B>;
  readonly descending: boolean;
  readonly indices: View<B>;
}

/** One call of a primitive, as plain data. */
export type Step<B> =
  MapStep<B> | ReduceStep<B> | MatmulStep<B> | GatherStep<B> | ScatterStep<B> | ScanStep<B> | SortStep<B>;

/** A device that can hold tensors and compute on them. With only the required members, every op and module works. */
export interface Backend<B = unknown> {
  /** The device name that users see, such as `'cpu'`. */
  readonly name: string;
  /** The dtypes that tensors can have here. float32, int32, int64 and bool are required. */
  readonly dtypes: readonly DType[];
  /** Runs once, at registration. It rejects with the reason if the device cannot be used. */
  start?(): Promise<void>;

  /**
   * Makes a buffer of `length` elements, which may be 0, with any contents. Core calls `free` only on some buffers, so
   * the memory must also come back when the handle is garbage-collected.
   */
  allocate(dtype: DType, length: number): B;
  /** Takes back a buffer that core will not use again. Steps and reads already issued must still see it. */
  free(buffer: B): void;
  /** Fills a whole buffer with a copy of `data`. */
  write(buffer: B, data: StorageArray): void;
  /** Gives a copy of `length` elements from `offset` on, as they are at the time of the call. */
  read(buffer: B, offset: number, length: number): Promise<StorageArray>;
  /** The same as `read`, where the device can answer at once. It enables `item()` and value-dependent shapes. */
  readSync?(buffer: B, offset: number, length: number): StorageArray;

  map(step: MapStep<B>): void;
  reduce(step: ReduceStep<B>): void;
  matmul(step: MatmulStep<B>): void;
  gather(step: GatherStep<B>): void;
  scatter(step: ScatterStep<B>): void;
  scan(step: ScanStep<B>): void;
  sort(step: SortStep<B>): void;

  /** Runs steps in order. If present, it gets them in place of the seven functions above. */
  runPlan?(steps: readonly Step<B>[]): void;
  /** The backend's own kernels for fused ops, by ATen name. Core reads this once, after `start`. */
  readonly kernels?: Kernels<B>;
}
