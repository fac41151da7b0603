/** The norms by mean and variance, as their modules and functionals share them. Tensors are checked here. */
import { isGradEnabled, withGradMode } from '../../../autograd/mode.js';
import { checkWritable } from '../../../autograd/writes.js';
import type { NormAttrs } from '../../../backend/signatures/normalization.js';
import { ArgumentError, AutogradError, DTypeError, ShapeError } from '../../../errors.js';
import { checkFloating, widen } from '../../../ops/nn/floats.js';
import { BLEND, normOp } from '../../../ops/nn/norm.js';
import { type DType, isHalf } from '../../../tensor/dtype.js';
import { checkShape, formatShape, isContiguous, numel, type Shape, sameShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../../../tensor/tensor.js';

/** The operands of a norm beside its input. */
export interface NormOperands {
  readonly weight?: Tensor;
  readonly bias?: Tensor;
  readonly runningMean?: Tensor;
  readonly runningVar?: Tensor;
  readonly eps: number;
  readonly momentum?: number;
}

const TENSORS = ['weight', 'bias', 'runningMean', 'runningVar'] as const;

function checkOperands(caller: string, input: Tensor, operands: NormOperands, shape: Shape): void {
  let dtype: DType | undefined;
  for (const name of TENSORS) {
    const operand = operands[name];
    if (operand === undefined) continue;
    checkSameDevice(caller, input, checkTensor(caller, name, operand));
    if (!sameShape(operand.shape, shape)) {
      throw new ShapeError(
        `${caller}: an input of shape ${formatShape(input.shape)} needs a ${name} of shape ${formatShape(shape)}, got ${formatShape(operand.shape)}`,
      );
    }
    dtype ??= isHalf(input.dtype) && operand.dtype === 'float32' ? 'float32' : input.dtype;
    if (operand.dtype !== dtype)
      throw new DTypeError(`${caller}: ${name} must be ${dtype} like the other operands, got ${operand.dtype}`);
  }
}

/** Checks an `[N, C, ...]` input with its operands, and gives N, C and the product of the other sizes. */
function checkChannels(caller: string, input: Tensor, operands: NormOperands): NormAttrs['sizes'] {
  const { shape } = checkFloating(caller, 'the input', input);
  if (shape.length < 2)
    throw new ShapeError(`${caller}: the input must have shape [N, C, ...], got ${formatShape(shape)}`);
  checkOperands(caller, input, operands, [shape[1]]);
  const { runningMean, runningVar } = operands;
  if (!runningMean !== !runningVar)
    throw new ArgumentError(`${caller}: give both runningMean and runningVar, or neither`);
  if ((runningMean?.requiresGrad || runningVar?.requiresGrad) && isGradEnabled())
    throw new AutogradError(`${caller}: the running statistics have no derivative. Detach them`);
  return [shape[0], shape[1], numel(shape.slice(2))];
}

function checkSeveral(caller: string, count: number, { shape }: Tensor): void {
  if (count !== 1) return;
  throw new ShapeError(
    `${caller}: a variance needs more than one value for each channel, got an input of shape ${formatShape(shape)}`,
  );
}

function run(input: Tensor, operands: NormOperands, kind: NormAttrs['kind'], sizes: NormAttrs['sizes'], groups = 1) {
  const { weight, bias, runningMean, runningVar, eps, momentum = 0 } = operands;
  const outputs = normOp([input, weight, bias, runningMean, runningVar], { kind, sizes, groups, eps, momentum });
  for (let i = 1; i < outputs.length; i++) outputs[i].dispose();
  return outputs[0];
}

/** Layer or RMS normalization. */
export function normLayer(
  caller: string,
  kind: 'layer' | 'rms',
  input: Tensor,
  normalizedShape: number | Shape,
  operands: NormOperands,
): Tensor {
  const { shape, dtype } = checkFloating(caller, 'the input', input);
  const last = checkShape(caller, typeof normalizedShape === 'number' ? [normalizedShape] : normalizedShape);
  if (last.length === 0) throw new ShapeError(`${caller}: normalizedShape must have at least one dim`);
  if (!sameShape(shape.slice(-last.length), last))
    throw new ShapeError(`${caller}: the input's shape must end in ${formatShape(last)}, got ${formatShape(shape)}`);
  const { weight } = operands;
  // PyTorch's RMS norm, unlike the others, takes a weight of any dtype.
  const scaleType = isHalf(dtype) ? 'float32' : dtype;
  if (kind === 'rms' && weight && checkTensor(caller, 'weight', weight).dtype !== dtype && weight.dtype !== scaleType)
    return temporaries(() => normLayer(caller, kind, input, last, { ...operands, weight: weight.to(scaleType) }));
  checkOperands(caller, input, operands, last);
  return run(input, operands, kind, [numel(shape.slice(0, -last.length)), numel(last), 1]);
}

/** Group normalization. */
export function normGroups(caller: string, input: Tensor, groups: number, operands: NormOperands): Tensor {
  const sizes = checkChannels(caller, input, operands);
  if (sizes[1] % groups !== 0)
    throw new ShapeError(`${caller}: numGroups must divide the input's ${sizes[1]} channels, got ${groups}`);
  checkSeveral(caller, numel(sizes) / groups, input);
  return run(input, operands, 'group', sizes, groups);
}

function normRunning(caller: string, input: Tensor, operands: NormOperands, sizes: NormAttrs['sizes']): Tensor {
  if (operands.runningMean) return run(input, operands, 'running', sizes);
  throw new ArgumentError(`${caller}: runningMean and runningVar are needed unless the input's statistics are used`);
}

/** The running statistics, if there are any, once it is certain that both can be written to. */
function writable(caller: string, { runningMean, runningVar }: NormOperands): Tensor[] {
  const running = runningMean && runningVar ? [runningMean, runningVar] : [];
  for (const statistic of running) checkWritable(caller, statistic, false);
  return running;
}

/** Batch normalization. */
export function normBatch(caller: string, input: Tensor, training: boolean, operands: NormOperands): Tensor {
  // PyTorch passes an empty input through, even one with no channel dim or no statistics to use.
  const { ndim } = checkFloating(caller, 'the input', input);
  if (input.numel() === 0 && ndim === 1) return input.clone();
  const sizes = checkChannels(caller, input, operands);
  if (training ? operands.eps <= 0 : operands.eps < 0)
    throw new ArgumentError(`${caller}: eps must be ${training ? 'positive' : 'at least 0'}, got ${operands.eps}`);
  if (!training && (operands.runningMean || input.numel() > 0)) return normRunning(caller, input, operands, sizes);
  if (training) checkSeveral(caller, sizes[0] * sizes[2], input);
  const running = writable(caller, operands);
  if (running.every(isContiguous)) {
    const result = run(input, operands, 'batch', sizes);
    for (const { storage } of running) storage.version++;
    return result;
  }
  return temporaries(() => {
    const copies = running.map((statistic) => statistic.clone());
    const result = run(input, { ...operands, runningMean: copies[0], runningVar: copies[1] }, 'batch', sizes);
    for (const [i, statistic] of running.entries()) statistic.copy_(copies[i]);
    return result;
  });
}

/** Instance normalization. The running statistics follow the mean of the samples' own. */
export function normInstances(caller: string, input: Tensor, useInputStats: boolean, operands: NormOperands): Tensor {
  const sizes = checkChannels(caller, input, operands);
  if (!useInputStats) return normRunning(caller, input, operands, sizes);
  checkSeveral(caller, sizes[2], input);
  const running = writable(caller, operands);
  const { weight, bias, eps, momentum = 0 } = operands;
  const result = run(input, { weight, bias, eps }, 'group', sizes, sizes[1] || 1);
  if (running.length === 0 || input.numel() === 0) return result;
  withGradMode(false, () =>
    temporaries(() => {
      const x = widen(input).reshape(sizes);
      for (const [i, own] of [x.mean(2), x.var(2)].entries())
        BLEND.applyTo(running[i], [running[i], own.mean(0), momentum]);
    }),
  );
  return result;
}
