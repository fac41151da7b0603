/** The norms that can keep running statistics: BatchNorm and InstanceNorm. All six share one body. */
import { checkNumber } from '../../../arguments.js';
import { ShapeError } from '../../../errors.js';
import { computeType } from '../../../ir/expr.js';
import { empty, zerosLike } from '../../../ops/creation.js';
import { BLEND } from '../../../ops/nn/norm.js';
import { formatShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { type NormOperands, normBatch, normInstances } from '../../functional/norm/statistics.js';
import { builtIn, type Configured, sharedBody } from '../../module/built-in.js';
import { defineOptions, type OptionsArguments, type OptionsOf } from '../../options/define.js';
import type { kinds } from '../../options/kinds.js';
import { printNorm, registerAffine, resetAffine } from './affine.js';

const declareNorm = (is: typeof kinds, byDefault: boolean) =>
  is.placed({
    /** The number of channels. */
    numFeatures: is.integer(0),
    /** Added to the variance. Defaults to 1e-5. */
    eps: is.number().default(1e-5),
    /**
     * A batch's share in the running statistics. Defaults to 0.1. With null, BatchNorm keeps the average of all batches,
     * and InstanceNorm keeps them as they are.
     */
    momentum: is
      .custom((caller, name, value) => (value == null ? null : checkNumber(caller, name, value)))
      .default(0.1),
    /** Whether each channel has a learned scale and shift. Defaults to true for BatchNorm, and false for InstanceNorm. */
    affine: is.boolean().default(byDefault),
    /** Whether training keeps statistics for evaluation. Defaults to true for BatchNorm, and false for InstanceNorm. */
    trackRunningStats: is.boolean().default(byDefault),
    /** False leaves out the shift. Defaults to true. */
    bias: is.boolean().default(true),
  });

type Declared = ReturnType<typeof declareNorm>;

/** Options of every BatchNorm. Takes `numFeatures` by position. */
export class BatchNormOptions extends /* @__PURE__ */ defineOptions('BatchNorm', ['numFeatures'], (is) =>
  declareNorm(is, true),
) {}

/** Options of every InstanceNorm. Takes `numFeatures` by position. */
export class InstanceNormOptions extends /* @__PURE__ */ defineOptions('InstanceNorm', ['numFeatures'], (is) =>
  declareNorm(is, false),
) {}

/** A BatchNorm or an InstanceNorm. */
export interface TrackingNorm extends Configured<OptionsOf<Declared>, Declared> {
  /** `[numFeatures]`, or undefined without `affine`. */
  weight: Tensor | undefined;
  /** Like `weight`, and also undefined without `bias`. */
  bias: Tensor | undefined;
  /** The buffer `running_mean`, `[numFeatures]`. It is undefined without `trackRunningStats`. */
  runningMean: Tensor | undefined;
  /** The buffer `running_var`, like `runningMean`. */
  runningVar: Tensor | undefined;
  /** The 0-d int64 buffer `num_batches_tracked`. As in PyTorch, only BatchNorm counts. */
  numBatchesTracked: Tensor | undefined;
  /** Sets the running mean and the count to 0, and the running variance to 1. */
  resetRunningStats(): void;
  /** Resets the running statistics, and sets the weight to ones and the bias to zeros. */
  resetParameters(): void;
  /** Gives a tensor of the input's shape. In training mode it also updates the running statistics. */
  forward(input: Tensor): Tensor;
}

type Normalize = (caller: string, module: TrackingNorm, input: Tensor, rank: number) => Tensor;

function checkRank(caller: string, input: Tensor, ranks: readonly number[]): void {
  const { shape } = checkTensor(caller, 'the input', input);
  if (ranks.includes(shape.length)) return;
  throw new ShapeError(`${caller}: the input must have ${ranks.join(' or ')} dims, got shape ${formatShape(shape)}`);
}

/** The count is on the device, so the batch's share is too. */
function averageBatches(caller: string, input: Tensor, operands: NormOperands, running: Tensor[], count: Tensor) {
  return temporaries(() => {
    const batch = running.map((statistic) => zerosLike(statistic));
    const result = normBatch(caller, input, true, {
      ...operands,
      runningMean: batch[0],
      runningVar: batch[1],
      momentum: 1,
    });
    const share = count.add_(1).to(computeType(batch[0].dtype)).reciprocal();
    if (input.numel() > 0) for (const [i, kept] of running.entries()) BLEND.applyTo(kept, [kept, batch[i], share]);
    return result;
  });
}

const overBatch: Normalize = (caller, module, input, rank) => {
  checkRank(caller, input, rank === 1 ? [2, 3] : [rank + 2]);
  const { options, weight, bias, runningMean, runningVar, numBatchesTracked: count } = module;
  const [eps, momentum, training] = [options.eps(), options.momentum(), module.isTraining()];
  if (training && !options.trackRunningStats()) return normBatch(caller, input, true, { weight, bias, eps });
  const operands = { weight, bias, runningMean, runningVar, eps, momentum: momentum ?? 0 };
  if (!training) return normBatch(caller, input, !runningMean && !runningVar, operands);
  if (momentum === null && count && runningMean && runningVar)
    return averageBatches(caller, input, operands, [runningMean, runningVar], count);
  const result = normBatch(caller, input, true, operands);
  count?.add_(1);
  return result;
};

const overInstances: Normalize = (caller, module, input, rank) => {
  checkRank(caller, input, [rank + 1, rank + 2]);
  if (input.ndim === rank + 1)
    return temporaries(() => overInstances(caller, module, input.unsqueeze(0), rank).squeeze(0));
  const { options, weight, bias, runningMean, runningVar } = module;
  const operands = { weight, bias, runningMean, runningVar, eps: options.eps(), momentum: options.momentum() ?? 0 };
  return normInstances(caller, input, module.isTraining() || !options.trackRunningStats(), operands);
};

function trackingNorm(
  type: typeof BatchNormOptions,
  rank: number,
  normalize: Normalize,
): abstract new (
  ...args: OptionsArguments<Declared, ['numFeatures']>
) => TrackingNorm {
  abstract class Norm extends builtIn(type) {
    declare weight: Tensor | undefined;
    declare bias: Tensor | undefined;
    declare runningMean: Tensor | undefined;
    declare runningVar: Tensor | undefined;
    declare numBatchesTracked: Tensor | undefined;

    override reset(): void {
      const values = this.options.toObject();
      const { numFeatures, trackRunningStats, device } = values;
      const buffer = (name: string, shape: number[], dtype = values.dtype) =>
        this.registerBuffer(name, trackRunningStats ? empty(shape, { dtype, device }) : undefined);
      registerAffine(this, [numFeatures], values.affine, values);
      this.runningMean = buffer('running_mean', [numFeatures]);
      this.runningVar = buffer('running_var', [numFeatures]);
      this.numBatchesTracked = buffer('num_batches_tracked', [], 'int64');
      this.resetParameters();
    }

    resetRunningStats(): void {
      this.runningMean?.zero_();
      this.runningVar?.fill_(1);
      this.numBatchesTracked?.zero_();
    }

    resetParameters(): void {
      this.resetRunningStats();
      resetAffine(this);
    }

    forward(input: Tensor): Tensor {
      return normalize(type.owner, this, input, rank);
    }

    override prettyPrint(): string {
      const named = ['eps', 'momentum', 'affine', 'trackRunningStats'] as const;
      return printNorm(type.owner, this.options.toObject(), ['numFeatures'], named);
    }
  }
  return sharedBody(Norm);
}

/** Options of `BatchNorm1d`. Takes `numFeatures` by position. */
export class BatchNorm1dOptions extends BatchNormOptions {
  static override readonly owner: string = 'BatchNorm1d';
}

/** Normalizes each channel of `[N, C, L]` or `[N, C]` over the batch. Takes `numFeatures, { ... }`. */
export class BatchNorm1dImpl extends /* @__PURE__ */ trackingNorm(BatchNorm1dOptions, 1, overBatch) {}

/** Options of `BatchNorm2d`. Takes `numFeatures` by position. */
export class BatchNorm2dOptions extends BatchNormOptions {
  static override readonly owner: string = 'BatchNorm2d';
}

/** Normalizes each channel of `[N, C, H, W]` over the batch. Takes `numFeatures, { ... }`. */
export class BatchNorm2dImpl extends /* @__PURE__ */ trackingNorm(BatchNorm2dOptions, 2, overBatch) {}

/** Options of `BatchNorm3d`. Takes `numFeatures` by position. */
export class BatchNorm3dOptions extends BatchNormOptions {
  static override readonly owner: string = 'BatchNorm3d';
}

/** Normalizes each channel of `[N, C, D, H, W]` over the batch. Takes `numFeatures, { ... }`. */
export class BatchNorm3dImpl extends /* @__PURE__ */ trackingNorm(BatchNorm3dOptions, 3, overBatch) {}

/** Options of `InstanceNorm1d`. Takes `numFeatures` by position. */
export class InstanceNorm1dOptions extends InstanceNormOptions {
  static override readonly owner: string = 'InstanceNorm1d';
}

/** Normalizes each channel of each sample of `[N, C, L]` or `[C, L]`. Takes `numFeatures, { ... }`. */
export class InstanceNorm1dImpl extends /* @__PURE__ */ trackingNorm(InstanceNorm1dOptions, 1, overInstances) {}

/** Options of `InstanceNorm2d`. Takes `numFeatures` by position. */
export class InstanceNorm2dOptions extends InstanceNormOptions {
  static override readonly owner: string = 'InstanceNorm2d';
}

/** Normalizes each channel of each sample of `[N, C, H, W]` or `[C, H, W]`. Takes `numFeatures, { ... }`. */
export class InstanceNorm2dImpl extends /* @__PURE__ */ trackingNorm(InstanceNorm2dOptions, 2, overInstances) {}

/** Options of `InstanceNorm3d`. Takes `numFeatures` by position. */
export class InstanceNorm3dOptions extends InstanceNormOptions {
  static override readonly owner: string = 'InstanceNorm3d';
}

/** Normalizes each channel of each sample of `[N, C, D, H, W]` or `[C, D, H, W]`. Takes `numFeatures, { ... }`. */
export class InstanceNorm3dImpl extends /* @__PURE__ */ trackingNorm(InstanceNorm3dOptions, 3, overInstances) {}

export {
  BatchNorm1dImpl as BatchNorm1d,
  BatchNorm2dImpl as BatchNorm2d,
  BatchNorm3dImpl as BatchNorm3d,
  InstanceNorm1dImpl as InstanceNorm1d,
  InstanceNorm2dImpl as InstanceNorm2d,
  InstanceNorm3dImpl as InstanceNorm3d,
};
