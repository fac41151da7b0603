/** The norms. */
import type { nn as Nn, Tensor } from '@sconce/core';
import { FLOATS, FULL, moduleRow, type Row, type RowOptions, row, withOptions } from '../case/case.js';
import { any, between, constant, type Input, longs, typed } from '../case/inputs.js';
import { torch } from '../case/program.js';

const { nn } = torch;
const F = nn.functional;

const forward = (module: { forward(input: Tensor): Tensor }, x: Tensor) => module.forward(x);
const affine = (...shape: number[]) => ({ weight: any(...shape), bias: any(...shape) });
const running = (C: number) => [constant(any(C)), constant(between(0.5, 2, C))];
const single = (inputs: Input[]) => inputs.map((input) => typed('float32', input));
const LARGE_MEAN = (...shape: number[]) => between(3000, 3002, ...shape);
const refused = (throws: string, inputs: Input[], body: (...inputs: Tensor[]) => unknown) =>
  row(inputs, body, { throws });

const TRACKING = {
  BatchNorm1d: [5, 3],
  BatchNorm2d: [2, 3, 3, 2],
  BatchNorm3d: [2, 3, 2, 1, 3],
  InstanceNorm1d: [2, 3, 5],
  InstanceNorm2d: [3, 3, 2],
  InstanceNorm3d: [2, 3, 2, 2, 2],
};

type TrackingOptions = Partial<Omit<ReturnType<Nn.BatchNormOptions['toObject']>, 'numFeatures'>>;

/** Two batches in training mode, the statistics that they leave, and then a batch in evaluation mode. */
function tracking(name: keyof typeof TRACKING, options: TrackingOptions, checks?: RowOptions): Row {
  const byDefault = name.startsWith('Batch');
  const { eps = '1e-05', momentum = 0.1, affine = byDefault, trackRunningStats = byDefault, bias = true } = options;
  const [mean, variance] = running(3);
  const spec = {
    build: () => new nn[name](3, options),
    state: {
      ...(affine && { weight: any(3) }),
      ...(affine && bias && { bias: any(3) }),
      ...(trackRunningStats && { running_mean: mean, running_var: variance, num_batches_tracked: longs(2) }),
    },
    printed:
      `torch::nn::${name}(3, eps=${eps}, momentum=${momentum ?? 'None'}, affine=${affine}, ` +
      `track_running_stats=${trackRunningStats}${bias ? '' : ', bias=false'})`,
  };
  const body = (norm: Nn.TrackingNorm, a: Tensor, b: Tensor) => {
    const trained = [norm.forward(a), norm.forward(b)];
    const kept = trackRunningStats ? [norm.runningMean, norm.runningVar, norm.numBatchesTracked] : [];
    // The statistics come from `a` and `b` but carry no gradient, so finite differences would disagree.
    return [...trained, ...kept.map((buffer) => buffer?.clone()), norm.eval().forward(a)];
  };
  return moduleRow(spec, [any(...TRACKING[name]), any(...TRACKING[name])], body, { order: 0, ...checks });
}

const TRACKING_NAMES = Object.keys(TRACKING) as (keyof typeof TRACKING)[];

const batchNorm = (training: boolean) => (x: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, variance: Tensor) => {
  const kept = [mean.clone(), variance.clone()];
  return [F.batchNorm(x, kept[0], kept[1], { weight, bias, training, momentum: 0.3 }), ...kept];
};
const layerNorm = (x: Tensor, weight: Tensor, bias: Tensor) => F.layerNorm(x, weight.shape, { weight, bias });
const groupNorm = (groups: number) => (x: Tensor, weight: Tensor, bias: Tensor) =>
  F.groupNorm(x, groups, { weight, bias });
const pair = (C: number) => [any(C), any(C)];

