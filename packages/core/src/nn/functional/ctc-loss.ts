import { checkBoolean, checkChoice, checkInteger } from '../../arguments.js';
import type { Reduction } from '../../backend/kernels.js';
import { ShapeError } from '../../errors.js';
import { inFloat32, isAutocastEnabled } from '../../ops/autocast.js';
import { checkLengthTensor, frameSizes, hostLengths, type Lengths } from '../../ops/nn/ctc-lengths.js';
import { ctcFaults, ctcLossOp, ctcMeanOp } from '../../ops/nn/ctc-loss.js';
import { widen } from '../../ops/nn/floats.js';
import { upload } from '../../tensor/allocate.js';
import { formatShape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkTensor, Tensor } from '../../tensor/tensor.js';
import { type FunctionalOptions, REDUCTIONS, readOptions } from './options.js';

/** Options of {@link ctcLoss}. */
export interface CTCLossFuncOptions {
  /** The class that stands for no label. Defaults to 0. */
  blank?: number;
  /** Defaults to `'mean'`, which first divides each loss by the length of its target, or by 1 if that is empty. */
  reduction?: Reduction;
  /** Whether a target that cannot be aligned gives a loss and gradient of 0, not +inf and NaN. Defaults to false. */
  zeroInfinity?: boolean;
}

/** Kernels take no integers narrower than 32 bits. */
const asIndex = (values: Tensor) =>
  values.dtype === 'uint8' || values.dtype === 'int8' || values.dtype === 'int16' ? values.to('int32') : values;

/** Lengths as an `[N]` tensor, and a bound on them. Those from the host have a tight bound and a known total. */
function placeLengths(name: string, lengths: Lengths, batch: number, most: number, like: Tensor) {
  if (lengths instanceof Tensor) {
    const given = asIndex(checkLengthTensor('ctcLoss', name, lengths, batch));
    const tensor = given.device === like.device ? given : given.to(like.device);
    return { tensor: tensor.ndim === 1 ? tensor : tensor.reshape([batch]), bound: most, total: undefined };
  }
  const values = hostLengths('ctcLoss', name, lengths, batch, most);
  return {
    tensor: upload('ctcLoss', like.storage.device, 'int32', [batch], values),
    bound: values.reduce((a, b) => Math.max(a, b)),
    total: values.reduce((a, b) => a + b),
  };
}

/**
 * The connectionist temporal classification loss: the negative log-likelihood of each target, summed over every way to
 * align it with its frames.
 *
 * `logProbs` is `[T, N, C]`, or `[T, C]` for one sample, and is not empty. The integer `targets` are padded to `[N, S]`
 * or concatenated in one dim. Frames and labels past a sample's lengths are ignored, whatever they hold. A length or
 * label out of range throws an `IndexError`. Lengths can be on any device that reads synchronously.
 *
 * The gradient is the true derivative with respect to `logProbs`. PyTorch's differs, but agrees with it through a
 * `logSoftmax`. There is no second derivative.
 */
export function ctcLoss(
  logProbs: Tensor,
  targets: Tensor,
  inputLengths: Lengths,
  targetLengths: Lengths,
  options?: FunctionalOptions<CTCLossFuncOptions>,
): Tensor {
  if (isAutocastEnabled())
    return inFloat32('ctcLoss', ctcLoss, logProbs, targets, inputLengths, targetLengths, options);
  const given = readOptions('ctcLoss', options, ['blank', 'reduction', 'zeroInfinity']);
  const blank = checkInteger('ctcLoss', 'blank', given.blank ?? 0);
  const reduction = checkChoice('ctcLoss', 'reduction', given.reduction ?? 'mean', REDUCTIONS);
  const zeroInfinity = checkBoolean('ctcLoss', 'zeroInfinity', given.zeroInfinity ?? false);
  const [time, batch, classes] = frameSizes('ctcLoss', logProbs);
  if (logProbs.numel() === 0) {
    throw new ShapeError(`ctcLoss: logProbs must not be empty, got shape ${formatShape(logProbs.shape)}`);
  }
  const size = checkTensor('ctcLoss', 'targets', targets).shape.at(-1) ?? 1;
  return temporaries(() => {
    const frames = placeLengths('inputLengths', inputLengths, batch, time, logProbs);
    const labels = placeLengths('targetLengths', targetLengths, batch, size, logProbs);
    const faults = ctcFaults(time, classes, size);
    if (targets.ndim === 1 && labels.total !== undefined && labels.total !== size) {
      throw faults.totalLength(labels.total, 0);
    }
    const maxTargetLength = Math.min(frames.bound, labels.bound);
    const batched = logProbs.ndim === 3;
    // In 16 bits, one sample's loss can overflow where the mean does not.
    const [losses] = ctcLossOp(
      [widen(batched ? logProbs : logProbs.unsqueeze(1)), asIndex(targets), frames.tensor, labels.tensor],
      { blank, zeroInfinity, maxTargetLength, faults },
    );
    if (reduction === 'mean') return ctcMeanOp([losses, labels.tensor], undefined)[0].to(logProbs.dtype);
    return (reduction === 'none' && batched ? losses : losses.sum()).to(logProbs.dtype);
  });
}
