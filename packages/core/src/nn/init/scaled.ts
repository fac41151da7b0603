/** Fills whose spread follows from the numbers of inputs and outputs of an `[out, in, ...kernel]` weight. */
import { checkChoice, checkNumber, checkOptions } from '../../arguments.js';
import type { RandomOptions } from '../../ops/random/generator.js';
import { numel } from '../../tensor/layout.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import { normal_, uniform_ } from './fill.js';
import { checkRank } from './write.js';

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

/** Options of {@link kaimingUniform_} and {@link kaimingNormal_}. */
export interface KaimingOptions extends RandomOptions {
  /** The negative slope of a `'leaky_relu'`. Defaults to 0. */
  a?: number;
  /** `'fan_in'`, the default, keeps the variance of the forward pass, and `'fan_out'` that of the backward pass. */
  mode?: 'fan_in' | 'fan_out';
  /** Defaults to `'leaky_relu'`. */
  nonlinearity?: Nonlinearity;
}

/** Options of {@link xavierUniform_} and {@link xavierNormal_}. */
export interface XavierOptions extends RandomOptions {
  /** A factor on the spread, as {@link calculateGain} gives. Defaults to 1. */
  gain?: number;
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

function fans(caller: string, tensor: Tensor) {
  const [outputs, inputs, ...kernel] = checkRank(caller, tensor, 2, Infinity);
  return { fan_in: inputs * numel(kernel), fan_out: outputs * numel(kernel) };
}

/** Fills a tensor around 0 with a standard deviation of `gain / sqrt(fan)`. */
type Draw = (tensor: Tensor, gain: number, fan: number, generator: RandomOptions['generator']) => Tensor;

const drawUniform: Draw = (tensor, gain, fan, generator) => {
  const bound = gain * Math.sqrt(3 / fan);
  return uniform_(tensor, { a: -bound, b: bound, generator });
};

const drawNormal: Draw = (tensor, gain, fan, generator) => normal_(tensor, { std: gain / Math.sqrt(fan), generator });

function kaiming(caller: string, draw: Draw, tensor: Tensor, options: KaimingOptions | undefined): Tensor {
  const given = checkOptions(caller, options, ['a', 'mode', 'nonlinearity', 'generator']);
  const { a = 0, mode = 'fan_in', nonlinearity = 'leaky_relu', generator } = given;
  const gain = gainOf(caller, nonlinearity, checkNumber(caller, 'a', a));
  checkChoice(caller, 'mode', mode, ['fan_in', 'fan_out']);
  if (checkTensor(caller, 'the input', tensor).numel() === 0) return tensor;
  return draw(tensor, gain, fans(caller, tensor)[mode], generator);
}

function xavier(caller: string, draw: Draw, tensor: Tensor, options: XavierOptions | undefined): Tensor {
  const { gain = 1, generator } = checkOptions(caller, options, ['gain', 'generator']);
  checkNumber(caller, 'gain', gain);
  const { fan_in, fan_out } = fans(caller, tensor);
  return tensor.numel() === 0 ? tensor : draw(tensor, gain, (fan_in + fan_out) / 2, generator);
}

/** He initialization: uniform within `gain * sqrt(3 / fan)` of 0, for an `[out, in, ...kernel]` weight. */
export function kaimingUniform_(tensor: Tensor, options?: KaimingOptions): Tensor {
  return kaiming('kaimingUniform_', drawUniform, tensor, options);
}

/** He initialization: normal with a deviation of `gain / sqrt(fan)`, for an `[out, in, ...kernel]` weight. */
export function kaimingNormal_(tensor: Tensor, options?: KaimingOptions): Tensor {
  return kaiming('kaimingNormal_', drawNormal, tensor, options);
}

/** Glorot initialization: uniform within `gain * sqrt(6 / (fanIn + fanOut))` of 0. It needs at least 2 dims. */
export function xavierUniform_(tensor: Tensor, options?: XavierOptions): Tensor {
  return xavier('xavierUniform_', drawUniform, tensor, options);
}

/** Glorot initialization: normal with a deviation of `gain * sqrt(2 / (fanIn + fanOut))`. It needs at least 2 dims. */
export function xavierNormal_(tensor: Tensor, options?: XavierOptions): Tensor {
  return xavier('xavierNormal_', drawNormal, tensor, options);
}
