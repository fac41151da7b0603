/** The multi-label hinge loss. A row has few labels, so going through its pairs beats the decomposition's sort. */
import { checkIndex, isHalf, type Kernels, type MarginAttrs } from '@sconce/core/backend';
import type { CpuBuffer } from '../../memory/arena.js';
import { blank, type CpuView, type Runtime, startOf } from '../../runtime.js';
import { floatsOf, readIndices } from '../host.js';

/**
 * Gives `visit` each row's loss and that loss's gradient, both times C. The `held` views stay in place meanwhile, in the
 * `data` that it gets.
 */
function forRows(
  runtime: Runtime,
  [input, target, ...held]: readonly CpuView[],
  { fault }: MarginAttrs,
  visit: (data: Float32Array | Float64Array, row: number, loss: number, slopes: Int32Array) => void,
): void {
  const [[rows, classes], [rowStride, step]] = [input.shape, input.strides];
  const targets = readIndices(runtime, target);
  const shifted = (value: number, position: number) => fault(value - 1, position);
  for (let i = 0; i < targets.length; i++) checkIndex(targets[i] + 1, classes + 1, shifted, i);
  runtime.arena.hold([input, ...held]);
  const data = floatsOf(runtime, input);
  const round = input.dtype === 'float32' ? Math.fround : Number;
  const [others, slopes] = [new Float64Array(classes), new Int32Array(classes)];
  for (let row = 0; row < rows; row++) {
    const [start, first] = [startOf(input) + row * rowStride, row * classes];
    for (let i = 0; i < classes; i++) others[i] = data[start + i * step];
    let end = first;
    for (; end < first + classes && targets[end] >= 0; end++) others[targets[end]] = -Infinity;
    slopes.fill(0);
    let loss = 0;
    for (let at = first; at < end; at++) {
      const allowance = round(1 - data[start + targets[at] * step]);
      let inside = 0;
      for (let i = 0; i < classes; i++) {
        const excess = allowance + others[i];
        if (!(excess > 0)) continue;
        loss += excess;
        slopes[i]++;
        inside++;
      }
      slopes[targets[at]] -= inside;
    }
    visit(data, row, loss, slopes);
  }
}

export function marginKernels(runtime: Runtime): Kernels<CpuBuffer> {
  return {
    multilabel_margin_loss([input, target], attrs, [{ dtype, shape }]) {
      if (isHalf(dtype)) return undefined;
      const [rows, classes] = input.shape;
      const output = blank(dtype, shape);
      let total = 0;
      forRows(runtime, [input, target, output], attrs, (data, row, loss) => {
        total += loss / classes;
        if (attrs.reduction === 'none') data[startOf(output) + row] = loss / classes;
        else data[startOf(output)] = attrs.reduction === 'mean' ? total / rows : total;
      });
      return { outputs: [output] };
    },

    multilabel_margin_loss_backward([grad, input, target], attrs, [{ dtype, shape }]) {
      if (isHalf(dtype)) return undefined;
      const [rows, classes] = shape;
      const output = blank(dtype, shape);
      const divisor = attrs.reduction === 'mean' ? rows * classes : classes;
      forRows(runtime, [input, target, grad, output], attrs, (data, row, _loss, slopes) => {
        const scale = data[startOf(grad) + row * (grad.strides[0] ?? 0)] / divisor;
        for (let i = 0, at = startOf(output) + row * classes; i < classes; i++) data[at + i] = slopes[i] * scale;
      });
      return { outputs: [output] };
    },
  };
}
