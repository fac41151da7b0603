/** Distances, and the losses that are built on them. */
import { FLOATS, row, withOptions } from '../../case/case.js';
import { any, between, listed, tied } from '../../case/inputs.js';
import { torch } from '../../case/program.js';
import { criterion, signs } from './rows.js';

const { nn } = torch;
const F = nn.functional;

const pair = [any(4, 5), any(4, 5)];
const triplet = [...pair, any(4, 5)];

export const distances = withOptions({ variants: [] }, [
  ...withOptions({ dtypes: FLOATS, variants: ['empty'] }, [
    row(pair, (a, b) => F.cosineSimilarity(a, b)),
    row(pair, (a, b) => F.pairwiseDistance(a, b)),
    row([any(4, 5)], (x) => F.normalize(x)),
    row([any(4, 5)], (x) => F.pdist(x), { order: 1, variants: [] }),
  ]),
  criterion('CosineSimilarity(dim=-2, eps=0.5)', () => new nn.CosineSimilarity({ dim: -2, eps: 0.5 }), [
    any(2, 6, 3),
    between(1, 2, 3),
  ]),
  row([listed([0, 0, 0.1, -0.2, 3, 4], [3, 2]), any(3, 2)], (a, b) => [
    F.cosineSimilarity(a, b, { eps: 0.5 }),
    F.normalize(a, { eps: 0.5 }),
  ]),
  criterion(
    'PairwiseDistance(p=3, eps=0.01, keepdim=true)',
    () => new nn.PairwiseDistance({ p: 3, eps: 0.01, keepdim: true }),
    [any(4, 5), any(5)],
  ),
  row([any(2, 3, 4)], (x) => F.normalize(x, { p: 1, dim: [0, 2] })),
  ...[0, 0.5, 1, 3, Infinity].map((p) => row([tied(5, 3)], (x) => F.pdist(x, { p }))),
  row([any(1, 3)], (x) => F.pdist(x), { gradients: false }),
  row([any(47, 301)], (x) => F.pdist(x), { allocatesUnder: 300_000 }),

  ...withOptions({ dtypes: FLOATS }, [
    row([...pair, signs(4)], (a, b, y) => F.cosineEmbeddingLoss(a, b, y)),
    row(triplet, (a, b, c) => F.tripletMarginLoss(a, b, c)),
  ]),
  criterion('CosineEmbeddingLoss(margin=-0.5)', () => new nn.CosineEmbeddingLoss({ margin: -0.5, reduction: 'none' }), [
    ...pair,
    signs(4),
  ]),
  row([any(5), any(5), signs()], (a, b, y) => F.cosineEmbeddingLoss(a, b, y, { margin: -1, reduction: 'none' })),
  criterion(
    'TripletMarginLoss(margin=2, p=1, eps=0.01, swap=true)',
    () => new nn.TripletMarginLoss({ margin: 2, p: 1, eps: 0.01, swap: true, reduction: 'none' }),
    triplet,
  ),
  row([any(5), any(5), any(5)], (a, b, c) => F.tripletMarginWithDistanceLoss(a, b, c, { margin: 9 })),
  criterion(
    'TripletMarginWithDistanceLoss(margin=0.5, swap=true)',
    () =>
      new nn.TripletMarginWithDistanceLoss({
        distanceFunction: (a, b) => F.cosineSimilarity(a, b),
        margin: 0.5,
        swap: true,
        reduction: 'sum',
      }),
    triplet,
  ),

  ...withOptions({ throws: 'ShapeError' }, [
    row([any(4), any(4)], (a, b) => F.cosineSimilarity(a, b)),
    row([any(4)], (x) => F.pdist(x)),
    row([...pair, signs(4, 1)], (a, b, y) => F.cosineEmbeddingLoss(a, b, y)),
    row([...pair, any(5)], (a, b, c) => F.tripletMarginLoss(a, b, c)),
  ]),
  row(triplet, (a, b, c) => F.tripletMarginLoss(a, b, c, { margin: 0 }), { throws: 'ArgumentError' }),
]);
