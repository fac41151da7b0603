import { checkInteger, checkOptions, describe } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';
import type { Optimizer } from '../optimizer.js';
import { LRScheduler, type SchedulerOptions, type SchedulerStateDict } from './scheduler.js';

/** Follows one scheduler after another. Each starts from its own first epoch, and from the groups' first rates. */
export class SequentialLR extends LRScheduler {
  private readonly _schedulers: LRScheduler[];
  private _milestones: number[];

  /** `milestones` has, in order, the epoch at which each scheduler but the first takes over. */
  constructor(
    optimizer: Optimizer,
    schedulers: readonly LRScheduler[],
    milestones: readonly number[],
    options?: SchedulerOptions,
  ) {
    const caller = 'SequentialLR';
    super(optimizer, checkOptions(caller, options, ['lastEpoch']), caller);
    const fits = (item: unknown) => item instanceof LRScheduler && item.optimizer === optimizer;
    if (!Array.isArray(schedulers) || schedulers.length === 0 || !schedulers.every(fits)) {
      throw new ArgumentError(
        `${caller}: expected schedulers of this optimizer, other than ReduceLROnPlateau, got ${describe(schedulers)}`,
      );
    }
    if (!Array.isArray(milestones) || milestones.length !== schedulers.length - 1) {
      throw new ArgumentError(
        `${caller}: ${schedulers.length} schedulers need ${schedulers.length - 1} milestones, got ${describe(milestones)}`,
      );
    }
    this._schedulers = [...schedulers];
    this._milestones = milestones.map((epoch, i) => checkInteger(caller, 'a milestone', epoch, milestones[i - 1] ?? 0));
    this.start();
  }

  override stateDict(): SchedulerStateDict {
    const { base_lrs: _rates, _step_count: _count, ...own } = super.stateDict();
    return { ...own, _schedulers: this._schedulers.map((scheduler) => scheduler.stateDict()) };
  }

  /** @internal */
  override prepareLoad(saved: SchedulerStateDict): () => void {
    const own = super.prepareLoad({ base_lrs: this.baseLrs, _step_count: 1, ...saved });
    const [parts, count] = [saved._schedulers, this._schedulers.length];
    if (!Array.isArray(parts) || parts.length !== count || (saved._milestones as number[]).length !== count - 1) {
      throw new ArgumentError(`loadStateDict: expected the states of ${count} schedulers, got ${describe(parts)}`);
    }
    const loads = [own, ...this._schedulers.map((scheduler, i) => scheduler.prepareLoad(parts[i]))];
    return () => {
      for (const load of loads) load();
    };
  }

  protected getLr(isStart: boolean): number[] {
    const position = this._milestones.findLastIndex((epoch) => epoch <= this.lastEpoch) + 1;
    const [active, elapsed] = [this._schedulers[position], this.lastEpoch - (this._milestones[position - 1] ?? 0)];
    // Each of the schedulers started when it was made.
    if (isStart) for (const scheduler of this._schedulers) scheduler.rewind(false);
    if (isStart || elapsed === 0) {
      active.rewind(true);
      active.start();
      for (let epoch = 0; epoch < elapsed; epoch++) active.step();
    } else active.step();
    return this.rates();
  }
}
