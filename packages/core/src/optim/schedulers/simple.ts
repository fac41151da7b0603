/**
 * The schedulers that are one formula. All but `LambdaLR` work from the rates that the groups have now, so several can
 * share an optimizer.
 */
import { checkInteger, checkOptions, describe } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';
import type { Optimizer } from '../optimizer.js';
import {
  checkReal,
  LRScheduler,
  type PerGroup,
  perGroup,
  type SchedulerOptions,
  type SchedulerStateDict,
} from './scheduler.js';

/** Options of {@link StepLR} and {@link MultiStepLR}. */
export interface DecayOptions extends SchedulerOptions {
  /** The factor of each decay. Defaults to 0.1. */
  gamma?: number;
}

/** Multiplies the rates by `gamma` once in every `stepSize` epochs. */
export class StepLR extends LRScheduler {
  /** The number of epochs between decays. */
  stepSize: number;
  /** The factor of each decay. */
  gamma: number;

  constructor(optimizer: Optimizer, stepSize: number, options?: DecayOptions) {
    super(optimizer, checkOptions('StepLR', options, ['gamma', 'lastEpoch']), 'StepLR');
    this.stepSize = checkInteger('StepLR', 'stepSize', stepSize, 1);
    this.gamma = checkReal('StepLR', 'gamma', options?.gamma ?? 0.1);
    this.start();
  }

  protected getLr(): number[] {
    const decays = this.lastEpoch > 0 && this.lastEpoch % this.stepSize === 0;
    return this.rates().map((lr) => (decays ? lr * this.gamma : lr));
  }
}

/** Multiplies the rates by `gamma` at each of the epochs in `milestones`. */
export class MultiStepLR extends LRScheduler {
  /** How many times each epoch was given. */
  milestones: Record<number, number> = {};
  /** The factor of each decay. */
  gamma: number;

  constructor(optimizer: Optimizer, milestones: readonly number[], options?: DecayOptions) {
    super(optimizer, checkOptions('MultiStepLR', options, ['gamma', 'lastEpoch']), 'MultiStepLR');
    if (!Array.isArray(milestones)) {
      throw new ArgumentError(`MultiStepLR: milestones must be an array, got ${describe(milestones)}`);
    }
    for (const epoch of milestones) {
      this.milestones[checkInteger('MultiStepLR', 'a milestone', epoch, 0)] = (this.milestones[epoch] ?? 0) + 1;
    }
    this.gamma = checkReal('MultiStepLR', 'gamma', options?.gamma ?? 0.1);
    this.start();
  }

  protected getLr(): number[] {
    return this.rates().map((lr) => lr * this.gamma ** (this.milestones[this.lastEpoch] ?? 0));
  }
}

/** Multiplies the rates by `gamma` in every epoch. */
export class ExponentialLR extends LRScheduler {
  /** The factor of each decay. */
  gamma: number;

  constructor(optimizer: Optimizer, gamma: number, options?: SchedulerOptions) {
    super(optimizer, checkOptions('ExponentialLR', options, ['lastEpoch']), 'ExponentialLR');
    this.gamma = checkReal('ExponentialLR', 'gamma', gamma);
    this.start();
  }

  protected getLr(isStart: boolean): number[] {
    return this.rates().map((lr) => (isStart ? lr : lr * this.gamma));
  }
}

/** Options of {@link CosineAnnealingLR}. */
export interface CosineAnnealingLROptions extends SchedulerOptions {
  /** The lowest rate. Defaults to 0. */
  etaMin?: number;
}

/** Lowers the rates to `etaMin` along half a cosine, in `TMax` epochs. After that they rise again. */
export class CosineAnnealingLR extends LRScheduler {
  /** The number of epochs in the descent. */
  TMax: number;
  /** The lowest rate. */
  etaMin: number;

