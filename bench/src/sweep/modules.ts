/** What the sweep runs: every module, with its arguments and inputs at a small and a large size. */

/** An input that PyTorch draws. Floats get a gradient unless they are `constant`. */
export interface Drawn {
  shape: number[];
  draw: 'normal' | 'unit' | 'sign' | 'logProbs' | 'probs' | 'below' | 'steps' | 'full' | 'poolIndices';
  /** The bound, step or value, for the draws that take one. */
  n?: number;
  constant?: boolean;
}

/** A module to build. Among its arguments can be other ones, and `{ parameter: shape }`. */
export interface Recipe {
  module: string;
  args: unknown[];
}

/** One module at one size. */
export interface Trial extends Recipe {
  inputs: Drawn[];
}

/** Gives one of its arguments, by the size that is being run. */
type Pick = <T>(small: T, large: T) => T;

/** One row of the sweep. */
export interface Swept {
  /** The module's name, and then what sets the row apart if the module has several. */
  name: string;
  /** Set if the two libraries' random numbers keep their results from being compared. */
  random?: boolean;
  trial(pick: Pick): Trial;
}

type Setup = (pick: Pick, rank: number) => [args: unknown[], ...inputs: Drawn[]];

const normal = (...shape: number[]): Drawn => ({ shape, draw: 'normal' });
const drawn = (draw: Drawn['draw'], shape: number[], n?: number): Drawn => ({ shape, draw, n });
const label = (draw: Drawn['draw'], shape: number[]): Drawn => ({ shape, draw, constant: true });
const make = (module: string, ...args: unknown[]): Recipe => ({ module, args });

/** Rows for the names in a comma-separated list. `#` in a name stands for 1, 2 and 3. */
function rows(names: string, setup: Setup, random?: boolean): Swept[] {
  const expanded = names
    .split(', ')
    .flatMap((name) => (name.includes('#') ? ['1', '2', '3'].map((d) => name.replace('#', d)) : name));
  return expanded.map((name) => ({
    name,
    random,
    trial(pick) {
      const [args, ...inputs] = setup(pick, Number(/(\d)d/.exec(name)?.[1] ?? 2));
      return { module: name.split(' ')[0], args, inputs };
    },
  }));
}

const matrix = (pick: Pick) => pick([8, 16], [1024, 1024]);
const vectors = (pick: Pick, count: number) => Array.from({ length: count }, () => normal(...matrix(pick)));
const channels = (pick: Pick) => pick(4, 32);
const extent = (pick: Pick, rank: number) => Array<number>(rank).fill(pick([16, 8, 4], [2048, 48, 12])[rank - 1]);
const image = (pick: Pick, rank: number) => [pick(2, 16), channels(pick), ...extent(pick, rank)];

const onMatrix =
  (...args: unknown[]): Setup =>
  (pick) => [args, normal(...matrix(pick))];
const onImage =
  (args: (pick: Pick, rank: number) => unknown[] = () => []): Setup =>
  (pick, rank) => [args(pick, rank), normal(...image(pick, rank))];
const against =
  (input: Drawn['draw'], target: Drawn['draw'], ...args: unknown[]): Setup =>
  (pick) => [args, drawn(input, matrix(pick)), label(target, matrix(pick))];
const onClasses =
  (input: Drawn['draw']): Setup =>
  (pick) => [[], drawn(input, matrix(pick)), drawn('below', [matrix(pick)[0]], matrix(pick)[1])];
const convolution = (kernel: number, options: (pick: Pick) => object) =>
  onImage((pick) => [channels(pick), channels(pick), kernel, options(pick)]);

const width = (pick: Pick) => pick(16, 256);
const sequence = (pick: Pick) => normal(pick(6, 128), pick(2, 8), width(pick));
const layerArgs = (pick: Pick) => [width(pick), 4, { dimFeedforward: 4 * width(pick) }];
const linears = (pick: Pick) => [0, 1].map(() => make('Linear', width(pick), width(pick)));
const scales = (pick: Pick) => [0, 1].map(() => ({ parameter: [width(pick)] }));
const named = ([first, second]: unknown[]) => ({ first, second });

