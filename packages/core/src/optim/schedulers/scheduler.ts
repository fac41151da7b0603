/** What schedulers share. As in Python, a scheduler's state is its fields, so these have PyTorch's names. */
import { checkInteger, checkNoMore, checkNumber, describe, isPlainObject } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';
import { snakeCase } from '../../nn/options/spelling.js';
import { Optimizer } from '../optimizer.js';

/** A scheduler's fields under PyTorch's keys. It is plain data. */
export type SchedulerStateDict = Record<string, unknown>;

/** One value for all the groups, or one for each. */
export type PerGroup<T> = T | readonly T[];

/** The option of every scheduler that counts epochs. */
export interface SchedulerOptions {
  /** The last epoch that was finished, to resume an optimizer whose groups have `initialLr`. Defaults to -1. */
  lastEpoch?: number;
}

/** A value for each group of `optimizer`, each of which has passed `check`. */
export function perGroup<T>(
  caller: string,
  name: string,
  value: PerGroup<T>,
  { paramGroups }: Optimizer,
  check: (caller: string, name: string, value: unknown) => T,
): T[] {
  const values: unknown[] = Array.isArray(value) ? value : paramGroups.map(() => value);
  if (values.length === paramGroups.length) return values.map((item) => check(caller, name, item));
  throw new ArgumentError(
    `${caller}: ${name} must have one value for each of ${paramGroups.length} groups, got ${values.length}`,
  );
}

/** Returns `value` if it is a finite number that passes `test`. `requirement` completes "x must be ...". */
export function checkReal(
  caller: string,
  name: string,
  value: unknown,
  test = (number: number) => number >= 0,
  requirement = 'at least 0',
): number {
  const number = checkNumber(caller, name, value);
  if (Number.isFinite(number) && test(number)) return number;
  throw new ArgumentError(`${caller}: ${name} must be finite and ${requirement}, got ${number}`);
}

/** The first letter keeps its case, so `TMax` is `T_max`. */
const keyOf = (field: string) => field[0] + snakeCase(field.slice(1));

function copyOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyOf);
  return isPlainObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, copyOf(item)]))
    : value;
}

/** Whether `saved` is the same kind of data as `current`. A field that is not set can take anything. */
function isLike(saved: unknown, current: unknown): boolean {
  if (current === null || current === undefined) return true;
  if (!Array.isArray(current)) return typeof saved === typeof current && saved !== null;
  return Array.isArray(saved) && saved.every((item) => isLike(item, current[0]));
}

/** Something that sets the rates of an optimizer, and whose state can be saved. */
export abstract class Scheduler {
  /** The optimizer whose rates are set. */
  readonly optimizer: Optimizer;
  /** How many times `step` has been called. */
  lastEpoch = 0;
  protected _lastLr: number[];

  constructor(caller: string, optimizer: Optimizer) {
    if (!(optimizer instanceof Optimizer)) {
      throw new ArgumentError(`${caller}: expected an optimizer, got ${describe(optimizer)}`);
    }
    this.optimizer = optimizer;
    this._lastLr = this.rates();
  }

  /** The rate of each group, as the scheduler last set it. */
  getLastLr(): number[] {
    return [...this._lastLr];
  }

  /** A copy of the fields, but for the optimizer and functions. The rates themselves are in the optimizer's state. */
  stateDict(): SchedulerStateDict {
    return Object.fromEntries(this.savedFields().map(([field, value]) => [keyOf(field), copyOf(value)]));
  }

  /** Restores the fields. Throws, and changes nothing, if one is missing or of the wrong kind. */
  loadStateDict(saved: SchedulerStateDict): void {
    this.prepareLoad(saved)();
  }