export const normalization = withOptions({ variants: [] }, [
  ...withOptions({ dtypes: FLOATS, variants: ['non-finite'] }, [
    row([any(3, 7), ...pair(7)], layerNorm),
    row([any(3, 7), any(7)], (x, weight) => F.rmsNorm(x, [7], { weight })),
    row([any(2, 4, 5), ...pair(4)], groupNorm(2)),
    row([any(2, 3, 5), ...pair(3)], (x, weight, bias) =>
      F.batchNorm(x, null, null, { weight, bias, training: true, eps: 0.01 }),
    ),
    row([any(2, 3, 5), ...pair(3), ...running(3)], batchNorm(false)),
    row([any(2, 5, 3)], (x) => F.localResponseNorm(x, 3, { alpha: 0.5 })),
  ]),
  row([any(6, 5), ...pair(5), ...running(5)], batchNorm(true), { dtypes: FLOATS, order: 0 }),
  ...withOptions({ dtypes: ['float16', 'bfloat16'] }, [
    row([any(3, 7), ...single(pair(7))], layerNorm),
    row([any(2, 4, 5), ...single(pair(4))], groupNorm(2)),
    ...[true, false].map((training) =>
      row([any(2, 3, 5), ...single([...pair(3), ...running(3)])], batchNorm(training)),
    ),
  ]),
  ...withOptions({ dtypes: FULL }, [
    row([any(2, 2, 3)], (x) => [F.layerNorm(x, [2, 3], { eps: 0.1 }), F.rmsNorm(x, [3], { eps: 0.1 })]),
    row([any(2, 2, 3), any(2, 3)], (x, bias) => F.layerNorm(x, [2, 3], { bias })),
    row([any(3, 6), ...pair(6)], groupNorm(2)),
    row([any(2, 3, 4), ...pair(3)], (x, weight, bias) => F.instanceNorm(x, { weight, bias, eps: 0.1 })),
    row([any(2, 3, 4), ...running(3)], (x, runningMean, runningVar) =>
      F.instanceNorm(x, { runningMean, runningVar, useInputStats: false }),
    ),
  ]),
  row([constant(any(3, 7)), ...pair(7)], layerNorm),
  row([any(2, 4, 5), constant(any(4)), any(4)], groupNorm(2)),
  row([constant(any(2, 3, 5)), ...pair(3), ...running(3)], batchNorm(true)),
  row([LARGE_MEAN(3, 67), ...pair(67)], layerNorm),
  row([LARGE_MEAN(2, 4, 21), ...pair(4)], groupNorm(2)),
  ...[
    [9, 3, 7],
    [41, 3],
  ].map((shape) => row([LARGE_MEAN(...shape), ...pair(3), ...running(3)], batchNorm(true))),
  row([any(67, 531), ...pair(531)], layerNorm),
  row([any(3, 12, 29, 31), ...pair(12)], groupNorm(4)),
  row([any(3, 12, 29, 31), ...pair(12), ...running(12)], batchNorm(true)),
  row([any(301, 77), ...pair(77), ...running(77)], batchNorm(true)),
  row([any(0, 7), ...pair(7)], layerNorm),
  ...[[0], [0, 3]].map((shape) => row([any(...shape)], (x) => F.batchNorm(x, null, null))),
  row([any(0, 4, 2), ...pair(4)], groupNorm(2)),
  row([any(0, 3, 2), ...pair(3), ...running(3)], batchNorm(true), { gradients: false }),

  ...(
    [
      [{}, affine(2, 3), 'eps=1e-05, elementwise_affine=true'],
      [{ eps: 0.1, bias: false }, { weight: any(2, 3) }, 'eps=0.1, elementwise_affine=true, bias=false'],
      [{ elementwiseAffine: false }, {}, 'eps=1e-05, elementwise_affine=false'],
    ] as const
  ).map(([options, state, line]) => {
    const spec = { build: () => new nn.LayerNorm([2, 3], options), state };
    return moduleRow({ ...spec, printed: `torch::nn::LayerNorm([2, 3], ${line})` }, [any(2, 2, 3)], forward);
  }),
  ...(
    [
      [{}, { weight: any(5) }, 'eps=None, elementwise_affine=true'],
      [{ eps: 0.1, elementwiseAffine: false }, {}, 'eps=0.1, elementwise_affine=false'],
    ] as const
  ).map(([options, state, line]) => {
    const spec = { build: () => new nn.RMSNorm(5, options), state };
    return moduleRow({ ...spec, printed: `torch::nn::RMSNorm([5], ${line})` }, [any(2, 2, 5)], forward);
  }),
  ...(
    [
      [{}, affine(6), 'eps=1e-05, affine=true'],
      [{ eps: 0.1, bias: false }, { weight: any(6) }, 'eps=0.1, affine=true, bias=false'],
      [{ affine: false }, {}, 'eps=1e-05, affine=false'],
    ] as const
  ).map(([options, state, line]) => {
    const spec = { build: () => new nn.GroupNorm(3, 6, options), state };
    return moduleRow({ ...spec, printed: `torch::nn::GroupNorm(3, 6, ${line})` }, [any(2, 6, 2, 2)], forward);
  }),
  ...TRACKING_NAMES.flatMap((name) => {
    const byDefault = name.startsWith('Batch');
    return [
      tracking(name, {}),
      tracking(name, { eps: 0.1, momentum: 0.4, affine: true, trackRunningStats: true, bias: false }),
      tracking(name, { affine: !byDefault, trackRunningStats: !byDefault }),
    ];
  }),
  tracking('BatchNorm2d', { momentum: null }, { dtypes: FULL }),
  tracking('InstanceNorm1d', { momentum: null, trackRunningStats: true }),

  ...(
    [
      [3, {}, 'alpha=0.0001, beta=0.75, k=1'],
      [4, { alpha: 0.7, beta: 1.5, k: 2 }, 'alpha=0.7, beta=1.5, k=2'],
      [9, { alpha: 0.7, k: 0 }, 'alpha=0.7, beta=0.75, k=0'],
    ] as const
  ).flatMap(([size, options, line]) =>
    (['LocalResponseNorm', 'CrossMapLRN2d'] as const).map((name) => {
      const spec = { build: () => new nn[name](size, options), printed: `torch::nn::${name}(${size}, ${line})` };
      const departure = name === 'CrossMapLRN2d' ? 'cross-map-derivative' : undefined;
      return moduleRow(spec, [any(2, 6, 1, 2)], forward, { departure, dtypes: size === 4 ? FULL : undefined });
    }),
  ),

  refused('ShapeError', [any(3, 7)], (x) => F.layerNorm(x, [3])),
  refused('ShapeError', [any(3, 7), any(7), any(6)], layerNorm),
  refused('DTypeError', [any(3, 7), typed('float16', any(7)), any(7)], layerNorm),
  refused('DTypeError', [typed('int64', any(3, 7))], (x) => F.layerNorm(x, [7])),
  refused('ShapeError', [any(2, 4, 3), ...pair(4)], groupNorm(3)),
  refused('ShapeError', [any(1, 3), ...pair(3), ...running(3)], batchNorm(true)),
  refused('ShapeError', [any(2, 3), ...pair(3), ...running(4)], batchNorm(false)),
  refused('ArgumentError', [any(2, 3)], (x) => F.batchNorm(x, null, null)),
  refused('ArgumentError', [any(2, 3)], (x) => F.batchNorm(x, null, null, { training: true, eps: 0 })),
  refused('ShapeError', [any(2, 3, 1)], (x) => F.instanceNorm(x)),
  refused('ShapeError', [any(2, 3)], (x) => F.localResponseNorm(x, 2)),
]);
