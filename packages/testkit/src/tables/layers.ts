/** Linear, Embedding, ReLU, the softmax family and containers. */
import type { nn as Modules, Tensor } from '@sconce/core';
import { ALL, FLOATS, FULL, moduleRow, type Row, type RowOptions, row, withOptions } from '../case/case.js';
import { any, between, computed, constant, type Input, indices, longs, typed } from '../case/inputs.js';
import { torch } from '../case/program.js';
import { seeded } from '../case/random.js';
import { TAILS } from './sizes.js';

const { nn } = torch;
const F = nn.functional;

/** What LibTorch prints for a Linear. */
export const printedLinear = (from: number, to: number, bias: boolean): string =>
  `torch::nn::Linear(in_features=${from}, out_features=${to}, bias=${bias})`;

/** What LibTorch prints for a module with children. */
export function printedTree(name: string, children: Record<string, string> | string[]): string {
  const lines = Object.entries(children).map(([key, child]) => `  (${key}): ${child.replaceAll('\n', '\n  ')}\n`);
  return `torch::nn::${name}(\n${lines.join('')})`;
}

const forward = (module: { forward(input: Tensor): Tensor }, x: Tensor) => module.forward(x);

function linear(lead: number[], from: number, to: number, bias: boolean, options?: RowOptions): Row {
  const state = { weight: any(to, from), ...(bias && { bias: any(to) }) };
  const build = () => new nn.Linear(from, to, { bias });
  return moduleRow({ build, state, printed: printedLinear(from, to, bias) }, [any(...lead, from)], forward, options);
}

function bilinear(lead: number[], bias: boolean, options?: RowOptions): Row {
  const spec = {
    build: () => new nn.Bilinear(3, 2, 5, { bias }),
    state: { weight: any(5, 3, 2), ...(bias && { bias: any(5) }) },
    printed: `torch::nn::Bilinear(in1_features=3, in2_features=2, out_features=5, bias=${bias})`,
  };
  return moduleRow(spec, [any(...lead, 3), any(...lead, 2)], (module, a, b) => module.forward(a, b), options);
}

const shaping = (build: () => Modules.Layer, printed: string, options?: RowOptions) =>
  moduleRow(
    { build, printed: `torch::nn::${printed}` },
    [any(2, 3, 4)],
    (module, x) => module.forward(x.clone()),
    options,
  );

function printedParameters(name: string, sizes: Record<string, string>): string {
  const lines = Object.entries(sizes).map(
    ([key, size]) => `(${key}): Parameter containing: [Float of size [${size}]]\n`,
  );
  return `torch::nn::${name}(\n${lines.join('')})`;
}

const SOFTMAXES = { softmin: 'Softmin', softmax: 'Softmax', logSoftmax: 'LogSoftmax' } as const;
type Softmax = keyof typeof SOFTMAXES;
const SOFTMAX_NAMES = Object.keys(SOFTMAXES) as Softmax[];

/** The module form and the functional form. */
export function softmaxRows(name: Softmax, input: Input, dim: number, options?: RowOptions): Row[] {
  const spec = { build: () => new nn[SOFTMAXES[name]](dim), printed: `torch::nn::${SOFTMAXES[name]}(dim=${dim})` };
  return [moduleRow(spec, [input], forward, options), row([input], (x) => F[name](x, dim), options)];
}

const EMBEDDING_OPTIONS = [
  [{}, ''],
  [{ paddingIdx: 2 }, ', padding_idx=2'],
  [{ paddingIdx: -1 }, ', padding_idx=4'],
  [{ scaleGradByFreq: true }, ', scale_grad_by_freq=true'],
] as const;

const MASKED_PREFIX = computed('after 100,000 of -inf', [1, 100_037], (random, i) =>
  i < 100_000 ? -Infinity : random.between(-2, 2),
);

