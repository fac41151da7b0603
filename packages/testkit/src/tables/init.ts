/** `nn.init`. Random fills must be the minimal backend's for the same seed, and have PyTorch's statistics. */
import type { Tensor } from '@sconce/core';
import { FLOATS, FULL, row, withOptions } from '../case/case.js';
import { any } from '../case/inputs.js';
import { torch } from '../case/program.js';

const { init: fills } = torch.nn;

/** The mean and deviation of 20,000 draws whose deviation is about 1. The bound is five standard errors. */
const statistics = (fill: (weight: Tensor) => Tensor, scale = 1) =>
  row(
    [],
    () => {
      const x = fill(torch.empty([50, 100, 4])).mul(scale);
      return [x.mean(), x.std()];
    },
    { accuracy: 0.05 },
  );

const gram = (shape: number[], side: 'rows' | 'columns') =>
  row(
    [any(...shape)],
    (x) => {
      const q = fills.orthogonal_(x.clone(), { gain: 2 }).flatten(1);
      return side === 'rows' ? q.mm(q.t()) : q.t().mm(q);
    },
    { dtypes: FULL },
  );

export const init = withOptions({ gradients: false, variants: [] }, [
  ...withOptions({ accuracy: 'exact' }, [
    row([any(3, 4)], (x) => [fills.zeros_(x.clone()), fills.ones_(x.clone()), fills.constant_(x.clone(), 0.5)]),
    row([any(3, 5)], (x) => [fills.eye_(x.clone()), fills.eye_(x.clone().t())], { variants: ['empty', '0-d'] }),
    row([any(3, 2, 3)], (x) => fills.dirac_(x.clone())),
    row([any(4, 3, 2, 3)], (x) => fills.dirac_(x.clone(), { groups: 2 })),
    row([any(6, 1, 1, 2, 3)], (x) => fills.dirac_(x.clone(), { groups: 3 })),
    row([any(9, 4)], (x) => fills.sparse_(x.clone(), 0.4).eq(0).sum(0)),
  ]),
  row([], () => [
    ...(['linear', 'conv2d', 'sigmoid', 'tanh', 'relu', 'leaky_relu', 'selu'] as const).map((name) =>
      fills.calculateGain(name),
    ),
    fills.calculateGain('leaky_relu', { param: 0.2 }),
  ]),
  row(
    [any(3, 5)],
    (x) => [
      ...(['xavierUniform_', 'xavierNormal_', 'kaimingUniform_', 'kaimingNormal_'] as const).map((name) =>
        fills[name](x.clone()),
      ),
      fills.truncNormal_(x.clone()),
      fills.sparse_(x.clone(), 0.5),
    ],
    { accuracy: 'seeded', dtypes: FLOATS },
  ),
  statistics((w) => fills.uniform_(w, { a: -1, b: 2 })),
  statistics((w) => fills.normal_(w, { mean: 1, std: 0.5 })),
  statistics((w) => fills.xavierUniform_(w, { gain: 2 }), 8),
  statistics((w) => fills.xavierNormal_(w), 16),
  statistics((w) => fills.kaimingUniform_(w, { a: 2 }), 30),
  statistics((w) => fills.kaimingNormal_(w, { mode: 'fan_out', nonlinearity: 'tanh' }), 8),
  statistics((w) => fills.sparse_(w.view([200, 100]), 0.25, { std: 1 })),
  statistics((w) => fills.truncNormal_(w)),
  statistics((w) => fills.truncNormal_(w, { mean: 1, std: 2, a: -1, b: 2 })),
  statistics((w) => fills.truncNormal_(w, { a: -3, b: -0.5 }), 2),
  gram([5, 5], 'rows'),
  gram([3, 2, 4], 'rows'),
  gram([9, 2], 'columns'),
  ...withOptions({ throws: 'ShapeError' }, [
    row([any(3)], (x) => fills.xavierNormal_(x.clone())),
    row([any(3)], (x) => fills.orthogonal_(x.clone())),
    row([any(3, 2, 3)], (x) => fills.dirac_(x.clone(), { groups: 2 })),
  ]),
]);
