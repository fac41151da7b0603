/** The formulas of each kind of recurrent cell, and the two ops that run them as one program for each step. */
import type { View } from '../../backend/contract.js';
import { defineFused } from '../../backend/dispatch.js';
import type { RnnMode } from '../../backend/signatures/recurrent.js';
import { computeType, type Expr } from '../../ir/expr.js';
import { buildProgram, type Program } from '../../ir/program.js';
import type { Tensor } from '../../tensor/tensor.js';

interface Arithmetic<V> {
  add(other: V): V;
  sub(other: V): V;
  mul(other: V): V;
}

/** The activations, on expressions or on tensors. */
export type Activations<V> = Readonly<Record<'sigmoid' | 'tanh' | 'relu', (x: V) => V>>;

/** What a step computes, as the signature of `rnn_gates_` names it. */
interface Stepped<V> {
  readonly gates: V[];
  readonly hidden: V;
  readonly extra?: V;
}

interface Cell {
  readonly gateCount: number;
  /** `fromInput` and `fromHidden` have the two projections for each gate. */
  forward<V extends Arithmetic<V>>(math: Activations<V>, fromInput: V[], fromHidden: V[], state: V): Stepped<V>;
  /** Gives the values of `gradGates`, and then of those of `gradRecurrent` and `gradState` that the cell has. */
  backward(grad: Expr, gates: Expr[], state: Expr, extra: Expr, gradState: Expr): Expr[];
}

const ON_EXPRESSIONS: Activations<Expr> = {
  sigmoid: (x) => x.like(1).div(x.neg().exp().add(1)),
  tanh: (x) => x.apply('tanh'),
  relu: (x) => x.max(0),
};

/** Each takes the gradient of an activation's result `y`, and gives that of its argument. */
const throughSigmoid = (grad: Expr, y: Expr) => grad.mul(y.like(1).sub(y)).mul(y);
const throughTanh = (grad: Expr, y: Expr) => grad.mul(y.like(1).sub(y.mul(y)));
const throughRelu = (grad: Expr, y: Expr) => y.le(0).select(0, grad);

const plainCell = (activation: 'tanh' | 'relu', through: typeof throughTanh): Cell => ({
  gateCount: 1,
  forward(math, [fromInput], [fromHidden]) {
    const hidden = math[activation](fromInput.add(fromHidden));
    return { gates: [hidden], hidden };
  },
  backward: (grad, [hidden]) => [through(grad, hidden)],
});

/** The cell of each mode. */
export const CELLS: Readonly<Record<RnnMode, Cell>> = {
  RNN_TANH: /* @__PURE__ */ plainCell('tanh', throughTanh),
  RNN_RELU: /* @__PURE__ */ plainCell('relu', throughRelu),

  LSTM: {
    gateCount: 4,
    forward({ sigmoid, tanh }, fromInput, fromHidden, state) {
      const gates = [sigmoid, sigmoid, tanh, sigmoid].map((activate, i) => activate(fromInput[i].add(fromHidden[i])));
      const [input, forget, candidate, output] = gates;
      const cell = forget.mul(state).add(input.mul(candidate));
      return { gates, hidden: output.mul(tanh(cell)), extra: cell };
    },
    backward(grad, [input, forget, candidate, output], state, cell, gradState) {
      const squashed = cell.apply('tanh');
      const ofCell = gradState.add(throughTanh(grad.mul(output), squashed));
      return [
        throughSigmoid(ofCell.mul(candidate), input),
        throughSigmoid(ofCell.mul(state), forget),
        throughTanh(ofCell.mul(input), candidate),
        throughSigmoid(grad.mul(squashed), output),
        ofCell.mul(forget),
      ];
    },
  },

  GRU: {
    gateCount: 3,
    forward({ sigmoid, tanh }, fromInput, fromHidden, state) {
      const [reset, update] = [0, 1].map((i) => sigmoid(fromInput[i].add(fromHidden[i])));
      const candidate = tanh(fromInput[2].add(reset.mul(fromHidden[2])));
      const hidden = state.sub(candidate).mul(update).add(candidate);
      return { gates: [reset, update, candidate], hidden, extra: fromHidden[2] };
    },
    backward(grad, [reset, update, candidate], state, fromHidden, gradState) {
      const total = grad.add(gradState);
      const ofCandidate = throughTanh(total.mul(update.like(1).sub(update)), candidate);
      const shared = [
        throughSigmoid(ofCandidate.mul(fromHidden), reset),
        throughSigmoid(total.mul(state.sub(candidate)), update),
      ];
      return [...shared, ofCandidate, ...shared, ofCandidate.mul(reset), total.mul(update)];
    },
  },
};

