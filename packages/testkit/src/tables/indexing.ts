/** Reading and writing by index. */
import { ALL, FULL, row, withOptions } from '../case/case.js';
import { any, computed, edges, indices, longs, typed } from '../case/inputs.js';

/** Along `dim` no index repeats, since any one of several colliding writes may win. */
const distinct = (bound: number, rows: number, columns: number) =>
  typed(
    'int64',
    computed('distinct', [rows, columns], (_, i) => (Math.floor(i / columns) + 2 * (i % columns)) % bound),
  );

/** An index into an empty dim is an error, but a deferred one would have no element of the result to be read with. */
const NEVER_EMPTY = { variants: ['0-d', 'non-finite'] } as const;

const BAD = [5, -1, 2 ** 32 + 1];

export const indexing = [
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
