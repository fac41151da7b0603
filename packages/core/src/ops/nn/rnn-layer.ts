/**
 * One direction of one recurrent layer, as one op. Only the product with the previous hidden state is taken step by step.
 * The input's projection, and the gradients of the input and of the weights, are each one product for all steps.
 */
import { grad as gradientsOf } from '../../autograd/engine.js';
import { isGradEnabled } from '../../autograd/mode.js';
import { defineFused, type OutputSpec } from '../../backend/dispatch.js';
import type { RnnLayerAttrs, RnnOperands, RnnRun } from '../../backend/signatures/recurrent.js';
import { allocate } from '../../tensor/allocate.js';
import type { Tensor } from '../../tensor/tensor.js';
import { cat } from '../join.js';
import { addmm, mm } from '../matmul.js';
import { type Activations, CELLS, gatesBackwardOp, gatesOp } from './rnn-gates.js';

type Operands = Readonly<RnnOperands<Tensor>>;
const OPERAND_COUNT = 8;

/** A state, or a gradient of one, for each sequence: `h`, and a second one where the cell has it. */
type States = readonly Tensor[];

const present = (tensors: readonly (Tensor | undefined)[]) => tensors.filter((tensor) => tensor !== undefined);
const project = (x: Tensor, columns: Tensor, bias: Tensor | undefined) =>
  bias ? addmm(bias, x, columns) : mm(x, columns);
const blank = (like: Tensor, width: number) => allocate('rnn', like.storage.device, like.dtype, [like.shape[0], width]);
const rowsOf = (x: Tensor, start: number, count: number) => (count === x.shape[0] ? x : x.narrow(0, start, count));

/** The steps of a batch, in the order in which they are taken. */
class Timeline {
  private readonly runs: readonly RnnRun[];
  private readonly reverse: boolean;
  private readonly batchSizes: number[] = [];
  /** For each run, the states that `unroll` began it with. */
  private readonly starts: States[] = [];

  constructor(runs: readonly RnnRun[], reverse: boolean) {
    this.runs = runs;
    this.reverse = reverse;
    for (const { steps, batch } of runs) for (let i = 0; i < steps; i++) this.batchSizes.push(batch);
  }

  /** The rows of each step. */
  split(history: Tensor): Tensor[] {
    return this.batchSizes.length === 1 ? [history] : history.split(this.batchSizes);
  }

  /** Calls `step` with each time and the states of the sequences that reach it. Gives new tensors with the last states. */
  unroll(initial: States, step: (time: number, states: States) => States): Tensor[] {
    const { runs, reverse } = this;
    let all = [...initial];
    let time = reverse ? this.batchSizes.length - 1 : 0;
    for (let i = 0; i < runs.length; i++) {
      const run = reverse ? runs.length - 1 - i : i;
      const { steps, batch } = runs[run];
      let states: States = all.map((state) => rowsOf(state, 0, batch));
      this.starts[run] = states;
      for (let left = steps; left > 0; left--, time += reverse ? -1 : 1) states = step(time, states);
      all = all.map((old, k) => {
        const idle = old.shape[0] - batch;
        return idle === 0 ? states[k].clone() : cat([states[k], old.narrow(0, batch, idle)]);
      });
    }
    return all;
  }

  /** After `unroll`, what state `k` was before each row, given the `history` of what it was after. */
  before(history: Tensor, k: number): Tensor {
    let row = 0;
    const pieces = this.runs.flatMap(({ steps, batch }, run) => {
      const first = this.reverse ? row + batch : row;
      row += steps * batch;
      if (steps === 1) return [this.starts[run][k]];
      const shifted = history.narrow(0, first, (steps - 1) * batch);
      return this.reverse ? [shifted, this.starts[run][k]] : [this.starts[run][k], shifted];
    });
    return pieces.length === 1 ? pieces[0].clone() : cat(pieces);
  }
}

/**
 * The widths of what backward needs of each row: the gates and the old `h`, then `extra` as in `rnn_gates_`, then an
 * LSTM's old `c`, and then its `h` before the projection.
 */
