/** Padding in any number of dims. */
import { defineFused, type Op } from '../../../backend/dispatch.js';
import { runCopy } from '../../../backend/map.js';
import type { PadAttrs, PadMode } from '../../../backend/signatures/vision.js';
import { elementIndex } from '../../../ir/expr.js';
import { allocate } from '../../../tensor/allocate.js';
import type { Scalar } from '../../../tensor/dtype.js';
import type { Shape } from '../../../tensor/layout.js';
import type { Tensor } from '../../../tensor/tensor.js';
import { gatherOp, rangeFault, runScatter, spreadIndex } from '../../gather-op.js';
import { PointwiseOp } from '../../pointwise/op.js';
import { widen } from '../floats.js';

/** `shape` with `pad`, which starts at the last dim, added. A `sign` of -1 takes it off. */
export function paddedShape(shape: Shape, pad: readonly number[], sign = 1): number[] {
  const padded = shape.slice();
  for (let i = 0; i < pad.length; i++) padded[shape.length - 1 - (i >> 1)] += sign * pad[i];
  return padded;
}

/** The view of `input` without the positive counts of `sign * pad`. */
export function crop(input: Tensor, pad: readonly number[], sign = 1): Tensor {
  let view = input;
  for (let i = 0; i < pad.length; i += 2) {
    const [dim, before, after] = [input.ndim - 1 - i / 2, Math.max(sign * pad[i], 0), Math.max(sign * pad[i + 1], 0)];
    if (before + after > 0) view = view.narrow(dim, before, input.shape[dim] - before - after);
  }
  return view;
}

const MODE_CODES = { reflect: 0, replicate: 1, circular: 2 };

/** For each padded position, the position that it copies. */
const SOURCE = /* @__PURE__ */ new PointwiseOp({
  name: 'pad_source',
  takes: 'any',
  expression(before, last, mode) {
    const at = elementIndex().sub(before);
    const reflected = last.sub(last.sub(at.abs()).abs());
    const wrapped = at.lt(0).select(at.add(last).add(1), at.gt(last).select(at.sub(last).sub(1), at));
    const replicated = at.max(0).min(last);
    return mode.eq(MODE_CODES.reflect).select(reflected, mode.eq(MODE_CODES.replicate).select(replicated, wrapped));
  },
});

/** Applies `step` along each padded dim. `sources` maps that dim's `size` elements to its padded ones. */
function alongPaddedDims(
  input: Tensor,
  unpadded: Shape,
  { pad, mode }: PadAttrs,
  step: (value: Tensor, dim: number, sources: Tensor, size: number) => Tensor,
): Tensor {
  let value = input;
  for (let i = 0; i < pad.length; i += 2) {
    if (pad[i] === 0 && pad[i + 1] === 0) continue;
    const dim = unpadded.length - 1 - i / 2;
    const size = unpadded[dim];
    const sources = allocate('pad', input.storage.device, 'int32', [size + pad[i] + pad[i + 1]]);
    SOURCE.applyTo(sources, [pad[i], size - 1, MODE_CODES[mode as Exclude<PadMode, 'constant'>]], 'int32');
    value = step(value, dim, spreadIndex(sources, value.shape, dim), size);
  }
  return value;
}

const indexing = (dim: number, size: number) => ({ dim, fault: rangeFault('pad', 'a position', size) });

/** The caller validates the counts. */
export const padOp: Op<readonly [Tensor], PadAttrs> = /* @__PURE__ */ defineFused({
  name: 'pad',
  infer: ([{ shape, dtype }], { pad }) => [{ shape: paddedShape(shape, pad), dtype }],
  lower([input], attrs, [{ shape, dtype }]) {
    if (attrs.mode !== 'constant') {
      const gather = (value: Tensor, dim: number, sources: Tensor, size: number) =>
        gatherOp([value, sources], indexing(dim, size))[0];
      return [alongPaddedDims(input, input.shape, attrs, gather)];
    }
    const output = allocate('pad', input.storage.device, dtype, shape).fill_(attrs.value);
    runCopy(crop(input, attrs.pad, -1), crop(output, attrs.pad));
    return [output];
  },
  derivative:
    ({ attrs }) =>
    (grad) =>
      attrs.mode === 'constant' ? [padConstant(grad, attrs.pad.map(opposite))] : padBackward([grad], attrs),
});

const opposite = (count: number) => 0 - count;

const padBackward: Op<readonly [Tensor], PadAttrs> = /* @__PURE__ */ defineFused({
  name: 'pad_backward',
  infer: ([{ shape, dtype }], { pad }) => [{ shape: paddedShape(shape, pad, -1), dtype }],
  lower([grad], attrs, [{ shape, dtype }]) {
    const sums = alongPaddedDims(widen(grad), shape, attrs, (value, dim, sources, size) => {
      const target = value.newZeros(value.shape.with(dim, size));
      runScatter(target, sources, value, { ...indexing(dim, size), op: 'add' });
      return target;
    });
    return [sums.to(dtype)];
  },
  derivative:
    ({ attrs }) =>
    (grad) =>
      padOp([grad], attrs),
});

/** A copy of `input` with `value` around it. `pad` starts at the last dim. */
export function padConstant(input: Tensor, pad: readonly number[], value: Scalar = 0): Tensor {
  return padOp([input], { pad, mode: 'constant', value })[0];
}

/** The counts of a padding, last dim first, from those of each dim in order. */
export function padCounts(before: readonly number[], after = before): number[] {
  const pad: number[] = [];
  for (let d = before.length - 1; d >= 0; d--) pad.push(before[d], after[d]);
  return pad;
}
