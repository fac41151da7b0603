/** Pooling. */
import type { nn as Nn, Tensor } from '@sconce/core';
import { FLOATS, FULL, moduleRow, type Row, row, withOptions } from '../case/case.js';
import { any, between, computed, constant, type Input, listed, longs, tied } from '../case/inputs.js';
import { torch } from '../case/program.js';

const { nn } = torch;
const F = nn.functional;

const RANKS = [1, 2, 3] as const;
type Rank = (typeof RANKS)[number];

const SIZES = { 1: [11], 2: [5, 7], 3: [4, 5, 4] };
const batched = (rank: Rank) => any(2, rank === 3 ? 1 : 2, ...SIZES[rank]);
const unbatched = (rank: Rank) => any(2, ...SIZES[rank]);

/** The last `rank` of three sizes. */
const last = <T>(rank: Rank, ...sizes: T[]) => sizes.slice(-rank);

/** Sizes as LibTorch prints them. */
function shown(rank: Rank, sizes: number | (number | null)[]): string {
  const each = (typeof sizes === 'number' ? Array(rank).fill(sizes) : sizes).map((size) => size ?? 'None');
  return rank === 1 ? `${each[0]}` : `[${each.join(', ')}]`;
}

const forward = (module: Nn.Pooler, x: Tensor) => module.forward(x);
const bothForms = (module: Nn.MaxPooler, x: Tensor) => [module.forward(x), module.forwardWithIndices(x)];
const samples = (...shape: number[]) => constant(between(0, 1, ...shape));

/** Runs of -inf and of NaN, which fill whole windows or share them. */
const NON_FINITE = computed('with runs of -inf and NaN', [1, 6, 13], (random, i) =>
  i % 13 < 4 && i < 39 ? -Infinity : i % 17 > 14 ? Number.NaN : random.integer(0, 2),
);

function modules(rank: Rank): Row[] {
  const d = `${rank}d` as const;
  const [kernel, stride, padding, dilation] = [
    last(rank, 2, 2, 3),
    last(rank, 1, 3, 2),
    last(rank, 1, 0, 1),
    last(rank, 2, 2, 1),
  ];
  const gaps = rank === 1 ? [2] : dilation;
  const adapted = rank === 1 ? [4] : last(rank, 5, null, 3);
  const windows = (k: number | number[], s = k) => `kernel_size=${shown(rank, k)}, stride=${shown(rank, s)}`;
  const [plain, padded] = [
    `${windows(2)}, padding=${shown(rank, 0)}`,
    `${windows(kernel, stride)}, padding=${shown(rank, padding)}`,
  ];
  const of = <M extends Nn.Module>(name: string, line: string, build: () => M) => ({
    build,
    printed: `torch::nn::${name}${d}(${line})`,
  });
  const unpool = (k: number | number[], options: object, outputSize?: number[]) => (module: Nn.Unpooler, x: Tensor) => {
    const pooled = F[`maxPool${d}WithIndices`](x, k, options);
    return module.forward(pooled[0], pooled[1], { outputSize });
  };
  return [
    moduleRow(
      of('MaxPool', `${plain}, dilation=${shown(rank, 1)}, ceil_mode=false`, () => new nn[`MaxPool${d}`](2)),
      [batched(rank)],
      bothForms,
    ),
    moduleRow(
      of('MaxPool', `${padded}, dilation=${shown(rank, gaps)}, ceil_mode=true`, () => {
        return new nn[`MaxPool${d}`](kernel, { stride, padding, dilation: gaps, ceilMode: true, returnIndices: true });
      }),
      [unbatched(rank)],
      forward,
    ),
    moduleRow(
      of('AvgPool', plain, () => new nn[`AvgPool${d}`](2)),
      [unbatched(rank)],
      forward,
    ),
    ...[{ ceilMode: true }, { ceilMode: true, countIncludePad: false }, { divisorOverride: -5 }].map((options) =>
      moduleRow(
        of('AvgPool', padded, () => new nn[`AvgPool${d}`](kernel, { stride, padding, ...options })),
        [batched(rank)],
        forward,
      ),
    ),
    ...[adapted, 1].map((size) =>
      moduleRow(
        of('AdaptiveAvgPool', `output_size=${shown(rank, size)}`, () => new nn[`AdaptiveAvgPool${d}`](size)),
        [batched(rank)],
        forward,
      ),
    ),
    ...[adapted, 2].map((size) =>
      moduleRow(
        of('AdaptiveMaxPool', `output_size=${shown(rank, size)}`, () => {
          return new nn[`AdaptiveMaxPool${d}`](size, { returnIndices: size === 2 });
        }),
        [size === 2 ? unbatched(rank) : batched(rank)],
        bothForms,
      ),
    ),
    moduleRow(
      of('LPPool', `norm_type=2, ${windows(2)}, ceil_mode=false`, () => new nn[`LPPool${d}`](2, 2)),
      [unbatched(rank)],
      forward,
    ),
    moduleRow(
      of('LPPool', `norm_type=1.5, ${windows(3, 2)}, ceil_mode=true`, () => {
        return new nn[`LPPool${d}`](1.5, 3, { stride: 2, ceilMode: true });
      }),
      [between(0.1, 2, 1, 2, ...SIZES[rank].map((size) => size + 1))],
      forward,
    ),
    moduleRow(
      of('MaxUnpool', plain, () => new nn[`MaxUnpool${d}`](2)),
      [unbatched(rank)],
      unpool(2, {}, SIZES[rank]),
    ),
    moduleRow(
      of('MaxUnpool', padded, () => new nn[`MaxUnpool${d}`](kernel, { stride, padding })),
      [batched(rank)],
      unpool(kernel, { stride, padding }, rank === 3 ? SIZES[rank] : undefined),
    ),
  ];
}

