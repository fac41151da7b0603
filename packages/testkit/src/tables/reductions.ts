/** Reductions, scans and sorts. */
import { ALL, FLOATS, FULL, INTEGERS, row, withOptions } from '../case/case.js';
import { any, between, computed, edges, listed, nonzero, tied } from '../case/inputs.js';
import { POOLED, SOME_TAILS, TAILS } from './sizes.js';

const DIMS = [0, 1, -1, [0, 2], [0, 1, 2]];
const LONG = 1_000_003;

export const reductions = [
  ...withOptions({ dtypes: ALL }, [
    ...(['sum', 'mean', 'logsumexp'] as const).flatMap((name) => [
      row([any(3, 7)], (x) => x[name](1)),
      row([any(3, 2, 4)], (x) => x[name]([0, -1], { keepdim: true })),
    ]),
    ...(['sum', 'mean', 'var', 'std', 'norm'] as const).map((name) => row([any(3, 7)], (x) => x[name]())),
    row([any(3, 5)], (x) => x.sum(0, { dtype: 'float64' })),
    row([any(3, 5)], (x) => x.mean(0, { dtype: 'float32' })),
    row([any(3, 2, 4)], (x) => x.sumToSize([2, 1])),
    row([nonzero(2, 3)], (x) => [x.prod(), x.prod(0), x.prod(1, { keepdim: true })]),
    row([any(3, 7)], (x) => [x.cumsum(0), x.cumsum(1)]),
  ]),
  ...withOptions({ dtypes: FULL }, [
    ...DIMS.flatMap((dim) => [row([any(3, 4, 5)], (x) => x.sum(dim)), row([any(3, 4, 5)], (x) => x.amax(dim))]),
    ...(['var', 'std'] as const).flatMap((name) => [
      row([any(3, 7)], (x) => x[name](1, { correction: 0, keepdim: true })),
      row([any(3, 2, 4)], (x) => x[name]([0, 2])),
      row([between(1000, 1001, 2, 17)], (x) => x[name](1), { order: 0 }),
    ]),
    ...[0, 1, 2, 3, 0.5, -1, Infinity, -Infinity].map((p) => row([nonzero(3, 5)], (x) => x.norm(p, 1))),
    row(
      [
        listed([
          [0, 0],
          [0, 3],
        ]),
      ],
      (x) => [x.norm(2, 1), x.norm(1, 1)],
    ),
    row(
      [
        listed([
          [2, 0, 3],
          [0, 5, 0],
          [1, 2, 3],
        ]),
      ],
      (x) => x.prod(1),
    ),
    row([listed([2, Infinity, 3])], (x) => x.prod(), { departure: 'product-of-others' }),
    row([between(-900, 900, 3, 5)], (x) => x.logsumexp(1)),
    row(
      [
        listed([
          [-Infinity, -Infinity],
          [Infinity, 0],
          [-Infinity, 1],
        ]),
      ],
      (x) => x.logsumexp(1),
      { gradients: false },
    ),
  ]),
  ...withOptions({ dtypes: FULL, variants: [] }, [
    ...TAILS.map((n) => row([any(2, n)], (x) => x.sum(1))),
    ...SOME_TAILS.flatMap((n) => [row([any(3, n)], (x) => x.sum(0)), row([any(2, n)], (x) => x.cumsum(1))]),
  ]),
  row([edges(12)], (x) => [x.sum(), x.cumsum(0), x.narrow(0, 1, 11).prod()], { dtypes: INTEGERS }),

  // Adding these one by one in their own dtype loses digits.
  row([between(0.1, 0.1, LONG)], (x) => x.sum(), { dtypes: FULL, gradients: false }),
  row([between(0, 1, POOLED, 3)], (x) => x.sum(0), { gradients: false }),
  row([between(0, 1, 70_001)], (x) => [x.sum(), x.mean()], { dtypes: ['float16', 'bfloat16'], gradients: false }),
  row([between(0, 1, 2, 20_011)], (x) => x.cumsum(1)),
  row([any(401, 307)], (x) => [x.sum(0), x.sum(1), x.mean()]),
  row([any(401, 307)], (x) => [x.sum(0), x.sum()], { dtypes: ['int32'] }),

  ...withOptions({ accuracy: 'exact', dtypes: ALL }, [
    ...(['max', 'min'] as const).flatMap((name) => [
      row([any(3, 7)], (x) => x[name]()),
      row([any(3, 7)], (x) => x[name](1)),
      row([tied(5, 3)], (x) => [x[name](), x[name](0, { keepdim: true })]),
      row([any(3, 2, 4)], (x) => x[`a${name}`]([0, 2], { keepdim: true })),
      row([tied(3, 7)], (x) => x[`a${name}`](1)),
      row([tied(3, 7)], (x) => [x[`arg${name}`](), x[`arg${name}`](0), x[`arg${name}`](-1, { keepdim: true })]),
      row([edges(5, 5)], (x) => [x[name](0), x[name](1), x[`a${name}`](1)], { gradients: false }),
      ...TAILS.map((n) =>
        row([any(2, n)], (x) => [x[name](1), x[`a${name}`](1)], { dtypes: ['float32'], variants: ['non-finite'] }),
      ),
      // The winner is tied across every thread's share.
      row([tied(POOLED)], (x) => [x[`arg${name}`](), x[name]()], { dtypes: ['float32'] }),
      row([any(401, 307)], (x) => [x[name](0), x[name](1)], { dtypes: ['float32'] }),
    ]),
    row(
      [computed('with one NaN', [POOLED], (_, i) => (i === 130_000 ? Number.NaN : i))],
      (x) => [x.max(), x.argmin()],
      { dtypes: ['float32'], gradients: false },
    ),
    ...(['any', 'all'] as const).map((name) =>
      row([tied(5, 2)], (x) => [x[name](), x[name](1), x[name](0, { keepdim: true })]),
    ),

    row([any(3, 7)], (x) => x.sort()),
    row([tied(7, 3)], (x) => x.sort(0, { descending: true, stable: true })),
    row([edges(24)], (x) => [x.argsort(), x.argsort({ descending: true })]),
    row([any(3, 7)], (x) => [x.topk(3).values, x.topk(2, 0, { largest: false }).values], { gradients: false }),
    row([any(3, 7)], (x) => [x.topk(3), x.topk(2, 0, { largest: false }), x.topk(0)], { dtypes: FULL }),
    row([tied(3, 5003)], (x) => x.sort(), { dtypes: ['float32', 'int64'] }),
  ]),

  ...withOptions({ dtypes: FLOATS, accuracy: 'exact' }, [
    row([tied(3), tied(3)], (a, b) => [a.equal(a), a.equal(b), a.allclose(a), a.allclose(b)], { reads: 'sync' }),
    row([tied(3)], (x) => x.equalAsync(x), { reads: 'async' }),
    row([any(3), any(3)], (a, b) => a.allcloseAsync(b, { atol: 4 }), { reads: 'async' }),
  ]),

  row([any(3, 4)], (x) => x.sum(2), { throws: 'ShapeError' }),
  row([any(3, 0)], (x) => x.max(1), { throws: 'ShapeError' }),
];
