/**
 * Recurrent layers. A backend needs no kernel here to be fast: a step decomposes into one matmul and one `map`, forward
 * and backward, and every other product is taken once for all steps.
 */
import type { WithContext } from '../kernels.js';

/** The kind of cell. It has G gates, in PyTorch's order: 4 for an LSTM, 3 for a GRU, and otherwise 1. */
export type RnnMode = 'RNN_TANH' | 'RNN_RELU' | 'LSTM' | 'GRU';

/** Consecutive steps that each have the first `batch` sequences. */
export interface RnnRun {
  readonly steps: number;
  readonly batch: number;
}

/** Attributes of `rnn_layer`. */
export interface RnnLayerAttrs {
  readonly mode: RnnMode;
  /** In order of time, with falling batch sizes. A padded batch is one run. */
  readonly runs: readonly RnnRun[];
  /** Whether the last step is taken first. */
  readonly reverse: boolean;
  /** Whether a backward call can follow. */
  readonly training: boolean;
}

/**
 * `input` is `[R, I]`: the rows of each step in turn. `h` is `[N, P]`, and `c`, which only an LSTM has, `[N, H]`. The
 * weights are `[G * H, I]` and `[G * H, P]`, and the biases `[G * H]`, both or neither. `weightHr` is an LSTM's `[P, H]`
 * projection, and without it P is H.
 */
export type RnnOperands<T> = [
  input: T,
  h: T,
  c: T | undefined,
  weightIh: T,
  weightHh: T,
  biasIh: T | undefined,
  biasHh: T | undefined,
  weightHr: T | undefined,
];

/** Every operand is float32 or float64. */
export interface RecurrentOps<T> {
  /**
   * One direction of one layer. Gives the `[R, P]` outputs, the last `h` and, for an LSTM, the last `c`. With `training`,
   * further outputs hold what the decomposition of the backward op needs. A kernel that keeps a context may leave any
   * values in those.
   */
  rnn_layer: [RnnOperands<T>, RnnLayerAttrs];
  /**
   * Gives the gradient of each operand whose place in `needs` is set, in order. `kept` is the forward op's further
   * outputs.
   */
  rnn_layer_backward: [
    [grad: T, gradH: T, gradC: T | undefined, ...operands: RnnOperands<T>, ...kept: T[]],
    WithContext<RnnLayerAttrs & { readonly needs: readonly boolean[] }>,
  ];

  /**
   * The pointwise part of one step, in place and with no outputs. `gates` and `recurrent` are `[n, G * H]`: the projections
   * of the input and of `h`, which hold both biases. `gates` gets the activated gates. The rest are `[n, H]`: `state` is an
   * LSTM's old `c` or a GRU's old `h`, `hidden` gets the new `h`, and `extra` an LSTM's new `c` or the last third of a
   * GRU's `recurrent`. A plain RNN has no `state` or `extra`.
   */
  rnn_gates_: [
    [gates: T, recurrent: T, state: T | undefined, hidden: T, extra: T | undefined],
    { readonly mode: RnnMode },
  ];
  /**
   * The derivative of `rnn_gates_`, in place too. The gradient of `hidden` is `grad + carried`, and `gates`, `state` and
   * `extra` are as the forward op left them. `gradGates` gets the gradient of the input's projection. Only a GRU has a
   * `gradRecurrent`, since in the others it is the same. `gradState` holds the gradient of the next step's `state`, and
   * gets that of this one's.
   */
  rnn_gates_backward_: [
    [
      grad: T,
      carried: T,
      gates: T,
      state: T | undefined,
      extra: T | undefined,
      gradGates: T,
      gradRecurrent: T | undefined,
      gradState: T | undefined,
    ],
    { readonly mode: RnnMode },
  ];
}
