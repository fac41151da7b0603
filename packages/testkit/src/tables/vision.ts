/** Patches, shuffles, resampling and sampling grids. */
import type { nn as Nn, Tensor } from '@sconce/core';
import { FLOATS, FULL, moduleRow, type Row, type RowOptions, row, withOptions } from '../case/case.js';
import { any, between, constant, listed, typed } from '../case/inputs.js';
import { torch } from '../case/program.js';

const { nn } = torch;
const F = nn.functional;

function layer(build: () => Nn.Module & { forward(x: Tensor): Tensor }, printed: string, shape: number[]): Row {
  return moduleRow({ build, printed: `torch::nn::${printed}` }, [any(...shape)], (module, x) => module.forward(x));
}

function resize(shape: number[], options: Nn.functional.InterpolateFuncOptions, rowOptions?: RowOptions): Row {
  return row([any(...shape)], (x) => F.interpolate(x, options), rowOptions);
}

/** The grid reaches past the image, far enough for a second reflection. */
function sample(
  image: number[],
  points: number[],
  options: Nn.functional.GridSampleFuncOptions,
  rowOptions?: RowOptions,
): Row {
  const grid = between(-3.5, 3.5, image[0], ...points, points.length);
  const inputs = [any(...image), options.paddingMode === 'reflection' ? grid : between(-1.4, 1.4, ...grid.shape)];
  return row(inputs, (x, at) => F.gridSample(x, at, options), rowOptions);
}

const STEPS = { dilation: [2, 1], padding: [1, 2], stride: [2, 3] };
const PRINTED_STEPS = 'dilation=[2, 1], padding=[1, 2], stride=[2, 3]';
const PADDING_MODES = ['zeros', 'border', 'reflection'] as const;
const MOVED = { dtypes: [...FLOATS, 'int64', 'bool'], variants: ['0-d'] } as const;

const patches = [
  row([any(2, 2, 4, 5)], (x) => F.unfold(x, [2, 3]), {
    dtypes: FLOATS,
    accuracy: 'exact',
    variants: ['empty', 'non-finite'],
  }),
  row([any(2, 5, 6)], (x) => F.unfold(x, [3, 2], STEPS), { dtypes: FULL, accuracy: 'exact' }),
  row([any(2, 12, 9)], (x) => F.fold(x, [4, 5], [2, 3]), { dtypes: FLOATS, variants: ['empty', 'non-finite'] }),
  row([any(12, 6)], (x) => F.fold(x, [5, 6], [3, 2], STEPS), { dtypes: FULL }),
  row([any(1, 16, 4)], (x) => F.fold(x, 8, 4, { stride: 4 })),
  row([any(1, 25, 4)], (x) => F.fold(x, 7, 5, { stride: 2 })),
  layer(() => new nn.Unfold(2, STEPS), `Unfold(kernel_size=[2, 2], ${PRINTED_STEPS})`, [2, 2, 4, 5]),
  layer(
    () => new nn.Fold([4, 5], 2, STEPS),
    `Fold(output_size=[4, 5], kernel_size=[2, 2], ${PRINTED_STEPS})`,
    [2, 8, 6],
  ),
  row([any(1, 2, 3, 3)], (x) => F.unfold(x, 4), { throws: 'ShapeError' }),
  row([any(1, 4, 8)], (x) => F.fold(x, 4, 2), { throws: 'ShapeError' }),
  row([any(1, 5, 9)], (x) => F.fold(x, 4, 2), { throws: 'ShapeError' }),
];

const shuffles = withOptions({ accuracy: 'exact' }, [
  row([any(2, 8, 1, 3)], (x) => F.pixelShuffle(x, 2), MOVED),
  row([any(9, 2, 5)], (x) => F.pixelShuffle(x, 3)),
  row([any(3, 1, 2, 4)], (x) => F.pixelUnshuffle(x, 2), MOVED),
  row([any(2, 1, 2, 3, 6)], (x) => F.pixelUnshuffle(x, 3)),
  row([any(2, 6, 3)], (x) => F.channelShuffle(x, 2), { ...MOVED, variants: ['empty'] }),
  layer(() => new nn.PixelShuffle(2), 'PixelShuffle(upscale_factor=2)', [2, 4, 2, 3]),
  layer(() => new nn.PixelUnshuffle(2), 'PixelUnshuffle(downscale_factor=2)', [2, 2, 2, 4]),
  layer(() => new nn.ChannelShuffle(3), 'ChannelShuffle(groups=3)', [2, 6, 2, 2]),
  row([any(1, 6, 2, 2)], (x) => F.pixelShuffle(x, 2), { throws: 'ShapeError' }),
  row([any(1, 1, 2, 3)], (x) => F.pixelUnshuffle(x, 2), { throws: 'ShapeError' }),
  row([any(1, 5, 2)], (x) => F.channelShuffle(x, 2), { throws: 'ShapeError' }),
]);

