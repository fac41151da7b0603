import { defineOptions, type OptionValues } from '../nn/options/define.js';
import { fusedAdam } from '../ops/optim/adam.js';
import type { Tensor } from '../tensor/tensor.js';
import type { Params } from './groups.js';
import { Optimizer } from './optimizer.js';

/** Options of `Adam`. Takes `lr` by position. */
export class AdamOptions extends /* @__PURE__ */ defineOptions('Adam', ['lr'], (is) => ({
  /** The learning rate. Defaults to 1e-3. */
  lr: is.number(0).default(1e-3),
  /** The decay rates of the running means of the gradient and of its square. Defaults to `[0.9, 0.999]`. */
  betas: is
    .list(is.number().where((beta) => beta >= 0 && beta < 1, 'in [0, 1)'))
    .where((betas) => betas.length === 2, 'two numbers')
    .default([0.9, 0.999]),
  /** Added to the denominator. Defaults to 1e-8. */
  eps: is.number(0).default(1e-8),
  /** The multiple of the parameter that is added to its gradient. Defaults to 0. */
  weightDecay: is.number(0).default(0),
  /** Whether to divide by the largest mean square so far. Defaults to false. */
  amsgrad: is.boolean().default(false),
  /** Whether to climb the gradient. Defaults to false. */
  maximize: is.boolean().default(false),
})) {}

type Declared = typeof AdamOptions.declaration;
type State = { step?: number; exp_avg?: Tensor; exp_avg_sq?: Tensor; max_exp_avg_sq?: Tensor };

/** Adam: gradient descent scaled by running means of each element's gradient and its square. */
export class Adam extends Optimizer<Declared> {
  protected readonly stateKeys = { required: ['step', 'exp_avg', 'exp_avg_sq'], optional: ['max_exp_avg_sq'] };

  /** Takes tensors or groups of them, and then a learning rate or options. */
  constructor(params: Params<Declared>, ...options: ConstructorParameters<typeof AdamOptions>) {
    super(params, new AdamOptions(...options));
  }

  protected update(param: Tensor, grad: Tensor, state: State, options: OptionValues<Declared>): void {
    const { lr, betas, eps, weightDecay, amsgrad, maximize } = options;
    state.step ??= 0;
    state.exp_avg ??= this.zerosFor(param);
    state.exp_avg_sq ??= this.zerosFor(param);
    if (amsgrad) state.max_exp_avg_sq ??= this.zerosFor(param);
    fusedAdam([param, grad, state.exp_avg, state.exp_avg_sq, amsgrad ? state.max_exp_avg_sq : undefined], {
      lr,
      beta1: betas[0],
      beta2: betas[1],
      eps,
      weightDecay,
      maximize,
      step: state.step + 1,
    });
    state.step++;
  }
}
