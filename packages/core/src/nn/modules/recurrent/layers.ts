/** RNN, LSTM and GRU, which share one body. */
import { describe } from '../../../arguments.js';
import type { RnnRun } from '../../../backend/signatures/recurrent.js';
import { ArgumentError, ShapeError } from '../../../errors.js';
import { stack } from '../../../ops/join.js';
import { formatShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import type { Tensor } from '../../../tensor/tensor.js';
import { builtIn, type Configured, format, sharedBody } from '../../module/built-in.js';
import {
  type Declaration,
  defineOptions,
  type OptionsArguments,
  type OptionsClass,
  type OptionsOf,
} from '../../options/define.js';
import type { kinds } from '../../options/kinds.js';
import { probability } from '../../options/probability.js';
import { PackedSequence } from '../../utils/packed-sequence.js';
import {
  addWeights,
  asPair,
  asTensor,
  checkInput,
  drawWeights,
  type Given,
  type LayerSizes,
  listStates,
  modeOf,
  runLayers,
  weightsAt,
} from './driver.js';

const POSITIONAL = ['inputSize', 'hiddenSize'] as const;
type Positional = typeof POSITIONAL;

const declareLayers = (is: typeof kinds) =>
  is.placed({
    /** The size of the input's last dim. */
    inputSize: is.integer(1),
    /** The size of the state's last dim. */
    hiddenSize: is.integer(1),
    /** The number of layers, each of which takes the output of the one before. Defaults to 1. */
    numLayers: is.integer(1).default(1),
    /** Whether the two learned biases are added. Defaults to true. */
    bias: is.boolean().default(true),
    /** Whether the input and output are `[N, T, ...]` and not `[T, N, ...]`. States are not affected. Defaults to false. */
    batchFirst: is.boolean().default(false),
    /** The probability of dropout on the output of every layer but the last, in training. Defaults to 0. */
    dropout: probability(is).default(0),
    /** Whether each layer also runs backwards in time, which doubles the size of the output. Defaults to false. */
    bidirectional: is.boolean().default(false),
  });

/** Options of `RNN`. Takes `inputSize` and `hiddenSize` by position. */
export class RNNOptions extends /* @__PURE__ */ defineOptions('RNN', POSITIONAL, (is) =>
  Object.assign(declareLayers(is), {
    /** The activation. Defaults to `'tanh'`. */
    nonlinearity: is.choice('tanh', 'relu').default('tanh'),
  }),
) {}

/** Options of `LSTM`. Takes `inputSize` and `hiddenSize` by position. */
export class LSTMOptions extends /* @__PURE__ */ defineOptions('LSTM', POSITIONAL, (is) =>
  Object.assign(declareLayers(is), {
    /** If not 0, the size that `h` and the output are projected to. It must be below `hiddenSize`. Defaults to 0. */
    projSize: is.integer(0).default(0),
  }),
) {}

/** Options of `GRU`. Takes `inputSize` and `hiddenSize` by position. */
export class GRUOptions extends /* @__PURE__ */ defineOptions('GRU', POSITIONAL, declareLayers) {}

/**
 * What RNN, LSTM and GRU have. `State` is what they carry between steps. D is 2 if they are bidirectional and otherwise 1,
 * and H is `hiddenSize`, or `projSize` where that applies.
 */
export interface RecurrentMembers<State> {
  /** The parameters go by PyTorch's names in camelCase, such as `weightIhL0` and `biasHhL1Reverse`. */
  [parameter: `${'weightIh' | 'weightHh' | 'weightHr' | 'biasIh' | 'biasHh'}L${string}`]: Tensor;
  /** The parameters of each direction of each layer. */
  readonly allWeights: Tensor[][];
  /** Draws the parameters again, in place, uniformly within `1 / sqrt(hiddenSize)` of 0. */
  resetParameters(): void;
  /** Does nothing, since no backend needs the weights in one block. It is here for code ported from PyTorch. */
  flattenParameters(): void;
  /** Takes packed sequences, and gives the output packed alike. The last state of each is that at its own end. */
  forward(input: PackedSequence, hx?: Given<State>): [output: PackedSequence, hn: State];
  /**
   * Turns `[T, N, inputSize]` into `[T, N, D * H]`, and gives the last state too. The tensors of that, and of `hx`, the
   * first state, are `[D * numLayers, N, H]`. `hx` defaults to zeros. An unbatched input has no N anywhere. T must not be 0.
   */
  forward(input: Tensor, hx?: Given<State>): [output: Tensor, hn: State];
  /** LibTorch's name for `forward` on packed sequences. */
  forwardWithPackedInput(input: PackedSequence, hx?: Given<State>): [output: PackedSequence, hn: State];
}

type Values = ReturnType<GRUOptions['toObject']> & { readonly nonlinearity?: string; readonly projSize?: number };
const valuesOf = (module: { readonly options: { toObject(): object } }) => module.options.toObject() as Values;

/** What `reset` made. `fields` has those of each direction of each layer. */
interface Built {
  readonly sizes: LayerSizes;
  readonly directions: number;
  readonly fields: readonly string[][];
}

function runsOf(batchSizes: readonly number[]): RnnRun[] {
  const runs: { steps: number; batch: number }[] = [];
  for (const batch of batchSizes) {
    if (runs.at(-1)?.batch === batch) runs[runs.length - 1].steps++;
    else runs.push({ steps: 1, batch });
  }
  return runs;
}

/** Makes the base class of a recurrent module. `packState` gives the tensors of a state the form that users see. */
function recurrentModule<D extends Declaration & Record<Positional[number], unknown>, O extends OptionsOf<D>, State>(
  type: OptionsClass<D, Positional, O>,
  packState: (tensors: Tensor[]) => State,
): abstract new (
  ...args: OptionsArguments<D, Positional>
) => Configured<O, D> & RecurrentMembers<State> {
  const { owner } = type;
  abstract class Recurrent extends builtIn(type) {
    declare private built: Built;

    get allWeights(): Tensor[][] {
      return this.built.fields.map((fields) => weightsAt(this, fields).filter((weight) => weight !== undefined));
    }

    override reset(): void {
      const values = valuesOf(this);
      const { inputSize, hiddenSize, projSize = 0 } = values;
      if (projSize >= hiddenSize) {
        throw new ArgumentError(`${owner}: projSize must be below hiddenSize, which is ${hiddenSize}, got ${projSize}`);
      }
      const sizes = { mode: modeOf(owner, values.nonlinearity), inputSize, hiddenSize, projSize };
      const suffixes = values.bidirectional ? ['', 'Reverse'] : [''];
      const later = { ...sizes, inputSize: suffixes.length * (projSize || hiddenSize) };
      const fields: string[][] = [];
      for (let layer = 0; layer < values.numLayers; layer++) {
        for (const suffix of suffixes)
          fields.push(addWeights(this, `L${layer}${suffix}`, layer === 0 ? sizes : later, values.bias, values));
      }
      this.built = { sizes, directions: suffixes.length, fields };
      this.resetParameters();
    }

    resetParameters(): void {
      drawWeights(this, this.built.sizes.hiddenSize);
    }

    flattenParameters(): void {}

    forward(input: Tensor | PackedSequence, hx?: unknown): [Tensor | PackedSequence, State] {
      const isPacked = input instanceof PackedSequence;
      const [output, ...last] = temporaries(() => (isPacked ? this.runPacked(input, hx) : this.runPadded(input, hx)));
      const state = packState(last);
      if (!isPacked) return [output, state];
      const { batchSizes, sortedIndices, unsortedIndices } = input;
      return [new PackedSequence(output, batchSizes, { sortedIndices, unsortedIndices }), state];
    }

    forwardWithPackedInput(input: PackedSequence, hx?: unknown): unknown {
      if (input instanceof PackedSequence) return this.forward(input, hx);
      throw new ArgumentError(`${owner}: expected a PackedSequence, got ${describe(input)}`);
    }

    override prettyPrint(): string {
      const { inputSize, hiddenSize, numLayers, bias, batchFirst, dropout, bidirectional, projSize } = valuesOf(this);
      return (
        `torch::nn::${owner}(input_size=${inputSize}, hidden_size=${hiddenSize}, num_layers=${numLayers}, ` +
        `bias=${bias}, batch_first=${batchFirst}, dropout=${format(dropout)}, bidirectional=${bidirectional}` +
        `${projSize ? `, proj_size=${projSize}` : ''})`
      );
    }

    private runPadded(input: Tensor, hx: unknown): Tensor[] {
      const { sizes, fields } = this.built;
      const { batchFirst } = valuesOf(this);
      checkInput(owner, input, sizes.inputSize, [2, 3], batchFirst ? '[N, T, I] or [T, I]' : '[T, N, I] or [T, I]');
      const isBatched = input.ndim === 3;
      const byTime = (x: Tensor) => (isBatched && batchFirst ? x.transpose(0, 1) : x);
      const sequences = byTime(input);
      const [steps, ...batch] = sequences.shape.slice(0, -1);
      if (steps === 0) throw new ShapeError(`${owner}: the input has no steps, got shape ${formatShape(input.shape)}`);
      const states = listStates(owner, hx, [fields.length, ...batch], sizes);
      const [rows, ...last] = this.runRows(
        isBatched ? sequences.flatten(0, 1) : input,
        [{ steps, batch: batch[0] ?? 1 }],
        isBatched ? states : states.map((state) => state.unsqueeze(1)),
      );
      if (!isBatched) return [rows, ...last.map((state) => state.squeeze(1))];
      return [byTime(rows.unflatten(0, [steps, batch[0]])), ...last];
    }

    private runPacked({ data, batchSizes, sortedIndices, unsortedIndices }: PackedSequence, hx: unknown): Tensor[] {
      const { sizes, fields } = this.built;
      checkInput(owner, data, sizes.inputSize, [2], '[rows, I]');
      const reorder = (states: Tensor[], order: Tensor | undefined) =>
        order ? states.map((state) => state.indexSelect(1, order)) : states;
      const states = reorder(listStates(owner, hx, [fields.length, batchSizes[0]], sizes), sortedIndices);
      const [rows, ...last] = this.runRows(data, runsOf(batchSizes), states);
      return [rows, ...reorder(last, unsortedIndices)];
    }

    /** Takes and gives states as `[D * numLayers, N, H]`. */
    private runRows(input: Tensor, runs: readonly RnnRun[], states: readonly Tensor[]): Tensor[] {
      const { directions, fields } = this.built;
      const values = valuesOf(this);
      const sizes = { ...this.built.sizes, mode: modeOf(owner, values.nonlinearity) };
      const dropout = this.isTraining() ? values.dropout : 0;
      const initial = states.flatMap((state) => state.unbind());
      const weights = fields.map((own) => weightsAt(this, own));
      const [rows, ...last] = runLayers({ caller: owner, sizes, directions, runs, dropout }, input, initial, weights);
      const h = stack(last.splice(0, fields.length));
      return last.length > 0 ? [rows, h, stack(last)] : [rows, h];
    }
  }
  return sharedBody(Recurrent) as never;
}

/**
 * An Elman network, `h = tanh(weightIh @ x + biasIh + weightHh @ h + biasHh)` at each step. Takes `inputSize, hiddenSize,
 * { numLayers, nonlinearity, ... }`, or its options.
 */
export class RNNImpl extends /* @__PURE__ */ recurrentModule(RNNOptions, asTensor) {}

/**
 * Long short-term memory. Its state is `[h, c]`, where `c` always has `hiddenSize` features, and its gates are in the order
 * input, forget, cell, output. Takes `inputSize, hiddenSize, { numLayers, projSize, ... }`, or its options.
 */
export class LSTMImpl extends /* @__PURE__ */ recurrentModule(LSTMOptions, asPair) {}

/**
 * Gated recurrent units, with gates in the order reset, update, new. Takes `inputSize, hiddenSize, { numLayers, ... }`, or
 * its options.
 */
export class GRUImpl extends /* @__PURE__ */ recurrentModule(GRUOptions, asTensor) {}

export { GRUImpl as GRU, LSTMImpl as LSTM, RNNImpl as RNN };
