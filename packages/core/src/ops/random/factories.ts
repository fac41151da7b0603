/** Functions that make random tensors. */

import { checkInteger, checkNumber, checkOptions, isPlainObject } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';
import { allocate } from '../../tensor/allocate.js';
import type { DType } from '../../tensor/dtype.js';
import type { Shape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { Tensor } from '../../tensor/tensor.js';
import { checkNone } from '../check-range.js';
import { make, place, TENSOR_OPTIONS, type TensorOptions } from '../factory.js';
import { PointwiseOp } from '../pointwise/op.js';
import { checkBound, checkHoldsIntegers, fillIntegers, fillNormal, fillUniform } from './distributions.js';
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

function integers(caller: string, low: unknown, high: unknown) {
  const bounds = [checkBound(caller, 'low', low), checkBound(caller, 'high', high)] as const;
  return (blank: Tensor, generator: Generator) => fillIntegers(caller, blank, ...bounds, generator);
}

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
  const [low, high, shape, options] = Array.isArray(args[1]) ? [0, ...args] : args;
  return sample('randint', shape as Shape, options as RandomTensorOptions, 'int64', integers('randint', low, high));
}

/** Like `randint`, with the shape, dtype and device of `input`. */
export function randintLike(input: Tensor, high: number | bigint, options?: RandomTensorOptions): Tensor;
export function randintLike(
  input: Tensor,
  low: number | bigint,
  high: number | bigint,
  options?: RandomTensorOptions,
): Tensor;
export function randintLike(input: Tensor, ...args: unknown[]): Tensor {
  const [low, high, options] = args[1] === undefined || isPlainObject(args[1]) ? [0, ...args] : args;
  return sample('randintLike', input?.shape, options as RandomTensorOptions, input, integers('randintLike', low, high));
}

/** Floats drawn from a normal distribution. */
export function normal(mean: number, std: number, shape: Shape, options?: RandomTensorOptions): Tensor;
/** A draw for each mean and standard deviation, which broadcast. `std` defaults to 1. Their gradients are 0. */
export function normal(mean: Tensor | number, std?: Tensor | number, options?: RandomOptions): Tensor;
export function normal(mean: Tensor | number, std: Tensor | number = 1, ...args: unknown[]): Tensor {
  const caller = 'normal';
  if (!(mean instanceof Tensor || std instanceof Tensor)) {
    const parameters = [checkNumber(caller, 'mean', mean), checkNumber(caller, 'std', std)] as const;
    const fill = (blank: Tensor, generator: Generator) => fillNormal(caller, blank, ...parameters, generator);
    return sample(caller, args[0] as Shape, args[1] as RandomTensorOptions, 'float32', fill);
  }
  const options = checkOptions(caller, args[0] as RandomOptions | undefined, ['generator']);
  const { dtype, shape, tensors } = DRAW.bind(caller, [mean, std]);
  const fault = () => new ArgumentError(`${caller}: std must be at least 0`);
  if (!(std instanceof Tensor || std >= 0)) throw fault();
  return temporaries(() => {
    const spread = std instanceof Tensor ? std.add(checkNone(std.ge(0).logicalNot(), fault)) : std;
    const noise = sample(caller, shape, { ...options, dtype }, tensors[0], standard(caller, fillNormal));
    return DRAW.apply([mean, spread, noise], dtype);
  });
}

const DRAW = new PointwiseOp({
  name: 'normal',
  takes: 'onlyFloat',
  expression: (mean, std, noise) => noise.mul(std).add(mean),
  derivative: () => [],
});

/** Past this length, ties among 32-bit keys are common enough to show, so a second sort breaks them. */
const ONE_SORT_LIMIT = 2 ** 16;

/** The integers from 0 to `n - 1` in random order, as int64 by default. */
export function randperm(n: number, options?: RandomTensorOptions): Tensor {
  return sample('randperm', [checkInteger('randperm', 'n', n, 0)], options, 'int64', (blank, generator) => {
    checkHoldsIntegers('randperm', blank.dtype, 0n, BigInt(n));
    temporaries(() => {
      const keys = allocate('randperm', blank.storage.device, 'int32', [n]);
      const shuffle = () => {
        fillIntegers('randperm', keys, -(2n ** 31n), 2n ** 31n, generator);
        return keys.argsort();
      };
      blank.copy_(n > ONE_SORT_LIMIT ? shuffle().gather(0, shuffle()) : shuffle());
    });
  });
}