type Operands = readonly (Tensor | undefined)[];

/** The matrices that are given, each cut into as many of `width` columns as it holds. */
function byGate(matrices: Operands, width: number): View<unknown>[] {
  const views: View<unknown>[] = [];
  for (const matrix of matrices) {
    if (!matrix) continue;
    const { buffer, dtype, strides, offset } = matrix;
    const shape = [matrix.shape[0], width];
    for (let column = 0; column < matrix.shape[1]; column += width)
      views.push({ buffer, dtype, shape, strides, offset: offset + column * strides[1] });
  }
  return views;
}

/** Makes the lowering of an op that writes `formula` of the gates of some matrices to the gates of others. */
function gateProgram(name: string, formula: (cell: Cell, values: Expr[]) => Expr[]) {
  const programs = new Map<string, Program>();
  return (mode: RnnMode, width: number, read: Operands, written: Operands): Tensor[] => {
    const first = read[0] as Tensor;
    if (first.numel() === 0) return [];
    const [inputs, outputs] = [byGate(read, width), byGate(written, width)];
    const key = mode + first.dtype;
    let program = programs.get(key);
    if (!program) {
      const typed = (views: unknown[]) => views.map(() => computeType(first.dtype));
      const signature = { inputs: typed(inputs), scalars: [], outputs: typed(outputs) };
      program = buildProgram(name, signature, (values) => formula(CELLS[mode], values));
      programs.set(key, program);
    }
    first.storage.device.submit({ kind: 'map', program, inputs, scalars: [], outputs });
    return [];
  };
}

const runForward = /* @__PURE__ */ gateProgram('rnn_gates', ({ gateCount, forward }, values) => {
  const [fromInput, fromHidden] = [values.splice(0, gateCount), values.splice(0, gateCount)];
  const { gates, hidden, extra } = forward(ON_EXPRESSIONS, fromInput, fromHidden, values[0]);
  return [...gates, hidden, ...(extra ? [extra] : [])];
});

const runBackward = /* @__PURE__ */ gateProgram('rnn_gates_backward', ({ gateCount, backward }, values) => {
  const [grad, carried, ...rest] = values;
  const [state, extra, gradState] = rest.splice(gateCount);
  return backward(grad.add(carried), rest, state, extra, gradState);
});

/** `rnn_gates_`. */
export const gatesOp = /* @__PURE__ */ defineFused({
  name: 'rnn_gates_',
  mutates: [0, 3, 4],
  infer: () => [],
  lower: ([gates, recurrent, state, hidden, extra], { mode }) =>
    runForward(mode, hidden.shape[1], [gates, recurrent, state], [gates, hidden, extra]),
  derivative: 'none',
});

/** `rnn_gates_backward_`. */
export const gatesBackwardOp = /* @__PURE__ */ defineFused({
  name: 'rnn_gates_backward_',
  mutates: [5, 6, 7],
  infer: () => [],
  lower: (operands, { mode }) =>
    runBackward(mode, operands[0].shape[1], [...operands.slice(0, 5), operands[7]], operands.slice(5)),
  derivative: 'none',
});
