/** Pooling in one to three dims, as fused ops. Callers validate the operands. */
import type { Backward, Recorded } from '../../autograd/graph.js';
import type { IndexFault } from '../../backend/contract.js';
import { defineFused, type Op } from '../../backend/dispatch.js';
import type { Spec } from '../../backend/kernels.js';
import {
  type AvgPoolAttrs,
  coveringWindows,
  type FractionalPoolAttrs,
  type PoolAttrs,
  type Windows,
  windowsAlong,
} from '../../backend/signatures/pooling.js';
import { upload } from '../../tensor/allocate.js';
import { numel, type Shape } from '../../tensor/layout.js';
import type { Tensor } from '../../tensor/tensor.js';
import { gatherOp, rangeFault, runScatter, spreadIndex } from '../gather-op.js';
import { PointwiseOp } from '../pointwise/op.js';
import { positionsLike } from '../positions.js';
import { runReduce } from '../reduce-op.js';
import { onContiguous } from './contiguous.js';
import { widen } from './floats.js';
import { byLines, inPieces } from './pieces.js';

/** Ranks the places of a window: NaNs by position, then the maxima in reverse, and then the rest. */
const RANK = /* @__PURE__ */ new PointwiseOp({
  name: 'max_pool_rank',
  takes: 'number',
  masks: 2,
  expression: (unordered, greatest, place) => unordered.select(place, greatest.select(place.not(), -(2 ** 31))),
});
const PLACE = /* @__PURE__ */ new PointwiseOp({
  name: 'max_pool_place',
  takes: 'number',
  expression: (rank) => rank.lt(0).select(rank.not(), rank),
});
const FRACTIONAL_START = /* @__PURE__ */ new PointwiseOp({
  name: 'fractional_max_pool_start',
  takes: 'onlyFloat',
  expression(o, sample, step, lastOutput, lastStart) {
    const start = o.add(sample).mul(step).apply('trunc').sub(sample.mul(step).apply('trunc'));
    // A sample outside [0, 1) must not lead outside the input.
    return o.lt(lastOutput).and(start.lt(lastStart)).select(start.max(0), lastStart);
  },
});
/** Integers truncate. */
const QUOTIENT = /* @__PURE__ */ new PointwiseOp({
  name: 'avg_pool_quotient',
  takes: 'number',
  expression: (sum, divisor) => sum.div(divisor),
});

/** Like `tensor`, with other sizes in its last dims. */
const resized = ({ shape, dtype }: Spec, sizes: Shape): Spec => ({
  shape: [...shape.slice(0, -sizes.length), ...sizes],
  dtype,
});

const withIndices = (values: Spec): Spec[] => [values, { shape: values.shape, dtype: 'int64' }];

/** A row for each plane of the last `rank` dims. */
const planesOf = (tensor: Tensor, rank: number) =>
  tensor.view([numel(tensor.shape.slice(0, -rank)), numel(tensor.shape.slice(-rank))]);

const integersLike = (like: Tensor, shape: Shape, values: Int32Array) =>
  upload('pool', like.storage.device, 'int32', shape, values);

const along = (dim: number, bound: number, fault: IndexFault = rangeFault('pool', 'an index', bound)) => ({
  dim,
  fault,
});

/** `[outputs, taps]`: the inputs of each window. A short window repeats its last. */
function tapsOf(like: Tensor, { starts, counts }: Windows, gap = 1): Tensor {
  const width = counts.reduce((a, b) => Math.max(a, b), 1);
  const taps = new Int32Array(starts.length * width).map((_, i) => {
    const o = Math.floor(i / width);
    return starts[o] + gap * Math.max(Math.min(i % width, counts[o] - 1), 0);
  });
  return integersLike(like, [starts.length, width], taps);
}

/** The maxima of each plane, and their `indices` if wanted. For each dim, `taps` is `[outputs, taps]`, or that for each plane. */
function maxOfPlanes(planes: Tensor, inputSize: Shape, taps: readonly Tensor[], indices: boolean): Tensor[] {
  const rank = inputSize.length;
  const spread = taps.map((tap, d) => {
    const only = (size: number) => inputSize.map((_, other) => (other === d ? size : 1));
    return tap.view([-1, ...only(tap.size(-2)), ...only(tap.size(-1))]).mul(numel(inputSize.slice(d + 1)));
  });
  const grid = spread.reduce((a, b) => a.add(b));
  const shape = [planes.shape[0], numel(grid.shape.slice(1, rank + 1)), numel(grid.shape.slice(rank + 1))];
  const places = grid.view(shape.with(0, -1)).expand(shape);
  const windows = gatherOp([planes, places.flatten(1)], along(1, planes.shape[1]))[0].view(shape);
  const best = (values: Tensor) => runReduce('max', values, [2], shape.with(2, 1));
  const outputs = [best(windows)];
  if (indices) {
    const ranks = RANK.apply([windows.ne(windows), windows.eq(outputs[0]), places]);
    outputs.push(PLACE.apply([best(ranks)]).to('int64'));
  }
  return outputs;
}

