import { ArgumentError } from '../errors.js';
import { defineOptions, type OptionValues } from '../nn/options/define.js';
import { fusedSgd, guardedSgd } from '../ops/optim/sgd.js';
import { temporaries } from '../tensor/scope.js';
import type { Tensor } from '../tensor/tensor.js';
import type { Params } from './groups.js';
import { Optimizer } from './optimizer.js';
import type { ParamState } from './state-dict.js';

/** Options of `SGD`. Takes `lr` by position. */
export class SGDOptions extends /* @__PURE__ */ defineOptions('SGD', ['lr'], (is) => ({
  /** The learning rate. Defaults to 1e-3. */
  lr: is.number(0).default(1e-3),
  /** How much of the last update carries over. Defaults to 0. */
  momentum: is.number(0).default(0),
  /** How much of each gradient is kept out of the momentum. Defaults to 0. */
  dampening: is.number().default(0),
  /** The multiple of the parameter that is added to its gradient. Defaults to 0. */
  weightDecay: is.number(0).default(0),
  /** Whether to use Nesterov's form, which needs a momentum and no dampening. Defaults to false. */
  nesterov: is.boolean().default(false),
  /** Whether to climb the gradient. Defaults to false. */
  maximize: is.boolean().default(false),
})) {}

type Declared = typeof SGDOptions.declaration;

/** Stochastic gradient descent, with optional momentum. */
export class SGD extends Optimizer<Declared> {
  protected readonly stateKeys = { required: [], optional: ['momentum_buffer', 'step'] };
  /** @internal */
  protected override readonly skipsOnDevice = true;

  /** Takes tensors or groups of them, and then a learning rate or options. */
  constructor(params: Params<Declared>, ...options: ConstructorParameters<typeof SGDOptions>) {
    super(params, new SGDOptions(...options));
  }

  protected override checkGroup({ nesterov, momentum, dampening }: OptionValues<Declared>): void {
    if (!nesterov || (momentum > 0 && dampening === 0)) return;
    throw new ArgumentError(`SGD: nesterov needs a momentum and no dampening, got ${momentum} and ${dampening}`);
  }

  protected update(param: Tensor, grad: Tensor, state: ParamState, options: OptionValues<Declared>): void {
    const { lr, momentum, dampening, weightDecay, nesterov, maximize } = options;
    const first = state.momentum_buffer === undefined;
    const buffer = momentum === 0 ? undefined : ((state.momentum_buffer ?? this.zerosFor(param)) as Tensor);
    const attrs = { lr, momentum, dampening, weightDecay, nesterov, maximize, first };
    const { foundInf } = this;
    // The first step that is taken is not damped, and after a skipped one only the device knows which that is.
    if (buffer && (state.step !== undefined || (foundInf && first && dampening !== 0))) {
      this.counted(param, state, (step, count, skip) => {
        if (count) guardedSgd([param, grad, buffer, count, skip], { ...attrs, first: false });
        else fusedSgd([param, grad, buffer], { ...attrs, first: step === 1 });
      });
    } else if (foundInf) {
      // Momentum that starts from zeros and is not damped starts as the gradient.
      const { device } = param;
      temporaries(() =>
        guardedSgd([param, grad, buffer, undefined, foundInf.to({ device })], { ...attrs, first: false }),
      );
    } else fusedSgd([param, grad, buffer], attrs);
    if (buffer) state.momentum_buffer = buffer;
  }
}
