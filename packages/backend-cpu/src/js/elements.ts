/** Strided access to typed arrays, for the plain JS primitives. */
import {
  coalesce,
  type DType,
  halfCodecs,
  isHalf,
  type Layout,
  type StorageArray,
  type View,
} from '@sconce/core/backend';

/** A view whose buffer is the typed array itself. */
export type ArrayView = View<StorageArray>;

/** A typed array of either numbers or bigints. Its users keep the two apart by dtype. */
export type Elements = Record<number, number>;

/** Reads and writes the elements of a view as values, which the 16-bit floats are not stored as. */
export function accessors({ buffer, dtype }: ArrayView) {
  const data = buffer as Elements;
  if (!isHalf(dtype)) {
    return {
      load: (at: number) => data[at],
      store: (at: number, value: number) => {
        data[at] = value;
      },
    };
  }
  const { encode, decode } = halfCodecs[dtype];
  return {
    load: (at: number) => decode(data[at]),
    store: (at: number, value: number) => {
      data[at] = encode(value);
    },
  };
}

/** A whole number as the kind of JS value that `dtype` is read as. */
export function literal(value: number, dtype: DType): number {
  return (dtype === 'int64' ? BigInt(value) : value) as number;
}

/**
 * Calls `visit` for each run of evenly spaced elements in dims `from` to `to` of same-shaped operands, in row-major
 * order. It gets each operand's first position and step, and the length of the run.
 */
export function forEachRun(
  operands: readonly Layout[],
  visit: (starts: readonly number[], steps: readonly number[], length: number) => void,
  from = 0,
  to = operands[0].shape.length,
): void {
  const { sizes, strides } = coalesce(
    operands[0].shape,
    operands.map((operand) => operand.strides),
    from,
    to,
  );
  const steps = strides.map((operand) => operand[0]);
  const starts = operands.map((operand) => operand.offset);
  const counters = sizes.map(() => 0);
  for (let d = 0; d < sizes.length; ) {
    visit(starts, steps, sizes[0]);
    for (d = 1; d < sizes.length; d++) {
      const wraps = ++counters[d] === sizes[d];
      for (let i = 0; i < starts.length; i++) starts[i] += strides[i][d] * (wraps ? 1 - sizes[d] : 1);
      if (!wraps) break;
      counters[d] = 0;
    }
  }
}

/** Calls `visit` for each element of the first `rank` dims, with its position in each operand and its own number. */
export function forEachElement(
  operands: readonly Layout[],
  rank: number,
  visit: (at: readonly number[], count: number) => void,
): void {
  const at = operands.map(() => 0);
  let count = 0;
  forEachRun(
    operands,
    (starts, steps, length) => {
      for (let j = 0; j < length; j++) {
        for (let i = 0; i < at.length; i++) at[i] = starts[i] + j * steps[i];
        visit(at, count++);
      }
    },
    0,
    rank,
  );
}
