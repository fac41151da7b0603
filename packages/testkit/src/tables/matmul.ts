/** Matrix products. The strided check runs each again with transposed, padded and unaligned factors. */
import { ALL, FULL, type RowOptions, row, withOptions } from '../case/case.js';
import { any, edges, listed } from '../case/inputs.js';
import { seeded } from '../case/random.js';
import { TAILS } from './sizes.js';

const product = (left: number[], right: number[], options?: RowOptions) =>
  row([any(...left), any(...right)], (a, b) => a.matmul(b), options);

const sized = ([m, k, n]: number[], options?: RowOptions) => product([m, k], [k, n], options);

/** Vectors, batches and broadcasts. */
const FORMS = [
  [[5], [5]],
  [[5], [5, 3]],
  [[3, 5], [5]],
  [[5], [2, 5, 3]],
  [[2, 3, 5], [5]],
  [
    [2, 3, 5],
    [5, 4],
  ],
  [
    [3, 5],
    [2, 5, 4],
  ],
  [
    [2, 3, 5],
    [2, 5, 4],
  ],
  [
    [1, 3, 5],
    [2, 5, 4],
  ],
  [
    [2, 1, 3, 5],
    [3, 5, 2],
  ],
  [
    [2, 3, 2, 5],
    [2, 1, 5, 2],
  ],
  [
    [3, 0],
    [0, 4],
  ],
];

/** As m, k and n: one row, one column, an outer product, and each size in turn past a cache block. */
const SKINNY = [
  [1, 1, 1],
  [1, 67, 35],
  [35, 67, 1],
  [1, 700, 1],
  [19, 1, 23],
  [2, 33, 301],
  [301, 33, 2],
  [3, 5, 2100],
  [1100, 5, 3],
];
const DEEP = [
  [5, 513, 9],
  [13, 1031, 17],
  [1, 2053, 19],
  [19, 2053, 1],
];

export const matmul = [
  ...withOptions({ dtypes: ALL }, [
    row([any(3, 5), any(5, 4)], (a, b) => a.mm(b)),
    row([any(2, 3, 5), any(2, 5, 2)], (a, b) => a.bmm(b)),
    row([any(9), any(9)], (a, b) => a.dot(b)),
    row([any(4), any(3, 5), any(5, 4)], (bias, a, b) => bias.addmm(a, b)),
    sized([9, 37, 19]),
  ]),
  ...withOptions({ dtypes: FULL }, [
    ...FORMS.map(([left, right]) => product(left, right)),
    ...[[], [1], [5, 1], [1, 9], [5, 9]].map((shape) =>
      row([any(...shape), any(5, 3), any(3, 9)], (bias, a, b) => bias.addmm(a, b)),
    ),
    row([any(5, 7)], (x) => x.matmul(x.t())),
    row([any(5, 1), any(1, 9)], (a, b) => a.expand([5, 6]).matmul(b.expand([6, 9]))),
    // No product is skipped because a factor is 0.
    row(
      [
        listed([
          [0, 1],
          [1, 0],
        ]),
        listed([
          [Infinity, 1],
          [2, Number.NaN],
        ]),
      ],
      (a, b) => a.matmul(b),
      { gradients: false },
    ),
  ]),
  ...withOptions({ dtypes: FULL, variants: [] }, [
    ...[...SKINNY, ...DEEP].map((sizes) => sized(sizes)),
    ...seeded('matmul', 24, (random) => sized([random.pick(TAILS), random.pick(TAILS), random.pick(TAILS)])),
    row([any(17, 9), any(17, 33)], (a, b) => a.t().matmul(b)),
    row([any(9, 17), any(33, 17)], (a, b) => a.matmul(b.t())),
    row([any(17, 9), any(33, 17)], (a, b) => a.t().matmul(b.t())),
    row([any(9, 3, 17), any(3, 5, 17)], (a, b) => a.transpose(0, 1).matmul(b.transpose(1, 2))),
    row([any(19), any(13, 601), any(19, 601)], (bias, a, b) => bias.addmm(a, b.t())),
  ]),
  sized([7, 4099, 5], { dtypes: ['float16', 'bfloat16'] }),
  row([edges(3, 4), edges(4, 3)], (a, b) => a.matmul(b), { dtypes: ['int64', 'int32', 'int8'] }),
  sized([203, 301, 149]),
  sized([131, 157, 101], { dtypes: ['float64'], gradients: false }),
  row([any(149), any(131, 203), any(149, 203)], (bias, a, b) => bias.addmm(a, b.t()), { gradients: false }),
  product([13, 37, 65], [13, 65, 49]),

  product([3, 4], [5, 2], { throws: 'ShapeError' }),
  product([2, 3, 4], [3, 4, 2], { throws: 'ShapeError' }),
];
