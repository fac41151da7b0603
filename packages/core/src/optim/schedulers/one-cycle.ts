import { checkBoolean, checkChoice, checkInteger, checkOptions } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';
import type { Scheduled } from '../groups.js';
import type { Optimizer } from '../optimizer.js';
import {
  checkReal,
  LRScheduler,
  type PerGroup,
  perGroup,
  type SchedulerOptions,
  type SchedulerStateDict,
} from './scheduler.js';

/** Options of {@link OneCycleLR}. It needs `totalSteps`, or `epochs` and `stepsPerEpoch`. */
export interface OneCycleLROptions extends SchedulerOptions {
  /** The length of the cycle. */
  totalSteps?: number;
  /** The length of the cycle, in epochs of `stepsPerEpoch`. */
  epochs?: number;
  /** The number of steps in each of the `epochs`. */
  stepsPerEpoch?: number;
  /** The share of the cycle in which the rate rises. Defaults to 0.3. */
  pctStart?: number;
  /** The curve of each phase. Defaults to `'cos'`. */
  annealStrategy?: 'cos' | 'linear';
  /** Whether the momentum, or Adam's first beta, moves against the rate. Defaults to true. */
  cycleMomentum?: boolean;
  /** The momentum at the peak of the rate. Defaults to 0.85. */
  baseMomentum?: PerGroup<number>;
  /** The momentum at the ends. Defaults to 0.95. */
  maxMomentum?: PerGroup<number>;
  /** `maxLr` over the first rate. Defaults to 25. */
  divFactor?: number;
  /** The first rate over the last. Defaults to 1e4. */
  finalDivFactor?: number;
  /** Whether the rate returns to its first value as fast as it rose, before it falls further. Defaults to false. */
  threePhase?: boolean;
}

const CALLER = 'OneCycleLR';
const NAMES = [
  'totalSteps',
  'epochs',
  'stepsPerEpoch',
  'pctStart',
  'annealStrategy',
  'cycleMomentum',
  'baseMomentum',
  'maxMomentum',
  'divFactor',
  'finalDivFactor',
  'threePhase',
  'lastEpoch',
] as const;

/** The group's entry for each of the names that PyTorch's state dict uses. */
const LEVELS = {
  initial_lr: 'initialLr',
  max_lr: 'maxLr',
  min_lr: 'minLr',
  max_momentum: 'maxMomentum',
  base_momentum: 'baseMomentum',
} as const;

type Level = keyof typeof LEVELS;
type Phase = { end_step: number; start_lr: Level; end_lr: Level; start_momentum: Level; end_momentum: Level };
type Group = Scheduled & { momentum?: number; betas?: readonly number[] };

/** The momentum is lowest where the rate peaks. */
function phase(end_step: number, start_lr: Level, end_lr: Level): Phase {
  const momentumAt = (rate: Level) => (rate === 'max_lr' ? 'base_momentum' : 'max_momentum');
  return { end_step, start_lr, end_lr, start_momentum: momentumAt(start_lr), end_momentum: momentumAt(end_lr) };
}

function lengthOf({ totalSteps, epochs, stepsPerEpoch }: OneCycleLROptions): number {
  if (totalSteps !== undefined) return checkInteger(CALLER, 'totalSteps', totalSteps, 1);
  if (epochs === undefined) throw new ArgumentError(`${CALLER}: give totalSteps, or epochs and stepsPerEpoch`);
  return checkInteger(CALLER, 'epochs', epochs, 1) * checkInteger(CALLER, 'stepsPerEpoch', stepsPerEpoch, 1);
}

/** Raises the rate to `maxLr`, and then lowers it far below its start. Call `step` after each batch. */
export class OneCycleLR extends LRScheduler {
  /** The length of the cycle. A `step` past it throws. */
  totalSteps: number;
  /** Whether the momentum moves against the rate. */
  cycleMomentum: boolean;
  private _schedulePhases: Phase[];
  private _annealFuncType: 'cos' | 'linear';

