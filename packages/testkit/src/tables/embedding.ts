/** EmbeddingBag, `oneHot`, and the options of Embedding that `layers.ts` leaves out. */
import { ALL, FLOATS, FULL, moduleRow, type Row, row, withOptions } from '../case/case.js';
import { any, constant, indices, listed, longs, tied, typed } from '../case/inputs.js';
import { torch } from '../case/program.js';

const { nn } = torch;
const F = nn.functional;

const MODES = [
  ['sum', ', mode=kSum'],
  ['mean', ''],
  ['max', ', mode=kMax'],
] as const;
const SIZES = 'num_embeddings=5, embedding_dim=3';
const state = { weight: any(5, 3) };
/** The first, the third and the last bag are empty. */
const offsets = longs([0, 0, 3, 3, 4, 11]);

const bags = MODES.flatMap(([mode, printed]) => [
  row([indices(5, 11), any(5, 7), offsets], (x, weight, starts) => F.embeddingBag(x, weight, starts, { mode }), {
    dtypes: FLOATS,
  }),
  moduleRow(
    { build: () => new nn.EmbeddingBag(5, 3, { mode }), state, printed: `torch::nn::EmbeddingBag(${SIZES}${printed})` },
    [typed('int32', indices(5, 4, 3))],
    (bag, x) => bag.forward(x),
    { dtypes: FULL },
  ),
  moduleRow(
    {
      build: () => new nn.EmbeddingBag(5, 3, { mode, includeLastOffset: true, paddingIdx: -3 }),
      state,
      printed: `torch::nn::EmbeddingBag(${SIZES}${printed}, include_last_offset=true, padding_idx=2)`,
    },
    [longs([2, 0, 4, 2, 2, 1, 1, 2]), longs([0, 3, 5, 8])],
    (bag, x, starts) => bag.forward(x, starts),
  ),
  row([indices(5, 0), any(5, 3), longs([0, 0])], (x, weight, starts) => F.embeddingBag(x, weight, starts, { mode })),
  row([indices(61, 37, 9), any(61, 70)], (x, weight) => F.embeddingBag(x, weight, null, { mode })),
  row([longs([0, 5]), any(5, 3), longs([0])], (x, weight, starts) => F.embeddingBag(x, weight, starts, { mode }), {
    throws: 'IndexError',
  }),
]);

export const embedding: Row[] = withOptions({ variants: [] }, [
  ...bags,
  row([indices(5, 4, 6), tied(5, 7)], (x, weight) => F.embeddingBag(x, weight, null, { mode: 'max' })),
  row(
    [indices(5, 11), any(5, 7), offsets, any(11)],
    (x, weight, starts, perSampleWeights) => F.embeddingBag(x, weight, starts, { mode: 'sum', perSampleWeights }),
    { dtypes: FLOATS },
  ),
  moduleRow(
    {
      build: () => new nn.EmbeddingBag(5, 3, { mode: 'sum', paddingIdx: 1 }),
      state,
      printed: `torch::nn::EmbeddingBag(${SIZES}, mode=kSum, padding_idx=1)`,
    },
    [indices(3, 3, 4), any(3, 4)],
    (bag, x, perSampleWeights) => bag.forward(x, { perSampleWeights }),
  ),
  moduleRow(
    {
      build: () => new nn.EmbeddingBag(5, 3, { maxNorm: 2, normType: 1.5, scaleGradByFreq: true }),
      state,
      printed: `torch::nn::EmbeddingBag(${SIZES}, max_norm=2, norm_type=1.5, scale_grad_by_freq=true)`,
    },
    [longs([0, 0, 0, 1, 2, 2], [2, 3])],
    (bag, x) => bag.forward(x),
    { departure: 'bag-frequency' },
  ),
  moduleRow(
    {
      build: () => new nn.Embedding(5, 3, { maxNorm: 2, normType: 1.5 }),
      state,
      printed: `torch::nn::Embedding(${SIZES}, max_norm=2, norm_type=1.5)`,
    },
    [indices(5, 2, 3)],
    (table, x) => table.forward(x),
  ),
  ...(['Embedding', 'EmbeddingBag'] as const).map((name) =>
    moduleRow(
      {
        build: (_x, table) => new nn[name](5, 3, { _weight: table.clone(), _freeze: true }),
        state: { weight: constant(any(5, 3)) },
        printed: `torch::nn::${name}(${SIZES})`,
      },
      [indices(5, 2, 3)],
      (table, x) => table.forward(x),
    ),
  ),
  row([indices(5, 2, 3), constant(any(5, 3))], (x, table) => [
    nn.Embedding.fromPretrained(table, { paddingIdx: 1 }).forward(x),
    nn.EmbeddingBag.fromPretrained(table, { mode: 'max', paddingIdx: 1 }).forward(x),
  ]),
  row([indices(5, 2, 3), any(5, 3)], (x, weight) => F.embedding(x, weight), { dtypes: ALL, accuracy: 'exact' }),

  ...[[1], [0, 4]].map((starts) =>
    row([indices(5, 3), any(5, 3), longs(starts)], (x, weight, at) => F.embeddingBag(x, weight, at), {
      throws: 'IndexError',
    }),
  ),
  row([indices(5, 3), any(5, 3), longs([0, 2, 1])], (x, weight, at) => F.embeddingBag(x, weight, at), {
    throws: 'IndexError',
    departure: 'refuses',
  }),
  row([indices(5, 3), any(5, 3)], (x, weight) => F.embeddingBag(x, weight), { throws: 'ShapeError' }),
  row([indices(5, 2, 3), any(5, 3), longs([0])], (x, weight, at) => F.embeddingBag(x, weight, at), {
    throws: 'ShapeError',
  }),
  row(
    [indices(5, 2, 3), any(5, 3), any(2, 3)],
    (x, weight, perSampleWeights) => F.embeddingBag(x, weight, null, { perSampleWeights }),
    { throws: 'ArgumentError' },
  ),

  row([indices(4, 2, 3)], (x) => F.oneHot(x, { numClasses: 6 }), { variants: ['empty', '0-d'] }),
  row([indices(4, 5)], (x) => F.oneHot(x), { reads: 'sync' }),
  row([indices(4, 5)], (x) => F.oneHotAsync(x), { reads: 'async' }),
  ...[3, -1].map((bad) => row([longs([0, bad])], (x) => F.oneHot(x, 3), { throws: 'IndexError' })),
  row([listed([0, 1])], (x) => F.oneHot(x, 3), { throws: 'DTypeError' }),
]);
