/** Loss scaling for float16. The scale, and whether a step is skipped, stay on the device. */
import { checkBoolean, checkInteger, checkNoMore, checkNumber, checkOptions, describe } from '../arguments.js';
import { withGradMode } from '../autograd/mode.js';
import { ArgumentError, AutogradError, DTypeError } from '../errors.js';
import { where } from '../ops/pointwise/where.js';
import { readSync } from '../ops/read.js';
import type { Optimizer } from '../optim/optimizer.js';
import { keep, temporaries } from '../tensor/scope.js';
import { checkTensor, Tensor } from '../tensor/tensor.js';

/** Options of {@link GradScaler}. */
export interface GradScalerOptions {
  /** The first scale. Defaults to 65536. */
  initScale?: number;
  /** Multiplies the scale after `growthInterval` good steps in a row. More than 1, and 2 by default. */
  growthFactor?: number;
  /** Multiplies the scale after a skipped step. Between 0 and 1, and 0.5 by default. */
  backoffFactor?: number;
  /** Defaults to 2000. */
  growthInterval?: number;
  /** With false, nothing is scaled and `step` just calls the optimizer's. Defaults to true. */
  enabled?: boolean;
}

/** A scaler's state, in PyTorch's layout. That of a disabled one is empty. */
export type GradScalerStateDict = {
  scale?: number;
  growth_factor?: number;
  backoff_factor?: number;
  growth_interval?: number;
  /** The good steps since the scale last changed. */
  _growth_tracker?: number;
};

/** Any optimizer, whatever its options are. */
interface Stepper {
  readonly paramGroups: readonly { readonly params: readonly Tensor[] }[];
  step(): unknown;
}

function checkBetween(caller: string, name: string, value: unknown, low: number, high: number): number {
  const number = checkNumber(caller, name, value);
  if (number > low && number < high) return number;
  throw new ArgumentError(`${caller}: ${name} must be in (${low}, ${high}), got ${number}`);
}

function checkOptimizer(caller: string, optimizer: Stepper): Optimizer {
  if ('foundInf' in Object(optimizer)) return optimizer as Optimizer;
  throw new ArgumentError(`${caller}: expected an optimizer, got ${describe(optimizer)}`);
}

const quietly = <T>(fn: () => T): T => withGradMode(false, () => temporaries(fn));

/**
 * Multiplies the loss by a large scale, so that small float16 gradients do not round to zero, and divides the gradients by
 * it before each step. A step whose gradients overflowed is skipped, and the scale then falls. Each iteration calls
 * `scaler.scale(loss).backward()`, `scaler.step(optimizer)` and `scaler.update()`, none of which reads from the device.
 */
export class GradScaler {
  private readonly enabled: boolean;
  private growthFactor = 2;
  private backoffFactor = 0.5;
  private growthInterval = 2000;
  /** The scale and the count of good steps, until the first loss shows which device they belong on. */
  private initial = { scale: 2 ** 16, streak: 0 };
  private state: { scale: Tensor; streak: Tensor } | undefined = undefined;
  /** The optimizers unscaled since the last `update`. `overflowed` is 1 if a gradient was not finite, and otherwise 0. */
  private readonly pending = new Map<Stepper, { overflowed: Tensor; stepped: boolean }>();

  constructor(options?: GradScalerOptions) {
    const known = ['initScale', 'growthFactor', 'backoffFactor', 'growthInterval', 'enabled'] as const;
    const given = checkOptions('GradScaler', options, known);
    this.enabled = checkBoolean('GradScaler', 'enabled', given.enabled ?? true);
    this.initial.scale = checkBetween('GradScaler', 'initScale', given.initScale ?? this.initial.scale, 0, 2 ** 128);
    this.setRules(
      'GradScaler',
      given.growthFactor ?? this.growthFactor,
      given.backoffFactor ?? this.backoffFactor,
      given.growthInterval ?? this.growthInterval,
    );
  }

  /** Whether it scales at all. */
  isEnabled(): boolean {
    return this.enabled;
  }

  /** A loss, or each of a list, times the scale. */
  scale(outputs: Tensor): Tensor;
  scale(outputs: readonly Tensor[]): Tensor[];
  scale(outputs: Tensor | readonly Tensor[]): Tensor | Tensor[] {
    if (Array.isArray(outputs)) return outputs.map((output: Tensor) => this.scale(output));
    const output = checkTensor('scale', 'the loss', outputs);
    if (!this.enabled) return output;
    this.state ??= {
      scale: keep(output.newFull([], this.initial.scale, { dtype: 'float32' })),
      streak: keep(output.newFull([], this.initial.streak, { dtype: 'int32' })),
    };
    const { scale } = this.state;
    return temporaries(() => output.mul(scale.to(output.device)));
  }

  /**
   * Divides the gradients of `optimizer` by the scale, so that they can be clipped or inspected before `step`, which
   * otherwise does it. Throws if it was done since the last `update`, or if a parameter is float16.
   */
  unscale_(optimizer: Stepper): void {
    const { paramGroups } = checkOptimizer('unscale_', optimizer);
    if (!this.enabled) return;
    const { scale } = this.started('unscale_');
    if (this.pending.has(optimizer))
      throw new AutogradError('unscale_: the gradients of this optimizer were already unscaled. Call update() first');
    const grads = paramGroups.flatMap(({ params }) =>
      params.flatMap(({ gradient }) => (gradient && !gradient.isDisposed ? gradient : [])),
    );
    if (grads.some(({ dtype }) => dtype === 'float16'))
      throw new DTypeError(
        'unscale_: float16 gradients would round to zero again. Keep the parameters in float32, and use autocast',
      );
    const overflowed = quietly(() => {
      const inverse = scale.reciprocal();
      const finite = scale.newOnes([], { dtype: 'bool' });
      for (const grad of grads)
        temporaries(() => finite.logicalAnd_(grad.mul_(inverse.to(grad.device)).isfinite().all().to(finite.device)));
      return keep(finite.logicalNot().to('float32'));
    });
    this.pending.set(optimizer, { overflowed, stepped: false });
  }