const resampling = [
  ...withOptions(
    { accuracy: 'exact' },
    (['nearest', 'nearest-exact'] as const).flatMap((mode) => [
      resize(
        [2, 2, 3, 4],
        { scaleFactor: 2, mode },
        { dtypes: [...FLOATS, 'uint8'], variants: ['empty', 'non-finite'] },
      ),
      resize([1, 2, 7], { size: 19, mode }),
      resize([1, 2, 5, 9], { scaleFactor: [1.7, 0.6], mode }),
      resize([1, 1, 4, 5], { scaleFactor: [1.2, 2.1], mode }, { gradients: mode === 'nearest' }),
      resize([1, 2, 2, 5, 3], { size: [3, 2, 5], mode }),
    ]),
  ),
  resize([2, 2, 3, 4], { size: [5, 7], mode: 'bilinear' }, { dtypes: FLOATS, variants: ['empty'] }),
  resize([1, 2, 3, 4], { size: [5, 3], mode: 'bicubic' }, { dtypes: FLOATS }),
  resize([1, 1, 5, 8], { size: [7, 3], mode: 'bilinear', antialias: true }, { dtypes: FLOATS }),
  ...[false, true].flatMap((alignCorners) => [
    resize([2, 2, 5], { scaleFactor: 2.7, mode: 'linear', alignCorners }),
    resize([1, 2, 7, 6], { scaleFactor: [0.6, 1.7], mode: 'bilinear', alignCorners }),
    resize([1, 2, 1, 6], { size: [3, 1], mode: 'bilinear', alignCorners }),
    resize([1, 2, 7, 6], { scaleFactor: [0.6, 1.7], mode: 'bicubic', alignCorners }),
    resize([1, 2, 2, 3, 4], { size: [3, 3, 6], mode: 'trilinear', alignCorners }),
    resize([1, 2, 13, 4], { scaleFactor: [0.3, 1.7], mode: 'bicubic', alignCorners, antialias: true }),
  ]),
  resize([1, 2, 13, 4], { size: [4, 9], mode: 'lanczos', antialias: true }, { dtypes: FULL }),
  resize([1, 2, 5, 7], { scaleFactor: 1.7, mode: 'bilinear', recomputeScaleFactor: true }),
  resize([1, 1, 4, 4], { scaleFactor: 1.2, mode: 'bilinear' }),
  resize([1, 2, 3, 3], { size: 3, mode: 'bicubic' }),
  resize([3, 5, 23, 29], { scaleFactor: 2, mode: 'bilinear' }),
  resize([2, 2, 7], { size: 3, mode: 'area' }),
  resize([1, 2, 5, 4], { scaleFactor: [0.5, 1.5], mode: 'area' }),
  resize([1, 1, 3, 4, 5], { size: 2, mode: 'area' }),
  ...(['bilinear', 'bicubic'] as const).flatMap((mode) =>
    [false, true].map((antialias) =>
      row([between(0, 255, 1, 2, 9, 5)], (x) => F.interpolate(x, { size: [4, 8], mode, antialias }), {
        dtypes: ['uint8'],
      }),
    ),
  ),
  layer(() => new nn.Upsample([3, 5]), 'Upsample(size=[3, 5], mode=kNearest)', [2, 2, 2, 3]),
  layer(
    () => new nn.Upsample({ scaleFactor: [2, 1.5], mode: 'bicubic', alignCorners: true, recomputeScaleFactor: true }),
    'Upsample(scale_factor=[2, 1.5], mode=kBicubic)',
    [1, 2, 2, 3],
  ),
  layer(() => new nn.UpsamplingNearest2d(5), 'UpsamplingNearest2d(size=[5], mode=kNearest)', [1, 2, 2, 3]),
  layer(
    () => new nn.UpsamplingNearest2d({ scaleFactor: 2 }),
    'UpsamplingNearest2d(scale_factor=[2], mode=kNearest)',
    [1, 2, 2, 3],
  ),
  layer(() => new nn.UpsamplingBilinear2d([3, 4]), 'UpsamplingBilinear2d(size=[3, 4], mode=kBilinear)', [1, 2, 2, 3]),
  layer(
    () => new nn.UpsamplingBilinear2d({ scaleFactor: 2 }),
    'UpsamplingBilinear2d(scale_factor=[2], mode=kBilinear)',
    [1, 2, 2, 3],
  ),
  ...withOptions({ throws: 'ArgumentError' }, [
    resize([1, 1, 3], {}),
    resize([1, 1, 3], { size: 2, scaleFactor: 2 }),
    resize([1, 1, 3, 3], { size: [2] }),
    resize([1, 1, 3], { size: 2, alignCorners: false }),
    resize([1, 1, 3], { size: 2, mode: 'linear', antialias: true }),
  ]),
  resize([1, 1, 3], { scaleFactor: 0.2 }, { throws: 'ShapeError' }),
  resize([1, 1, 3], { size: 2, mode: 'bilinear' }, { throws: 'ShapeError' }),
];

