/**
 * Cross-entropy on class targets. Vector kernels go through the logits, and JS does what there is one of for each target.
 * Forward writes nothing as large as the logits, and backward only the gradient.
 */
import { broadcastStrides, isHalf, type Kernels, relayout } from '@sconce/core/backend';
import { expNonPositive, log } from '../../codegen/math.js';
import { forEachRun } from '../../js/elements.js';
import type { CpuBuffer } from '../../memory/arena.js';
import { blank, type CpuView, type Runtime, startOf } from '../../runtime.js';
import { floatsOf } from '../host.js';
import { forLines, type LineKernel } from '../lines.js';
import { firstClass, readTargets } from './nll.js';

/** From logits to each line's peak and the log of its sum. If `smooth`, also from weights to the sum of `w * logSoftmax`. */
const summary = (smooth: boolean): LineKernel => ({
  cost: smooth ? 0.7 : 0.5,
  body(line) {
    const peak = line.fold('peak', (at) => at.load(0));
    const logSum = log(line.fold('sum', (at) => expNonPositive(at.load(0).sub(peak))));
    line.first.store(1, peak);
    line.first.store(2, logSum);
    if (smooth)
      line.first.store(
        3,
        line.fold('sum', (at) => at.load(0).sub(peak).sub(logSum).mul(at.load(4))),
      );
  },
});

/** From logits to their softmax times each line's factor. If `smooth`, less the weights times a second factor. */
const gradient = (smooth: boolean): LineKernel => ({
  cost: 0.6,
  body(line) {
    const peak = line.fold('peak', (at) => at.load(0));
    const sum = line.fold('sum', (at) => {
      const term = expNonPositive(at.load(0).sub(peak));
      at.store(1, term);
      return term;
    });
    const scale = line.first.load(2).div(sum);
    const share = smooth ? line.first.load(3) : undefined;
    line.each((at) => {
      const value = at.load(1).mul(scale);
      at.store(1, share ? value.sub(share.mul(at.load(4))) : value);
    });
  },
});

const SUMMARY = [summary(false), summary(true)];
const GRADIENT = [gradient(false), gradient(true)];

/** A new value for each line of `input`, repeated along the classes. */
function perLine({ dtype, shape }: CpuView): CpuView {
  const values = blank(dtype, shape.with(1, 1));
  return relayout(values, shape, values.strides.with(1, 0));
}

/** The weight of each class, in the shape of `input`. Without a `weight` it is a new 1, which the caller frees. */
function perClass(runtime: Runtime, { dtype, shape }: CpuView, weight: CpuView | undefined): CpuView {
  const values = weight ?? blank(dtype, []);
  if (!weight) {
    runtime.arena.hold([values]);
    floatsOf(runtime, values)[startOf(values)] = 1;
  }
  return relayout(
    values,
    shape,
    shape.map((_, d) => (d === 1 && weight ? weight.strides[0] : 0)),
  );
}

export function crossEntropyKernels(runtime: Runtime): Kernels<CpuBuffer> {
  return {
    cross_entropy_loss([input, target, weight], attrs, [{ dtype, shape }]) {
      if (isHalf(dtype)) return undefined;
      const { labelSmoothing, reduction } = attrs;
      const [classes, classStride] = [input.shape[1], input.strides[1]];
      const targets = readTargets(runtime, target, classes, attrs);
      const smooth = labelSmoothing > 0;
      const lines = [perLine(input), perLine(input)];
      if (smooth) lines.push(perLine(input), perClass(runtime, input, weight));
      forLines(runtime, SUMMARY[+smooth], [input, ...lines], 1);

      const outputs = [blank(dtype, shape), blank(dtype, [])];
      runtime.arena.hold([input, weight ?? input, ...lines, ...outputs]);
      const data = floatsOf(runtime, input);
      const [peaks, logSums, spreads] = lines.map(startOf);
      const [losses, weights] = [startOf(outputs[0]), startOf(weight ?? input)];
      const each = reduction === 'none';
      let [i, sum, totalWeight] = [0, 0, 0];
      forEachRun([firstClass(input)], (starts, steps, length) => {
        for (let at = starts[0], end = i + length; i < end; i++, at += steps[0]) {
          const label = targets[i];
          let loss = 0;
          if (label >= 0) {
            const scale = weight ? data[weights + label * weight.strides[0]] : 1;
            loss = scale * (data[peaks + i] - data[at + label * classStride] + data[logSums + i]);
            if (smooth) loss = (1 - labelSmoothing) * loss - (labelSmoothing / classes) * data[spreads + i];
            totalWeight += scale;
          }
          if (each) data[losses + i] = loss;
          sum += loss;
        }
      });
      if (!each) data[losses] = reduction === 'mean' ? sum / totalWeight : sum;
      data[startOf(outputs[1])] = totalWeight;
      runtime.free(...(weight ? lines.slice(0, 3) : lines));
      return { outputs };
    },

    cross_entropy_loss_backward([grad, input, target, weight, totalWeight], attrs, [{ dtype, shape }]) {
      if (isHalf(dtype)) return undefined;
      const { labelSmoothing, reduction } = attrs;
      const classes = shape[1];
      const targets = readTargets(runtime, target, classes, attrs);
      const smooth = labelSmoothing > 0;
      const lines = [perLine(input)];
      if (smooth) lines.push(perLine(input), perClass(runtime, input, weight));
      runtime.arena.hold([grad, weight ?? grad, totalWeight, ...lines]);
      let data = floatsOf(runtime, input);
      const [scales, shares] = lines.map(startOf);
      const [weights, weightStride] = [startOf(weight ?? grad), weight?.strides[0] ?? 0];
      let allWeights = weight ? 0 : classes;
      if (smooth && weight) for (let c = 0; c < classes; c++) allWeights += data[weights + c * weightStride];
      const divisor = reduction === 'mean' ? data[startOf(totalWeight)] : 1;
      // What each target's own class loses.
      const picks = new Array<number>(targets.length);
      const grads = { shape: target.shape, strides: broadcastStrides(grad, target.shape), offset: startOf(grad) };
      let i = 0;
      forEachRun([grads], (starts, steps, length) => {
        for (let at = starts[0], end = i + length; i < end; i++, at += steps[0]) {
          const label = targets[i];
          const given = label < 0 ? 0 : data[at] / divisor;
          const share = (given * labelSmoothing) / classes;
          picks[i] = given * (1 - labelSmoothing) * (weight && label >= 0 ? data[weights + label * weightStride] : 1);
          data[scales + i] = smooth ? picks[i] + share * allWeights : picks[i];
          if (smooth) data[shares + i] = share;
        }
      });

      const output = blank(dtype, shape);
      forLines(runtime, GRADIENT[+smooth], [input, output, ...lines], 1);
      data = floatsOf(runtime, output);
      const classStride = output.strides[1];
      i = 0;
      forEachRun([firstClass(output)], (starts, steps, length) => {
        for (let at = starts[0], end = i + length; i < end; i++, at += steps[0])
          if (targets[i] >= 0) data[at + targets[i] * classStride] -= picks[i];
      });
      runtime.free(...(weight ? lines.slice(0, 2) : lines));
      return { outputs: [output] };
    },
  };
}
