import { checkChoice, checkInteger, checkOptions, describe } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';
import { Tensor } from '../../tensor/tensor.js';
import type { Optimizer } from '../optimizer.js';
import { checkReal, type PerGroup, perGroup, Scheduler, type SchedulerStateDict } from './scheduler.js';

/** Options of {@link ReduceLROnPlateau}. */
export interface ReduceLROnPlateauOptions {
  /** Whether the metric should fall, the default, or rise. */
  mode?: 'min' | 'max';
  /** What the rates are multiplied by, below 1. Defaults to 0.1. */
  factor?: number;
  /** How many epochs can pass with no improvement before the next one lowers the rates. Defaults to 10. */
  patience?: number;
  /** The least change that counts as an improvement. Defaults to 1e-4. */
  threshold?: number;
  /** Whether `threshold` is relative to the best metric, the default, or absolute. */
  thresholdMode?: 'rel' | 'abs';
  /** How many epochs after a reduction are not counted. Defaults to 0. */
  cooldown?: number;
  /** The lowest rate. Defaults to 0. */
  minLr?: PerGroup<number>;
  /** A reduction no larger than this is not made. Defaults to 1e-8. */
  eps?: number;
}

const CALLER = 'ReduceLROnPlateau';
const NAMES = ['mode', 'factor', 'patience', 'threshold', 'thresholdMode', 'cooldown', 'minLr', 'eps'] as const;

const worstFor = (mode: unknown) => (mode === 'max' ? -Infinity : Infinity);

/** Lowers the rates when a metric has stopped improving. */
export class ReduceLROnPlateau extends Scheduler {
  /** The best metric so far. */
  best: number;
  /** How many epochs have passed with no improvement. */
  numBadEpochs = 0;
  private cooldownCounter = 0;
  private mode: 'min' | 'max';
  private factor: number;
  private patience: number;
  private threshold: number;
  private thresholdMode: 'rel' | 'abs';
  private cooldown: number;
  private minLrs: number[];
  /** The lowest rate of a group that is added later. */
  private defaultMinLr: number | null;
  private eps: number;

  constructor(optimizer: Optimizer, options?: ReduceLROnPlateauOptions) {
    super(CALLER, optimizer);
    const given = checkOptions(CALLER, options, NAMES);
    const { factor = 0.1, minLr = 0 } = given;
    this.mode = checkChoice(CALLER, 'mode', given.mode ?? 'min', ['min', 'max']);
    this.factor = checkReal(CALLER, 'factor', factor, (value) => value >= 0 && value < 1, 'in [0, 1)');
    this.patience = checkInteger(CALLER, 'patience', given.patience ?? 10, 0);
    this.threshold = checkReal(CALLER, 'threshold', given.threshold ?? 1e-4);
    this.thresholdMode = checkChoice(CALLER, 'thresholdMode', given.thresholdMode ?? 'rel', ['rel', 'abs']);
    this.cooldown = checkInteger(CALLER, 'cooldown', given.cooldown ?? 0, 0);
    this.minLrs = perGroup<number>(CALLER, 'minLr', minLr, optimizer, checkReal);
    this.defaultMinLr = typeof minLr === 'number' ? minLr : null;
    this.eps = checkReal(CALLER, 'eps', given.eps ?? 1e-8);
    this.best = worstFor(this.mode);
  }

  /** Takes the metric of an epoch. A tensor is read with `item()`, so on WebGPU read it first. */
  step(metric: number | Tensor): void {
    const value = metric instanceof Tensor ? metric.item() : metric;
    if (typeof value !== 'number') throw new ArgumentError(`${CALLER}: step takes a metric, got ${describe(metric)}`);
    const rates = this.rates();
    if (rates.length !== this.minLrs.length) {
      this.minLrs = perGroup<number>(CALLER, 'minLr', this.defaultMinLr ?? this.minLrs, this.optimizer, checkReal);
    }
    this.lastEpoch++;
    if (this.improves(value)) [this.best, this.numBadEpochs] = [value, 0];
    else this.numBadEpochs++;
    if (this.cooldownCounter > 0) [this.cooldownCounter, this.numBadEpochs] = [this.cooldownCounter - 1, 0];
    const reduces = this.numBadEpochs > this.patience;
    if (reduces) [this.cooldownCounter, this.numBadEpochs] = [this.cooldown, 0];
    this.setRates(
      rates.map((lr, i) => {
        const lowered = Math.max(lr * this.factor, this.minLrs[i]);
        return reduces && lr - lowered > this.eps ? lowered : lr;
      }),
    );
  }

  override stateDict(): SchedulerStateDict {
    return { ...super.stateDict(), mode_worse: worstFor(this.mode) };
  }

  /** @internal */
  override prepareLoad(saved: SchedulerStateDict): () => void {
    const fallback = saved?.default_min_lr ?? null;
    // JSON turns an infinite best into null.
    const best = saved?.best === null ? worstFor(saved.mode) : saved?.best;
    const load = super.prepareLoad({ ...saved, best, default_min_lr: fallback ?? 0 });
    return () => {
      load();
      this.defaultMinLr = fallback as number | null;
    };
  }

  private improves(value: number): boolean {
    const { best, threshold } = this;
    const isRelative = this.thresholdMode === 'rel';
    if (this.mode === 'min') return value < (isRelative ? best * (1 - threshold) : best - threshold);
    return value > (isRelative ? best * (threshold + 1) : best + threshold);
  }
}