const grids = [
  sample([2, 2, 3, 4], [2, 3], {}, { dtypes: FLOATS, variants: ['empty'] }),
  sample([1, 2, 3, 4], [2, 2], { mode: 'bicubic', paddingMode: 'reflection' }, { dtypes: ['float64'] }),
  sample([1, 2, 2, 3, 2], [1, 2, 2], { paddingMode: 'border' }, { dtypes: ['float64'] }),
  ...PADDING_MODES.flatMap((paddingMode, i) => [
    ...[false, true].map((alignCorners) => sample([2, 3, 4, 5], [3, 3], { paddingMode, alignCorners })),
    sample([2, 3, 4, 5], [3, 3], { mode: 'nearest', paddingMode, alignCorners: i === 1 }),
    sample([2, 3, 4, 5], [3, 3], { mode: 'bicubic', paddingMode, alignCorners: i !== 1 }),
    sample([2, 2, 3, 2, 4], [2, 1, 5], { paddingMode, alignCorners: i === 2 }),
  ]),
  sample([1, 2, 3, 2, 4], [2, 1, 5], { mode: 'nearest' }),
  sample([1, 2, 1, 1], [2, 3], { paddingMode: 'reflection', alignCorners: true }),
  sample([3, 5, 31, 29], [23, 19], {}),
  row([constant(any(1, 2, 3, 4)), between(-1, 1, 1, 2, 3, 2)], (x, at) => F.gridSample(x, at)),
  // On pixels and on the border, where the gradient jumps, and far outside.
  ...PADDING_MODES.map((paddingMode) =>
    row(
      [any(1, 2, 3, 5), listed([-1, -1, 1, 1, 0, 0.5, -0.5, 0, 2, 0, 0.25, -1000], [1, 2, 3, 2])],
      (x, at) => F.gridSample(x, at, { paddingMode, alignCorners: true }),
      { accuracy: 'elementwise' },
    ),
  ),
  row([any(2, 1, 3, 3), any(1, 2, 2, 2)], (x, at) => F.gridSample(x, at), { throws: 'ShapeError' }),
  row([any(1, 1, 3, 3), typed('int64', any(1, 2, 2, 2))], (x, at) => F.gridSample(x, at), { throws: 'DTypeError' }),
  sample([1, 1, 2, 2, 2], [1, 1, 1], { mode: 'bicubic' }, { throws: 'ArgumentError' }),

  row([any(2, 2, 3)], (theta) => F.affineGrid(theta, [2, 1, 3, 4]), { dtypes: FLOATS }),
  row([any(1, 2, 3)], (theta) => F.affineGrid(theta, [1, 3, 1, 5], { alignCorners: true })),
  ...[false, true].map((alignCorners) =>
    row([any(2, 3, 4)], (theta) => F.affineGrid(theta, [2, 1, 2, 3, 4], { alignCorners })),
  ),
  row([any(2, 2, 3)], (theta) => F.affineGrid(theta, [1, 1, 3, 4]), { throws: 'ShapeError' }),
];

export const vision = withOptions({ variants: [] }, [...patches, ...shuffles, ...resampling, ...grids]);
