/** Descriptions of input tensors. Their elements are drawn from a seed, so none is stored. */
import { type DType, elementSize, isFloating, type Shape } from '@sconce/core/backend';
import { formatNumber } from './program.js';
import type { Random } from './random.js';

/** One element, before it is rounded to its dtype. */
export type Element = number | bigint;

/** One input of a case. */
export interface Input {
  readonly shape: Shape;
  /** Without it, the input takes each of the case's dtypes in turn. */
  readonly dtype?: DType;
  /** What the elements are, for titles. It is empty for those of `any`. */
  readonly label: string;
  /** `'smooth'` floats have no ties and sit on no kink. Only a `'listed'` input cannot change its shape. */
  readonly kind: 'smooth' | 'discrete' | 'listed';
  /** Set if no gradient is asked for. */
  readonly constant?: boolean;
  draw(random: Random, index: number, dtype: DType): Element;
}

function whole(random: Random, low: number, high: number, dtype: DType): number {
  if (dtype === 'bool') return random.integer(low > 0 ? 1 : 0, 1);
  return random.integer(Math.ceil(dtype === 'uint8' ? Math.max(low, 0) : low), Math.floor(high));
}

/** Floats in `[low, high)`, or the whole numbers in that range. */
export function between(low: number, high: number, ...shape: number[]): Input {
  const draw: Input['draw'] = (random, _, dtype) =>
    isFloating(dtype) ? random.between(low, high) : whole(random, low, high, dtype);
  return { shape, label: `in ${low}..${high}`, kind: 'smooth', draw };
}

/** Floats in `[-2, 2)`, or integers in `[-9, 9]`. */
export function any(...shape: number[]): Input {
  const draw: Input['draw'] = (random, _, dtype) =>
    isFloating(dtype) ? random.between(-2, 2) : whole(random, -9, 9, dtype);
  return { shape, label: '', kind: 'smooth', draw };
}

/** Values away from zero, of either sign. */
export function nonzero(...shape: number[]): Input {
  const { draw } = between(0.5, 4);
  const sign = (random: Random, dtype: DType) => (dtype !== 'uint8' && dtype !== 'bool' && random.flag() ? -1 : 1);
  return {
    shape,
    label: 'non-zero',
    kind: 'smooth',
    draw: (r, i, dtype) => sign(r, dtype) * Number(draw(r, i, dtype)),
  };
}

/** Whole numbers in `[-2, 2]`, so that many are equal. */
export function tied(...shape: number[]): Input {
  return { shape, label: 'with ties', kind: 'discrete', draw: (random, _, dtype) => whole(random, -2, 2, dtype) };
}

/** int64 values in `[0, bound)`. */
export function indices(bound: number, ...shape: number[]): Input {
  return { shape, dtype: 'int64', label: `below ${bound}`, kind: 'discrete', draw: (r) => r.integer(0, bound - 1) };
}

/** Random bools. */
export function mask(...shape: number[]): Input {
  return { shape, dtype: 'bool', label: '', kind: 'discrete', draw: (random) => random.integer(0, 1) };
}

/** Elements that `draw` computes. */
export function computed(label: string, shape: Shape, draw: Input['draw']): Input {
  return { shape, label, kind: 'listed', draw };
}

type Nested = Element | readonly Nested[];

/** The given elements, as a number or nested arrays. */
export function listed(data: Nested, shape?: Shape): Input {
  const flat = ([data] as unknown[]).flat(Infinity) as Element[];
  const sizes: number[] = [];
  for (let level = data; Array.isArray(level); level = level[0]) sizes.push(level.length);
  const label = `= ${flat.slice(0, 8).map(formatNumber).join(' ')}${flat.length > 8 ? ' …' : ''}`;
  return computed(label, shape ?? sizes, (_, index) => flat[index]);
}

/** The given int64 elements. */
export const longs = (data: Nested, shape?: Shape): Input => typed('int64', listed(data, shape));

/** `input` in one dtype, whatever the case's is. */
export const typed = (dtype: DType, input: Input): Input => ({ ...input, dtype });

/** `input` with no gradient. */
export const constant = (input: Input): Input => ({ ...input, constant: true });

/** The smallest subnormal, the largest finite value and the gap above 1 of each float dtype. */
export const FLOAT_LIMITS: Partial<Record<DType, { tiny: number; max: number; epsilon: number }>> = {
  float16: { tiny: 1 / 16777216, max: 65504, epsilon: 1 / 1024 },
  bfloat16: { tiny: 9.183549615799121e-41, max: 3.3895313892515355e38, epsilon: 1 / 128 },
  float32: { tiny: 1.401298464324817e-45, max: 3.4028234663852886e38, epsilon: 1 / 8388608 },
  float64: { tiny: Number.MIN_VALUE, max: Number.MAX_VALUE, epsilon: Number.EPSILON },
};

function edgeValues(dtype: DType): Element[] {
  const limits = FLOAT_LIMITS[dtype];
  if (limits) return [0, -0, 1, -1, 0.5, -2.5, 3, limits.tiny, -limits.max, Infinity, -Infinity, Number.NaN];
  if (dtype === 'bool') return [0, 1];
  if (dtype === 'uint8') return [0, 1, 2, 3, 7, 16, 100, 127, 128, 129, 254, 255];
  const bits = BigInt(8 * elementSize(dtype));
  const [top, root] = [1n << (bits - 1n), 1n << (bits / 2n)];
  // For int64 the last two lie beyond 2^53, and differ only in a bit that a float64 drops.
  return [0n, 1n, -1n, 2n, -7n, root - 1n, root, -root - 1n, top - 1n, 1n - top, top / 8n, top / 8n + 1n];
}

/** Twelve values at the edges of the dtype: zeros, limits and non-finite ones. `shape` repeats them. */
export function edges(...shape: number[]): Input {
  return computed('edges', shape, (_, index, dtype) => {
    const values = edgeValues(dtype);
    return values[index % values.length];
  });
}
