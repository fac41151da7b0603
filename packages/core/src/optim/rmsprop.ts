import { defineOptions, type OptionValues } from '../nn/options/define.js';
import { rmspropStep } from '../ops/optim/rmsprop.js';
import type { Tensor } from '../tensor/tensor.js';
import type { Params } from './groups.js';
import { Optimizer } from './optimizer.js';

/** Options of `RMSprop`. Takes `lr` by position. */
export class RMSpropOptions extends /* @__PURE__ */ defineOptions('RMSprop', ['lr'], (is) => ({
  /** The learning rate. Defaults to 0.01. */
  lr: is.number(0).default(1e-2),
  /** How much of the last update carries over. Defaults to 0. */
  momentum: is.number(0).default(0),
  /** The decay rate of the running means. Defaults to 0.99. */
  alpha: is.number(0).default(0.99),
  /** Added to the denominator. Defaults to 1e-8. */
  eps: is.number(0).default(1e-8),
  /** Whether to divide by the deviation of the gradient, and not by its root mean square. Defaults to false. */
  centered: is.boolean().default(false),
  /** The multiple of the parameter that is added to its gradient. Defaults to 0. */
  weightDecay: is.number(0).default(0),
  /** Whether to climb the gradient. Defaults to false. */
  maximize: is.boolean().default(false),
})) {}

type Declared = typeof RMSpropOptions.declaration;
type State = { step?: number | Tensor; square_avg?: Tensor; momentum_buffer?: Tensor; grad_avg?: Tensor };

/** RMSprop: gradient descent in which each element is divided by a running root mean square of its gradient. */
export class RMSprop extends Optimizer<Declared> {
  protected readonly stateKeys = { required: ['step', 'square_avg'], optional: ['momentum_buffer', 'grad_avg'] };
  /** @internal */
  protected override readonly skipsOnDevice = true;

  /** Takes tensors or groups of them, and then a learning rate or options. */
  constructor(params: Params<Declared>, ...options: ConstructorParameters<typeof RMSpropOptions>) {
    super(params, new RMSpropOptions(...options));
  }

  protected update(param: Tensor, grad: Tensor, state: State, options: OptionValues<Declared>): void {
    const { lr, momentum, alpha, eps, centered, weightDecay, maximize } = options;
    state.step ??= 0;
    state.square_avg ??= this.zerosFor(param);
    if (momentum > 0) state.momentum_buffer ??= this.zerosFor(param);
    if (centered) state.grad_avg ??= this.zerosFor(param);
    const square = state.square_avg;
    const [buffer, mean] = [momentum > 0 ? state.momentum_buffer : undefined, centered ? state.grad_avg : undefined];
    this.counted(param, state, (_step, count, skip) =>
      rmspropStep([param, grad, square, buffer, mean, count, skip], {
        lr,
        alpha,
        eps,
        weightDecay,
        momentum,
        maximize,
      }),
    );
  }
}
