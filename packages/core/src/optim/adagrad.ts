import { defineOptions, type OptionValues } from '../nn/options/define.js';
import { adagradStep } from '../ops/optim/adagrad.js';
import type { Tensor } from '../tensor/tensor.js';
import type { Params } from './groups.js';
import { Optimizer } from './optimizer.js';

/** Options of `Adagrad`. Takes `lr` by position. */
export class AdagradOptions extends /* @__PURE__ */ defineOptions('Adagrad', ['lr'], (is) => ({
  /** The learning rate. Defaults to 0.01. */
  lr: is.number(0).default(1e-2),
  /** After `n` steps, the rate is divided by `1 + n * lrDecay`. Defaults to 0. */
  lrDecay: is.number(0).default(0),
  /** Added to the denominator. Defaults to 1e-10. */
  eps: is.number(0).default(1e-10),
  /** The multiple of the parameter that is added to its gradient. Defaults to 0. */
  weightDecay: is.number(0).default(0),
  /** What the sums of squares start from. Defaults to 0. */
  initialAccumulatorValue: is.number(0).default(0),
  /** Whether to climb the gradient. Defaults to false. */
  maximize: is.boolean().default(false),
})) {}

type Declared = typeof AdagradOptions.declaration;
type State = { step?: number | Tensor; sum?: Tensor };

/** Adagrad: gradient descent in which each element is divided by the root of the sum of its squared gradients. */
export class Adagrad extends Optimizer<Declared> {
  protected readonly stateKeys = { required: ['step', 'sum'], optional: [] };
  /** @internal */
  protected override readonly skipsOnDevice = true;

  /** Takes tensors or groups of them, and then a learning rate or options. */
  constructor(params: Params<Declared>, ...options: ConstructorParameters<typeof AdagradOptions>) {
    super(params, new AdagradOptions(...options));
    // PyTorch's state dict has every parameter from the start.
    for (const group of this.paramGroups)
      for (const param of group.params) this.sumOf(param, this.stateOf(param), group);
  }

  protected update(param: Tensor, grad: Tensor, state: State, options: OptionValues<Declared>): void {
    const { lr, lrDecay, eps, weightDecay, maximize } = options;
    const sum = this.sumOf(param, state, options);
    this.counted(param, state, (step, count, skip) =>
      adagradStep([param, grad, sum, count, skip], { lr, lrDecay, eps, weightDecay, maximize, step }),
    );
  }

  private sumOf(param: Tensor, state: State, options: OptionValues<Declared>): Tensor {
    state.step ??= 0;
    state.sum ??= this.zerosFor(param).fill_(options.initialAccumulatorValue);
    return state.sum;
  }
}
