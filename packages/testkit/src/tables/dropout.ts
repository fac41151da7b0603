/** Dropout. Its masks must be the minimal backend's for the same seed, and its values and statistics PyTorch's. */
import type { Tensor } from '@sconce/core';
import { FLOATS, FULL, moduleRow, row, withOptions } from '../case/case.js';
import { any, constant, listed } from '../case/inputs.js';
import { torch } from '../case/program.js';
import { POOLED } from './sizes.js';

const { nn } = torch;
const F = nn.functional;

/** Each module, its function, and a shape that it takes. */
const KINDS = [
  ['Dropout', 'dropout', [3, 11]],
  ['Dropout1d', 'dropout1d', [3, 4, 2]],
  ['Dropout2d', 'dropout2d', [3, 4, 2, 2]],
  ['Dropout3d', 'dropout3d', [3, 4, 1, 2, 2]],
  ['AlphaDropout', 'alphaDropout', [3, 11]],
  ['FeatureAlphaDropout', 'featureAlphaDropout', [3, 4, 2]],
] as const;

/** Whether anything varies along each dim, which shows the shape of the mask. */
const varies = (y: Tensor, rank: number) => Array.from({ length: rank }, (_, d) => y.amax(d).ne(y.amin(d)).any());

const MASKS = [
  ['dropout', [4, 4, 4]],
  ['dropout1d', [9, 9, 2]],
  ['dropout1d', [40, 2]],
  ['dropout2d', [9, 9, 2, 2]],
  ['dropout2d', [9, 9, 2]],
  ['dropout3d', [9, 9, 2, 2, 2]],
  ['dropout3d', [40, 2, 2, 2]],
  ['alphaDropout', [4, 4, 4]],
  ['featureAlphaDropout', [9, 9, 2]],
] as const;

export const dropout = withOptions({ variants: [] }, [
  ...KINDS.flatMap(([module, name, shape]) => {
    const spec = {
      build: () => new nn[module]({ p: 0.25, inplace: true }),
      printed: `torch::nn::${module}(p=0.25, inplace=true)`,
    };
    const plain = { build: () => new nn[module](), printed: `torch::nn::${module}(p=0.5, inplace=false)` };
    return [
      moduleRow(spec, [any(...shape)], (layer, x) => layer.forward(x.clone()), { accuracy: 'seeded', dtypes: FULL }),
      moduleRow(plain, [any(...shape)], (layer, x) => layer.eval().forward(x.clone()), { accuracy: 'exact' }),
      row([any(...shape)], (x) => [0, 1].map((p) => F[name](x.clone(), { p, training: true })), { accuracy: 'exact' }),
    ];
  }),
  ...(['dropout', 'dropout1d', 'alphaDropout'] as const).map((name) =>
    row([any(3, 11)], (x) => F[name](x.clone(), { p: 0.3, training: true }), {
      accuracy: 'seeded',
      dtypes: FLOATS,
      variants: ['empty', '0-d'],
    }),
  ),
  row([any(POOLED)], (x) => F.dropout(x), { accuracy: 'seeded' }),
  row([any(3, 11)], (x) => [F.alphaDropout(x.clone()), F.featureAlphaDropout(x.clone())], { accuracy: 'exact' }),
  ...MASKS.map(([name, shape]) => row([], () => varies(F[name](torch.ones(shape), { training: true }), shape.length))),

  // The values that a kept and a dropped element take.
  ...(['dropout', 'alphaDropout'] as const).map((name) =>
    row(
      [constant(listed([[0.5], [2]]))],
      (x) => {
        const y = F[name](x.expand([2, 99]), { p: 0.3, training: true });
        return [y.amin(1), y.amax(1)];
      },
      { dtypes: FULL },
    ),
  ),
  // The share that is kept, and how far neighbours and successive masks agree. The bound is five standard errors.
  row(
    [],
    () => {
      const [a, b] = [0, 1].map(() => F.dropout(torch.ones([40_000]), { p: 0.3 }).sign());
      return [
        a.mean(),
        a.mul(b).mean(),
        a
          .narrow(0, 1, 39_999)
          .mul(a.narrow(0, 0, 39_999))
          .mean(),
      ];
    },
    { accuracy: 0.02 },
  ),
  row([any(3)], (x) => F.dropout(x, { p: 1.5 }), { throws: 'ArgumentError' }),
  row([any(3)], (x) => F.dropout(x), { dtypes: ['int32'], throws: 'DTypeError' }),
  row([any(3)], (x) => F.dropout1d(x), { throws: 'ShapeError' }),
  row([any(3)], (x) => F.dropout2d(x), { throws: 'ShapeError' }),
]);
