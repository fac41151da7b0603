/** Recurrent layers: oneDNN's LSTM where PyTorch uses it, and otherwise each step's gates in a few calls. */
import { type KernelContext, type RnnLayerAttrs, type RnnOperands, relayout, type Spec } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchView } from '../buffer.js';
import type { AtenKernels } from './kernel.js';

/** oneDNN's number for an LSTM. */
const LSTM_MODE = 2;
const NO_OUTPUTS = { outputs: [] };

/** What oneDNN's backward pass reads of its forward pass: the output, the last `h` and `c`, and the workspace. */
class LstmContext implements KernelContext {
  readonly views: readonly TorchView[];
  private readonly aten: Aten;

  constructor(aten: Aten, views: readonly TorchView[]) {
    this.aten = aten;
    this.views = views;
  }

  release(): void {
    this.aten.free(...this.views);
  }
}

/** oneDNN has no projection or ragged batch. It packs the weights in every call, which a single step does not repay. */
function suitsOneDnn(aten: Aten, operands: Readonly<RnnOperands<TorchView>>, { mode, runs }: RnnLayerAttrs): boolean {
  const isPlainLstm = mode === 'LSTM' && !operands[7] && operands[0].dtype === 'float32';
  return aten.hasOneDnn && isPlainLstm && runs.length === 1 && runs[0].steps > 1;
}

const byStep = (aten: Aten, rows: TorchView, { runs: [{ steps, batch }] }: RnnLayerAttrs) =>
  relayout(aten.contiguous(rows), [steps, batch, rows.shape[1]]);

/** The first arguments of both of oneDNN's operators, which must be contiguous. */
function lstmOperands(aten: Aten, operands: Readonly<RnnOperands<TorchView>>, attrs: RnnLayerAttrs): TorchView[] {
  const [input, h, c, weightIh, weightHh, biasIh, biasHh] = operands;
  const zeros = biasIh ? undefined : aten.scratch('float32', [weightIh.shape[0]]);
  if (zeros) aten.call('zero_', [zeros]);
  const rest = [weightIh, weightHh, biasIh ?? zeros, biasHh ?? zeros, h, c] as TorchView[];
  return [byStep(aten, input, attrs), ...rest.map((view) => aten.contiguous(view))];
}

/** An output that nothing will read. */
const unread = (aten: Aten, { dtype }: Spec) => ({ buffer: aten.blank(dtype, []).buffer, strides: [0, 0] });

/** `count` gates of `width` columns, from gate `first` on. */
const gatesOf = (matrix: TorchView, width: number, first: number, count = 1): TorchView => ({
  ...relayout(matrix, [matrix.shape[0], count * width], matrix.strides),
  offset: matrix.offset + first * width * matrix.strides[1],
});

/** Turns the gradient of an activation's result `y` into that of its argument, in place. */
const through = (aten: Aten, activation: 'sigmoid' | 'tanh', grad: TorchView, y: TorchView) =>
  aten.call(`${activation}_backward.grad_input`, [grad, y], [grad]);

/** An operator that writes to its last argument. */
const writing =
  (aten: Aten, name: string) =>
  (a: TorchView, b: TorchView, output: TorchView): void =>
    aten.call(name, [a, b], [output]);

function lstmGates(aten: Aten, [gates, recurrent, state, hidden, cell]: readonly TorchView[]): void {
  const width = hidden.shape[1];
  const [input, forget, candidate, output] = [0, 1, 2, 3].map((i) => gatesOf(gates, width, i));
  aten.call('add_.Tensor', [gates, recurrent]);
  aten.call('sigmoid_', [gatesOf(gates, width, 0, 2)]);
  aten.call('tanh_', [candidate]);
  aten.call('sigmoid_', [output]);
  aten.call('mul.out', [forget, state], [cell]);
  aten.call('addcmul_', [cell, input, candidate]);
  aten.call('tanh.out', [cell], [hidden]);
  aten.call('mul_.Tensor', [hidden, output]);
}

function lstmGradients(aten: Aten, total: TorchView, operands: readonly TorchView[]): void {
  const [, , gates, state, cell, gradGates, , ofCell] = operands;
  const width = total.shape[1];
  const [input, forget, candidate, output] = [0, 1, 2, 3].map((i) => gatesOf(gates, width, i));
  const [ofInput, ofForget, ofCandidate, ofOutput] = [0, 1, 2, 3].map((i) => gatesOf(gradGates, width, i));
  const multiply = writing(aten, 'mul.out');
  const squashed = aten.evaluate('tanh', [cell]);
  multiply(total, squashed, ofOutput);
  through(aten, 'tanh', total, squashed);
  aten.call('addcmul_', [ofCell, total, output]);
  multiply(ofCell, candidate, ofInput);
  multiply(ofCell, state, ofForget);
  multiply(ofCell, input, ofCandidate);
  multiply(ofCell, forget, ofCell);
  through(aten, 'sigmoid', gatesOf(gradGates, width, 0, 2), gatesOf(gates, width, 0, 2));
  through(aten, 'tanh', ofCandidate, candidate);
  through(aten, 'sigmoid', ofOutput, output);
}