function maxOfWindows(input: Tensor, inputSize: Shape, taps: readonly Tensor[], specs: readonly Spec[]): Tensor[] {
  const planes = planesOf(input, inputSize.length);
  const elements = numel(specs[0].shape) * numel(taps.map((tap) => tap.size(-1)));
  return inPieces(1, taps[0].size(-2), elements, (start, length) =>
    maxOfPlanes(planes, inputSize, taps.with(0, taps[0].narrow(-2, start, length)), specs.length > 1),
  ).map((output) => output.view(specs[0].shape));
}

const blanks = (like: Tensor, specs: readonly Spec[]) =>
  specs.map(({ shape, dtype }) => like.newZeros(shape, { dtype }));

/** Zeros of `spec`, with `values` set or added at their indices in each plane. */
function scatterPlanes(
  op: 'set' | 'add',
  [values, indices]: readonly Tensor[],
  { inputSize, fault }: PoolAttrs & { fault?: IndexFault },
  { shape, dtype }: Spec,
): Tensor[] {
  const rank = inputSize.length;
  const source = op === 'add' ? widen(values) : values;
  const result = source.newZeros(shape);
  const attrs = { op, ...along(1, numel(inputSize), fault) };
  runScatter(planesOf(result, rank), planesOf(indices, rank), planesOf(source, rank), attrs);
  return [result.to(dtype)];
}

type IndexedInputs = readonly [values: Tensor, indices: Tensor];

/** The derivative of an op that moves values by its indices, where `reverse` moves them back. */
const movingBack =
  (reverse: (inputs: IndexedInputs, attrs: PoolAttrs) => Tensor[]) =>
  ({ inputs, attrs, save }: Recorded<IndexedInputs, PoolAttrs>): Backward => {
    const indices = save(inputs[1]);
    return (grad) => reverse([grad, indices()], attrs);
  };

const maxUnpoolBackward: Op<IndexedInputs, PoolAttrs> = /* @__PURE__ */ onContiguous(
  /* @__PURE__ */ defineFused({
    name: 'max_unpool_backward',
    infer: ([{ dtype }, { shape }]) => [{ shape, dtype }],
    lower([grad, indices], { inputSize }) {
      const [planes, places] = [planesOf(grad, inputSize.length), planesOf(indices, inputSize.length)];
      return [gatherOp([planes, places], along(1, planes.shape[1]))[0].view(indices.shape)];
    },
    // Indices that a user gives need not lie in any window.
    derivative: /* @__PURE__ */ movingBack((inputs, attrs) => maxPoolBackward(inputs, { ...attrs, fractional: true })),
  }),
);

const maxPoolBackward = /* @__PURE__ */ onContiguous(
  /* @__PURE__ */ defineFused({
    name: 'max_pool_backward',
    infer: ([grad], { inputSize }) => [resized(grad, inputSize)],
    lower: (inputs, attrs, [spec]) => scatterPlanes('add', inputs, attrs, spec),
    derivative: /* @__PURE__ */ movingBack(maxUnpoolBackward),
  }),
);

/** Puts pooled values back at their indices, among zeros. */
export const maxUnpoolOp = /* @__PURE__ */ onContiguous(
  /* @__PURE__ */ defineFused({
    name: 'max_unpool',
    infer: ([pooled], { inputSize }) => [resized(pooled, inputSize)],
    lower: (inputs, attrs, [spec]) => scatterPlanes('set', inputs, attrs, spec),
    derivative: /* @__PURE__ */ movingBack(maxUnpoolBackward),
  }),
);

function toMaxima({ outputs, attrs, save }: Recorded<unknown, PoolAttrs>, fractional: boolean): Backward {
  const indices = save(outputs[1]);
  return (grad) => maxPoolBackward([grad, indices()], { ...attrs, fractional });
}

