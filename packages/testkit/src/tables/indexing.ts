/** Reading and writing by index. */

import type { Index, Tensor } from '@sconce/core';
import { ALL, FULL, row, withOptions } from '../case/case.js';
import { any, computed, edges, indices, listed, longs, mask, tied, typed } from '../case/inputs.js';
import { torch } from '../case/program.js';

/** Along `dim` no index repeats, since any one of several colliding writes may win. */
const distinct = (bound: number, rows: number, columns: number) =>
  typed(
    'int64',
    computed('distinct', [rows, columns], (_, i) => (Math.floor(i / columns) + 2 * (i % columns)) % bound),
  );

/** An index into an empty dim is an error, but a deferred one would have no element of the result to be read with. */
const NEVER_EMPTY = { variants: ['0-d', 'non-finite'] } as const;

const BAD = [5, -1, 2 ** 32 + 1];

const { slice } = torch;

/** Index lists over a `[4, 5, 3]` tensor, given a `[2]` and a `[3, 1]` tensor of positions. */
const LISTS: ((i: Tensor, j: Tensor) => Index[])[] = [
  () => [1, slice(1, null, 2), null],
  () => ['...', -1],
  () => [slice(-3, 9), ':', slice(2, 1)],
  (i) => [i],
  (i, j) => [':', j, i],
  (i, j) => [j, ':', i],
  (i) => [2, slice(null, 3), i],
  (i) => ['...', null, i],
];
const POSITIONS = [longs([2, -3]), longs([[0], [3], [1]])];

const put = (x: Tensor, list: Index[], value: Tensor | number, accumulate?: boolean) =>
  x.clone().indexPut_(list, value, { accumulate });

export const indexing = [
  ...withOptions({ accuracy: 'exact', variants: [] }, [
    ...LISTS.flatMap((list) => [
      row([any(4, 5, 3), ...POSITIONS], (x, i, j) => x.index(list(i, j)), { dtypes: ['float64', 'int16'] }),
      row([any(4, 5, 3), ...POSITIONS, any()], (x, i, j, value) => put(x, list(i, j), value), {
        dtypes: ['float64', 'int16'],
      }),
    ]),
    ...withOptions({ dtypes: ALL }, [
      row([any(4, 3), indices(4, 2, 3)], (x, i) => x.index([i])),
      row([any(4, 3), longs([3, 0]), any(3)], (x, i, value) => put(x, [i], value)),
      row([any(4, 3), mask(4, 3)], (x, where) => put(x, [where], 1)),
      row([any(4, 3), mask(4)], (x, where) => x.indexAsync([where]), { reads: 'async' }),
      row([tied(4, 3)], (x) => x.nonzeroAsync(), { reads: 'async' }),
    ]),
    row([any(4, 3), typed('bool', listed([1, 0, 1, 0])), any(2, 3)], (x, where, value) => put(x, [where], value), {
      dtypes: FULL,
    }),
    row([any(4, 3), mask(3)], (x, where) => x.maskedSelectAsync(where), { reads: 'async', dtypes: FULL }),
    row([tied(4, 3), mask(3)], (x, where) => [x.maskedSelect(where), x.index([':', where]), x.nonzero()], {
      reads: 'sync',
      dtypes: ALL,
    }),
  ]),
  row([any(4, 3), indices(4, 9), any(9, 3)], (x, i, value) => put(x, [i], value, true), { dtypes: ALL, variants: [] }),
  row([any(4, 3), longs([0, -5])], (x, i) => x.index([i]), { throws: 'IndexError' }),
  row([any(4, 3), longs([0, 4])], (x, i) => put(x, [i], 1), { throws: 'IndexError' }),

  ...withOptions({ accuracy: 'exact', dtypes: ALL }, [
    row([any(3, 5), indices(5, 3, 7)], (x, index) => x.gather(1, index)),
    row([any(5, 3, 2), indices(5, 4, 2, 2)], (x, index) => x.gather(0, index)),
    row([edges(12), indices(12, 33)], (x, index) => x.gather(0, index), { signedZeros: true }),
    row([any(5, 3), indices(5, 7)], (x, index) => x.indexSelect(0, index)),
    row([any(2, 5, 3), typed('int32', indices(5, 4))], (x, index) => x.indexSelect(-2, index)),
    row([any(3, 7), distinct(7, 3, 3), any(3, 3)], (x, index, source) => x.scatter(1, index, source)),
    row([any(7, 4), distinct(7, 2, 3), any(2, 3)], (x, index, source) => x.scatter(0, index, source)),
    row([any(3, 7), indices(7, 3, 4)], (x, index) => x.scatter(1, index, 1), NEVER_EMPTY),
    row([any(3, 7), distinct(7, 2, 3), any(4, 5)], (x, index, source) => x.scatter(1, index, source), {
      ...NEVER_EMPTY,
      gradients: false,
    }),
  ]),
  ...withOptions({ dtypes: ALL }, [
    row([any(3, 4), indices(4, 3, 9), any(3, 9)], (x, index, source) => x.scatterAdd(1, index, source)),
    row([any(4, 3), indices(4, 7, 3), any(7, 3)], (x, index, source) => x.scatterAdd(0, index, source)),
    row([any(4, 5), indices(4, 7), any(7, 5)], (x, index, source) => x.indexAdd(0, index, source)),
  ]),
  row(
    [any(2, 4), typed('int32', indices(4, 7)), any(2, 7)],
    (x, index, source) => x.indexAdd(1, index, source, { alpha: -0.5 }),
    { dtypes: FULL },
  ),
  row([any(101, 65), indices(101, 2003)], (x, index) => x.indexSelect(0, index), { accuracy: 'exact' }),
  row([any(401, 53), indices(53, 401, 307)], (x, index) => x.gather(1, index), { accuracy: 'exact' }),
  // Every thread's share collides with every other's.
  row([any(3), indices(3, 120_011), any(120_011)], (x, index, source) => x.scatterAdd(0, index, source), {
    dtypes: ['int32'],
  }),
  row([any(97, 33), indices(97, 4001), any(4001, 33)], (x, index, source) => x.indexAdd(0, index, source)),

  ...withOptions({ throws: 'IndexError' }, [
    ...BAD.flatMap((bad) => [
      row([any(5), longs([0, bad])], (x, index) => x.gather(0, index)),
      row([any(5, 2), longs([0, bad])], (x, index) => x.indexSelect(0, index).sum()),
      row([any(5), longs([0, bad]), any(2)], (x, index, source) => x.scatter(0, index, source)),
      row([any(5), longs([0, bad]), any(2)], (x, index, source) => x.scatterAdd(0, index, source)),
    ]),
    row(
      [
        any(5),
        typed(
          'int64',
          computed('with a late 5', [120_011], (_, i) => (i === 120_000 ? 5 : 0)),
        ),
      ],
      (x, index) => x.gather(0, index),
    ),
  ]),
  row([any(5), any(2)], (x, index) => x.gather(0, index), { throws: 'DTypeError' }),
  row([any(3, 5), indices(5, 4, 2)], (x, index) => x.gather(1, index), { throws: 'ShapeError' }),
];
