/** The hinge losses over several classes. */
import { FLOATS, row, withOptions } from '../../case/case.js';
import { any, between, computed, constant, indices, listed, longs, tied, typed } from '../../case/inputs.js';
import { torch } from '../../case/program.js';
import { criterion } from './rows.js';

const { nn } = torch;
const F = nn.functional;

/** Labels with repeats, and a -1 here and there. */
const labels = (rows: number, classes: number) =>
  typed(
    'int64',
    computed('labels', [rows, classes], (random) => (random.integer(0, 4) === 0 ? -1 : random.integer(0, classes - 1))),
  );

export const margins = withOptions({ variants: [] }, [
  row([any(4, 5), indices(5, 4)], (x, y) => F.multiMarginLoss(x, y), { dtypes: FLOATS, variants: ['non-finite'] }),
  criterion(
    'MultiMarginLoss(p=1, margin=1, weight=[ Tensor (undefined) ], reduction=kMean)',
    () => new nn.MultiMarginLoss(),
    [any(5), indices(5)],
  ),
  criterion(
    'MultiMarginLoss(p=2, margin=0.3, weight= 0.5000\n 1.2500\n 3.0000\n[ CPUFloatType{3} ], reduction=kSum)',
    (weight) => new nn.MultiMarginLoss({ p: 2, margin: 0.3, weight, reduction: 'sum' }),
    [any(4, 3), indices(3, 4), constant(listed([0.5, 1.25, 3]))],
    // Its printed line shows the weight.
    { count: 2, dtypes: ['float32'], reads: 'sync' },
  ),
  row(
    [any(4, 5), indices(5, 4), constant(between(0.2, 3, 5))],
    (x, y, weight) => F.multiMarginLoss(x, y, { p: 2, weight, reduction: 'none' }),
    { dtypes: ['float32', 'float64'] },
  ),
  row([any(5), indices(5, 1)], (x, y) => F.multiMarginLoss(x, y, { reduction: 'none' })),
  row([tied(6, 5), indices(5, 6)], (x, y) => F.multiMarginLoss(x, y)),

  row([any(4, 5), labels(4, 5)], (x, y) => F.multilabelMarginLoss(x, y), { dtypes: FLOATS, variants: ['non-finite'] }),
  criterion('MultiLabelMarginLoss()', () => new nn.MultiLabelMarginLoss({ reduction: 'none' }), [
    any(4, 5),
    labels(4, 5),
  ]),
  row([any(4), longs([3, 0, -1, 1])], (x, y) => F.multilabelMarginLoss(x, y, { reduction: 'none' })),
  row([tied(6, 9), labels(6, 9)], (x, y) => F.multilabelMarginLoss(x, y, { reduction: 'sum' })),
  row([any(3, 401), labels(3, 401)], (x, y) => F.multilabelMarginLoss(x, y), { allocatesUnder: 401 * 401 }),

  ...withOptions({ throws: 'IndexError' }, [
    ...[2, -1].map((bad) => row([any(2, 2), longs([0, bad])], (x, y) => F.multiMarginLoss(x, y))),
    ...[2, -2].map((bad) => row([any(2), longs([0, bad])], (x, y) => F.multilabelMarginLoss(x, y))),
  ]),
  ...withOptions({ throws: 'ShapeError' }, [
    row([any(2, 3), indices(3, 3)], (x, y) => F.multiMarginLoss(x, y)),
    row([any(2, 3), labels(3, 2)], (x, y) => F.multilabelMarginLoss(x, y)),
    row([any(2, 0), labels(2, 0)], (x, y) => F.multilabelMarginLoss(x, y)),
  ]),
]);