/** A call that autograd records must ask for the indices. */
export const maxPoolOp = /* @__PURE__ */ onContiguous(
  /* @__PURE__ */ defineFused({
    name: 'max_pool',
    infer: ([input], { outputSize, indices }) => withIndices(resized(input, outputSize)).slice(0, indices ? 2 : 1),
    lower([input], attrs, specs) {
      if (numel(specs[0].shape) === 0) return blanks(input, specs);
      const taps = attrs.inputSize.map((_, d) => tapsOf(input, windowsAlong(attrs, d), attrs.sliding?.dilation[d]));
      return maxOfWindows(input, attrs.inputSize, taps, specs);
    },
    derivative: (call) => toMaxima(call, false),
  }),
);

function fractionalTaps(
  samples: Tensor,
  { inputSize, outputSize, kernelSize }: FractionalPoolAttrs,
  d: number,
): Tensor {
  const rank = inputSize.length;
  const sample = widen(samples.view([-1, rank])).narrow(1, rank === 2 ? 1 - d : d, 1);
  const [lastOutput, lastStart] = [outputSize[d] - 1, inputSize[d] - kernelSize[d]];
  const outputs = positionsLike(samples, outputSize[d]);
  const starts = FRACTIONAL_START.apply([outputs, sample, lastStart / (lastOutput || 1), lastOutput, lastStart]);
  return starts.to('int32').unsqueeze(2).add(positionsLike(samples, kernelSize[d]));
}

/** Gives maxima and their indices. */
export const fractionalMaxPoolOp = /* @__PURE__ */ onContiguous(
  /* @__PURE__ */ defineFused({
    name: 'fractional_max_pool',
    infer: ([input], { outputSize }) => withIndices(resized(input, outputSize)),
    lower([input, samples], attrs, specs) {
      if (numel(specs[0].shape) === 0) return blanks(input, specs);
      const taps = attrs.inputSize.map((_, d) => fractionalTaps(samples, attrs, d));
      return maxOfWindows(input, attrs.inputSize, taps, specs);
    },
    derivative: (call) => toMaxima(call, true),
  }),
);

/** Sums windows along the last dims, one dim at a time. */
function sumOfWindows(input: Tensor, windows: readonly Windows[]): Tensor {
  return windows.reduce((values, ofDim, d) => {
    const dim = values.ndim - windows.length + d;
    const taps = tapsOf(values, ofDim);
    const repeats = positionsLike(values, taps.shape[1]).ge(integersLike(values, [taps.shape[0], 1], ofDim.counts));
    const mask = repeats.view([...taps.shape, ...values.shape.slice(dim + 1).fill(1)]);
    return byLines(values, dim, taps.numel(), (lines) => {
      const index = spreadIndex(taps.flatten(), lines.shape, dim);
      const gathered = gatherOp([lines, index], along(dim, lines.shape[dim]))[0].unflatten(dim, taps.shape);
      return gathered.maskedFill_(mask, 0).sum(dim + 1);
    });
  }, input);
}

function divided(values: Tensor, windows: readonly Windows[]): Tensor {
  const factors = windows.map(({ divisors }, d) =>
    integersLike(values, [divisors.length, ...windows.slice(d + 1).map(() => 1)], divisors),
  );
  return QUOTIENT.apply([values, factors.reduce((a, b) => a.mul(b))]);
}

const windowsOf = (attrs: AvgPoolAttrs) => attrs.inputSize.map((_, d) => windowsAlong(attrs, d));

const avgPoolBackward: Op<readonly [grad: Tensor], AvgPoolAttrs> = /* @__PURE__ */ onContiguous(
  /* @__PURE__ */ defineFused({
    name: 'avg_pool_backward',
    infer: ([grad], { inputSize }) => [resized(grad, inputSize)],
    lower([grad], attrs, specs) {
      if (grad.numel() === 0) return blanks(grad, specs);
      const windows = windowsOf(attrs);
      const covering = windows.map((ofDim, d) => coveringWindows(ofDim, attrs.inputSize[d]));
      return [sumOfWindows(divided(widen(grad), windows), covering).to(grad.dtype)];
    },
    derivative:
      ({ attrs }) =>
      (grad) =>
        avgPoolOp([grad], attrs),
  }),
);

/** Gives the average of each window. */
export const avgPoolOp = /* @__PURE__ */ onContiguous(
  /* @__PURE__ */ defineFused({
    name: 'avg_pool',
    infer: ([input], { outputSize }) => [resized(input, outputSize)],
    lower([input], attrs, specs) {
      if (numel(specs[0].shape) === 0) return blanks(input, specs);
      const windows = windowsOf(attrs);
      return [divided(sumOfWindows(widen(input), windows), windows).to(input.dtype)];
    },
    derivative:
      ({ attrs }) =>
      (grad) =>
        avgPoolBackward([grad], attrs),
  }),
);