  /** @internal Checks a state dict, and gives the function that loads it. */
  prepareLoad(saved: SchedulerStateDict): () => void {
    if (!isPlainObject(saved)) throw new ArgumentError(`loadStateDict: expected an object, got ${describe(saved)}`);
    const fields = this.savedFields().map(([field, current]) => {
      const value = saved[keyOf(field)];
      if (isLike(value, current)) return [field, copyOf(value)];
      throw new ArgumentError(
        `loadStateDict: ${keyOf(field)} must be like ${describe(current)}, got ${describe(value)}`,
      );
    });
    const [expected, found] = [this.optimizer.paramGroups.length, (saved._last_lr as number[]).length];
    if (found !== expected)
      throw new ArgumentError(`loadStateDict: expected the rates of ${expected} groups, got ${found}`);
    return () => Object.assign(this, Object.fromEntries(fields));
  }

  /** The rate that each group has now. */
  protected rates(): number[] {
    return this.optimizer.paramGroups.map((group) => group.lr);
  }

  /** Sets the rate of each group. One that falls below 0, as a line that ends there can, becomes 0. */
  protected setRates(rates: readonly number[]): void {
    const groups = this.optimizer.paramGroups;
    if (rates.length !== groups.length) {
      throw new ArgumentError(
        `step: the scheduler has the rates of ${rates.length} groups, and the optimizer has ${groups.length}`,
      );
    }
    this._lastLr = rates.map((rate) => Math.max(checkNumber('step', 'a learning rate', rate), 0));
    for (const [i, group] of groups.entries()) group.lr = this._lastLr[i];
  }

  private savedFields(): [string, unknown][] {
    const isLive = (value: unknown) =>
      typeof value === 'function' || value instanceof Optimizer || value instanceof Scheduler;
    return Object.entries(this).filter(([, value]) => ![value].flat().some(isLive));
  }
}

/**
 * The base class of the schedulers that follow a count of epochs. A subclass gives `getLr`, and its constructor ends with
 * `this.start()`.
 */
export abstract class LRScheduler extends Scheduler {
  /** The rate that each group started from. */
  baseLrs: number[];
  private _stepCount = 0;

  /** Records each group's rate as its `initialLr`. To resume from a `lastEpoch`, the groups must have one already. */
  constructor(optimizer: Optimizer, options?: SchedulerOptions, caller = 'LRScheduler') {
    super(caller, optimizer);
    this.lastEpoch = checkInteger(caller, 'lastEpoch', options?.lastEpoch ?? -1, -1);
    this.baseLrs = optimizer.paramGroups.map(({ initialLr, lr }, i) => {
      if (initialLr !== undefined || this.lastEpoch === -1) return initialLr ?? lr;
      throw new ArgumentError(`${caller}: to resume, group ${i} needs an initialLr. Load the optimizer's state first`);
    });
  }

  /** Moves on by one epoch, and sets the rates. Call it after the optimizer's `step`. */
  step(...extra: never[]): void {
    checkNoMore('step', extra, 'Only ReduceLROnPlateau takes one');
    if (this._stepCount === 0) throw new ArgumentError("step: the scheduler's constructor must end with this.start()");
    this.advance(this.lastEpoch + 1, false);
    this._stepCount++;
  }

  /** Sets the rates of the first epoch. */
  start(): void {
    for (const [i, group] of this.optimizer.paramGroups.entries()) group.initialLr = this.baseLrs[i];
    this.advance(this.lastEpoch + 1, true);
    this._stepCount = 1;
  }

  /** @internal Goes back to before the first epoch, and if `rates` is set also to the rates of then. */
  rewind(rates: boolean): void {
    this.lastEpoch = -1;
    if (rates) for (const [i, group] of this.optimizer.paramGroups.entries()) group.lr = this.baseLrs[i] ?? group.lr;
  }

  /** The rate of each group in epoch `lastEpoch`. `isStart` is set for the call that `start` makes. */
  protected abstract getLr(isStart: boolean): number[];

  private advance(epoch: number, isStart: boolean): void {
    const before = this.lastEpoch;
    this.lastEpoch = epoch;
    try {
      this.setRates(this.getLr(isStart));
    } catch (error) {
      this.lastEpoch = before;
      throw error;
    }
  }
}