function functionals(rank: Rank): Row[] {
  const d = `${rank}d` as const;
  return [
    row([batched(rank)], (x) => [F[`maxPool${d}`](x, 3, { stride: 1 }), F[`adaptiveMaxPool${d}`](x, 3)]),
    row([tied(1, ...SIZES[rank])], (x) => [
      F[`maxPool${d}`](x, 3, { stride: 2, padding: 1, returnIndices: true }),
      F[`adaptiveMaxPool${d}WithIndices`](x, 3),
    ]),
    row([unbatched(rank)], (x) => [
      F[`avgPool${d}`](x, 2, { stride: 3 }),
      F[`adaptiveAvgPool${d}`](x, 6),
      F[`lpPool${d}`](x, 4, 2),
    ]),
    row([unbatched(rank)], (x) => {
      const pooled = F[`maxPool${d}WithIndices`](x, 2);
      return F[`maxUnpool${d}`](pooled[0], pooled[1], 2, { outputSize: [1, 2, ...SIZES[rank]] });
    }),
  ];
}

function fractional(rank: 2 | 3): Row[] {
  const name = `FractionalMaxPool${rank}d` as const;
  const printed = `torch::nn::${name}()`;
  const sizes = last(rank, 6, 7, 9);
  const choices = [{ outputSize: last(rank, 1, 3, 5) }, { outputRatio: 0.6, returnIndices: true }];
  return [
    ...choices.map((options) => {
      const build = (_x: Tensor, given: Tensor) => new nn[name](2, { ...options, _randomSamples: given.clone() });
      return moduleRow(
        { build, state: { _random_samples: samples(1, 2, rank) }, printed },
        [any(1, 2, ...sizes)],
        bothForms,
      );
    }),
    row([any(2, ...sizes), samples(1, 2, rank)], (x, _randomSamples) => [
      F[`fractionalMaxPool${rank}d`](x, 3, { outputRatio: 0.5, _randomSamples }),
      F[`fractionalMaxPool${rank}dWithIndices`](x, last(rank, 1, 3, 2), { outputSize: 4, _randomSamples }),
    ]),
  ];
}

const refused = (throws: string, input: Input, body: (x: Tensor) => unknown) => row([input], body, { throws });

