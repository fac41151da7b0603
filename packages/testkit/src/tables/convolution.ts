/** Convolutions and transposed convolutions. */
import { FLOATS, FULL, moduleRow, type Row, type RowOptions, row, withOptions } from '../case/case.js';
import { any, computed, constant, typed } from '../case/inputs.js';
import { torch } from '../case/program.js';

const { nn } = torch;
const F = nn.functional;

type Rank = 1 | 2 | 3;
type Sizes = number | number[];
interface Options {
  stride?: Sizes;
  padding?: Sizes | 'same' | 'valid';
  dilation?: Sizes;
  groups?: number;
  outputPadding?: Sizes;
}

/** A functional call with a bias. The weight's rank picks the function. */
function conv(input: number[], weight: number[], options: Options = {}, rowOptions?: RowOptions): Row {
  const name = `conv${(weight.length - 2) as Rank}d` as const;
  const inputs = [any(...input), any(...weight), any(weight[0])];
  return row(inputs, (x, w, bias) => F[name](x, w, { bias, ...options }), rowOptions);
}

function transposed(input: number[], weight: number[], options: Options = {}, rowOptions?: RowOptions): Row {
  const name = `convTranspose${(weight.length - 2) as Rank}d` as const;
  const inputs = [any(...input), any(...weight), any(weight[1] * (options.groups ?? 1))];
  return row(inputs, (x, w, bias) => F[name](x, w, { bias, ...(options as object) }), rowOptions);
}

