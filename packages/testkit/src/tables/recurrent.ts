/** RNN, LSTM, GRU, their cells, and `nn.utils.rnn`. */
import type { nn as Modules, Tensor } from '@sconce/core';
import { FLOATS, FULL, type ModuleSpec, moduleRow, type Row, type RowOptions, row, withOptions } from '../case/case.js';
import { any, between, type Input, longs } from '../case/inputs.js';
import { torch } from '../case/program.js';

const { nn } = torch;
const { rnn } = nn.utils;

const GATES = { RNN: 1, LSTM: 4, GRU: 3 } as const;
type Kind = keyof typeof GATES;
const KINDS = Object.keys(GATES) as Kind[];

interface Given {
  numLayers?: number;
  bias?: boolean;
  batchFirst?: boolean;
  dropout?: number;
  bidirectional?: boolean;
  nonlinearity?: 'relu';
  projSize?: number;
}

/** The sizes of the input and of the state. */
type Sizes = readonly [features: number, hidden: number];
const SMALL: Sizes = [3, 4];

/** The parameters of one direction of one layer. */
function weights(kind: Kind, suffix: string, [features, hidden]: Sizes, { bias = true, projSize }: Given) {
  const drawn = (...shape: number[]) => between(-2 / Math.sqrt(hidden), 2 / Math.sqrt(hidden), ...shape);
  const rows = GATES[kind] * hidden;
  const state: Record<string, Input> = {
    [`weight_ih${suffix}`]: drawn(rows, features),
    [`weight_hh${suffix}`]: drawn(rows, projSize ?? hidden),
  };
  if (bias) for (const name of ['bias_ih', 'bias_hh']) state[name + suffix] = drawn(rows);
  if (projSize) state[`weight_hr${suffix}`] = drawn(projSize, hidden);
  return state;
}

function specOf(kind: Kind, given: Given, [features, hidden]: Sizes = SMALL): ModuleSpec<Modules.GRU> {
  const { numLayers = 1, bias = true, batchFirst = false, dropout = 0, bidirectional = false, projSize } = given;
  const suffixes = bidirectional ? ['', '_reverse'] : [''];
  const state = {};
  for (let layer = 0; layer < numLayers; layer++) {
    const width = layer === 0 ? features : suffixes.length * (projSize ?? hidden);
    for (const suffix of suffixes) Object.assign(state, weights(kind, `_l${layer}${suffix}`, [width, hidden], given));
  }
  const printed =
    `torch::nn::${kind}(input_size=${features}, hidden_size=${hidden}, num_layers=${numLayers}, bias=${bias}, ` +
    `batch_first=${batchFirst}, dropout=${dropout}, bidirectional=${bidirectional}` +
    `${projSize ? `, proj_size=${projSize}` : ''})`;
  return { build: () => new nn[kind as 'GRU'](features, hidden, given), state, printed };
}

/** The tensors of a first state for `batch`, which is empty for an unbatched input. */
function statesOf(kind: Kind, { numLayers = 1, bidirectional, projSize }: Given, batch: number[]): Input[] {
  const widths = kind === 'LSTM' ? [projSize ?? SMALL[1], SMALL[1]] : [SMALL[1]];
  return widths.map((width) => any(numLayers * (bidirectional ? 2 : 1), ...batch, width));
}

/** `hx` from the inputs that follow the first, of which `count` are states. */
const hxOf = (count: number, [h, c]: Tensor[]) => (count === 2 ? [[h, c] as never] : count === 1 ? [h] : []);

function padded(kind: Kind, given: Given, lead: number[], batch?: number[], options?: RowOptions): Row {
  const states = batch ? statesOf(kind, given, batch) : [];
  const body = (module: Modules.GRU, x: Tensor, ...rest: Tensor[]) => module.forward(x, ...hxOf(states.length, rest));
  return moduleRow(specOf(kind, given), [any(...lead, SMALL[0]), ...states], body, options);
}

function packed(kind: Kind, given: Given, lengths: number[], withStates: boolean, options?: RowOptions): Row {
  const states = withStates ? statesOf(kind, given, [lengths.length]) : [];
  const body = (module: Modules.GRU, x: Tensor, ...rest: Tensor[]) => {
    const input = rnn.packPaddedSequence(x, lengths, { enforceSorted: !withStates });
    const result = withStates
      ? module.forward(input, ...hxOf(states.length, rest))
      : module.forwardWithPackedInput(input);
    return [result[0].data, result[1]];
  };
  const input = any(Math.max(...lengths), lengths.length, SMALL[0]);
  return moduleRow(specOf(kind, given), [input, ...states], body, options);
}

function cell(kind: Kind, given: Given, batch: number[], withStates: boolean, options?: RowOptions): Row {
  const [features, hidden] = SMALL;
  const changed = `${given.bias === false ? ', bias=false' : ''}${given.nonlinearity ? ', nonlinearity=kReLU' : ''}`;
  const spec = {
    build: () => new nn[`${kind as 'GRU'}Cell`](features, hidden, given),
    state: weights(kind, '', SMALL, given),
    printed: `torch::nn::${kind}Cell(${features}, ${hidden}${changed})`,
  };
  const states = Array<Input>(withStates ? (kind === 'LSTM' ? 2 : 1) : 0).fill(any(...batch, hidden));
  const body = (module: Modules.GRUCell, x: Tensor, ...rest: Tensor[]) =>
    module.forward(x, ...hxOf(states.length, rest));
  return moduleRow(spec, [any(...batch, features), ...states], body, options);
}

