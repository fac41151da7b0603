/**
 * The truncated normal distribution. Rejection sampling is exact however far out the interval is, but takes a varying
 * number of draws, so it runs on the host and the result is uploaded.
 */
import { checkNumber, checkOptions } from '../../arguments.js';
import { checkWritable } from '../../autograd/writes.js';
import { ArgumentError } from '../../errors.js';
import { drawKey, keyedWord } from '../../ir/keyed-hash.js';
import { checkFloating } from '../../ops/nn/floats.js';
import { findGenerator, type Generator, type RandomOptions } from '../../ops/random/generator.js';
import { upload } from '../../tensor/allocate.js';
import type { Tensor } from '../../tensor/tensor.js';
import { fill } from './write.js';

/** Options of {@link truncNormal_}. */
export interface TruncNormalOptions extends RandomOptions {
  /** The mean before truncation. Defaults to 0. */
  mean?: number;
  /** The standard deviation before truncation. Defaults to 1. */
  std?: number;
  /** The least value, which is not counted in deviations. Defaults to -2. */
  a?: number;
  /** The greatest value. Defaults to 2. */
  b?: number;
}

const DRAWS_PER_KEY = 2 ** 20;

/** A source of numbers in `(0, 1)`. */
function uniforms(generator: Generator): () => number {
  let [key, position] = [drawKey(generator), 0];
  return () => {
    if (position === DRAWS_PER_KEY) [key, position] = [drawKey(generator), 0];
    return ((keyedWord(position++, key[0], key[1]) >>> 0) + 0.5) / 2 ** 32;
  };
}

/**
 * Proposes a standard normal value in `[low, high]`, or gives NaN, at most about half the time. The interval lies more
 * above 0 than below. The proposals are Robert's (1995): exponential in a tail, and else uniform or normal.
 */
function proposal(low: number, high: number, next: () => number): () => number {
  const accept = (z: number, distance: number) => (next() < Math.exp(-0.5 * distance * distance) ? z : Number.NaN);
  if (low >= 0) {
    const rate = low + 2 / (low + Math.hypot(low, 2));
    const mass = Math.expm1(-rate * (high - low));
    return () => {
      const z = low - Math.log1p(next() * mass) / rate;
      return accept(z, z - rate);
    };
  }
  if (high - low < Math.sqrt(2 * Math.PI)) {
    return () => {
      const z = low + next() * (high - low);
      return accept(z, z);
    };
  }
  return () => {
    const z = Math.sqrt(-2 * Math.log(next())) * Math.cos(2 * Math.PI * next());
    return z >= low && z <= high ? z : Number.NaN;
  };
}

/** Draws from a normal distribution that is cut to `[a, b]`. Throws unless `std` is positive and `a` is at most `b`. */
export function truncNormal_(tensor: Tensor, options?: TruncNormalOptions): Tensor {
  const caller = 'truncNormal_';
  const given = checkOptions(caller, options, ['mean', 'std', 'a', 'b', 'generator']);
  const { mean = 0, std = 1, a = -2, b = 2 } = given;
  for (const [name, value] of Object.entries({ mean, std, a, b })) checkNumber(caller, name, value);
  const { dtype, shape, storage } = checkFloating(caller, 'the input', tensor);
  checkWritable(caller, tensor, false);
  const [from, to] = [(a - mean) / std, (b - mean) / std];
  if (
    !(std > 0 && a <= b && from < Number.MAX_VALUE / 4 && to > -Number.MAX_VALUE / 4 && Number.isFinite(mean + std))
  ) {
    throw new ArgumentError(`${caller}: a normal with mean ${mean} and std ${std} has no values in [${a}, ${b}]`);
  }
  const next = uniforms(findGenerator(caller, given));
  const mirrored = to < -from;
  const [propose, scale] = mirrored ? [proposal(-to, -from, next), -std] : [proposal(from, to, next), std];
  const wide = dtype === 'float64' ? dtype : 'float32';
  const data = new (wide === 'float64' ? Float64Array : Float32Array)(tensor.numel());
  for (let i = 0; i < data.length; ) {
    const z = propose();
    if (!Number.isNaN(z)) data[i++] = Math.min(Math.max(mean + scale * z, a), b);
  }
  return fill(caller, tensor, () => tensor.copy_(upload(caller, storage.device, wide, shape, data)));
}
