/** Adam, and AdamW, which differs in how it decays weights. */
import { defineOptions, type OptionValues } from '../nn/options/define.js';
import type { kinds } from '../nn/options/kinds.js';
import { adamStep, fusedAdam } from '../ops/optim/adam.js';
import type { Tensor } from '../tensor/tensor.js';
import type { Params } from './groups.js';
import { Optimizer } from './optimizer.js';
import type { OptimizerStateDict } from './state-dict.js';

const declare = (is: typeof kinds, decoupled: boolean) => ({
  /** The learning rate. Defaults to 1e-3. */
  lr: is.number(0).default(1e-3),
  /** The decay rates of the running means of the gradient and of its square. Defaults to `[0.9, 0.999]`. */
  betas: is
    .list(is.number().where((beta) => beta >= 0 && beta < 1, 'in [0, 1)'))
    .where((betas) => betas.length === 2, 'two numbers')
    .default([0.9, 0.999]),
  /** Added to the denominator. Defaults to 1e-8. */
  eps: is.number(0).default(1e-8),
  /** The multiple of the parameter that is added to its gradient, or if decoupled to its update. Defaults to 0, and for AdamW to 0.01. */
  weightDecay: is.number(0).default(decoupled ? 1e-2 : 0),
  /** Whether to divide by the largest mean square so far. Defaults to false. */
  amsgrad: is.boolean().default(false),
  /** Whether to climb the gradient. Defaults to false. */
  maximize: is.boolean().default(false),
  /** Whether the weight decay bypasses the running means. Defaults to false, and for AdamW to true. */
  decoupledWeightDecay: is.boolean().default(decoupled),
});

/** Options of `Adam`. Takes `lr` by position. */
export class AdamOptions extends /* @__PURE__ */ defineOptions('Adam', ['lr'], (is) => declare(is, false)) {}

/** Options of `AdamW`. Takes `lr` by position. */
export class AdamWOptions extends /* @__PURE__ */ defineOptions('AdamW', ['lr'], (is) => declare(is, true)) {}

type Declared = typeof AdamOptions.declaration;
type State = { step?: number | Tensor; exp_avg?: Tensor; exp_avg_sq?: Tensor; max_exp_avg_sq?: Tensor };

/** What `Adam` and `AdamW` share. */
export abstract class AdamBase extends Optimizer<Declared> {
  protected readonly stateKeys = { required: ['step', 'exp_avg', 'exp_avg_sq'], optional: ['max_exp_avg_sq'] };
  /** @internal */
  protected override readonly skipsOnDevice = true;

  protected update(param: Tensor, grad: Tensor, state: State, options: OptionValues<Declared>): void {
    const { lr, betas, eps, weightDecay, amsgrad, maximize } = options;
    const decoupled = weightDecay !== 0 && options.decoupledWeightDecay;
    state.step ??= 0;
    state.exp_avg ??= this.zerosFor(param);
    state.exp_avg_sq ??= this.zerosFor(param);
    if (amsgrad) state.max_exp_avg_sq ??= this.zerosFor(param);
    const { exp_avg, exp_avg_sq } = state;
    const largest = amsgrad ? state.max_exp_avg_sq : undefined;
    this.counted(param, state, (step, count, skip) => {
      const attrs = { lr, beta1: betas[0], beta2: betas[1], eps, weightDecay, maximize, step, decoupled };
      if (count || decoupled) adamStep([param, grad, exp_avg, exp_avg_sq, largest, count, skip], attrs);
      else fusedAdam([param, grad, exp_avg, exp_avg_sq, largest], attrs);
    });
  }
}

/** Adam: gradient descent scaled by running means of each element's gradient and its square. */
export class Adam extends AdamBase {
  /** Takes tensors or groups of them, and then a learning rate or options. */
  constructor(params: Params<Declared>, ...options: ConstructorParameters<typeof AdamOptions>) {
    super(params, new AdamOptions(...options));
  }
}

/** Adam that shrinks each parameter by `lr * weightDecay` directly, and not through its gradient. */
export class AdamW extends AdamBase {
  /** Takes tensors or groups of them, and then a learning rate or options. */
  constructor(params: Params<Declared>, ...options: ConstructorParameters<typeof AdamWOptions>) {
    super(params, new AdamWOptions(...options));
  }

  /** As in PyTorch, the decay stays decoupled whatever was saved. Older files do not say. */
  override loadStateDict(saved: OptimizerStateDict): void {
    super.loadStateDict(saved);
    for (const group of this.paramGroups) group.decoupledWeightDecay = true;
  }
}