function keptWidths([, h, c, weightIh, , , , weightHr]: Operands, { mode }: RnnLayerAttrs): number[] {
  const size = (c ?? h).shape[1];
  const count = weightHr ? 3 : c ? 2 : mode === 'GRU' ? 1 : 0;
  return [weightIh.shape[0], h.shape[1], ...Array<number>(count).fill(size)];
}

function forward([input, h, c, weightIh, weightHh, biasIh, biasHh, weightHr]: Operands, attrs: RnnLayerAttrs) {
  const { mode } = attrs;
  const timeline = new Timeline(attrs.runs, attrs.reverse);
  // A GRU's reset gate scales its second bias. In the other cells the two just add up.
  const stepBias = mode === 'GRU' ? biasHh : undefined;
  const gates = project(input, weightIh.t(), biasHh && !stepBias ? biasHh.add(biasIh as Tensor) : biasIh);
  const hidden = blank(input, (c ?? h).shape[1]);
  const output = weightHr ? blank(input, h.shape[1]) : hidden;
  const extra = CELLS[mode].gateCount > 1 ? blank(input, hidden.shape[1]) : undefined;
  const [gatesAt, hiddenAt, extraAt] = present([gates, hidden, extra]).map((history) => timeline.split(history));
  const outputAt = weightHr ? timeline.split(output) : hiddenAt;
  const [recurrence, projection] = [weightHh.t(), weightHr?.t()];

  const last = timeline.unroll(present([h, c]), (time, states) => {
    const recurrent = project(states[0], recurrence, stepBias);
    gatesOp([gatesAt[time], recurrent, extra && states.at(-1), hiddenAt[time], extraAt?.[time]], attrs);
    recurrent.dispose();
    if (projection) outputAt[time].copy_(mm(hiddenAt[time], projection));
    return c ? [outputAt[time], extraAt[time]] : [outputAt[time]];
  });
  if (!attrs.training) return [output, ...last];
  const cBefore = c && timeline.before(extra as Tensor, 1);
  return present([output, ...last, gates, timeline.before(output, 0), extra, cBefore, weightHr && hidden]);
}

/** For each operand, a function that gives its gradient. */
function backward([grad, gradH, gradC]: Tensor[], operands: Operands, kept: Tensor[], attrs: RnnLayerAttrs) {
  const [input, h, , weightIh, weightHh, , , weightHr] = operands;
  const [gates, hBefore, extra, cBefore, hidden] = kept as [Tensor, Tensor, Tensor?, Tensor?, Tensor?];
  const timeline = new Timeline(attrs.runs, !attrs.reverse);
  const isGru = attrs.mode === 'GRU';
  const gradGates = blank(gates, gates.shape[1]);
  const gradRecurrent = isGru ? blank(gates, gates.shape[1]) : gradGates;
  // With a projection, each row comes to hold the whole gradient of its `h`.
  const gradOutput = weightHr ? grad.clone() : grad;
  const histories = [gradOutput, gates, gradGates, isGru && gradRecurrent, extra, extra && (cBefore ?? hBefore)];
  const [gradAt, gatesAt, gradGatesAt, gradRecurrentAt, extraAt, stateAt] = histories.map((history) =>
    history ? timeline.split(history) : [],
  );
  const nothing = weightHr && grad.newZeros([]);

  let spent: Tensor | undefined;
  const initial = present([gradH, isGru ? h.newZeros(h.shape) : gradC?.clone()]);
  const [carried, gradState] = timeline.unroll(initial, (time, [carried, gradState]) => {
    const own = weightHr ? mm(gradAt[time].add_(carried), weightHr) : gradAt[time];
    const saved = [gatesAt[time], stateAt[time], extraAt[time]] as const;
    const written = [gradGatesAt[time], gradRecurrentAt[time], gradState] as const;
    gatesBackwardOp([own, nothing?.expandAs(own) ?? carried, ...saved, ...written], attrs);
    spent?.dispose();
    spent = mm(gradRecurrentAt[time] ?? gradGatesAt[time], weightHh);
    return gradState ? [spent, gradState] : [spent];
  });
  return [
    () => mm(gradGates, weightIh),
    () => (isGru ? carried.add_(gradState) : carried),
    () => gradState,
    () => mm(gradGates.t(), input),
    () => mm(gradRecurrent.t(), hBefore),
    () => gradGates.sum(0),
    () => gradRecurrent.sum(0),
    () => mm(gradOutput.t(), hidden as Tensor),
  ];
}