/** Every row. */
export const MODULES: Swept[] = [
  ...rows(
    'CELU, ELU, GELU, GLU, Hardshrink, Hardsigmoid, Hardswish, Hardtanh, LeakyReLU, LogSigmoid, Mish, PReLU',
    onMatrix(),
  ),
  ...rows('ReLU, ReLU6, SELU, SiLU, Sigmoid, Softplus, Softshrink, Softsign, Tanh, Tanhshrink, Identity', onMatrix()),
  ...rows('GELU tanh', onMatrix({ approximate: 'tanh' })),
  ...rows('Threshold', onMatrix(0.1, -1)),
  ...rows('LogSoftmax, Softmax, Softmin', onMatrix(1)),
  ...rows('Softmax2d, Flatten', onImage()),
  ...rows('RReLU, Dropout, AlphaDropout', onMatrix(), true),
  ...rows('Dropout#d, FeatureAlphaDropout', onImage(), true),

  ...rows('Functional', onMatrix()),
  ...rows('Sequential', (pick) => [linears(pick), sequence(pick)]),
  ...rows('ModuleList', (pick) => [[linears(pick)], sequence(pick)]),
  ...rows('ModuleDict', (pick) => [[named(linears(pick))], sequence(pick)]),
  ...rows('ParameterList', (pick) => [[scales(pick)], sequence(pick)]),
  ...rows('ParameterDict', (pick) => [[named(scales(pick))], sequence(pick)]),

  ...rows('Linear', (pick) => [[matrix(pick)[1], width(pick)], normal(...matrix(pick))]),
  ...rows('Bilinear', (pick) => [
    pick([4, 6, 3], [64, 96, 32]),
    normal(...pick([8, 4], [256, 64])),
    normal(...pick([8, 6], [256, 96])),
  ]),
  ...rows('Unflatten', onMatrix(1, [4, -1])),
  ...rows('Embedding', (pick) => [
    [pick(20, 10_000), width(pick)],
    drawn('below', pick([2, 6], [32, 128]), pick(20, 10_000)),
  ]),
  ...['mean', 'max'].flatMap((mode) =>
    rows(`EmbeddingBag ${mode}`, (pick) => [
      [pick(20, 10_000), width(pick), { mode }],
      drawn('below', [pick(12, 8192)], pick(20, 10_000)),
      drawn('steps', [pick(3, 512)], pick(4, 16)),
    ]),
  ),

  ...rows(
    'Conv#d',
    convolution(3, () => ({ padding: 1 })),
  ),
  ...rows(
    'Conv2d depthwise',
    convolution(3, (pick) => ({ padding: 1, groups: channels(pick) })),
  ),
  ...rows(
    'Conv2d grouped',
    convolution(3, () => ({ padding: 1, groups: 4 })),
  ),
  ...rows(
    'Conv2d 1x1',
    convolution(1, () => ({})),
  ),
  ...rows(
    'Conv2d strided',
    convolution(5, () => ({ stride: 2, padding: 2 })),
  ),
  ...rows(
    'ConvTranspose#d',
    convolution(3, () => ({ stride: 2, padding: 1 })),
  ),
  ...rows(
    'ReflectionPad#d, ReplicationPad#d, CircularPad#d, ZeroPad#d',
    onImage(() => [2]),
  ),
  ...rows(
    'ConstantPad#d',
    onImage(() => [2, 0.5]),
  ),

  ...rows(
    'AvgPool#d, MaxPool#d',
    onImage(() => [2]),
  ),
  ...rows(
    'AvgPool2d overlapping, MaxPool2d overlapping',
    onImage(() => [3, { stride: 2, padding: 1 }]),
  ),
  ...rows(
    'AdaptiveAvgPool#d, AdaptiveMaxPool#d',
    onImage((pick) => [pick(3, 7)]),
  ),
  ...rows(
    'AdaptiveAvgPool2d global',
    onImage(() => [1]),
  ),
  ...rows(
    'LPPool#d',
    onImage(() => [2, 2]),
  ),
  ...rows(
    'FractionalMaxPool2d, FractionalMaxPool3d',
    onImage(() => [2, { outputRatio: 0.5 }]),
    true,
  ),
  ...rows('MaxUnpool#d', (pick, rank) => [[2], normal(...image(pick, rank)), drawn('poolIndices', image(pick, rank))]),

  ...rows(
    'BatchNorm#d, InstanceNorm#d',
    onImage((pick) => [channels(pick)]),
  ),
  ...rows(
    'GroupNorm',
    onImage((pick) => [2, channels(pick)]),
  ),
  ...rows('LayerNorm, RMSNorm', (pick) => [[[matrix(pick)[1]]], normal(...matrix(pick))]),
  ...rows(
    'LocalResponseNorm, CrossMapLRN2d',
    onImage(() => [3]),
  ),

  ...rows(
    'Unfold',
    onImage(() => [3]),
  ),
  ...rows('Fold', (pick) => [
    [extent(pick, 2), 3],
    normal(pick(2, 4), 9 * channels(pick), (extent(pick, 2)[0] - 2) ** 2),
  ]),
  ...rows(
    'PixelShuffle, PixelUnshuffle, ChannelShuffle',
    onImage(() => [2]),
  ),
  ...rows(
    'Upsample, UpsamplingNearest2d, UpsamplingBilinear2d',
    onImage(() => [{ scaleFactor: [2, 2] }]),
  ),
  ...rows(
    'Upsample bicubic',
    onImage(() => [{ scaleFactor: [1.5, 1.5], mode: 'bicubic' }]),
  ),

  ...rows('CosineSimilarity, PairwiseDistance', (pick) => [[], ...vectors(pick, 2)]),
  ...rows('L1Loss, MSELoss, SmoothL1Loss, HuberLoss', against('normal', 'normal')),
  ...rows('BCELoss', against('unit', 'unit')),
  ...rows('BCEWithLogitsLoss, MultiLabelSoftMarginLoss, PoissonNLLLoss', against('normal', 'unit')),
  ...rows('HingeEmbeddingLoss, SoftMarginLoss', against('normal', 'sign')),
  ...rows('KLDivLoss', against('logProbs', 'probs', { reduction: 'batchmean' })),
  ...rows('CrossEntropyLoss probabilities', against('normal', 'probs')),
  ...rows('CrossEntropyLoss, MultiMarginLoss', onClasses('normal')),
  ...rows('NLLLoss', onClasses('logProbs')),
  ...rows('MultiLabelMarginLoss', (pick) => [
    [],
    normal(...pick([8, 16], [256, 128])),
    drawn('below', pick([8, 16], [256, 128]), pick(16, 128)),
  ]),
  ...rows('GaussianNLLLoss', (pick) => [
    [],
    normal(...matrix(pick)),
    label('normal', matrix(pick)),
    drawn('unit', matrix(pick)),
  ]),
  ...rows('MarginRankingLoss', (pick) => [[], ...vectors(pick, 2), label('sign', matrix(pick))]),
  ...rows('CosineEmbeddingLoss', (pick) => [[], ...vectors(pick, 2), label('sign', [matrix(pick)[0]])]),
  ...rows('TripletMarginLoss, TripletMarginWithDistanceLoss', (pick) => [[], ...vectors(pick, 3)]),
  ...rows('CTCLoss', (pick) => {
    const [frames, batch, classes, labels] = pick([12, 2, 6, 3], [300, 16, 40, 50]);
    const lengths = [frames, labels].map((length) => drawn('full', [batch], length));
    return [
      [{ blank: classes - 1 }],
      drawn('logProbs', [frames, batch, classes]),
      drawn('below', [batch, labels], classes - 1),
      ...lengths,
    ];
  }),
  ...rows('AdaptiveLogSoftmaxWithLoss', (pick) => [
    [width(pick), pick(20, 20_000), pick([5, 10], [1000, 5000])],
    normal(pick(8, 512), width(pick)),
    drawn('below', [pick(8, 512)], pick(20, 20_000)),
  ]),

  ...rows('RNN, LSTM, GRU', (pick) => [[width(pick), width(pick)], normal(pick(6, 50), pick(2, 32), width(pick))]),
  ...rows('RNNCell, LSTMCell, GRUCell', (pick) => [[width(pick), width(pick)], normal(pick(2, 256), width(pick))]),
  ...rows('MultiheadAttention', (pick) => [[width(pick), 4], sequence(pick), sequence(pick), sequence(pick)]),
  ...rows('TransformerEncoderLayer', (pick) => [layerArgs(pick), sequence(pick)], true),
  ...rows('TransformerDecoderLayer', (pick) => [layerArgs(pick), sequence(pick), sequence(pick)], true),
  ...rows(
    'TransformerEncoder',
    (pick) => [[make('TransformerEncoderLayer', ...layerArgs(pick)), 2], sequence(pick)],
    true,
  ),
  ...rows(
    'TransformerDecoder',
    (pick) => [[make('TransformerDecoderLayer', ...layerArgs(pick)), 2], sequence(pick), sequence(pick)],
    true,
  ),
  ...rows('Transformer', (pick) => [
    [
      {
        dModel: width(pick),
        nhead: 4,
        numEncoderLayers: 1,
        numDecoderLayers: 1,
        dimFeedforward: 4 * width(pick),
        dropout: 0,
      },
    ],
    sequence(pick),
    sequence(pick),
  ]),
];
