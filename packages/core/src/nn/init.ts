/** `nn.init`: fills a tensor in place, unseen by autograd, and returns it. */
import { checkChoice, checkNumber, checkOptions } from '../arguments.js';
import { withGradMode } from '../autograd/mode.js';
import { ShapeError } from '../errors.js';
import type { RandomOptions } from '../ops/random/generator.js';
import { formatShape, numel } from '../tensor/layout.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';

const GAINS = {
  linear: 1,
  conv1d: 1,
  conv2d: 1,
  conv3d: 1,
  conv_transpose1d: 1,
  conv_transpose2d: 1,
  conv_transpose3d: 1,
  sigmoid: 1,
  tanh: 5 / 3,
  relu: Math.SQRT2,
  leaky_relu: Math.SQRT2,
  selu: 3 / 4,
};

/** The function that follows a layer. */
export type Nonlinearity = keyof typeof GAINS;

/** Options of {@link kaimingUniform_}. */
export interface KaimingOptions extends RandomOptions {
  /** The negative slope of a `'leaky_relu'`. Defaults to 0. */
  a?: number;
  /** `'fan_in'`, the default, keeps the variance of the forward pass, and `'fan_out'` that of the backward pass. */
  mode?: 'fan_in' | 'fan_out';
  /** Defaults to `'leaky_relu'`. */
  nonlinearity?: Nonlinearity;
}

function fill(caller: string, tensor: Tensor, write: () => Tensor): Tensor {
  checkTensor(caller, 'the input', tensor);
  return withGradMode(false, write);
}

function gainOf(caller: string, nonlinearity: Nonlinearity, slope: number): number {
  checkChoice(caller, 'nonlinearity', nonlinearity, Object.keys(GAINS));
  return nonlinearity === 'leaky_relu' ? Math.sqrt(2 / (1 + slope ** 2)) : GAINS[nonlinearity];
}

/** The recommended scale of weights before `nonlinearity`. `param` is the slope of `'leaky_relu'`, by default 0.01. */
export function calculateGain(nonlinearity: Nonlinearity, options?: { param?: number }): number {
  const { param = 0.01 } = checkOptions('calculateGain', options, ['param']);
  return gainOf('calculateGain', nonlinearity, checkNumber('calculateGain', 'param', param));
}

/** Draws uniformly from `[a, b)`, by default `[0, 1)`. */
export function uniform_(tensor: Tensor, options?: { a?: number; b?: number } & RandomOptions): Tensor {
  const { a = 0, b = 1, generator } = checkOptions('uniform_', options, ['a', 'b', 'generator']);
  const [from, to] = [checkNumber('uniform_', 'a', a), checkNumber('uniform_', 'b', b)];
  return fill('uniform_', tensor, () => tensor.uniform_(from, to, { generator }));
}

/** Draws from a normal distribution, by default with `mean` 0 and `std` 1. */
export function normal_(tensor: Tensor, options?: { mean?: number; std?: number } & RandomOptions): Tensor {
  const { mean, std, generator } = checkOptions('normal_', options, ['mean', 'std', 'generator']);
  return fill('normal_', tensor, () => tensor.normal_(mean, std, { generator }));
}

/** Sets every element to `value`. */
export function constant_(tensor: Tensor, value: number): Tensor {
  return fill('constant_', tensor, () => tensor.fill_(value));
}

/** Sets every element to 0. */
export function zeros_(tensor: Tensor): Tensor {
  return fill('zeros_', tensor, () => tensor.fill_(0));
}

/** Sets every element to 1. */
export function ones_(tensor: Tensor): Tensor {
  return fill('ones_', tensor, () => tensor.fill_(1));
}

/** He initialization: uniform within `gain * sqrt(3 / fan)` of 0, for an `[out, in, ...kernel]` weight. */
export function kaimingUniform_(tensor: Tensor, options?: KaimingOptions): Tensor {
  const caller = 'kaimingUniform_';
  const given = checkOptions(caller, options, ['a', 'mode', 'nonlinearity', 'generator']);
  const { a = 0, mode = 'fan_in', nonlinearity = 'leaky_relu', generator } = given;
  const gain = gainOf(caller, nonlinearity, checkNumber(caller, 'a', a));
  const dim = checkChoice(caller, 'mode', mode, ['fan_in', 'fan_out']) === 'fan_in' ? 1 : 0;
  const { shape } = checkTensor(caller, 'the input', tensor);
  if (numel(shape) === 0) return tensor;
  if (shape.length < 2) throw new ShapeError(`${caller}: expected at least 2 dims, got shape ${formatShape(shape)}`);
  const bound = gain * Math.sqrt(3 / (shape[dim] * numel(shape.slice(2))));
  return uniform_(tensor, { a: -bound, b: bound, generator });
}