const DEEP = { numLayers: 2, bidirectional: true };
const PROJECTED = { ...DEEP, projSize: 2 };

const modules = [
  ...KINDS.flatMap((kind) => [
    padded(kind, {}, [4, 2], [2], { dtypes: FLOATS }),
    padded(kind, { ...DEEP, batchFirst: true }, [2, 3], [2]),
    padded(kind, { bias: false, bidirectional: true }, [3], []),
    // Dropping everything is the one probability at which training can be compared.
    padded(kind, { numLayers: 2, dropout: 1 }, [2, 2]),
    moduleRow(specOf(kind, { numLayers: 2, dropout: 0.5 }), [any(2, 2, 3)], (module, x) => module.eval().forward(x)),
    moduleRow(specOf(kind, {}, [9, 37]), [any(12, 5, 9)], (module, x) => module.forward(x)),
    packed(kind, { bidirectional: true }, [2, 5, 1, 2], true, { dtypes: FULL }),
    packed(kind, { numLayers: 2 }, [3, 3, 1], false),
    cell(kind, {}, [2], true, { dtypes: FULL }),
    cell(kind, { bias: false }, [], true),
  ]),
  padded('LSTM', {}, [1, 2]),
  padded('LSTM', {}, [2, 0]),
  cell('LSTM', {}, [3], false),
  padded('RNN', { nonlinearity: 'relu' }, [4, 2], [2], { dtypes: FULL }),
  cell('RNN', { nonlinearity: 'relu' }, [2], true),
  padded('LSTM', { projSize: 3 }, [3, 2], [2], { dtypes: FULL }),
  packed('LSTM', PROJECTED, [1, 3, 2], true),
  packed('LSTM', {}, [3, 3], false),
  moduleRow(specOf('GRU', {}), [any(2, 2, 3)], (module, x) => module.forward(x)[0].mul_(2)),
  moduleRow(
    specOf('GRU', { numLayers: 2, dropout: 0.5 }),
    [any(3, 2, 3)],
    (module, x) => [torch.manualSeed(1), module.forward(x)][1],
    { accuracy: 'seeded' },
  ),

  ...withOptions({ throws: 'ShapeError' }, [
    padded('GRU', {}, [0, 2]),
    padded('GRU', {}, [2, 2, 2]),
    padded('LSTM', {}, [3, 2], [3]),
    padded('RNN', {}, [3], [1]),
    moduleRow(specOf('LSTM', {}), [any(2, 2, 5)], (module, x) => module.forward(x)),
  ]),
];

const RAGGED = [any(2, 3), any(4, 3), any(1, 3)];

const sequences = withOptions({ accuracy: 'exact' }, [
  row([any(4, 3, 2)], (x) => rnn.packPaddedSequence(x, [4, 2, 2]).data, { dtypes: ['float32', 'int64', 'bool'] }),
  row([any(3, 5)], (x) => {
    const made = rnn.packPaddedSequence(x, [2, 4, 2], { batchFirst: true, enforceSorted: false });
    return [made.data, made.sortedIndices, made.unsortedIndices, rnn.padPackedSequence(made)];
  }),
  row([any(3, 2, 2), longs([3, 1])], (x, lengths) => rnn.packPaddedSequence(x, lengths).data, { reads: 'sync' }),
  row(
    [any(3, 2, 2), longs([1, 3])],
    (x, lengths) => rnn.packPaddedSequenceAsync(x, lengths, { enforceSorted: false }),
    { reads: 'async' },
  ),
  row(RAGGED, (...list) => {
    const made = rnn.packSequence(list, { enforceSorted: false });
    const padding = { batchFirst: true, paddingValue: -1, totalLength: 6 };
    return [made.data, rnn.padPackedSequence(made, padding), rnn.unpackSequence(made)];
  }),
  row([any(5, 2)], (data) => rnn.padPackedSequence(new rnn.PackedSequence(data, [2, 2, 1]))),
  row(RAGGED, (...list) => rnn.padSequence(list), { dtypes: ['float32', 'int64'] }),
  row([any(2), any(0), any(3)], (...list) =>
    rnn.padSequence(list, { batchFirst: true, paddingValue: 7, paddingSide: 'left' }),
  ),
  row([any(4, 3, 2)], (x) => rnn.unpadSequence(x, [1, 4, 0])),
  row([any(2, 3), longs([3, 1])], (x, lengths) => rnn.unpadSequenceAsync(x, lengths, { batchFirst: true }), {
    reads: 'async',
  }),
  row([any(3, 2)], (x) => rnn.packPaddedSequence(x, [1, 3]).data, { throws: 'ArgumentError' }),
  row([any(3, 2)], (x) => rnn.packPaddedSequence(x, [3, 0]).data, { throws: 'ArgumentError' }),
  row([any(3, 2)], (x) => rnn.packPaddedSequence(x, [3, 2, 1]).data, { throws: 'ShapeError' }),
  row([any(2, 3), any(2, 2)], (...list) => rnn.padSequence(list), { throws: 'ShapeError' }),
]);

export const recurrent = withOptions({ variants: [] }, [...modules, ...sequences]);
