/** Functions that make random tensors. */
import { checkInteger } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';
import { allocate } from '../../tensor/allocate.js';
import type { DType } from '../../tensor/dtype.js';
import type { Shape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { make, place, TENSOR_OPTIONS, type TensorOptions } from '../factory.js';
import { checkHoldsIntegers, fillIntegers, fillNormal, fillUniform } from './distributions.js';
import { findGenerator, type Generator, type RandomOptions } from './generator.js';

/** Options of every function that makes a random tensor. */
export interface RandomTensorOptions extends TensorOptions, RandomOptions {}

const KNOWN = [...TENSOR_OPTIONS, 'generator'] as const;

function sample(
  caller: string,
  shape: Shape,
  options: RandomTensorOptions | undefined,
  fallback: DType | Tensor,
  fill: (blank: Tensor, generator: Generator) => void,
): Tensor {
  const placement = place(caller, options, fallback, KNOWN);
  const generator = findGenerator(caller, options);
  return make(caller, shape, placement, (blank) => fill(blank, generator));
}

const standard = (caller: string, fill: typeof fillUniform) => (blank: Tensor, generator: Generator) =>
  fill(caller, blank, 0, 1, generator);

/** Floats drawn uniformly from `[0, 1)`. */
export function rand(shape: Shape, options?: RandomTensorOptions): Tensor {
  return sample('rand', shape, options, 'float32', standard('rand', fillUniform));
}

/** Floats drawn from the standard normal distribution. */
export function randn(shape: Shape, options?: RandomTensorOptions): Tensor {
  return sample('randn', shape, options, 'float32', standard('randn', fillNormal));
}

/** Like `rand`, with the shape, dtype and device of `input`. */
export function randLike(input: Tensor, options?: RandomTensorOptions): Tensor {
  return sample('randLike', input?.shape, options, input, standard('randLike', fillUniform));
}

/** Like `randn`, with the shape, dtype and device of `input`. */
export function randnLike(input: Tensor, options?: RandomTensorOptions): Tensor {
  return sample('randnLike', input?.shape, options, input, standard('randnLike', fillNormal));
}

const bound = (name: string, value: unknown) =>
  typeof value === 'bigint' ? value : BigInt(checkInteger('randint', name, value));

/** Integers drawn uniformly from `[0, high)`, as int64 by default. Throws if the dtype cannot hold them all. */
export function randint(high: number | bigint, shape: Shape, options?: RandomTensorOptions): Tensor;
/** Integers drawn uniformly from `[low, high)`, as int64 by default. Bounds past 2^53 must be bigints. */
export function randint(
  low: number | bigint,
  high: number | bigint,
  shape: Shape,
  options?: RandomTensorOptions,
): Tensor;
export function randint(...args: unknown[]): Tensor {
  const [first, second, shape, options] = Array.isArray(args[1]) ? [0, ...args] : args;
  const [low, high] = [bound('low', first), bound('high', second)];
  if (low >= high) throw new ArgumentError(`randint: low must be less than high, got ${low} and ${high}`);
  return sample('randint', shape as Shape, options as RandomTensorOptions, 'int64', (blank, generator) => {
    checkHoldsIntegers('randint', blank.dtype, low, high);
    fillIntegers(blank, low, high, generator);
  });
}

/** Past this length, ties among 32-bit keys are common enough to show, so a second sort breaks them. */
const ONE_SORT_LIMIT = 2 ** 16;

/** The integers from 0 to `n - 1` in random order, as int64 by default. */
export function randperm(n: number, options?: RandomTensorOptions): Tensor {
  return sample('randperm', [checkInteger('randperm', 'n', n, 0)], options, 'int64', (blank, generator) => {
    checkHoldsIntegers('randperm', blank.dtype, 0n, BigInt(n));
    temporaries(() => {
      const keys = allocate('randperm', blank.storage.device, 'int32', [n]);
      const shuffle = () => {
        fillIntegers(keys, -(2n ** 31n), 2n ** 31n, generator);
        return keys.argsort();
      };
      blank.copy_(n > ONE_SORT_LIMIT ? shuffle().gather(0, shuffle()) : shuffle());
    });
  });
}