  constructor(optimizer: Optimizer, maxLr: PerGroup<number>, options: OneCycleLROptions) {
    const given = checkOptions(CALLER, options, NAMES);
    super(optimizer, given, CALLER);
    const { pctStart = 0.3, annealStrategy = 'cos', cycleMomentum = true, threePhase = false } = given;
    const peaks = perGroup<number>(CALLER, 'maxLr', maxLr, optimizer, checkReal);
    this.totalSteps = lengthOf(given);
    this._annealFuncType = checkChoice(CALLER, 'annealStrategy', annealStrategy, ['cos', 'linear']);
    this.cycleMomentum = checkBoolean(CALLER, 'cycleMomentum', cycleMomentum);
    if (cycleMomentum && !('betas' in optimizer.defaults || 'momentum' in optimizer.defaults)) {
      throw new ArgumentError(`${CALLER}: the optimizer has no momentum to cycle. Pass { cycleMomentum: false }`);
    }
    const rise =
      checkReal(CALLER, 'pctStart', pctStart, (share) => share >= 0 && share <= 1, 'in [0, 1]') * this.totalSteps;
    const up = phase(rise - 1, 'initial_lr', 'max_lr');
    this._schedulePhases = checkBoolean(CALLER, 'threePhase', threePhase)
      ? [up, phase(2 * rise - 2, 'max_lr', 'initial_lr'), phase(this.totalSteps - 1, 'initial_lr', 'min_lr')]
      : [up, phase(this.totalSteps - 1, 'max_lr', 'min_lr')];
    this.recordLevels(peaks, given);
    this.start();
  }

  override stateDict(): SchedulerStateDict {
    return { ...super.stateDict(), ...(this.cycleMomentum && { use_beta1: 'betas' in this.optimizer.defaults }) };
  }

  protected getLr(): number[] {
    const { lastEpoch: step, totalSteps, _schedulePhases: phases } = this;
    if (step > totalSteps) throw new ArgumentError(`${CALLER}: the cycle has ${totalSteps} steps, got step ${step}`);
    const position = phases.findIndex(({ end_step }, i) => step <= end_step || i === phases.length - 1);
    const { end_step, start_lr, end_lr, start_momentum, end_momentum } = phases[position];
    const begin = phases[position - 1]?.end_step ?? 0;
    const progress = end_step === begin ? 1 : (step - begin) / (end_step - begin);
    const anneal = (group: Group, start: Level, end: Level) => {
      const [from, to] = [start, end].map((level) =>
        checkReal(CALLER, `a group's ${LEVELS[level]}`, group[LEVELS[level]]),
      );
      if (this._annealFuncType === 'linear') return (to - from) * progress + from;
      return to + ((from - to) / 2) * (Math.cos(Math.PI * progress) + 1);
    };
    const groups: Group[] = this.optimizer.paramGroups;
    const rates = groups.map((group) => anneal(group, start_lr, end_lr));
    for (const group of this.cycleMomentum ? groups : []) {
      // The call after the last batch overshoots the line.
      const momentum = Math.max(anneal(group, start_momentum, end_momentum), 0);
      if (group.betas) group.betas = [Math.min(momentum, 1 - Number.EPSILON), group.betas[1]];
      else group.momentum = momentum;
    }
    return rates;
  }

  /** A resumed optimizer has its levels already. */
  private recordLevels(peaks: readonly number[], options: OneCycleLROptions): void {
    const { baseMomentum = 0.85, maxMomentum = 0.95, divFactor = 25, finalDivFactor = 1e4 } = options;
    const [lows, highs] = Object.entries({ baseMomentum, maxMomentum }).map(([name, value]) =>
      perGroup<number>(CALLER, name, value, this.optimizer, checkReal),
    );
    for (const [name, value] of Object.entries({ divFactor, finalDivFactor })) {
      checkReal(CALLER, name, value, (factor) => factor > 0, 'above 0');
    }
    if (this.lastEpoch !== -1) return;
    this.baseLrs = peaks.map((peak) => peak / divFactor);
    for (const [i, group] of this.optimizer.paramGroups.entries()) {
      Object.assign(group, { initialLr: this.baseLrs[i], maxLr: peaks[i], minLr: this.baseLrs[i] / finalDivFactor });
      if (this.cycleMomentum) Object.assign(group, { maxMomentum: highs[i], baseMomentum: lows[i] });
    }
  }
}
