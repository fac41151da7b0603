/** NLL touches one element for each target, so plain JS on the arena is enough for it. */
import { broadcastStrides, checkIndex, isHalf, type Kernels, type NllLossAttrs } from '@sconce/core/backend';
import { forEachRun } from '../../js/elements.js';
import type { CpuBuffer } from '../../memory/arena.js';
import { blank, type CpuView, type Runtime, startOf } from '../../runtime.js';
import { floatsOf, readIndices } from '../host.js';
import { zeros } from '../map.js';

/** The targets, checked, with -1 for the ignored ones. */
export function readTargets(
  runtime: Runtime,
  target: CpuView,
  classes: number,
  { ignoreIndex, fault }: NllLossAttrs,
): number[] {
  const targets = readIndices(runtime, target);
  for (let i = 0; i < targets.length; i++) {
    if (targets[i] === ignoreIndex) targets[i] = -1;
    else checkIndex(targets[i], classes, fault, i);
  }
  return targets;
}

/** The layout of a held `[N, C, ...d]` view at class 0. */
export const firstClass = (view: CpuView) => ({
  shape: view.shape.toSpliced(1, 1),
  strides: view.strides.toSpliced(1, 1),
  offset: startOf(view),
});

export function nllKernels(runtime: Runtime): Kernels<CpuBuffer> {
  return {
    nll_loss_forward([input, target, weight], attrs, [{ dtype, shape }]) {
      if (isHalf(dtype)) return undefined;
      const targets = readTargets(runtime, target, input.shape[1], attrs);
      const outputs = [blank(dtype, shape), blank(dtype, [])];
      runtime.arena.hold([input, weight ?? input, ...outputs]);
      const data = floatsOf(runtime, input);
      const [losses, weights, classStride] = [startOf(outputs[0]), startOf(weight ?? input), input.strides[1]];
      const each = attrs.reduction === 'none';
      let [i, sum, totalWeight] = [0, 0, 0];
      forEachRun([firstClass(input)], (starts, steps, length) => {
        for (let at = starts[0], end = i + length; i < end; i++, at += steps[0]) {
          const label = targets[i];
          const scale = label < 0 ? 0 : weight ? data[weights + label * weight.strides[0]] : 1;
          const loss = label < 0 ? 0 : -scale * data[at + label * classStride];
          if (each) data[losses + i] = loss;
          sum += loss;
          totalWeight += scale;
        }
      });
      if (!each) data[losses] = attrs.reduction === 'mean' ? sum / totalWeight : sum;
      data[startOf(outputs[1])] = totalWeight;
      return { outputs };
    },

    nll_loss_backward([grad, target, weight, totalWeight], attrs, [{ dtype, shape }]) {
      if (isHalf(dtype)) return undefined;
      const targets = readTargets(runtime, target, shape[1], attrs);
      const output = zeros(runtime, dtype, shape);
      runtime.arena.hold([grad, weight ?? grad, totalWeight, output]);
      const data = floatsOf(runtime, output);
      const [weights, classStride] = [startOf(weight ?? grad), output.strides[1]];
      const divisor = attrs.reduction === 'mean' ? data[startOf(totalWeight)] : 1;
      const grads = { shape: target.shape, strides: broadcastStrides(grad, target.shape), offset: startOf(grad) };
      let i = 0;
      forEachRun([firstClass(output), grads], (starts, steps, length) => {
        for (let j = 0; j < length; j++, i++) {
          const label = targets[i];
          if (label < 0) continue;
          const scale = weight ? data[weights + label * weight.strides[0]] : 1;
          data[starts[0] + j * steps[0] + label * classStride] = scale * (-data[starts[1] + j * steps[1]] / divisor);
        }
      });
      return { outputs: [output] };
    },
  };
}
