/** Convolutions and transposed convolutions. */

import { checkChoice, checkInteger } from '../../arguments.js';
import type { ConvolutionAttrs } from '../../backend/signatures/convolution.js';
import { ArgumentError, DTypeError, ShapeError } from '../../errors.js';
import { inLowPrecision, isAutocastEnabled } from '../../ops/autocast.js';
import { checkParameter } from '../../ops/nn/floats.js';
import { convolutionOp, transposedConvolutionOp } from '../../ops/nn/image/convolution.js';
import { padConstant, padCounts } from '../../ops/nn/image/pad.js';
import { checkWindowCounts, reachOf, samePadding, withBatch } from '../../ops/nn/image/patches.js';
import { formatShape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkTensor, Tensor } from '../../tensor/tensor.js';
import { checkInts, type Ints } from '../options/kinds.js';
import { type FunctionalOptions, readOptions } from './options.js';

/** Options of {@link conv1d}, {@link conv2d} and {@link conv3d}. */
export interface ConvFuncOptions {
  /** Added to each output channel. Defaults to none. */
  bias?: Tensor | null;
  /** The step between windows. Defaults to 1. */
  stride?: Ints;
  /** The zeros on each side. `'valid'` adds none, and `'same'` keeps the sizes, at stride 1. Defaults to 0. */
  padding?: Ints | 'valid' | 'same';
  /** The step between the kernel's elements. Defaults to 1. */
  dilation?: Ints;
  /** The number of separate convolutions that the channels are split into. Defaults to 1. */
  groups?: number;
}

/** Options of {@link convTranspose1d}, {@link convTranspose2d} and {@link convTranspose3d}. */
export interface ConvTransposeFuncOptions extends Omit<ConvFuncOptions, 'padding'> {
  /** What is cropped from each side of the output. Defaults to 0. */
  padding?: Ints;
  /** What is added to the end of the output. It must be under the stride or the dilation. Defaults to 0. */
  outputPadding?: Ints;
}

/** The options, or the bias alone. */
type Given<T> = FunctionalOptions<T> | Tensor | null | undefined;

const KNOWN = ['bias', 'stride', 'padding', 'dilation', 'groups'] as const;
const KNOWN_TRANSPOSED = ['bias', 'stride', 'padding', 'outputPadding', 'groups', 'dilation'] as const;

function read<T extends ConvFuncOptions>(caller: string, options: Given<T>, known: readonly (keyof T & string)[]) {
  return options instanceof Tensor
    ? ({ bias: options } as Partial<T>)
    : readOptions(caller, options ?? undefined, known);
}

function checkAttrs(caller: string, rank: number, given: ConvFuncOptions, padding: unknown): ConvolutionAttrs {
  return {
    stride: checkInts(caller, 'stride', given.stride ?? 1, rank, 1),
    padding: checkInts(caller, 'padding', padding ?? 0, rank, 0),
    dilation: checkInts(caller, 'dilation', given.dilation ?? 1, rank, 1),
    groups: checkInteger(caller, 'groups', given.groups ?? 1, 1),
  };
}

function checkOperands(
  caller: string,
  input: Tensor,
  weight: Tensor,
  bias: Tensor | undefined,
  { groups, stride: { length: rank } }: ConvolutionAttrs,
  transposed: boolean,
): void {
  checkParameter(caller, 'weight', weight, checkTensor(caller, 'the input', input));
  if (input.dtype === 'bool') throw new DTypeError(`${caller}: expected numeric operands, got bool`);
  const { shape } = weight;
  if (shape.length !== rank + 2 || shape[0] === 0 || shape.includes(0, transposed ? 1 : 2) || shape[0] % groups !== 0) {
    throw new ShapeError(
      `${caller}: weight must be ${rank + 2}-d and not empty, and groups (${groups}) must divide its first size, got shape ${formatShape(shape)}`,
    );
  }
  const [from, to] = transposed ? [shape[0], shape[1] * groups] : [shape[1] * groups, shape[0]];
  const lead = input.ndim - rank;
  if ((lead !== 1 && lead !== 2) || input.shape[lead - 1] !== from) {
    const wanted = [from, ...['D', 'H', 'W'].slice(-rank)].join(', ');
    throw new ShapeError(
      `${caller}: a weight of shape ${formatShape(shape)} with groups ${groups} needs an input of shape [N, ${wanted}] or [${wanted}], got ${formatShape(input.shape)}`,
    );
  }
  if (input.shape.indexOf(0) >= lead) {
    throw new ShapeError(`${caller}: a spatial dim cannot be empty, got shape ${formatShape(input.shape)}`);
  }
  if (bias === undefined) return;
  checkParameter(caller, 'bias', bias, input);
  if (bias.ndim === 1 && bias.shape[0] === to) return;
  throw new ShapeError(`${caller}: bias must have shape [${to}], got ${formatShape(bias.shape)}`);
}