  /** Unscales the gradients if that was not done, and steps `optimizer` unless one of them is infinite or NaN. */
  step(optimizer: Stepper, ...extra: never[]): void {
    checkNoMore('step', extra, 'A gradient scaler takes no closure');
    const checked = checkOptimizer('step', optimizer);
    if (!this.enabled) {
      checked.step();
      return;
    }
    if (!this.pending.has(optimizer)) this.unscale_(optimizer);
    const entry = this.pending.get(optimizer);
    if (entry?.stepped !== false)
      throw new AutogradError('step: this optimizer has already stepped. Call update() first');
    checked.foundInf = entry.overflowed;
    try {
      checked.step();
    } finally {
      checked.foundInf = undefined;
    }
    entry.stepped = true;
  }

  /** Ends an iteration: lowers the scale if any step was skipped, or raises it in time. `newScale` sets it instead. */
  update(newScale?: number | Tensor): void {
    if (!this.enabled) return;
    const { scale, streak } = this.started('update');
    if (newScale === undefined && this.pending.size === 0)
      throw new AutogradError('update: no optimizer has stepped since the last update');
    quietly(() => {
      if (newScale instanceof Tensor) scale.copy_(newScale.reshape([]));
      else if (newScale !== undefined) scale.fill_(checkBetween('update', 'newScale', newScale, 0, 2 ** 128));
      else {
        const bad = [...this.pending.values()]
          .map(({ overflowed }) => overflowed)
          .reduce((a, b) => a.add(b))
          .gt(0);
        const due = streak.add_(1).ge(this.growthInterval);
        const grown = scale.mul(this.growthFactor);
        scale.copy_(where(bad, scale.mul(this.backoffFactor), where(due.logicalAnd(grown.isfinite()), grown, scale)));
        streak.maskedFill_(bad.logicalOr(due), 0);
      }
    });
    for (const { overflowed } of this.pending.values()) overflowed.dispose();
    this.pending.clear();
  }

  /** The scale, or 1 if disabled. It needs a device that can read synchronously; elsewhere use `getScaleAsync`. */
  getScale(): number {
    if (!this.state) return this.enabled ? this.initial.scale : 1;
    return readSync('getScale', this.state.scale, 'getScaleAsync()').item();
  }

  /** Like `getScale`, on any device. */
  async getScaleAsync(): Promise<number> {
    return (await this.stateDictAsync()).scale ?? 1;
  }

  /** The state as numbers. It needs a device that can read synchronously; elsewhere use `stateDictAsync`. */
  stateDict(): GradScalerStateDict {
    return this.layOut(this.tensors().map((tensor) => readSync('stateDict', tensor, 'stateDictAsync()').item()));
  }

  /** Like `stateDict`, on any device. */
  async stateDictAsync(): Promise<GradScalerStateDict> {
    return this.layOut(await Promise.all(this.tensors().map(async (tensor) => (await tensor.read()).item())));
  }

  /** Takes a state from `stateDict`, or from PyTorch. Throws, and changes nothing, if a value is missing or wrong. */
  loadStateDict(saved: GradScalerStateDict): void {
    if (!this.enabled) return;
    const caller = 'loadStateDict';
    const given = checkOptions(caller, saved, [
      'scale',
      'growth_factor',
      'backoff_factor',
      'growth_interval',
      '_growth_tracker',
    ]);
    const scale = checkBetween(caller, 'scale', given.scale, 0, 2 ** 128);
    const streak = checkInteger(caller, '_growth_tracker', given._growth_tracker, 0);
    this.setRules(caller, given.growth_factor, given.backoff_factor, given.growth_interval);
    this.initial = { scale, streak };
    this.state?.scale.fill_(scale);
    this.state?.streak.fill_(streak);
  }

  private setRules(caller: string, growth: unknown, backoff: unknown, interval: unknown): void {
    [this.growthFactor, this.backoffFactor, this.growthInterval] = [
      checkBetween(caller, 'the growth factor', growth, 1, Infinity),
      checkBetween(caller, 'the backoff factor', backoff, 0, 1),
      checkInteger(caller, 'the growth interval', interval, 1),
    ];
  }

  private started(caller: string): { scale: Tensor; streak: Tensor } {
    if (this.state) return this.state;
    throw new AutogradError(`${caller}: no loss has been scaled. Call scaler.scale(loss).backward() first`);
  }

  private tensors(): Tensor[] {
    return this.state ? [this.state.scale, this.state.streak] : [];
  }

  private layOut([scale = this.initial.scale, streak = this.initial.streak]: number[]): GradScalerStateDict {
    if (!this.enabled) return {};
    return {
      scale,
      growth_factor: this.growthFactor,
      backoff_factor: this.backoffFactor,
      growth_interval: this.growthInterval,
      _growth_tracker: streak,
    };
  }
}
