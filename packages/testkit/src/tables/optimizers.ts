/** Optimizers, over several steps. */
import type { optim as Optimizers, Tensor } from '@sconce/core';
import { FULL, type RowOptions, row, withOptions } from '../case/case.js';
import { any, between, indices, listed } from '../case/inputs.js';
import { torch } from '../case/program.js';
import { POOLED, SOME_TAILS } from './sizes.js';

const { nn, optim } = torch;

type Make = (params: Tensor[]) => Optimizers.Optimizer;

/** Assigns each slice of the second input as the gradient, and steps. */
function stepping(name: string, make: Make, shape: number[], steps: number, options?: RowOptions) {
  return row(
    [any(...shape), any(steps, ...shape)],
    (start, gradients) => {
      const param = start.clone().requiresGrad_();
      const optimizer = make([param]);
      for (let step = 0; step < steps; step++) {
        param.grad = gradients.select(0, step).clone();
        optimizer.step();
      }
      // A step leaves the gradient as it was.
      return [param.detach(), param.grad];
    },
    { name: `${name}, ${steps} steps`, ...options },
  );
}

/** Every way to take one entry from each list. */
function combinations<T extends object>(...lists: T[][]): T[] {
  return lists.reduce((found, list) => found.flatMap((a) => list.map((b) => ({ ...a, ...b }))));
}

const SGD_OPTIONS = combinations<object>(
  [{}, { momentum: 0.9 }, { momentum: 0.8, dampening: 0.3 }, { momentum: 0.9, nesterov: true }],
  [{}, { weightDecay: 0.1 }],
  [{}, { maximize: true }],
);
const ADAM_OPTIONS = combinations<object>(
  [{}, { betas: [0.5, 0.7], eps: 0.01 }],
  [{}, { amsgrad: true }],
  [{}, { weightDecay: 0.1 }],
  [{}, { maximize: true }],
);

const KINDS = { SGD: SGD_OPTIONS, Adam: ADAM_OPTIONS };
const NAMES = ['SGD', 'Adam'] as const;

function steps(kind: keyof typeof KINDS, given: object, shape: number[], count: number, options?: RowOptions) {
  const make: Make = (params) => new optim[kind](params, { lr: 0.1, ...given });
  return stepping(`${kind} ${JSON.stringify(given)}`, make, shape, count, options);
}

export const optimizers = withOptions({ dtypes: FULL, gradients: false, variants: [] }, [
  ...NAMES.flatMap((kind) => {
    const [plain, full] = [KINDS[kind][0], KINDS[kind][KINDS[kind].length - 1]];
    return [
      ...KINDS[kind].map((given) => steps(kind, given, [3, 7], 6)),
      ...[[], [0], ...SOME_TAILS.map((n) => [n])].map((shape) => steps(kind, full, shape, 3)),
      ...[plain, full].map((given) => steps(kind, given, [9], 50)),
      steps(kind, full, [3, 7], 2, { dtypes: ['float16', 'bfloat16'] }),
      steps(kind, full, [11], 2, { dtypes: ['float32'], variants: ['non-finite'] }),
      steps(kind, full, [POOLED], 2, { dtypes: ['float32'] }),

      // The parameter and its gradient have different strides, the rate changes, and one parameter misses a step.
      row(
        [any(3, 5), any(4), any(5, 3)],
        (a, b, gradient) => {
          const [first, second] = [a.clone().t().detach().requiresGrad_(), b.clone().requiresGrad_()];
          const optimizer = new optim[kind]([{ params: [first] }, { params: [second], lr: 0.3, weightDecay: 0 }], {
            lr: 0.1,
            ...full,
          });
          for (let step = 0; step < 4; step++) {
            optimizer.zeroGrad();
            first.grad = gradient.mul(step - 1.5);
            if (step !== 1) second.grad = b.mul(step + 1);
            optimizer.step();
            optimizer.paramGroups[0].lr = 0.05 / (step + 1);
          }
          return [first.detach(), second.detach()];
        },
        { name: `${kind} with groups` },
      ),

      row(
        [between(-1, 1, 4, 5), any(4), any(9, 5), indices(4, 9)],
        (w, b, x, y) => {
          const [weight, bias] = [w, b].map((start) => start.clone().requiresGrad_());
          const optimizer = new optim[kind]([weight, bias], { lr: 0.1 });
          const losses = Array.from({ length: 5 }, () => {
            optimizer.zeroGrad();
            const loss = nn.functional.nllLoss(nn.functional.linear(x, weight, { bias }).logSoftmax(1), y);
            loss.backward();
            optimizer.step();
            return loss.detach();
          });
          return [weight.detach(), bias.detach(), ...losses];
        },
        { name: `${kind} trains a classifier` },
      ),
    ];
  }),
  row([listed([1, 1, 1, 1]), listed([0, 1e-12, -1e-6, 1e12])], (start, gradient) => {
    const param = start.clone().requiresGrad_();
    param.grad = gradient.clone();
    new optim.Adam([param], { lr: 0.1 }).step();
    return param.detach();
  }),
]);
