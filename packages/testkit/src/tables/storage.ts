/** Making, copying and casting tensors. */
import { isFloating } from '@sconce/core/backend';
import { ALL, FLOATS, FULL, INTEGERS, NUMBERS, row, withOptions } from '../case/case.js';
import { any, between, edges, listed } from '../case/inputs.js';
import { torch } from '../case/program.js';
import { POOLED } from './sizes.js';

/** Halfway between two float16 or bfloat16 values, just to either side, and at the ends of their ranges. */
const HALF_TIES = [
  ...[1.00048828125, 1.00146484375, 1.0004884, 1.0004882, 2049, 2051, 65519, 65520, 6.1035e-5, 2.9802322387695312e-8],
  ...[3e-8, 8.940696716308594e-8, 1.00390625, 1.01171875, 1.0039064, 257, 259, 3.39e38, 3.4e38, 4.6e-41, 1.4e-40],
];

export const storage = withOptions({ accuracy: 'exact' }, [
  ...withOptions({ dtypes: ALL }, [
    row([edges(12)], (x) => x.clone(), { signedZeros: true }),
    row([any(2, 3, 5)], (x) => x.clone()),
    row([any(5, 7)], (x) => x.t().contiguous()),
    row([any(3, 5), any(5)], (x, source) => x.clone().copy_(source)),
    row([any(3, 5)], (x) => x.clone().fill_(1)),
    row([any(3, 5), any()], (x, value) => x.clone().fill_(value)),
    row([edges(12)], (x) => x.clone().zero_(), { signedZeros: true }),
    // A float outside an integer's range has no defined cast, so only these take the edges.
    ...[...FLOATS, 'bool' as const].map((to) => row([edges(12)], (x) => x.to(to), { gradients: false })),
    ...INTEGERS.flatMap((to) => [
      row([edges(12)], (x) => x.to(to), { dtypes: ALL.filter((from) => !isFloating(from)) }),
      row([between(to === 'uint8' ? 0 : -120, 120, 17)], (x) => x.to(to), { dtypes: FLOATS, variants: [] }),
    ]),
  ]),
  ...FLOATS.map((to) => row([any(3, 7)], (x) => x.to(to), { dtypes: FLOATS })),
  ...(['float16', 'bfloat16'] as const).map((to) =>
    row([listed([...HALF_TIES, ...HALF_TIES.map((x) => -x)])], (x) => x.to(to), { dtypes: FULL, signedZeros: true }),
  ),
  row([listed([16777217, 2147483520, -2147483648, 3e9, 9007199254740994, -9.2e18])], (x) => x.long(), { dtypes: FULL }),
  row([any(5)], (x) => [x.float(), x.double(), x.to({ copy: true })], { dtypes: ['float32', 'int32'] }),
  row([any(5)], (x) => x.toAsync('float16'), { reads: 'async' }),
  row([any(POOLED)], (x) => x.to('float16')),
  row([any(401, 307)], (x) => x.t().contiguous(), { dtypes: ['float32', 'float64', 'uint8'] }),
  row([any(2, 3)], (x) => [x.tolist(), x.select(0, 1).select(0, 2).item()], {
    dtypes: NUMBERS,
    reads: 'sync',
    accuracy: 'exact',
    gradients: false,
    variants: [],
  }),

  ...ALL.flatMap((dtype) => [
    row([], () => [torch.zeros([2, 3], { dtype }), torch.ones([17], { dtype }), torch.full([], 1, { dtype })]),
    row([], () => [torch.eye(3, { dtype }), torch.eye(2, { m: 5, dtype }), torch.empty([2, 0], { dtype })]),
    row([], () =>
      torch.tensor(
        [
          [0, 1, 1],
          [1, 0, 1],
        ],
        { dtype },
      ),
    ),
  ]),
  ...NUMBERS.map((dtype) => row([], () => [torch.arange(33, { dtype }), torch.arange(90, 3, -7, { dtype })])),
  row([], () => [
    torch.arange(5),
    torch.arange(2, 2),
    torch.arange(-1, 1.1, 0.25),
    torch.full([3], 2.5),
    torch.full([3], 9007199254740993n),
  ]),
  row([], () => torch.arange(POOLED)),
  ...FLOATS.map((dtype) => row([], () => [torch.linspace(-1, 2, 7, { dtype }), torch.linspace(3, 4, 1, { dtype })])),
  ...withOptions({ dtypes: ALL }, [
    row([any(2, 3)], (x) => [torch.zerosLike(x), torch.onesLike(x), torch.fullLike(x, 1), torch.emptyLike(x).zero_()]),
    row([any(2)], (x) => [x.newZeros([3]), x.newOnes([2, 2]), x.newFull([5], 1), x.newTensor([1, 0])]),
  ]),
  row([], () => torch.zeros([-1]), { throws: 'ShapeError' }),
  row([], () => torch.full([2], 300, { dtype: 'uint8' }), { throws: 'DTypeError' }),
]);
