/** Random ops. Their numbers must be the minimal backend's for the same seed, and their statistics PyTorch's. */
import type { Tensor } from '@sconce/core';
import { ALL, FLOATS, NUMBERS, row, withOptions } from '../case/case.js';
import { any, between, listed } from '../case/inputs.js';
import { torch } from '../case/program.js';

const SAMPLE = [20_001];

/** The first two moments, and how far neighbours agree. The bound of 0.07 is about five standard errors of the widest. */
const statistics = (sample: () => Tensor) =>
  row(
    [],
    () => {
      const x = sample().float();
      const pairs = x.narrow(0, 1, SAMPLE[0] - 1).mul(x.narrow(0, 0, SAMPLE[0] - 1));
      return [x.mean(), x.square().mean(), pairs.mean()];
    },
    { accuracy: 0.07 },
  );

export const random = [
  ...withOptions({ accuracy: 'seeded', gradients: false, variants: ['empty', '0-d'] }, [
    ...FLOATS.flatMap((dtype) => [
      row([], () => torch.rand([3, 11], { dtype })),
      row([], () => torch.randn([3, 11], { dtype })),
    ]),
    ...NUMBERS.map((dtype) => row([], () => [torch.randint(3, 100, [33], { dtype }), torch.randperm(17, { dtype })])),
    row([], () => torch.randint(-(2n ** 62n), 2n ** 62n, [9])),
    row([], () => torch.rand([100_003])),
    row([any(3, 5)], (x) => [torch.randLike(x), torch.randnLike(x)], { dtypes: FLOATS }),
    row([any(3, 5)], (x) => [x.clone().uniform_(-1, 3), x.clone().normal_(1, 0.5)], { dtypes: FLOATS }),
    row([any(3, 5)], (x) => x.clone().bernoulli_(0.25), { dtypes: ALL }),
    row([between(0, 1, 3, 11)], (p) => torch.bernoulli(p), { dtypes: FLOATS }),
  ]),
  statistics(() => torch.rand(SAMPLE).mul(4).sub(2)),
  statistics(() => torch.randn(SAMPLE)),
  statistics(() => torch.randint(-1, 3, SAMPLE)),
  statistics(() => torch.randperm(SAMPLE[0]).div(5000).sub(2)),
  statistics(() => torch.zeros(SAMPLE).uniform_(-1, 2)),
  statistics(() => torch.zeros(SAMPLE).normal_(0.5, 0.5)),
  statistics(() => torch.zeros(SAMPLE).bernoulli_(0.25).mul(2)),
  row([], () => torch.randperm(101).sort().values),
  row([listed([0, 1, 1, 0])], (p) => torch.bernoulli(p), { accuracy: 'exact', gradients: false }),
  row([listed([0.5, 1.5])], (p) => torch.bernoulli(p), { throws: 'ArgumentError', gradients: false }),
];
