/** The losses that are a formula for each element. */
import { FLOATS, row, withOptions } from '../../case/case.js';
import { any, between, constant, listed, tied, typed } from '../../case/inputs.js';
import { torch } from '../../case/program.js';
import { criterion, signs } from './rows.js';

const { nn } = torch;
const F = nn.functional;

const pair = [any(3, 5), any(3, 5)];
const unit = (...shape: number[]) => between(0.05, 0.95, ...shape);
const factors = (...shape: number[]) => constant(between(0.2, 3, ...shape));
const [none, sum] = [{ reduction: 'none' }, { reduction: 'sum' }] as const;

export const elementwise = withOptions({ variants: [] }, [
  ...withOptions({ dtypes: FLOATS, variants: ['empty', '0-d'] }, [
    row(pair, (x, y) => F.l1Loss(x, y)),
    row(pair, (x, y) => F.mseLoss(x, y)),
    row(pair, (x, y) => F.smoothL1Loss(x, y)),
    row(pair, (x, y) => F.huberLoss(x, y)),
    row([unit(3, 5), unit(3, 5)], (x, y) => F.binaryCrossEntropy(x, y)),
    row([any(3, 5), unit(3, 5)], (x, y) => F.binaryCrossEntropyWithLogits(x, y)),
    row([any(3, 5), constant(any(3, 5))], (x, y) => F.softMarginLoss(x, y)),
    row([any(3, 5), between(0, 4, 3, 5)], (x, y) => F.poissonNllLoss(x, y)),
    row([...pair, unit(3, 5)], (x, y, variance) => F.gaussianNllLoss(x, y, variance)),
  ]),
  ...withOptions({ dtypes: FLOATS }, [
    row([any(3, 5), unit(3, 5)], (x, y) => F.multilabelSoftMarginLoss(x, y)),
    row([any(3, 5), signs(3, 5)], (x, y) => F.hingeEmbeddingLoss(x, y)),
    row([...pair, signs(3, 5)], (a, b, y) => F.marginRankingLoss(a, b, y)),
  ]),

  criterion('L1Loss()', () => new nn.L1Loss(none), [any(3, 1), any(5)]),
  criterion('MSELoss()', () => new nn.MSELoss(sum), [any(3, 5), any(5)]),
  criterion('SmoothL1Loss', () => new nn.SmoothL1Loss({ beta: 0.7, ...none }), pair),
  criterion('HuberLoss', () => new nn.HuberLoss({ delta: 1.6, ...sum }), pair),
  criterion('BCELoss()', (weight) => new nn.BCELoss({ weight, ...none }), [unit(3, 5), unit(3, 5), factors(5)], {
    count: 2,
  }),
  criterion(
    'BCEWithLogitsLoss()',
    (weight, posWeight) => new nn.BCEWithLogitsLoss({ weight, posWeight, ...sum }),
    [any(3, 5), unit(3, 5), factors(3, 1), factors(5)],
    { count: 2 },
  ),
  ...[none, sum].map((given) =>
    criterion(
      'MultiLabelSoftMarginLoss()',
      (weight) => new nn.MultiLabelSoftMarginLoss({ weight, ...given }),
      [any(3, 5), unit(3, 5), factors(5)],
      { count: 2 },
    ),
  ),
  criterion('SoftMarginLoss()', () => new nn.SoftMarginLoss(none), [any(3, 5), signs(5)]),
  criterion('HingeEmbeddingLoss(margin=0.5)', () => new nn.HingeEmbeddingLoss({ margin: 0.5, ...none }), [
    any(3, 5),
    signs(5),
  ]),
  criterion('MarginRankingLoss()', () => new nn.MarginRankingLoss({ margin: 0.5, ...sum }), [any(7), any(7), any(7)]),
  criterion('PoissonNLLLoss()', () => new nn.PoissonNLLLoss({ logInput: false, full: true, eps: 0.1, ...none }), [
    unit(3, 5),
    between(0.1, 4, 3, 5),
  ]),
  criterion(
    'GaussianNLLLoss()',
    () => new nn.GaussianNLLLoss({ full: true, eps: 0.4, ...sum }),
    [...pair, listed([0, 0.2, 2])],
    {
      // The gradient passes through the clamp.
      order: 0,
    },
  ),

  row([...pair, unit(3, 5)], (x, y, weight) => [
    F.l1Loss(x, y, { weight }),
    F.mseLoss(x, y, { weight, ...sum }),
    F.huberLoss(x, y, { weight }),
  ]),
  row([any(3, 5), typed('float64', any(3, 5))], (x, y) => F.l1Loss(x, y)),
  row(pair, (x, y) => F.gaussianNllLoss(x, y, 0.5, none)),
  row([any(4), listed([0, 1, 2, 7])], (x, y) => F.poissonNllLoss(x, y.detach(), { full: true })),
  // Kinks and ends.
  row([tied(4, 5), tied(4, 5)], (x, y) => [
    F.l1Loss(x, y),
    F.smoothL1Loss(x, y),
    F.smoothL1Loss(x, y, { beta: 0 }),
    F.huberLoss(x, y),
  ]),
  row([tied(4, 5), tied(4, 5), signs(4, 5)], (a, b, y) => [F.marginRankingLoss(a, b, y), F.hingeEmbeddingLoss(a, y)]),
  // The casts keep the generator's nudges inside [0, 1].
  row([listed([0, 0, 1, 1]), constant(listed([0, 1, 0, 1]))], (x, y) =>
    F.binaryCrossEntropy(x.float(), y.float(), none),
  ),
  row([listed([-200, 0, 0, 200]), listed([1, 0, 1, 0])], (x, y) => F.binaryCrossEntropyWithLogits(x, y, none)),
  row([listed([1000, -1000, 0]), signs(3)], (x, y) => F.softMarginLoss(x, y, none), {
    departure: 'soft-margin-overflow',
  }),
  row([any(131, 67), any(131, 67)], (x, y) => F.mseLoss(x, y)),
  row([unit(131, 67), constant(unit(131, 67))], (x, y) => F.binaryCrossEntropy(x, y)),

  ...withOptions({ throws: 'ArgumentError' }, [
    ...[1.5, -0.5, Number.NaN].map((bad) => row([listed([0.5, bad]), unit(2)], (x, y) => F.binaryCrossEntropy(x, y))),
    row([unit(2), listed([0.5, 2])], (x, y) => F.binaryCrossEntropy(x, y, none)),
    row([any(2), any(2), listed([1, -1])], (x, y, variance) => F.gaussianNllLoss(x, y, variance)),
    row(pair, (x, y) => F.huberLoss(x, y, { delta: 0 })),
    row(pair, (x, y) => F.smoothL1Loss(x, y, { beta: -1 })),
  ]),
  ...withOptions({ throws: 'ShapeError' }, [
    row([any(3), any(4)], (x, y) => F.mseLoss(x, y)),
    row([unit(3, 1), unit(3)], (x, y) => F.binaryCrossEntropy(x, y)),
    row([any(3), unit(3), factors(2, 3)], (x, y, weight) => F.binaryCrossEntropyWithLogits(x, y, { weight })),
    row([...pair, unit(5)], (x, y, variance) => F.gaussianNllLoss(x, y, variance)),
    row([...pair, signs(5)], (a, b, y) => F.marginRankingLoss(a, b, y)),
  ]),
]);
