/** Optimizer steps. Each updates a parameter and its state in place, and has no outputs. */
import type { AdamAttrs, SgdAttrs } from '../kernels.js';

/**
 * The last two operands of each step, both 0-d and float32. Where `skip` is not 0, the op must change nothing. Only the
 * device then knows how many steps were taken, so `count` takes the place of the attribute `step` and counts from 1.
 */
export type Guard<T> = [count: T | undefined, skip: T | undefined];

/** Attributes of `adagrad_step_`. `step` counts from 1. */
export interface AdagradAttrs {
  readonly lr: number;
  readonly lrDecay: number;
  readonly eps: number;
  readonly weightDecay: number;
  readonly maximize: boolean;
  readonly step: number;
}

/** Attributes of `rmsprop_step_`. */
export interface RmspropAttrs {
  readonly lr: number;
  readonly alpha: number;
  readonly eps: number;
  readonly weightDecay: number;
  readonly momentum: number;
  readonly maximize: boolean;
}

/** The inputs and attributes of each op. */
export interface OptimOps<T> {
  /** `_fused_sgd_` under a guard. `first` is false, and a `count` of 1 means that the buffer is still zero. */
  sgd_step_: [[param: T, grad: T, momentumBuffer: T | undefined, ...Guard<T>], SgdAttrs];
  /** `_fused_adam_` with a guard, or with the `decoupled` weight decay of AdamW. */
  adam_step_: [
    [param: T, grad: T, expAvg: T, expAvgSq: T, maxExpAvgSq: T | undefined, ...Guard<T>],
    AdamAttrs & { readonly decoupled: boolean },
  ];
  /** A step of Adagrad. */
  adagrad_step_: [[param: T, grad: T, sum: T, ...Guard<T>], AdagradAttrs];
  /** A step of RMSprop. `gradAvg` is given for the centered form. */
  rmsprop_step_: [
    [param: T, grad: T, squareAvg: T, momentumBuffer: T | undefined, gradAvg: T | undefined, ...Guard<T>],
    RmspropAttrs,
  ];
}
