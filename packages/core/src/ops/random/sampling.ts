/** Random ops on an existing tensor. Each is also a Tensor method. */

import { checkNumber, checkOptions, gatherArguments, type InOrder } from '../../arguments.js';
import { assign, overwrite } from '../../autograd/writes.js';
import { defineOp } from '../../backend/dispatch.js';
import { ArgumentError, DTypeError, ShapeError } from '../../errors.js';
import { allocate } from '../../tensor/allocate.js';
import { elementSize } from '../../tensor/dtype.js';
import { broadcastsTo, formatShape } from '../../tensor/layout.js';
import { SIGNIFICAND_BITS } from '../../tensor/precision.js';
import { temporaries } from '../../tensor/scope.js';
import { checkSameDevice, checkTensor, Tensor } from '../../tensor/tensor.js';
import { checkNone } from '../check-range.js';
import {
  checkBound,
  fillExponential,
  fillIntegers,
  fillNormal,
  fillTrials,
  fillTrialsFrom,
  fillUniform,
} from './distributions.js';
import { findGenerator, type Generator, type RandomOptions } from './generator.js';

/** Parameters come either in order before the options, or by name inside them. */
function resolveParameters(caller: string, names: readonly string[], args: readonly unknown[]) {
  const given = gatherArguments<Record<string, unknown>>(caller, args, names, ['generator']);
  return { values: names.map((name) => given[name]), generator: findGenerator(caller, given) };
}

/** Fills `target` from a distribution whose two parameters default to 0 and 1. */
function fillWith(caller: string, target: Tensor, names: string[], args: unknown[], fill: typeof fillUniform): Tensor {
  checkTensor(caller, 'the target', target);
  const { values, generator } = resolveParameters(caller, names, args);
  const [first, second] = names.map((name, i) => checkNumber(caller, name, values[i] ?? i));
  return overwrite(caller, target, () => fill(caller, target, first, second, generator));
}

/** Fills a floating-point tensor uniformly from `[from, to)`, by default `[0, 1)`. */
export function uniform_(target: Tensor, from?: number, to?: number, options?: RandomOptions): Tensor;
export function uniform_(target: Tensor, options: RandomOptions & { from?: number; to?: number }): Tensor;
export function uniform_(target: Tensor, ...args: unknown[]): Tensor {
  return fillWith('uniform_', target, ['from', 'to'], args, fillUniform);
}

/** Fills a floating-point tensor from a normal distribution, by default with `mean` 0 and `std` 1. */
export function normal_(target: Tensor, mean?: number, std?: number, options?: RandomOptions): Tensor;
export function normal_(target: Tensor, options: RandomOptions & { mean?: number; std?: number }): Tensor;
export function normal_(target: Tensor, ...args: unknown[]): Tensor {
  return fillWith('normal_', target, ['mean', 'std'], args, fillNormal);
}

/** Fills a floating-point tensor from the exponential distribution of rate `lambda`, by default 1. */
export function exponential_(
  target: Tensor,
  ...args: InOrder<[lambda: number], RandomOptions & { lambda?: number }>
): Tensor {
  const caller = 'exponential_';
  checkTensor(caller, 'the target', target);
  const { values, generator } = resolveParameters(caller, ['lambda'], args);
  const rate = checkNumber(caller, 'lambda', values[0] ?? 1);
  return overwrite(caller, target, () => fillExponential(caller, target, rate, generator));
}

type Bound = number | bigint;

/**
 * Fills a tensor of any dtype with integers from `[from, to)`. A lone bound is `to`. `from` defaults to 0, and `to` to
 * just past the integers that the dtype holds.
 */
export function random_(
  target: Tensor,
  ...args: InOrder<[from: Bound, to: Bound], RandomOptions & { from?: Bound; to?: Bound }>
): Tensor {
  const caller = 'random_';
  const { dtype } = checkTensor(caller, 'the target', target);
  const isLone = (args[1] === undefined || typeof args[1] === 'object') && typeof args[0] !== 'object';
  const { values, generator } = resolveParameters(caller, ['from', 'to'], isLone ? [undefined, ...args] : args);
  const digits = SIGNIFICAND_BITS[dtype];
  const bits = digits ?? (dtype === 'bool' ? 1 : 8 * elementSize(dtype) - Number(dtype !== 'uint8'));
  const from = checkBound(caller, 'from', values[0] ?? 0);
  const to = checkBound(caller, 'to', values[1] ?? 2n ** BigInt(bits) + (digits ? 1n : 0n));
  return overwrite(caller, target, () => fillIntegers(caller, target, from, to, generator));
}

const trialsOp = defineOp<[Tensor], { caller: string; generator: Generator }>({
  name: 'bernoulli',
  infer([p], { caller }) {
    if (p.isFloatingPoint()) return [{ shape: p.shape, dtype: p.dtype }];
    throw new DTypeError(`${caller}: the probabilities must be floating-point, got ${p.dtype}`);
  },
  lower([p], { caller, generator }) {
    const zeros = checkNone(
      p.ge(0).logicalAnd(p.le(1)).logicalNot(),
      (position) => new ArgumentError(`${caller}: the probability at index ${position} is not in [0, 1]`),
    );
    const output = allocate(caller, p.storage.device, p.dtype, p.shape);
    fillTrialsFrom(output, generator, [], [p.add(zeros)]);
    return [output];
  },
  derivative: () => (grad) => [grad.newZeros(grad.shape)],
});

/** 1 with the probability that each element gives, and otherwise 0. A probability outside `[0, 1]` throws. */
export function bernoulli(input: Tensor, options?: RandomOptions): Tensor {
  const generator = findGenerator('bernoulli', checkOptions('bernoulli', options, ['generator']));
  return trialsOp([input], { caller: 'bernoulli', generator })[0];
}

/** Fills a tensor of any dtype with 1 at probability `p`, and otherwise 0. `p` defaults to 0.5, and a tensor broadcasts. */
export function bernoulli_(target: Tensor, p?: number | Tensor, options?: RandomOptions): Tensor;
export function bernoulli_(target: Tensor, options: RandomOptions & { p?: number | Tensor }): Tensor;
export function bernoulli_(target: Tensor, ...args: unknown[]): Tensor {
  const caller = 'bernoulli_';
  const { shape } = checkTensor(caller, 'the target', target);
  const { values, generator } = resolveParameters(caller, ['p'], args);
  const [p = 0.5] = values;
  if (p instanceof Tensor) {
    checkSameDevice(caller, target, checkTensor(caller, 'p', p));
    if (!broadcastsTo(p.shape, shape)) {
      throw new ShapeError(`${caller}: p of shape ${formatShape(p.shape)} does not broadcast to ${formatShape(shape)}`);
    }
    return temporaries(() => assign(caller, target, trialsOp([p.expand(shape)], { caller, generator })[0]));
  }
  const chance = checkNumber(caller, 'p', p);
  if (chance < 0 || chance > 1) throw new ArgumentError(`${caller}: p must be in [0, 1], got ${chance}`);
  return overwrite(caller, target, () => fillTrials(target, generator, [chance]));
}
