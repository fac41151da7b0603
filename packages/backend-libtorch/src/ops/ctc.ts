/**
 * CTC loss on ATen's kernels.
 *
 * Each sample is first cut down to the classes that it uses, with the blank as class 0. ATen's backward then has far less
 * to go through, and a blank inside a target, whose paths it would lose, becomes a class of its own.
 */
import { type CtcValues, checkCtcValues, isHalf, type KernelContext, relayout } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchView } from '../buffer.js';
import { type Argument, Constant } from '../encoder.js';
import type { AtenKernels } from './kernel.js';

interface Context extends KernelContext {
  /** `[T, N, used]`: the class that each column of `logProbs` came from. */
  readonly classes: TorchView;
  readonly logProbs: TorchView;
  readonly frames: readonly number[];
  /** The arguments of ATen's backward after its gradient. */
  readonly saved: readonly Argument[];
  /** With their infinities. */
  readonly losses: TorchView;
}

/** Above this, an input is no log-probability, and its `exp` would drown the derivative. */
const LARGEST_INPUT = 1;

/** Numbers each sample's labels from 1 on, in order of appearance. Spare columns of `classes` repeat the blank. */
function renumber({ labels, lengths }: CtcValues, starts: readonly number[], blank: number, count: number) {
  const longest = lengths.reduce((a, b) => Math.max(a, b), 1);
  const width = 1 + Math.min(longest, count);
  const classes = new BigInt64Array(lengths.length * width).fill(BigInt(blank));
  // Classes are small and positive, so only their low words change.
  const words = new Int32Array(classes.buffer);
  const targets = new Int32Array(lengths.length * longest);
  const columns = new Int32Array(count);
  let used = 1;
  for (let n = 0; n < lengths.length; n++) {
    let next = 1;
    for (let s = 0; s < lengths[n]; s++) {
      const label = labels[starts[n] + s];
      if (columns[label] === 0) {
        words[2 * (n * width + next)] = label;
        columns[label] = next++;
      }
      targets[n * longest + s] = columns[label];
    }
    for (let column = 1; column < next; column++) columns[words[2 * (n * width + column)]] = 0;
    used = Math.max(used, next);
  }
  return { classes, width, used, targets, longest };
}

/** Zeroes the `[T, N, 1]` weights of each sample's frames from `counted` on. */
function maskFrames(aten: Aten, weights: TorchView, counted: readonly number[]): void {
  const [T, N] = weights.shape;
  if (counted.every((count) => count === T)) return;
  const flags = new Uint8Array(T * N);
  for (const [n, count] of counted.entries()) for (let t = count; t < T; t++) flags[t * N + n] = 1;
  aten.call('masked_fill_.Scalar', [weights, aten.temporary(aten.upload('bool', weights.shape, flags)), 0]);
}

/** ATen's gradient is each class's probability minus its posterior. This gives minus the posteriors, if it can exactly. */
function posteriors(aten: Aten, { logProbs, losses, saved }: Context): TorchView | undefined {
  const [least, greatest] = aten.extremes(logProbs);
  if (!(greatest <= LARGEST_INPUT)) return undefined;
  const ones = aten.scratch(losses.dtype, losses.shape);
  aten.call('fill_.Scalar', [ones, 1]);
  const result = aten.evaluate('_ctc_loss_backward', [ones, ...saved]);
  aten.call('sub_.Tensor', [result, aten.evaluate('exp', [logProbs])]);
  if (least === -Infinity) aten.call('masked_fill_.Scalar', [result, aten.evaluate('isneginf', [logProbs]), 0]);
  return result;
}

export const ctcKernels: AtenKernels = {
  _ctc_loss(aten, [input, given, inputLengths, targetLengths], attrs) {
    const { dtype, shape } = input;
    if (isHalf(dtype)) return undefined;
    const [T, N, C] = shape;
    const [labels, frames, lengths] = [given, inputLengths, targetLengths].map((view) => aten.numbers(view));
    // Only N lengths get checked.
    if (lengths.length !== N) return undefined;
    const values = { labels, frames, lengths };
    const table = renumber(values, checkCtcValues(shape, given.shape, values, attrs), attrs.blank, C);
    const wide = aten.upload('int64', [N, table.width], table.classes);
    const classes = relayout(wide, [T, N, table.used], [0, table.width, 1]);
    const targets = aten.upload('int32', [N, table.longest], table.targets);
    const logProbs = aten.blank(dtype, classes.shape);
    aten.call('gather.out', [input, 2, classes], [logProbs]);

    const operands = [logProbs, targets, frames, lengths];
    const [losses, logAlpha] = aten.results('_ctc_loss', [...operands, 0, attrs.zeroInfinity], 2);
    const output = aten.blank(dtype, [N]);
    if (attrs.zeroInfinity) aten.call('nan_to_num.out', [losses, Number.NaN, 0, -Infinity], [output]);
    else aten.call('copy_', [output, losses]);
    const saved = [...operands, losses, logAlpha, 0, attrs.zeroInfinity];
    const release = () => aten.free(classes, targets, logProbs, losses, logAlpha);
    const context: Context = { classes, logProbs, frames, saved, losses, release };
    return { outputs: [output], context };
  },

  _ctc_loss_backward(aten, [grad], { zeroInfinity, context }, [{ dtype, shape }]) {
    const shares = context && posteriors(aten, context as Context);
    if (!shares) return undefined;
    const { classes, frames, losses } = context as Context;
    // Scaling each frame's posteriors to a sum of 1 also cancels the rounding error of a large loss.
    const weights = aten.evaluate('sum.dim_IntList', [shares, [2], true]);
    aten.call(
      'addcdiv.out',
      [new Constant(dtype, 0), relayout(grad, weights.shape, [0, grad.strides[0], 0]), weights, -1],
      [weights],
    );
    const values = aten.numbers(losses);
    const dropped = values.map((loss) => zeroInfinity && loss === Infinity);
    maskFrames(
      aten,
      weights,
      frames.map((count, n) => (dropped[n] ? 0 : count)),
    );
    aten.call('mul_.Tensor', [shares, weights]);

    const output = aten.blank(dtype, shape);
    aten.call('zero_', [output]);
    aten.call('scatter_add_', [output, 2, classes, shares]);
    for (const [n, loss] of values.entries()) {
      if (Number.isFinite(loss) || dropped[n]) continue;
      const own = relayout(output, [frames[n], shape[2]], [shape[1] * shape[2], 1]);
      aten.call('fill_.Scalar', [{ ...own, offset: n * shape[2] }, Number.NaN]);
    }
    return { outputs: [output] };
  },
};