export const layers = withOptions({ dtypes: FULL }, [
  ...[true, false].map((bias) => linear([3], 5, 4, bias, { dtypes: FLOATS })),
  ...[[], [1], [2, 3], [2, 1, 2]].map((lead) => linear(lead, 7, 3, true)),
  linear([3], 0, 2, true),
  linear([64], 216, 67, true, { dtypes: ['float32'] }),
  row([any(2, 3, 5), any(4, 5), any(4)], (x, weight, bias) => F.linear(x, weight, { bias }), { dtypes: ALL }),
  row([any(3, 5), any(5)], (x, weight) => F.linear(x, weight)),
  row([any(3, 5), any(4, 6)], (x, weight) => F.linear(x, weight), { throws: 'ShapeError' }),

  ...EMBEDDING_OPTIONS.flatMap(([options, printed], i) => {
    const spec = {
      build: () => new nn.Embedding(5, 3, options),
      state: { weight: any(5, 3) },
      printed: `torch::nn::Embedding(num_embeddings=5, embedding_dim=3${printed})`,
    };
    // Under an option the gradient is on purpose not the derivative.
    const checks = { dtypes: FLOATS, order: i === 0 ? 2 : 0 } as const;
    return [
      moduleRow(spec, [indices(5, 2, 6)], forward, checks),
      row([typed('int32', indices(5, 9)), any(5, 17)], (index, weight) => F.embedding(index, weight, options), {
        ...checks,
        variants: ['0-d'],
      }),
    ];
  }),
  ...[2, 1].map((normType) =>
    row(
      [indices(5, 4), constant(any(5, 3))],
      (index, given) => {
        const weight = given.clone();
        return [F.embedding(index, weight, { maxNorm: 1.5, normType }), weight];
      },
      { variants: [] },
    ),
  ),
  row([indices(29, 577, 9), any(29, 24)], (index, weight) => F.embedding(index, weight), { dtypes: ['float32'] }),
  ...[5, -1].map((bad) =>
    row([longs([0, bad]), any(5, 3)], (index, weight) => F.embedding(index, weight), { throws: 'IndexError' }),
  ),

  ...withOptions({ accuracy: 'exact', dtypes: FLOATS }, [
    moduleRow({ build: () => new nn.ReLU(), printed: 'torch::nn::ReLU()' }, [any(3, 7)], forward),
    moduleRow(
      { build: () => new nn.ReLU({ inplace: true }), printed: 'torch::nn::ReLU(inplace=true)' },
      [any(3, 7)],
      (relu, x) => {
        const copy = x.clone();
        relu.forward(copy);
        return copy;
      },
    ),
    row([any(3, 7)], (x) => F.relu(x)),
  ]),

  ...SOFTMAX_NAMES.flatMap((name) => [
    ...[0, 1].flatMap((dim) => softmaxRows(name, any(3, 7), dim, { dtypes: FLOATS })),
    ...TAILS.map((n) => row([any(2, n)], (x) => F[name](x, -1), { dtypes: ['float32'], variants: [] })),
    row([between(-300, 300, 4, 9)], (x) => F[name](x, 1)),
    row([any(3, 5)], (x) => F[name](x, 1, { dtype: 'float64' }), { dtypes: ['float32', 'float16', 'int32'] }),
    row([any(3, 5)], (x) => F[name](x, 2), { throws: 'ShapeError' }),
    row([any(3, 5)], (x) => F[name](x, 1), { dtypes: ['int64'], throws: 'DTypeError' }),
  ]),
  row([any(3, 5)], (x) => [x.softmax(1), x.logSoftmax(0)]),
  ...seeded('softmin', 36, (random, i) => {
    const shape = Array.from({ length: random.integer(1, 4) }, (_, d) =>
      random.pick(d < 2 ? [1, 2, 3, 5, 9, 17] : [1, 2, 4, 7]),
    );
    const spread = random.pick([1, 5, 30]);
    const name = i < 24 ? 'softmin' : SOFTMAX_NAMES[1 + (i % 2)];
    const dim = random.integer(-shape.length, shape.length - 1);
    return random.pick(softmaxRows(name, between(-spread, spread, ...shape), dim, { variants: ['non-finite'] }));
  }),
  ...withOptions({ dtypes: ['float32'] }, [
    row([any(257, 509)], (x) => F.softmin(x, 1)),
    row([any(5, 83, 263)], (x) => F.logSoftmax(x, 1)),
    row([MASKED_PREFIX], (x) => F.softmax(x, 1)),
    row([MASKED_PREFIX], (x) => F.logSoftmax(x, 1), { gradients: false }),
    row([any(70_001)], (x) => F.logSoftmax(x, 0), { dtypes: ['float16'], gradients: false }),
  ]),

  moduleRow(
    {
      build: () =>
        new nn.Sequential(
          new nn.Linear(5, 7),
          new nn.ReLU(),
          new nn.Linear(7, 3, { bias: false }),
          new nn.LogSoftmax(-1),
        ),
      state: { '0.weight': any(7, 5), '0.bias': any(7), '2.weight': any(3, 7) },
      printed: printedTree('Sequential', [
        printedLinear(5, 7, true),
        'torch::nn::ReLU()',
        printedLinear(7, 3, false),
        'torch::nn::LogSoftmax(dim=-1)',
      ]),
    },
    [any(4, 5)],
    forward,
  ),
  moduleRow(
    {
      build: () => new nn.ModuleList([new nn.Linear(5, 2, { bias: false }), new nn.Linear(5, 3, { bias: false })]),
      state: { '0.weight': any(2, 5), '1.weight': any(3, 5) },
      printed: printedTree('ModuleList', [printedLinear(5, 2, false), printedLinear(5, 3, false)]),
    },
    [any(4, 5)],
    (list, x) => [0, 1].map((i) => list.at(i).forward(x)),
  ),

  ...withOptions({ variants: [] }, [
    bilinear([4], true, { dtypes: FLOATS, variants: ['empty'] }),
    bilinear([], false),
    row([any(4, 3), any(4, 2), any(5, 3, 2), any(5)], (a, b, weight, bias) => F.bilinear(a, b, weight, bias)),
    bilinear([2, 1, 2], true, { dtypes: ['float32'] }),
    row([any(4, 3), any(1, 2), any(5, 3, 2)], (a, b, weight) => F.bilinear(a, b, weight), { throws: 'ShapeError' }),
  ]),
  ...withOptions({ accuracy: 'exact', dtypes: ['float32'], variants: [] }, [
    shaping(() => new nn.Identity(), 'Identity()'),
    shaping(() => new nn.Flatten(), 'Flatten(start_dim=1, end_dim=-1)', { variants: ['empty', '0-d'] }),
    shaping(() => new nn.Flatten({ startDim: 0, endDim: 1 }), 'Flatten(start_dim=0, end_dim=1)'),
    shaping(() => new nn.Unflatten(-1, [2, -1]), 'Unflatten(dim=-1, unflattened_size={2, -1})'),
    shaping(() => new nn.Unflatten(1, [2, 2]), 'Unflatten(dim=1, unflattened_size={2, 2})', { throws: 'ShapeError' }),
    shaping(() => new nn.Functional((x: Tensor, factor: number) => x.mul(factor), 3), 'Functional()'),
  ]),
  ...withOptions({ dtypes: ['float32'], variants: [] }, [
    moduleRow(
      {
        build: () =>
          new nn.ModuleDict([
            ['fc', new nn.Linear(5, 2, { bias: false })],
            ['act', new nn.Tanh()],
          ]),
        state: { 'fc.weight': any(2, 5) },
        printed: printedTree('ModuleDict', { fc: printedLinear(5, 2, false), act: 'torch::nn::Tanh()' }),
      },
      [any(4, 5)],
      (dict, x) => dict.get('act').forward(dict.get('fc').forward(x)),
    ),
    moduleRow(
      {
        build: () => new nn.ParameterList([torch.zeros([2, 3]), torch.zeros([3])]),
        state: { 0: any(2, 3), 1: any(3) },
        printed: printedParameters('ParameterList', { 0: '2, 3', 1: '3' }),
      },
      [any(2, 3)],
      (list, x) => x.mul(list.at(0)).add(list.at(-1)),
    ),
    moduleRow(
      {
        build: () => new nn.ParameterDict({ scale: torch.zeros([2, 3]), offset: torch.zeros([3]) }),
        state: { offset: any(3), scale: any(2, 3) },
        printed: printedParameters('ParameterDict', { offset: '3', scale: '2, 3' }),
      },
      [any(2, 3)],
      (dict, x) => x.mul(dict.get('scale')).add(dict.get('offset')),
    ),
  ]),
]);
