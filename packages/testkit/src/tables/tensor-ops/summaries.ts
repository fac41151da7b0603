/** Reductions and running totals that take several passes. */
import { ALL, FLOATS, FULL, NUMBERS, row, withOptions } from '../../case/case.js';
import { any, between, edges, listed, tied } from '../../case/inputs.js';
import { torch } from '../../case/program.js';

const NAN = Number.NaN;
const WITH_NAN = listed([
  [3, NAN, 1, 2],
  [4, 7, 5, 6],
  [NAN, 8, NAN, 0],
]);
const KEEP = { keepdim: true };

export const summaries = [
  row([any(3, 7)], (x) => x.cumprod(1), { dtypes: ALL }),
  row(
    [
      listed([
        [2, 0, 3, 0, 5],
        [0, 1, 2, 3, 4],
        [1, 2, 3, 4, 0],
      ]),
    ],
    (x) => [x.cumprod(1), x.cumprod(0)],
    { dtypes: FULL },
  ),
  row([any(3, 7)], (x) => x.logcumsumexp(-1), { dtypes: FLOATS }),
  row([between(-900, 900, 9, 2)], (x) => torch.logcumsumexp(x, 0), { variants: [] }),
  row([any(3, 7)], (x) => [x.varMean(1), torch.stdMean(x, 0, { correction: 0, keepdim: true })], {
    dtypes: FULL,
    variants: ['empty', '0-d'],
  }),
  row([any(3, 7)], (x) => [x.nansum(), x.nansum(1, KEEP)], { dtypes: ['float32', 'int32'] }),
  row([WITH_NAN], (x) => [x.nansum(0), x.nanmean(), x.nanmean(1, KEEP)], { dtypes: FLOATS }),

  ...withOptions({ accuracy: 'exact' }, [
    ...(['cummax', 'cummin'] as const).flatMap((name) => [
      row([tied(3, 9)], (x) => x[name](1), { dtypes: ['float32', 'float16', 'int64', 'bool'] }),
      row([WITH_NAN], (x) => [x[name](0), x[name](1)]),
      row([edges(12)], (x) => x[name](0), { dtypes: ['int32', 'float64'] }),
    ]),
    row([tied(3, 7)], (x) => [x.countNonzero(), x.countNonzero(1)], { dtypes: ['float32', 'bool'] }),
    row([any(3, 7)], (x) => [x.aminmax(), x.aminmax({ dim: 1, keepdim: true })], { variants: ['0-d'] }),
    row([any(4, 7)], (x) => [x.median(), x.median(0), x.median(-1, KEEP)], {
      dtypes: FULL,
      variants: ['empty', '0-d'],
    }),
    row([tied(4, 7)], (x) => [x.median(), x.median(1).values], { dtypes: NUMBERS, gradients: false, variants: [] }),
    row([tied(4, 9)], (x) => [x.mode(), x.mode(0, KEEP)], { dtypes: ['float32', 'int64'], variants: ['empty', '0-d'] }),
    row([any(40)], (x) => [x.histc({ bins: 5 }), x.histc(4, -1, 1)], { gradients: false, variants: ['empty', '0-d'] }),
    row([tied(9)], (x) => x.median(), { variants: [] }),
    row([WITH_NAN], (x) => [x.median(), x.median(1), x.nanmedian(), x.nanmedian(1)]),
    row([any(4, 7)], (x) => [x.kthvalue(1), x.kthvalue(1, 0, KEEP)], { variants: ['empty', '0-d'] }),
    row([any(4, 7)], (x) => [x.kthvalue(3), x.kthvalue(4, 0)], { dtypes: FULL, variants: [] }),
    row([any(3, 5)], (x) => [x.diff(), x.diff(2, 0), x.diff({ n: 9 })], { dtypes: ['float32', 'int32', 'bool'] }),
    row([any(3, 5), any(3, 1)], (x, edge) => x.diff({ prepend: edge, append: x }), { variants: [] }),
  ]),

  ...withOptions({ variants: [] }, [
    row([any(3, 7)], (x) => [x.quantile(0.3), x.quantile(0.9, 1, KEEP), x.quantile(1, KEEP)], { dtypes: FULL }),
    ...(['linear', 'lower', 'higher', 'nearest', 'midpoint'] as const).map((interpolation) =>
      row([any(6, 3), listed([0.15, 0.45, 0.75])], (x, q) => x.quantile(q, 0, { interpolation })),
    ),
    row([WITH_NAN], (x) => x.quantile(0.5, 1), { gradients: false }),
    row([any(3, 4), any(4)], (a, b) => [a.dist(b), a.dist(b, 1), a.norm('fro')]),
    ...[2, 1, 0, 3, Infinity].map((p) =>
      row([any(2, 3, 4), any(5, 4)], (a, b) => torch.cdist(a, b, { p }), { dtypes: FULL }),
    ),
    row([any(27, 4), any(2, 3, 4)], (a, b) => torch.cdist(a, b), { dtypes: FULL }),
    row([any(3, 4)], (a) => torch.cdist(a, a)),
    row([any(2, 3, 4)], (x) => [
      torch.linalg.vectorNorm(x),
      torch.linalg.vectorNorm(x, 3, [0, 2], KEEP),
      torch.linalg.norm(x, { dim: -1 }),
    ]),
    row([any(3, 4)], (x) => (['fro', 1, -1, Infinity, -Infinity] as const).map((ord) => torch.linalg.norm(x, ord))),
    row([any(3)], (x) => x.kthvalue(4), { throws: 'IndexError' }),
    row([any(3)], (x) => x.quantile(1.5), { throws: 'ArgumentError' }),
  ]),
];
