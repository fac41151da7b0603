/** Reading and writing by positions, searching, and counting. */
import { ALL, FULL, NUMBERS, row, withOptions } from '../../case/case.js';
import { any, between, edges, indices, listed, longs, mask, tied, typed } from '../../case/inputs.js';
import { torch } from '../../case/program.js';

const RISING = listed([0, 1, 1, 1, 2, 5, 7]);
const BOTH = { returnInverse: true, returnCounts: true } as const;

export const selecting = withOptions({ variants: [] }, [
  ...(['sum', 'prod', 'mean', 'amax', 'amin'] as const).flatMap((reduce) => [
    row([any(4, 3), indices(4, 7, 3), any(7, 3)], (x, index, source) => x.scatterReduce(0, index, source, reduce), {
      dtypes: reduce === 'amax' ? ALL : [...FULL, 'int64'],
    }),
    row(
      [any(3, 6), indices(6, 2, 5), any(2, 5)],
      (x, index, source) => x.scatterReduce(1, index, source, reduce, { includeSelf: false }),
      { dtypes: FULL },
    ),
    row([tied(3), indices(3, 9), tied(9)], (x, index, source) => x.scatterReduce(0, index, source, reduce)),
    row([any(3), longs([3]), any(1)], (x, index, source) => x.scatterReduce(0, index, source, reduce), {
      throws: 'IndexError',
    }),
  ]),

  ...withOptions({ accuracy: 'exact' }, [
    row(
      [
        any(3, 4),
        longs([
          [0, -1],
          [7, 7],
        ]),
      ],
      (x, index) => x.take(index),
      { dtypes: ['float32', 'int64'] },
    ),
    row([any(3, 4), longs([[3, -4]])], (x, index) => [x.takeAlongDim(index, 1), torch.takeAlongDim(x, index.abs())]),
    row([any(3, 4), longs([3, 0]), any(3, 2)], (x, index, source) => x.indexCopy(1, index, source), { dtypes: ALL }),
    row([any(3, 4), longs([-1, 0, 0])], (x, index) => x.indexFill(1, index, 5), { dtypes: ALL }),
    row([any(3, 4), longs([2, 0]), any()], (x, index, value) => x.indexFill(0, index, value), { dtypes: FULL }),
    row([any(3, 4), mask(4), any(2, 7)], (x, where, source) => x.maskedScatter(where, source), { dtypes: ALL }),

    row(
      [RISING, between(0, 8, 3, 4)],
      (sorted, x) => [torch.searchsorted(sorted, x), torch.bucketize(x, sorted, { right: true })],
      { dtypes: NUMBERS },
    ),
    row(
      [RISING],
      (sorted) => [torch.searchsorted(sorted, 1.5), torch.searchsorted(sorted, 1, { side: 'right', outInt32: true })],
      { dtypes: ['float32', 'int64'] },
    ),
    row([RISING, edges(12)], (sorted, x) => [
      torch.searchsorted(sorted, x),
      torch.searchsorted(sorted, x, { right: true }),
    ]),
    row([tied(3, 20), tied(3, 5)], (x, values) => torch.searchsorted(x, values, { sorter: x.argsort() }), {
      variants: ['empty'],
    }),
    row(
      [tied(3, 4), tied(3)],
      (x, pool) => [torch.isin(x, pool), torch.isin(x, 1, { invert: true }), torch.isin(1, pool)],
      { dtypes: ['float32', 'int64'], variants: ['empty', '0-d', 'non-finite'] },
    ),

    ...withOptions({ reads: 'sync', gradients: false, variants: ['empty'] }, [
      row([tied(3, 4)], (x) => [x.unique(), x.unique(BOTH), x.uniqueConsecutive(BOTH)], {
        dtypes: ['float32', 'int64', 'bool'],
      }),
      row(
        [mask(12, 2)],
        (x) => [torch.unique(x.int(), { dim: 0, ...BOTH }), x.t().uniqueConsecutive({ dim: 1, ...BOTH })],
        { variants: [] },
      ),
      row([indices(5, 9)], (x) => [x.bincount(), torch.bincount(x, { minlength: 7 })]),
      row([tied(3, 4)], (x) => [torch.where(x.gt(0)), x.nonzero({ asTuple: true })], { variants: ['empty', '0-d'] }),
    ]),
    ...withOptions({ reads: 'async', gradients: false }, [
      row([tied(3, 4)], (x) => x.uniqueAsync(BOTH)),
      row([tied(3, 4)], (x) => x.uniqueConsecutiveAsync()),
      row([typed('int32', indices(5, 9)), tied(9)], (x, weights) => x.bincountAsync({ weights })),
    ]),
  ]),

  ...(['add', 'multiply'] as const).map((reduce) =>
    row(
      [tied(3), indices(3, 5), tied(5)],
      (x, index, source) => [x.scatter(0, index, source, { reduce }), x.clone().scatter_(0, index, 2, { reduce })],
      { gradients: false },
    ),
  ),
  row([any(3, 2), longs([2, 0]), any(2)], (x, index, values) => x.indexPut([index], values, { accumulate: true }), {
    dtypes: NUMBERS,
  }),

  row([any(3), longs([3])], (x, index) => x.take(index), { throws: 'IndexError' }),
  row([any(3), longs([-4])], (x, index) => x.indexFill(0, index, 1), { throws: 'IndexError' }),
  row([any(3), typed('bool', listed([1, 0, 1])), any(1)], (x, where, source) => x.maskedScatter(where, source), {
    throws: 'ShapeError',
  }),
  row([longs([1, -1])], (x) => x.bincountAsync(), { throws: 'ArgumentError', reads: 'async' }),
]);