export const pooling = withOptions({ variants: [] }, [
  ...RANKS.flatMap(modules),
  ...RANKS.flatMap(functionals),
  ...fractional(2),
  ...fractional(3),

  ...withOptions({ dtypes: FLOATS, variants: ['empty', 'non-finite'] }, [
    row([any(1, 2, 3, 11)], (x) => F.maxPool2dWithIndices(x, 3, { stride: 2, padding: 1 }), { accuracy: 'exact' }),
    row([any(1, 2, 3, 11)], (x) => F.avgPool2d(x, 3, { stride: 1, padding: 1, countIncludePad: false })),
    row([any(1, 2, 3, 11)], (x) => F.adaptiveAvgPool2d(x, [2, 5])),
    row([any(1, 2, 3, 11)], (x) => F.lpPool2d(x, 2, 2)),
  ]),
  row(
    [
      any(2, 3),
      longs([
        [0, 3, 4],
        [5, 1, 2],
      ]),
    ],
    (x, places) => F.maxUnpool1d(x, places, 2),
    { dtypes: FLOATS },
  ),
  row(
    [any(1, 5, 6), samples(1, 1, 2)],
    (x, _randomSamples) => F.fractionalMaxPool2d(x, 2, { outputSize: 3, _randomSamples }),
    {
      dtypes: FULL,
    },
  ),
  row([any(1, 4, 5)], (x) => F.maxPool2dWithIndices(x, 3, { padding: 1 }), { dtypes: ['int64', 'int32', 'uint8'] }),
  row([any(1, 4, 5)], (x) => F.avgPool2d(x, 2, { padding: 1 }), { dtypes: ['int64'] }),
  ...withOptions({ accuracy: 'exact' }, [
    row([NON_FINITE], (x) => F.maxPool2dWithIndices(x, 2)),
    row([NON_FINITE], (x) => F.maxPool2dWithIndices(x, 3, { stride: 1, padding: 1 })),
    row([NON_FINITE], (x) => [F.adaptiveMaxPool2dWithIndices(x, [4, 5]), F.maxPool1d(x, 3, { stride: 2, padding: 1 })]),
  ]),
  row([any(2, 9)], (x) => [Infinity, -Infinity, 1].map((p) => F.lpPool1d(x, p, 2)), { dtypes: FULL }),
  row([listed([[0, 0, 3, 4, 0, -1]])], (x) => F.lpPool1d(x, 2, 2)),
  row([any(2, 3, 4)], (x) => F.adaptiveAvgPool2d(x, [0, 2]), { gradients: false }),
  row([any(3, 6, 28, 28)], (x) => F.maxPool2d(x, 2)),
  row([tied(1, 5, 45, 47)], (x) => F.maxPool2dWithIndices(x, 3, { stride: 2, padding: 1 })),
  row([any(1, 5, 45, 47)], (x) => [F.avgPool2d(x, 5, { stride: 2, padding: 2 }), F.adaptiveAvgPool2d(x, 2)]),

  refused('ShapeError', any(4, 4), (x) => F.maxPool2d(x, 2)),
  refused('ShapeError', any(1, 2, 4), (x) => F.maxPool2d(x, 3)),
  refused('ShapeError', any(2, 0, 4, 4), (x) => F.avgPool2d(x, 2)),
  refused('ShapeError', any(1, 2, 2, 2), (x) => F.avgPool3d(x, 3, { padding: 1 })),
  refused('ArgumentError', any(1, 5, 5), (x) => F.maxPool2d(x, 3, { padding: 2, dilation: 2 })),
  refused('ArgumentError', any(1, 4, 4), (x) => F.maxPool2d(x, 2, { stride: 0 })),
  refused('ArgumentError', any(1, 4, 4), (x) => F.avgPool2d(x, 2, { divisorOverride: 0 })),
  refused('ShapeError', any(1, 4, 4), (x) => F.fractionalMaxPool2d(x, 2, { outputSize: 4 })),
  row([any(1, 1)], (x) => F.maxPool1d(x, 2, { padding: 1, dilation: 2 }), {
    throws: 'ShapeError',
    departure: 'refuses',
  }),
  ...[4, -1].map((bad) =>
    row([any(1, 2), longs([[0, bad]])], (x, at) => F.maxUnpool1d(x, at, 2), { throws: 'IndexError' }),
  ),
  row([any(1, 2), longs([[0, 2]])], (x, at) => F.maxUnpool1d(x, at, 2, { outputSize: [6] }), { throws: 'ShapeError' }),
]);
