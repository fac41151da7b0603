/** Optimizers, over several steps. */
import type { optim as Optimizers, Tensor } from '@sconce/core';
import { FLOATS, FULL, type RowOptions, row, withOptions } from '../case/case.js';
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

function steps(
  kind: keyof typeof KINDS | keyof typeof OTHERS,
  given: object,
  shape: number[],
  count: number,
  options?: RowOptions,
) {
  const make: Make = (params) => new optim[kind](params, { lr: 0.1, ...given });
  return stepping(`${kind} ${JSON.stringify(given)}`, make, shape, count, options);
}

/** For each of the other optimizers, sets of options that have each one at least once. The last has them all. */
const OTHERS = {
  Adam: [{ weightDecay: 0.1, decoupledWeightDecay: true }],
  AdamW: [{}, { weightDecay: 0 }, { betas: [0.5, 0.7], eps: 0.01, weightDecay: 0.3, amsgrad: true, maximize: true }],
  Adagrad: [{}, { lrDecay: 0.1, eps: 0.01, weightDecay: 0.1, initialAccumulatorValue: 0.5, maximize: true }],
  RMSprop: [
    {},
    { momentum: 0.5 },
    { centered: true },
    { alpha: 0.8, eps: 0.01, momentum: 0.7, centered: true, weightDecay: 0.1, maximize: true },
  ],
};

/** Minimizes a loss that is neither quadratic nor convex, and gives the parameters and each step's first loss. */
function minimizing(given: object, count: number, options?: RowOptions) {
  return row(
    [any(2, 3), any(4), between(0.2, 3, 10)],
    (a, b, weights) => {
      const params = [a, b].map((start) => start.clone().requiresGrad_());
      const optimizer = new optim.LBFGS(params, given);
      const closure = () => {
        optimizer.zeroGrad();
        const x = nn.utils.parametersToVector(params);
        const bend = x.narrow(0, 1, 9).sub(x.narrow(0, 0, 9).square().mul(0.3));
        const loss = x.sub(1).square().mul(weights).sum().add(bend.square().sum());
        loss.backward();
        return loss;
      };
      const losses = Array.from({ length: count }, () => optimizer.step(closure).detach());
      return [...params.map((param) => param.detach()), torch.stack(losses)];
    },
    { name: `LBFGS ${JSON.stringify(given)}, ${count} steps`, reads: 'sync', dtypes: ['float64'], ...options },
  );
}

const WOLFE = { lineSearchFn: 'strong_wolfe' };

/** Clips two gradients, beside a parameter that has none. */
const clipping = (clip: (params: Tensor[]) => unknown, name: string, options?: RowOptions) =>
  row(
    [any(3, 5), any(4)],
    (a, b) => {
      const params = [a, b, b].map((like) => torch.zerosLike(like).requiresGrad_());
      [params[0].grad, params[1].grad] = [a.clone(), b.clone()];
      return [clip(params) ?? 0, params[0].grad, params[1].grad];
    },
    { name, ...options },
  );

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
  ...(Object.keys(OTHERS) as (keyof typeof OTHERS)[]).flatMap((kind) => {
    const full = OTHERS[kind][OTHERS[kind].length - 1];
    return [
      ...OTHERS[kind].map((given) => steps(kind, given, [9], 50)),
      ...[[], [0]].map((shape) => steps(kind, full, shape, 3, { dtypes: ['float32'] })),
      steps(kind, full, [3, 7], 2, { dtypes: ['float16', 'bfloat16'] }),
    ];
  }),

  minimizing({ lr: 0.05, maxIter: 1, historySize: 3 }, 50),
  minimizing({ lr: 0.02, maxIter: 1, historySize: 2, ...WOLFE }, 50),
  minimizing({ lr: 0.5, maxIter: 3 }, 2, { dtypes: FULL }),
  minimizing({ maxIter: 2, maxEval: 8, ...WOLFE }, 3, { dtypes: FULL }),
  minimizing({ lr: 30, maxIter: 5, maxEval: 20, ...WOLFE }, 1),
  minimizing({ lr: 1e-3, maxIter: 4, maxEval: 9, ...WOLFE }, 2),
  minimizing({ toleranceGrad: 0.3, ...WOLFE }, 2),
  minimizing({ lr: 0.5, toleranceChange: 0.1 }, 3),
  row(
    [any(5)],
    (start) => {
      const param = start.clone().requiresGrad_();
      const optimizer = new optim.LBFGS([param], { maxIter: 3, ...(WOLFE as object) });
      return optimizer.stepAsync(() => {
        optimizer.zeroGrad();
        param.exp().sub(param).sum().backward();
        return param.detach().exp().sub(param.detach()).sum();
      });
    },
    { name: 'LBFGS, asynchronously', reads: 'async' },
  ),

  ...[1, 100].map((limit) =>
    clipping((params) => nn.utils.clipGradNorm_(params, limit), `clipGradNorm_ to ${limit}`, {
      dtypes: FLOATS,
      variants: ['non-finite'],
    }),
  ),
  ...[1, 3, Infinity].map((normType) =>
    clipping(
      (params) => nn.utils.clipGradNorm_(params, 0.5, { normType, errorIfNonfinite: true }),
      `clipGradNorm_ of order ${normType}`,
    ),
  ),
  clipping((params) => void nn.utils.clipGradValue_(params, 0.5), 'clipGradValue_', { variants: ['non-finite'] }),
  row([any(2, 3), any(), any(4)], (a, b, c) => nn.utils.parametersToVector([a, b, c]), {
    gradients: true,
    contiguous: true,
  }),
  row([any(11), any(2, 3), any(), any(4)], (vector, ...likes) => {
    const params = likes.map((like) => like.clone());
    nn.utils.vectorToParameters(vector.clone(), params);
    return params;
  }),
  row([listed([1, 1, 1, 1]), listed([0, 1e-12, -1e-6, 1e12])], (start, gradient) => {
    const param = start.clone().requiresGrad_();
    param.grad = gradient.clone();
    new optim.Adam([param], { lr: 0.1 }).step();
    return param.detach();
  }),
]);