  constructor(optimizer: Optimizer, TMax: number, options?: CosineAnnealingLROptions) {
    const caller = 'CosineAnnealingLR';
    super(optimizer, checkOptions(caller, options, ['etaMin', 'lastEpoch']), caller);
    this.TMax = checkReal(caller, 'TMax', TMax, (epochs) => epochs > 0, 'above 0');
    this.etaMin = checkReal(caller, 'etaMin', options?.etaMin ?? 0);
    this.start();
  }

  protected getLr(isStart: boolean): number[] {
    if (isStart) return this.rates();
    const { lastEpoch, TMax, etaMin } = this;
    const height = (epoch: number) => 1 + Math.cos((Math.PI * epoch) / TMax);
    const [before, after] = [height(lastEpoch - 1), height(lastEpoch)];
    // At the bottom there is no height left to scale.
    if (before === 0) return this.rates().map((lr, i) => lr + ((this.baseLrs[i] - etaMin) * height(TMax - 1)) / 2);
    return this.rates().map((lr) => (after / before) * (lr - etaMin) + etaMin);
  }
}

/** Options of {@link LinearLR}. */
export interface LinearLROptions extends SchedulerOptions {
  /** The factor in the first epoch, in `(0, 1]`. Defaults to 1/3. */
  startFactor?: number;
  /** The factor from `totalIters` on, in `[0, 1]`. Defaults to 1. */
  endFactor?: number;
  /** The number of epochs between the two. Defaults to 5. */
  totalIters?: number;
}

/** Multiplies the rates by a factor that moves along a line, as a warm-up does. */
export class LinearLR extends LRScheduler {
  /** The factor in the first epoch. */
  startFactor: number;
  /** The factor from `totalIters` on. */
  endFactor: number;
  /** The number of epochs between the two. */
  totalIters: number;

  constructor(optimizer: Optimizer, options?: LinearLROptions) {
    const caller = 'LinearLR';
    super(optimizer, checkOptions(caller, options, ['startFactor', 'endFactor', 'totalIters', 'lastEpoch']), caller);
    const { startFactor = 1 / 3, endFactor = 1, totalIters = 5 } = options ?? {};
    this.startFactor = checkReal(caller, 'startFactor', startFactor, (x) => x > 0 && x <= 1, 'in (0, 1]');
    this.endFactor = checkReal(caller, 'endFactor', endFactor, (x) => x >= 0 && x <= 1, 'in [0, 1]');
    this.totalIters = checkInteger(caller, 'totalIters', totalIters, 0);
    this.start();
  }

  protected getLr(isStart: boolean): number[] {
    const { lastEpoch, startFactor, totalIters } = this;
    if (lastEpoch === 0) return this.rates().map((lr) => lr * startFactor);
    if (isStart || lastEpoch > totalIters) return this.rates();
    const rise = this.endFactor - startFactor;
    return this.rates().map((lr) => lr * (1 + rise / (totalIters * startFactor + (lastEpoch - 1) * rise)));
  }
}

type Factor = (epoch: number) => number;

function checkFactor(caller: string, name: string, value: unknown): Factor {
  if (typeof value === 'function') return value as Factor;
  throw new ArgumentError(`${caller}: ${name} must be a function, got ${describe(value)}`);
}

/** Sets each rate to its first one, times a function of the epoch. */
export class LambdaLR extends LRScheduler {
  /** The function of each group. */
  readonly lrLambdas: Factor[];

  /** Takes one function for all the groups, or one for each. */
  constructor(optimizer: Optimizer, lrLambda: PerGroup<Factor>, options?: SchedulerOptions) {
    super(optimizer, checkOptions('LambdaLR', options, ['lastEpoch']), 'LambdaLR');
    this.lrLambdas = perGroup('LambdaLR', 'lrLambda', lrLambda, optimizer, checkFactor);
    this.start();
  }

  override stateDict(): SchedulerStateDict {
    return { ...super.stateDict(), lr_lambdas: this.lrLambdas.map(() => null) };
  }

  protected getLr(): number[] {
    return this.baseLrs.map((lr, i) => lr * this.lrLambdas[i](this.lastEpoch));
  }
}
