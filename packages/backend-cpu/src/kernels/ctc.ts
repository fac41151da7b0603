/** CTC loss. A training call works out the gradient along with the loss, and backward only scales it. */
import {
  type CtcLossAttrs,
  checkCtcValues,
  elementSize,
  type KernelContext,
  type Kernels,
  relayout,
} from '@sconce/core/backend';
import type { CpuBuffer } from '../memory/arena.js';
import { addressOf, blank, type CpuView, type Runtime, startOf } from '../runtime.js';
import { ARRAYS_PER_FRAME, frameWidth, generateCtc, HEADER } from './ctc-kernel.js';
import { floatsOf, readIndices } from './host.js';
import { map, zeros } from './map.js';
import { programFamily } from './programs.js';

type Inputs = readonly [logProbs: CpuView, targets: CpuView, inputLengths: CpuView, targetLengths: CpuView];

interface Context extends KernelContext {
  /** The gradient of each sample's own loss. */
  readonly gradient: CpuView;
}

const NANOSECONDS_PER_STATE = 2;

// Padding frames stay 0 whatever the incoming gradient is.
const scaled = programFamily('scale', 2, ([unit, grad]) => [unit.eq(0).select(0, unit.mul(grad))]);

/** Checks the lengths and labels, and lays them out as the kernel reads them. */
function describeSamples(
  runtime: Runtime,
  [logProbs, targets, inputLengths, targetLengths]: Inputs,
  attrs: CtcLossAttrs,
) {
  const [frames, given, labels] = [inputLengths, targetLengths, targets].map((view) => readIndices(runtime, view));
  const starts = checkCtcValues(logProbs.shape, targets.shape, { labels, frames, lengths: given }, attrs);
  // One label more than there are frames already makes a target impossible to align.
  const lengths = given.map((length, n) => Math.min(length, frames[n] + 1));
  const width = frameWidth(lengths.reduce((a, b) => Math.max(a, b)));
  const table = new Int32Array(lengths.length * (HEADER + width)).fill(-1);
  let states = 0;
  for (const [n, length] of lengths.entries()) {
    const row = n * (HEADER + width);
    table[row] = frames[n];
    table[row + 1] = length;
    for (let s = 0; s < length; s++) table[row + HEADER + 1 + s] = labels[starts[n] + s];
    states += (frames[n] + 1) * (2 * length + 8);
  }
  return { table, width, frames, states };
}

function solve(runtime: Runtime, inputs: Inputs, attrs: CtcLossAttrs, posteriors: boolean) {
  const [logProbs] = inputs;
  const dtype = logProbs.dtype as 'float32' | 'float64';
  const [T, N, C] = logProbs.shape;
  const size = elementSize(dtype);
  const { table, width, frames, states } = describeSamples(runtime, inputs, attrs);
  const samples = blank('int32', [table.length]);
  runtime.arena.write(samples.buffer, table);
  const bySample = N <= runtime.threads;
  const workspace = blank(dtype, [bySample ? N : runtime.threads, (posteriors ? T + 3 : 2) * ARRAYS_PER_FRAME * width]);
  const [totals, losses] = [blank(dtype, [N, 2]), blank(dtype, [N])];
  const gradient = posteriors ? zeros(runtime, dtype, logProbs.shape) : undefined;

  const kernel = runtime.kernel(generateCtc, dtype + posteriors, (params) => generateCtc(params, dtype, posteriors));
  runtime.arena.hold([logProbs, samples, workspace, totals, losses, gradient ?? losses]);
  const args = [
    addressOf(logProbs),
    ...logProbs.strides.map((stride) => stride * size),
    attrs.blank,
    addressOf(samples),
    width,
  ];
  args.push(addressOf(workspace), workspace.shape[1] * size, Number(bySample), addressOf(totals));
  args.push(gradient ? addressOf(gradient) : 0, N * C * size, C * size);
  runtime.launch(kernel, args, N, states * NANOSECONDS_PER_STATE * (posteriors ? 2 : 1));

  const data = floatsOf(runtime, logProbs);
  for (let n = 0; n < N; n++) {
    const at = startOf(totals) + 2 * n;
    const loss = 0 - (Math.log(data[at]) + data[at + 1] * Math.LN2);
    const dropped = loss === Infinity && attrs.zeroInfinity;
    data[startOf(losses) + n] = dropped ? 0 : loss;
    if (!gradient || Number.isFinite(loss)) continue;
    for (let t = 0, row = startOf(gradient) + n * C; t < frames[n]; t++, row += N * C)
      data.fill(dropped ? 0 : Number.NaN, row, row + C);
  }
  runtime.free(samples, workspace, totals);
  return { losses, gradient };
}

const isSupported = ({ dtype }: CpuView) => dtype === 'float32' || dtype === 'float64';

export function ctcKernels(runtime: Runtime): Kernels<CpuBuffer> {
  return {
    _ctc_loss(inputs, attrs, _outputs, training) {
      if (!isSupported(inputs[0])) return undefined;
      const { losses, gradient } = solve(runtime, inputs, attrs, training);
      const context: Context | undefined = gradient && { gradient, release: () => runtime.free(gradient) };
      return { outputs: [losses], context };
    },

    _ctc_loss_backward([grad], { context }, [{ dtype, shape }]) {
      if (!context) return undefined;
      const output = blank(dtype, shape);
      map(runtime, scaled(dtype), [
        (context as Context).gradient,
        relayout(grad, shape, [0, grad.strides[0], 0]),
        output,
      ]);
      return { outputs: [output] };
    },
  };
}
