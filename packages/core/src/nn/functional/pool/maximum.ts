/**
 * The poolings that pick a maximum, in `rank` dims, as their modules and functionals share them. Each gives the maxima,
 * and then their indices if those are `wanted`.
 */
import { describe } from '../../../arguments.js';
import { needsRecording } from '../../../backend/dispatch.js';
import type { PoolAttrs } from '../../../backend/signatures/pooling.js';
import { ArgumentError, DTypeError, ShapeError } from '../../../errors.js';
import { inFloat32, isAutocastEnabled } from '../../../ops/autocast.js';
import { checkIndexTensor, rangeFault } from '../../../ops/gather-op.js';
import { checkFloating, checkSameDType } from '../../../ops/nn/floats.js';
import { fractionalMaxPoolOp, maxPoolOp, maxUnpoolOp } from '../../../ops/nn/pool.js';
import { rand } from '../../../ops/random/factories.js';
import type { Generator } from '../../../ops/random/generator.js';
import { checkShape, formatShape, numel, type Shape, sameShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { checkInts, type Ints } from '../../options/kinds.js';
import {
  type AdaptiveSize,
  adaptiveAttrs,
  checkRatios,
  checkSliding,
  type GivenWindows,
  pooledSize,
  type Ratios,
  slidingAttrs,
} from './geometry.js';

/** The form of this file's poolings. */
export type MaxPooling<Given> = (
  caller: string,
  rank: number,
  input: Tensor,
  given: Given,
  wanted: boolean,
) => Tensor[];

function pick(input: Tensor, { inputSize, outputSize, sliding }: PoolAttrs, wanted: boolean): Tensor[] {
  const outputs = maxPoolOp([input], { inputSize, outputSize, sliding, indices: wanted || needsRecording([input]) });
  if (!wanted && outputs.length > 1) outputs.pop()?.dispose();
  return outputs;
}

/** Max pooling. */
export const maxPool: MaxPooling<GivenWindows> = (caller, rank, input, given, wanted) => {
  if (rank === 3 && !wanted && isAutocastEnabled())
    return inFloat32(caller, maxPool, caller, rank, input, given, wanted);
  const attrs = slidingAttrs(caller, rank, input, given);
  if (input.dtype === 'bool') throw new DTypeError(`${caller}: the input must be numeric, got bool`);
  return pick(input, attrs, wanted);
};

/** Adaptive max pooling. */
export const adaptiveMaxPool: MaxPooling<{ readonly outputSize: AdaptiveSize }> = (
  caller,
  rank,
  input,
  given,
  wanted,
) => {
  if (rank === 3 && isAutocastEnabled()) return inFloat32(caller, adaptiveMaxPool, caller, rank, input, given, wanted);
  const inputSize = pooledSize(caller, rank, checkFloating(caller, 'the input', input), 1);
  return pick(input, adaptiveAttrs(caller, inputSize, given.outputSize), wanted);
};

/** Fractional windows, as a user gives them. */
export interface GivenFractional {
  readonly kernelSize: Ints;
  readonly outputSize?: Ints | null;
  readonly outputRatio?: Ratios | null;
  readonly _randomSamples?: Tensor | null;
  readonly generator?: Generator;
}

function fractionalSize(caller: string, inputSize: Shape, { outputSize, outputRatio }: GivenFractional): Shape {
  if (outputSize == null && outputRatio == null) throw new ArgumentError(`${caller}: give outputSize or outputRatio`);
  const rank = inputSize.length;
  const scaled = () =>
    checkRatios(caller, 'outputRatio', outputRatio, rank).map((ratio, d) => Math.trunc(ratio * inputSize[d]));
  return checkInts(caller, 'outputSize', outputSize ?? scaled(), rank, 0);
}

function samplesFor(caller: string, rank: number, input: Tensor, given: GivenFractional): Tensor {
  const shape = [input.ndim > rank + 1 ? input.shape[0] : 1, input.size(-rank - 1), rank];
  const samples = given._randomSamples;
  if (samples == null) return rand(shape, { dtype: input.dtype, device: input.device, generator: given.generator });
  checkSameDevice(caller, input, checkTensor(caller, '_randomSamples', samples));
  checkSameDType(caller, '_randomSamples', samples, input);
  if (sameShape(samples.shape.slice(1), shape.slice(1)) && samples.shape[0] >= shape[0])
    return samples.detach().narrow(0, 0, shape[0]);
  throw new ShapeError(
    `${caller}: _randomSamples must have shape ${formatShape(shape)}, got ${formatShape(samples.shape)}`,
  );
}

/** Fractional max pooling. */
export const fractionalMaxPool: MaxPooling<GivenFractional> = (caller, rank, input, given, wanted) => {
  if (isAutocastEnabled()) return inFloat32(caller, fractionalMaxPool, caller, rank, input, given, wanted);
  const kernelSize = checkInts(caller, 'kernelSize', given.kernelSize, rank, 1);
  const inputSize = pooledSize(caller, rank, checkFloating(caller, 'the input', input), 1);
  const outputSize = fractionalSize(caller, inputSize, given);
  // PyTorch wants one more element in three dims than in two.
  const needed = outputSize.map((size, d) => size + kernelSize[d] + rank - 3);
  if (needed.some((size, d) => size > inputSize[d])) {
    throw new ShapeError(
      `${caller}: kernelSize ${formatShape(kernelSize)} and outputSize ${formatShape(outputSize)} need an input of ` +
        `at least ${formatShape(needed)}, got shape ${formatShape(input.shape)}`,
    );
  }
  const attrs = { inputSize, outputSize, kernelSize, sliding: undefined };
  return temporaries(() =>
    fractionalMaxPoolOp([input, samplesFor(caller, rank, input, given)], attrs).slice(0, wanted ? 2 : 1),
  );
};

type GivenUnpooling = GivenWindows & { readonly outputSize?: Shape | null };

function unpooledSize(caller: string, pooled: Shape, given: GivenUnpooling): Shape {
  const rank = pooled.length;
  const { kernelSize, stride, padding } = checkSliding(caller, rank, given);
  const usual = pooled.map((size, d) => (size - 1) * stride[d] + kernelSize[d] - 2 * padding[d]);
  const asked = checkShape(caller, given.outputSize ?? usual, -Infinity);
  const sizes = asked.length === rank + 2 ? asked.slice(2) : asked;
  if (sizes.length === rank && sizes.every((size, d) => size >= 0 && Math.abs(size - usual[d]) < stride[d]))
    return sizes;
  throw new ShapeError(
    `${caller}: outputSize must have no negative size, and be less than the stride ${formatShape(stride)} away from ` +
      `${formatShape(usual)}, got ${describe(asked)}`,
  );
}

/** The partial inverse of max pooling. */
export function maxUnpool(caller: string, rank: number, input: Tensor, indices: Tensor, given: GivenUnpooling): Tensor {
  if (isAutocastEnabled()) return inFloat32(caller, maxUnpool, caller, rank, input, indices, given);
  const outputSize = pooledSize(caller, rank, checkFloating(caller, 'the input', input), 1);
  checkSameDevice(caller, input, checkIndexTensor(caller, 'indices', indices));
  if (!sameShape(indices.shape, input.shape)) {
    throw new ShapeError(
      `${caller}: indices must have the input's shape ${formatShape(input.shape)}, got ${formatShape(indices.shape)}`,
    );
  }
  const inputSize = unpooledSize(caller, outputSize, given);
  const fault = rangeFault(caller, 'indices', numel(inputSize));
  if (numel(inputSize) === 0 && input.numel() > 0)
    throw new ShapeError(`${caller}: an output of size ${formatShape(inputSize)} has no place for the input`);
  const attrs = { inputSize, outputSize, sliding: undefined, fault };
  return temporaries(() => maxUnpoolOp([input, indices.to('int64')], attrs)[0]);
}