/** A module from 2 to 4 channels with kernel size 2. `printed` is the end of its line, with `#n` for n in each dim. */
function layer(
  kind: 'Conv' | 'ConvTranspose',
  rank: Rank,
  options: Options & { bias?: boolean; paddingMode?: string },
  printed: string,
  outputSize?: number[],
): Row {
  const each = (size: unknown) => Array(rank).fill(size);
  const line = `kernel_size=#2, ${printed}`.replace(/#(\d)/g, (_, n) => (rank === 1 ? n : `[${each(n).join(', ')}]`));
  const { groups = 1, bias = true } = options;
  const channels = kind === 'Conv' ? [4, 2 / groups] : [2, 4 / groups];
  const spec = {
    build: () => new nn[`${kind}${rank}d` as 'ConvTranspose1d'](2, 4, 2, options as object),
    state: { weight: any(...channels, ...each(2)), ...(bias && { bias: any(4) }) },
    printed: `torch::nn::${kind}${rank}d(2, 4, ${line})`,
  };
  const input = any(rank === 3 ? 1 : 2, 2, ...[3, 3, 4].slice(-rank));
  return moduleRow(spec, [input], (module, x) => (outputSize ? module.forward(x, { outputSize }) : module.forward(x)));
}

const RANKS = [1, 2, 3] as const;
const MODES = [
  ['reflect', 'kReflect'],
  ['replicate', 'kReplicate'],
  ['circular', 'kCircular'],
] as const;
const refused = (name: string): RowOptions => ({ throws: name });

export const convolution = withOptions({ variants: [] }, [
  conv(
    [2, 3, 5, 4],
    [4, 3, 3, 2],
    { padding: 1 },
    { dtypes: [...FLOATS, 'int64', 'int32', 'uint8'], variants: ['0-d'] },
  ),
  transposed([2, 3, 3, 2], [3, 2, 3, 2], { stride: 2, padding: [1, 0] }, { dtypes: [...FLOATS, 'int64'] }),
  conv([2, 3, 7], [2, 3, 3], {}, { variants: ['empty', 'non-finite'] }),
  // The weight stays finite, since oneDNN multiplies it by the zeros between strided features.
  row(
    [any(2, 3, 4), computed('finite', [3, 2, 3], (random) => random.between(-2, 2))],
    (x, w) => F.convTranspose1d(x, w, { stride: 2 }),
    { variants: ['non-finite'] },
  ),
  transposed([0, 3, 4], [3, 2, 3]),
  row([any(2, 3, 5, 5), any(2, 3, 3, 3)], (x, w) => F.conv2d(x, w)),
  row([constant(any(2, 3, 5, 5)), any(2, 3, 3, 3), any(2)], (x, w, b) => F.conv2d(x, w, b)),
  row([any(2, 3, 4, 4), constant(any(3, 2, 3, 3))], (x, w) => F.convTranspose2d(x, w, { stride: 2, outputPadding: 1 })),

  ...withOptions({ dtypes: FULL }, [
    conv([2, 4, 9], [6, 2, 3], { stride: 2, padding: 2, dilation: 2, groups: 2 }),
    conv([1, 2, 3, 4, 3], [2, 2, 2, 3, 1], { stride: [1, 2, 1], padding: [1, 1, 0] }),
    conv([2, 6], [3, 2, 4], { padding: 'same' }),
    transposed([2, 4, 3], [4, 3, 2], { stride: 3, padding: 1, outputPadding: 2, groups: 2 }),
    // The image has more windows than there are features.
    transposed([1, 2, 3, 3], [2, 2, 2, 2], { stride: [1, 2], dilation: 3, outputPadding: 2, padding: [0, 1] }),
    transposed([2, 2, 3, 2], [2, 1, 2, 2, 3], { stride: [2, 1, 2], padding: [0, 1, 1], outputPadding: [1, 0, 0] }),
  ]),

  // Depthwise, also with a channel multiplier.
  conv([2, 5, 7, 9], [5, 1, 3, 3], { padding: 1, groups: 5 }),
  conv([1, 3, 9, 18], [3, 1, 5, 5], { stride: 2, padding: 2, groups: 3 }),
  conv([2, 3, 6, 7], [6, 1, 3, 2], { stride: [2, 1], dilation: [1, 2], groups: 3 }),
  conv([2, 4, 19], [12, 1, 4], { padding: 3, groups: 4 }),
  conv([1, 2, 4, 4, 5], [2, 1, 3, 3, 3], { padding: 1, groups: 2 }),
  transposed([2, 3, 4, 5], [3, 1, 4, 4], { stride: 2, padding: 1, groups: 3 }),
  transposed([2, 3, 4, 5], [3, 2, 3, 3], { groups: 3 }),
  // Grouped.
  conv([2, 6, 6, 5], [10, 3, 3, 3], { padding: 1, groups: 2 }),
  conv([2, 6, 4, 5], [3, 2, 1, 1], { groups: 3 }),
  // 1x1.
  conv([2, 7, 3, 5], [9, 7, 1, 1]),
  conv([2, 5, 7, 6], [4, 5, 1, 1], { stride: 2 }),
  conv([1, 3, 2, 2], [2, 3, 1, 1], { padding: 2 }),
  conv([3, 17, 1, 1], [5, 17, 1, 1]),
  transposed([2, 5, 3, 3], [5, 3, 1, 1]),
  transposed([2, 5, 3, 3], [5, 3, 1, 1], { stride: 2, outputPadding: 1 }),
  // Strided and dilated, with elements that no window reads, and windows that lie wholly in the padding.
  conv([2, 3, 11, 12], [4, 3, 7, 7], { stride: 2, padding: 3 }),
  conv([2, 3, 9, 10], [5, 3, 4, 4], { stride: 4 }),
  conv([1, 2, 9, 11], [3, 2, 2, 2], { stride: [3, 5], padding: [3, 0] }),
  conv([1, 2, 8, 9], [3, 2, 3, 3], { dilation: [2, 3], padding: [2, 1] }),
  conv([1, 2, 9, 9], [3, 2, 3, 2], { stride: [2, 3], dilation: [2, 2] }),
  conv([2, 3, 4, 5], [2, 3, 4, 5]),
  conv([1, 2, 1, 2], [3, 2, 5, 5], { padding: 2 }),
  conv([1, 1, 40], [2, 1, 33], { stride: 3 }),
  conv([2, 5, 6], [3, 2, 2, 3], { padding: 'same', dilation: [3, 2] }),
  conv([1, 2, 5, 6], [3, 2, 2, 3], { padding: 'valid' }),
  conv([2, 4, 5, 5], [3, 2, 2, 2, 2], { stride: 2, dilation: [1, 2, 3], padding: [0, 1, 2] }),
  transposed([2, 3, 4, 3], [3, 5, 2, 2], { stride: 2 }),
  transposed([1, 2, 3, 4], [2, 3, 3, 2], { stride: [2, 4], dilation: 2, padding: [3, 0] }),
  transposed([3, 5, 1, 1], [5, 3, 4, 4]),
  transposed([2, 5], [2, 3, 3], { dilation: 2, outputPadding: 1 }),
  // Channel counts and widths on both sides of a vector and of a tile.
  ...[
    [1, 1, 3],
    [1, 16, 8],
    [3, 7, 9],
    [8, 8, 16],
    [9, 17, 5],
    [17, 3, 17],
    [5, 33, 33],
  ].map(([from, to, width]) => conv([2, from, 3, width], [to, from, 3, 3], { padding: 1 })),
  // Enough for a worker pool, and for several panels.
  conv([3, 13, 19, 21], [21, 13, 3, 3], { padding: 1 }),
  conv([2, 19, 33, 35], [19, 1, 3, 3], { padding: 1, groups: 19 }),
  transposed([2, 37, 9, 10], [37, 6, 4, 4], { stride: 2, padding: 1 }),

  ...RANKS.flatMap((rank) => [
    layer('Conv', rank, {}, 'stride=#1'),
    layer(
      'Conv',
      rank,
      { stride: 2, padding: 1, dilation: 2, groups: 2, bias: false, paddingMode: MODES[rank - 1][0] },
      `stride=#2, padding=#1, dilation=#2, groups=2, bias=false, padding_mode=${MODES[rank - 1][1]}`,
    ),
    layer(
      'Conv',
      rank,
      { padding: 'same', paddingMode: MODES[rank % 3][0] },
      `stride=#1, padding='same', padding_mode=${MODES[rank % 3][1]}`,
    ),
    layer(
      'ConvTranspose',
      rank,
      { stride: 2, padding: 1, outputPadding: 1, dilation: 2, groups: 2, bias: false },
      'stride=#2, padding=#1, dilation=#2, output_padding=#1, groups=2, bias=false',
    ),
    layer('ConvTranspose', rank, { stride: 2 }, 'stride=#2', [6, 7, 9].slice(-rank)),
  ]),
  layer('Conv', 2, { padding: 'same' }, "stride=#1, padding='same'"),
  layer('Conv', 1, { padding: 'valid', paddingMode: 'reflect' }, "stride=#1, padding='valid', padding_mode=kReflect"),
  layer('ConvTranspose', 2, { stride: 2 }, 'stride=#2', [2, 4, 7, 8]),

  ...RANKS.map((rank) => ({
    ...layer('ConvTranspose', rank, { paddingMode: 'reflect' }, ''),
    throws: 'ArgumentError',
  })),
  conv([1, 3, 4, 4], [2, 2, 3, 3], {}, refused('ShapeError')),
  conv([1, 2, 4, 2], [2, 2, 3, 3], {}, refused('ShapeError')),
  conv([1, 4, 4], [3, 2, 3], { groups: 2 }, refused('ShapeError')),
  conv([1, 2, 4], [2, 2, 3], { stride: 2, padding: 'same' }, refused('ArgumentError')),
  conv([1, 2, 4], [2, 2, 3], { padding: -1 }, refused('ArgumentError')),
  transposed([1, 2, 4], [2, 2, 3], { stride: 2, outputPadding: 2 }, refused('ArgumentError')),
  transposed([1, 2, 1], [2, 2, 2], { padding: 1 }, refused('ShapeError')),
  row([any(1, 2, 4), any(2, 2, 3), any(3)], (x, w, b) => F.conv1d(x, w, b), refused('ShapeError')),
  row([any(1, 2, 4), typed('int64', any(2, 2, 3))], (x, w) => F.conv1d(x, w), refused('DTypeError')),
]);