function convolve(
  caller: string,
  rank: number,
  input: Tensor,
  weight: Tensor,
  options: Given<ConvFuncOptions>,
): Tensor {
  if (isAutocastEnabled()) return inLowPrecision(caller, convolve, caller, rank, input, weight, options);
  const given = read(caller, options, KNOWN);
  const named = typeof given.padding === 'string' && checkChoice(caller, 'padding', given.padding, ['valid', 'same']);
  const attrs = checkAttrs(caller, rank, given, named ? 0 : given.padding);
  const bias = given.bias ?? undefined;
  checkOperands(caller, input, weight, bias, attrs, false);
  const kernel = weight.shape.slice(2);
  if (named !== 'same') {
    checkWindowCounts(caller, input.shape.slice(-rank), kernel, attrs);
    return withBatch(input, rank + 2, (image) => convolutionOp([image, weight, bias], attrs)[0]);
  }
  const [padding, after] = samePadding(caller, kernel, attrs);
  // An even reach needs one more zero after the input than before it.
  const extra = padCounts(
    Array(rank).fill(0),
    after.map((count, d) => count - padding[d]),
  );
  return temporaries(() => {
    const padded = extra.includes(1) ? padConstant(input, extra) : input;
    return withBatch(padded, rank + 2, (image) => convolutionOp([image, weight, bias], { ...attrs, padding })[0]);
  });
}

function convolveTransposed(
  caller: string,
  rank: number,
  input: Tensor,
  weight: Tensor,
  options: Given<ConvTransposeFuncOptions>,
): Tensor {
  if (isAutocastEnabled()) return inLowPrecision(caller, convolveTransposed, caller, rank, input, weight, options);
  const given = read(caller, options, KNOWN_TRANSPOSED);
  const attrs = checkAttrs(caller, rank, given, given.padding);
  const { stride, padding, dilation, groups } = attrs;
  const bias = given.bias ?? undefined;
  checkOperands(caller, input, weight, bias, attrs, true);
  const extra = checkInts(caller, 'outputPadding', given.outputPadding ?? 0, rank, 0);
  if (extra.some((count, d) => count >= Math.max(stride[d], dilation[d]))) {
    throw new ArgumentError(
      `${caller}: outputPadding must be under the stride ${formatShape(stride)} or the dilation ${formatShape(dilation)}, got ${formatShape(extra)}`,
    );
  }
  const size = reachOf(input.shape.slice(-rank), weight.shape.slice(2), attrs).map((reach, d) => reach + extra[d]);
  if (size.some((length) => length < 1)) {
    throw new ShapeError(
      `${caller}: padding ${formatShape(padding)} leaves spatial sizes ${formatShape(size)} from an input of shape ${formatShape(input.shape)}`,
    );
  }
  const sized = { stride, padding, dilation, groups, size };
  return withBatch(input, rank + 2, (features) => transposedConvolutionOp([features, weight, bias], sized)[0]);
}

/**
 * Correlates `[N, C, L]` or `[C, L]` with a `[K, C / groups, k]` weight, giving K channels. The bias
 * can take the place of the options. All operands must have one dtype.
 */
export function conv1d(
  input: Tensor,
  weight: Tensor,
  options?: FunctionalOptions<ConvFuncOptions> | Tensor | null,
): Tensor {
  return convolve('conv1d', 1, input, weight, options);
}

/**
 * Correlates `[N, C, H, W]` or `[C, H, W]` with a `[K, C / groups, kH, kW]` weight, giving K channels. The bias
 * can take the place of the options. All operands must have one dtype.
 */
export function conv2d(
  input: Tensor,
  weight: Tensor,
  options?: FunctionalOptions<ConvFuncOptions> | Tensor | null,
): Tensor {
  return convolve('conv2d', 2, input, weight, options);
}

/**
 * Correlates `[N, C, D, H, W]` or `[C, D, H, W]` with a `[K, C / groups, kD, kH, kW]` weight, giving K channels. The bias
 * can take the place of the options. All operands must have one dtype.
 */
export function conv3d(
  input: Tensor,
  weight: Tensor,
  options?: FunctionalOptions<ConvFuncOptions> | Tensor | null,
): Tensor {
  return convolve('conv3d', 3, input, weight, options);
}

/**
 * The transpose of {@link conv1d}: turns `[N, C, L]` or `[C, L]` into K channels with a
 * `[C, K / groups, k]` weight. The bias can take the place of the options.
 */
export function convTranspose1d(
  input: Tensor,
  weight: Tensor,
  options?: FunctionalOptions<ConvTransposeFuncOptions> | Tensor | null,
): Tensor {
  return convolveTransposed('convTranspose1d', 1, input, weight, options);
}

/**
 * The transpose of {@link conv2d}: turns `[N, C, H, W]` or `[C, H, W]` into K channels with a
 * `[C, K / groups, kH, kW]` weight. The bias can take the place of the options.
 */
export function convTranspose2d(
  input: Tensor,
  weight: Tensor,
  options?: FunctionalOptions<ConvTransposeFuncOptions> | Tensor | null,
): Tensor {
  return convolveTransposed('convTranspose2d', 2, input, weight, options);
}

/**
 * The transpose of {@link conv3d}: turns `[N, C, D, H, W]` or `[C, D, H, W]` into K channels with a
 * `[C, K / groups, kD, kH, kW]` weight. The bias can take the place of the options.
 */
export function convTranspose3d(
  input: Tensor,
  weight: Tensor,
  options?: FunctionalOptions<ConvTransposeFuncOptions> | Tensor | null,
): Tensor {
  return convolveTransposed('convTranspose3d', 3, input, weight, options);
}
