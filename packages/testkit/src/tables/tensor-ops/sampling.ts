/** More random ops. Their numbers must be the minimal backend's for the same seed, and their statistics PyTorch's. */
import type { Tensor } from '@sconce/core';
import { FLOATS, row, withOptions } from '../../case/case.js';
import { any, between, constant, listed } from '../../case/inputs.js';
import { torch } from '../../case/program.js';

const COUNT = 20_000;
const WEIGHTS = listed([1, 0, 5, 2, 0]);

/** The mean and the standard deviation. The bound is about five standard errors of the widest. */
const moments = (sample: (weights: Tensor) => Tensor) =>
  row([constant(WEIGHTS)], (weights) => sample(weights).float().stdMean(), { accuracy: 0.07 });

export const sampling = [
  ...withOptions({ accuracy: 'seeded', gradients: false, variants: [] }, [
    row([any(3, 5)], (x) => x.clone().exponential_(2), { dtypes: FLOATS }),
    row([any(3, 5)], (x) => [x.clone().random_(), x.clone().random_(2), torch.randintLike(x, 0, 2)], {
      dtypes: ['float32', 'int64', 'uint8', 'bool'],
    }),
    row(
      [any(3, 5), between(0, 2, 5)],
      (mean, std) => [torch.normal(mean, std), torch.normal(1, std), torch.normal(1, 2, [4])],
      { dtypes: FLOATS },
    ),
    row([between(0, 2, 3, 9)], (x) => [x.multinomial(1), x.multinomial(4), x.multinomial(12, { replacement: true })], {
      dtypes: FLOATS,
    }),
  ]),
  moments(() => torch.zeros([COUNT]).exponential_({ lambda: 2 })),
  moments(() => torch.zeros([COUNT]).random_(-1, 4)),
  moments(() => torch.randintLike(torch.zeros([COUNT]), 4)),
  moments(() => torch.normal(torch.ones([COUNT]), 0.5)),
  moments((weights) => torch.multinomial(weights, COUNT, { replacement: true })),
  moments((weights) => weights.expand([COUNT, -1]).multinomial(1)),
  moments((weights) => weights.expand([COUNT, -1]).multinomial(2).select(1, 1)),
  row([WEIGHTS], (weights) => weights.multinomial(3).sort().values),
  row([any(4), between(0, 2, 4)], (mean, std) => torch.normal(mean, std).mul(0)),
  ...[
    [1, -1],
    [0, 0],
    [1, Number.NaN],
  ].map((weights) => row([listed(weights)], (x) => x.multinomial(1), { throws: 'ArgumentError' })),
  row([WEIGHTS], (weights) => weights.multinomial(6), { throws: 'ArgumentError' }),
];