function gruGates(aten: Aten, [gates, recurrent, state, hidden, extra]: readonly TorchView[]): void {
  const width = hidden.shape[1];
  const [reset, update, candidate] = [0, 1, 2].map((i) => gatesOf(gates, width, i));
  const both = gatesOf(gates, width, 0, 2);
  aten.call('add_.Tensor', [both, gatesOf(recurrent, width, 0, 2)]);
  aten.call('sigmoid_', [both]);
  aten.call('copy_', [extra, gatesOf(recurrent, width, 2)]);
  // ATen's tanh is much faster on contiguous rows.
  aten.call('addcmul.out', [candidate, reset, extra], [hidden]);
  aten.call('tanh_', [hidden]);
  aten.call('copy_', [candidate, hidden]);
  aten.call('lerp_.Tensor', [hidden, state, update]);
}

function gruGradients(aten: Aten, total: TorchView, operands: readonly TorchView[]): void {
  const [, , gates, state, extra, gradGates, gradRecurrent, gradState] = operands;
  const width = total.shape[1];
  const [reset, update, candidate] = [0, 1, 2].map((i) => gatesOf(gates, width, i));
  const [ofReset, ofUpdate, ofCandidate] = [0, 1, 2].map((i) => gatesOf(gradGates, width, i));
  const ofBoth = gatesOf(gradGates, width, 0, 2);
  const [multiply, subtract] = [writing(aten, 'mul.out'), writing(aten, 'sub.out')];
  aten.call('add_.Tensor', [total, gradState]);
  subtract(state, candidate, ofUpdate);
  multiply(ofUpdate, total, ofUpdate);
  multiply(total, update, gradState);
  subtract(total, gradState, ofCandidate);
  through(aten, 'tanh', ofCandidate, candidate);
  multiply(ofCandidate, extra, ofReset);
  through(aten, 'sigmoid', ofBoth, gatesOf(gates, width, 0, 2));
  aten.call('copy_', [gatesOf(gradRecurrent, width, 0, 2), ofBoth]);
  multiply(ofCandidate, reset, gatesOf(gradRecurrent, width, 2));
}

export const recurrentKernels: AtenKernels = {
  rnn_layer(aten, operands, attrs, specs) {
    if (!suitsOneDnn(aten, operands, attrs)) return undefined;
    const { reverse, training } = attrs;
    const settings = [reverse, [], LSTM_MODE, operands[1].shape[1], 1, true, false, false, training];
    const args = [...lstmOperands(aten, operands, attrs), ...settings];
    const results = aten.results('mkldnn_rnn_layer', args, training ? 4 : 3, training);
    if (!training) return { outputs: results.map(({ buffer }) => ({ buffer })) };
    // The user gets copies, and may write to them.
    const outputs = results.slice(0, 3).map((view) => ({ buffer: aten.results('clone', [view])[0].buffer }));
    return {
      outputs: [...outputs, ...specs.slice(3).map((spec) => unread(aten, spec))],
      context: new LstmContext(aten, results),
    };
  },

  rnn_layer_backward(aten, [grad, gradH, gradC, ...rest], attrs) {
    if (!(attrs.context instanceof LstmContext)) return undefined;
    const [output, h, c, workspace] = attrs.context.views;
    const grads = [byStep(aten, grad, attrs), aten.contiguous(gradH), aten.contiguous(gradC as TorchView)];
    const operands = lstmOperands(aten, rest.slice(0, 8) as RnnOperands<TorchView>, attrs);
    const settings = [attrs.reverse, LSTM_MODE, gradH.shape[1], 1, true, true, false, [], false];
    const args = [...operands, output, h, c, ...grads, ...settings, workspace];
    const [ofInput, ...others] = aten.results('mkldnn_rnn_layer_backward', args, 7);
    const found = [ofInput, ...others.slice(4), ...others.slice(0, 4)];
    aten.free(...found.filter((_, i) => !attrs.needs[i]));
    return { outputs: found.filter((_, i) => attrs.needs[i]).map(({ buffer }) => ({ buffer })) };
  },

  rnn_gates_(aten, operands, { mode }) {
    const [gates, recurrent, , hidden] = operands;
    if (mode === 'LSTM') lstmGates(aten, operands as readonly TorchView[]);
    else if (mode === 'GRU') gruGates(aten, operands as readonly TorchView[]);
    else {
      aten.call('add_.Tensor', [gates, recurrent]);
      aten.call(mode === 'RNN_TANH' ? 'tanh_' : 'relu_', [gates]);
      aten.call('copy_', [hidden, gates]);
    }
    return NO_OUTPUTS;
  },

  rnn_gates_backward_(aten, operands, { mode }) {
    const [grad, carried, gates, , , gradGates] = operands;
    const total = mode === 'LSTM' || mode === 'GRU' ? aten.scratch(grad.dtype, grad.shape) : gradGates;
    aten.call('add.out', [grad, carried], [total]);
    if (mode === 'LSTM') lstmGradients(aten, total, operands as readonly TorchView[]);
    else if (mode === 'GRU') gruGradients(aten, total, operands as readonly TorchView[]);
    else if (mode === 'RNN_TANH') through(aten, 'tanh', total, gates);
    else aten.call('threshold_backward.grad_input', [total, gates, 0], [total]);
    return NO_OUTPUTS;
  },
};