const ON_TENSORS: Activations<Tensor> = { sigmoid: (x) => x.sigmoid(), tanh: (x) => x.tanh(), relu: (x) => x.relu() };

/** The layer again in ops that autograd records, which gives gradients that can be differentiated in turn. */
function recordedBackward(grads: Tensor[], given: Operands, attrs: RnnLayerAttrs, needs: readonly boolean[]): Tensor[] {
  // Copies, since one operand may have been computed from another, and that path is not this op's to count.
  const operands = given.map((operand, i) => (needs[i] ? operand?.clone() : operand)) as RnnOperands<Tensor>;
  const [input, h, c, weightIh, weightHh, biasIh, biasHh, weightHr] = operands;
  const cell = CELLS[attrs.mode];
  const timeline = new Timeline(attrs.runs, attrs.reverse);
  const fromInput = timeline.split(project(input, weightIh.t(), biasIh));
  const byGate = (x: Tensor) => x.chunk(cell.gateCount, 1);
  const outputs: Tensor[] = [];
  const last = timeline.unroll(present([h, c]), (time, states) => {
    const fromHidden = byGate(project(states[0], weightHh.t(), biasHh));
    const { hidden, extra } = cell.forward(ON_TENSORS, byGate(fromInput[time]), fromHidden, states[states.length - 1]);
    outputs[time] = weightHr ? mm(hidden, weightHr.t()) : hidden;
    return present([outputs[time], c && extra]);
  });
  const wanted = present(operands.filter((_, i) => needs[i]));
  return gradientsOf([cat(outputs), ...last], wanted, { gradOutputs: grads, createGraph: true });
}

const operandsOf = (inputs: readonly (Tensor | undefined)[]) =>
  inputs.slice(3, 3 + OPERAND_COUNT) as unknown as Operands;

const layerBackward = /* @__PURE__ */ defineFused({
  name: 'rnn_layer_backward',
  infer: (inputs, { needs }) =>
    present(operandsOf(inputs).filter((_, i) => needs[i])).map(({ shape, dtype }) => ({ shape, dtype })),
  lower(inputs, attrs) {
    const grads = present(inputs.slice(0, 3));
    if (isGradEnabled()) return recordedBackward(grads, operandsOf(inputs), attrs, attrs.needs);
    const gradients = backward(grads, operandsOf(inputs), present(inputs.slice(3 + OPERAND_COUNT)), attrs);
    return gradients.filter((_, i) => attrs.needs[i]).map((gradient) => gradient());
  },
  derivative: 'lowering',
});

/** `rnn_layer`, whose signature gives the shapes. It checks none of them. */
export const rnnLayerOp = /* @__PURE__ */ defineFused({
  name: 'rnn_layer',
  infer(operands, attrs) {
    const [{ shape, dtype }, h, c] = operands;
    const specs: OutputSpec[] = [{ shape: [shape[0], h.shape[1]], dtype }];
    for (const state of present([h, c])) specs.push({ shape: state.shape, dtype });
    if (!attrs.training) return specs;
    return [
      ...specs,
      ...keptWidths(operands, attrs).map((width) => ({ shape: [shape[0], width], dtype, constant: true })),
    ];
  },
  lower: forward,
  derivative({ inputs, outputs, attrs, needs, save, context }) {
    const saved = [...inputs, ...outputs.slice(inputs[2] ? 3 : 2)].map((tensor) => tensor && save(tensor));
    return (grad, gradH, gradC) => {
      const values = saved.map((value) => value?.()) as [...RnnOperands<Tensor>, ...Tensor[]];
      const found = layerBackward([grad, gradH, gradC, ...values], { ...attrs, needs, context: context() });
      return needs.map((need) => (need ? found.shift() : undefined));
    };
  },
});
