/** RNNCell, LSTMCell and GRUCell: one step of one layer. */
import { temporaries } from '../../../tensor/scope.js';
import type { Tensor } from '../../../tensor/tensor.js';
import { builtIn, type Configured, sharedBody } from '../../module/built-in.js';
import {
  type Declaration,
  defineOptions,
  type OptionsArguments,
  type OptionsClass,
  type OptionsOf,
} from '../../options/define.js';
import type { kinds } from '../../options/kinds.js';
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

const declareCell = (is: typeof kinds) =>
  is.placed({
    /** The size of the input's last dim. */
    inputSize: is.integer(0),
    /** The size of the state's last dim. */
    hiddenSize: is.integer(0),
    /** Whether the two learned biases are added. Defaults to true. */
    bias: is.boolean().default(true),
  });

/** Options of `RNNCell`. Takes `inputSize` and `hiddenSize` by position. */
export class RNNCellOptions extends /* @__PURE__ */ defineOptions('RNNCell', POSITIONAL, (is) =>
  Object.assign(declareCell(is), {
    /** The activation. Defaults to `'tanh'`. */
    nonlinearity: is.choice('tanh', 'relu').default('tanh'),
  }),
) {}

/** Options of `LSTMCell`. Takes `inputSize` and `hiddenSize` by position. */
export class LSTMCellOptions extends /* @__PURE__ */ defineOptions('LSTMCell', POSITIONAL, declareCell) {}

/** Options of `GRUCell`. Takes `inputSize` and `hiddenSize` by position. */
export class GRUCellOptions extends /* @__PURE__ */ defineOptions('GRUCell', POSITIONAL, declareCell) {}

/** What every recurrent cell has. `State` is what it carries between steps, and G its number of gates. */
export interface RecurrentCellMembers<State> {
  /** `[G * hiddenSize, inputSize]`. */
  weightIh: Tensor;
  /** `[G * hiddenSize, hiddenSize]`. */
  weightHh: Tensor;
  /** `[G * hiddenSize]`, or undefined if the option is off. */
  biasIh: Tensor | undefined;
  /** `[G * hiddenSize]`, or undefined if the option is off. */
  biasHh: Tensor | undefined;
  /** Draws the parameters again, in place, uniformly within `1 / sqrt(hiddenSize)` of 0. */
  resetParameters(): void;
  /**
   * Takes `[N, inputSize]` or `[inputSize]`, and gives the next state, whose tensors are `[N, hiddenSize]` or
   * `[hiddenSize]`. `hx` is the state so far, by default zeros.
   */
  forward(input: Tensor, hx?: Given<State>): State;
}

type Values = ReturnType<LSTMCellOptions['toObject']> & { readonly nonlinearity?: string };
const valuesOf = (module: { readonly options: { toObject(): object } }) => module.options.toObject() as Values;

/** Makes the base class of a cell. `packState` gives the tensors of a state the form that users see. */
function cellModule<D extends Declaration & Record<Positional[number], unknown>, O extends OptionsOf<D>, State>(
  type: OptionsClass<D, Positional, O>,
  packState: (tensors: Tensor[]) => State,
): abstract new (
  ...args: OptionsArguments<D, Positional>
) => Configured<O, D> & RecurrentCellMembers<State> {
  const { owner } = type;
  abstract class Cell extends builtIn(type) {
    declare private built: { readonly sizes: LayerSizes; readonly fields: readonly string[] };

    override reset(): void {
      const { inputSize, hiddenSize, bias, nonlinearity, ...placement } = valuesOf(this);
      const sizes = { mode: modeOf(owner, nonlinearity), inputSize, hiddenSize, projSize: 0 };
      this.built = { sizes, fields: addWeights(this, '', sizes, bias, placement) };
      this.resetParameters();
    }

    resetParameters(): void {
      drawWeights(this, this.built.sizes.hiddenSize);
    }

    forward(input: Tensor, hx?: unknown): State {
      const { built } = this;
      const sizes = { ...built.sizes, mode: modeOf(owner, valuesOf(this).nonlinearity) };
      checkInput(owner, input, sizes.inputSize, [1, 2], '[N, I] or [I]');
      const states = listStates(owner, hx, input.shape.slice(0, -1), sizes);
      const isBatched = input.ndim === 2;
      const runs = [{ steps: 1, batch: isBatched ? input.shape[0] : 1 }];
      const plan = { caller: owner, sizes, directions: 1, runs, dropout: 0 };
      const next = temporaries(() => {
        const [rows, ...initial] = [input, ...states].map((x) => (isBatched ? x : x.unsqueeze(0)));
        const last = runLayers(plan, rows, initial, [weightsAt(this, built.fields)]).slice(1);
        return isBatched ? last : last.map((state) => state.squeeze(0));
      });
      return packState(next);
    }

    override prettyPrint(): string {
      const { inputSize, hiddenSize, bias, nonlinearity } = valuesOf(this);
      const changed = `${bias ? '' : ', bias=false'}${nonlinearity === 'relu' ? ', nonlinearity=kReLU' : ''}`;
      return `torch::nn::${owner}(${inputSize}, ${hiddenSize}${changed})`;
    }
  }
  return sharedBody(Cell) as never;
}

/** One step of an RNN. Takes `inputSize, hiddenSize, { bias, nonlinearity }`, or its options. */
export class RNNCellImpl extends /* @__PURE__ */ cellModule(RNNCellOptions, asTensor) {}

/** One step of an LSTM, whose state is `[h, c]`. Takes `inputSize, hiddenSize, { bias }`, or its options. */
export class LSTMCellImpl extends /* @__PURE__ */ cellModule(LSTMCellOptions, asPair) {}

/** One step of a GRU. Takes `inputSize, hiddenSize, { bias }`, or its options. */
export class GRUCellImpl extends /* @__PURE__ */ cellModule(GRUCellOptions, asTensor) {}

export { GRUCellImpl as GRUCell, LSTMCellImpl as LSTMCell, RNNCellImpl as RNNCell };
