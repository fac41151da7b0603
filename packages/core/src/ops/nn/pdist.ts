/** The distances between all rows of a matrix, as a fused op. */
import { defineFused } from '../../backend/dispatch.js';
import { sign } from '../../ir/derivative.js';
import type { Expr } from '../../ir/expr.js';
import { upload } from '../../tensor/allocate.js';
import { temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { PointwiseOp } from '../pointwise/op.js';
import { widen } from './floats.js';

/** The most differences that are held at once. */
const CHUNK = 2 ** 18;

/** Visits the pairs of rows in order, a chunk at a time, with the position of the chunk's first pair. */
function forPairs(input: Tensor, visit: (gaps: Tensor, start: number, left: Tensor, right: Tensor) => void): void {
  const [rows, width] = input.shape;
  const [pairs, step] = [(rows * (rows - 1)) / 2, Math.ceil(CHUNK / width)];
  for (let start = 0, i = 0, j = 1; start < pairs; start += step) {
    const count = Math.min(step, pairs - start);
    const ends = new Int32Array(2 * count);
    for (let k = 0; k < count; k++) {
      ends[k] = i;
      ends[count + k] = j;
      if (++j === rows) j = ++i + 1;
    }
    temporaries(() => {
      const [left, right] = upload('pdist', input.storage.device, 'int32', [2, count], ends).unbind(0);
      visit(input.indexSelect(0, left).sub(input.indexSelect(0, right)), start, left, right);
    });
  }
}

const gradient = (name: string, slope: (gap: Expr, distance: Expr, p: Expr) => Expr) =>
  new PointwiseOp({
    name,
    takes: 'onlyFloat',
    expression: (grad, gap, distance, p) => distance.eq(0).select(0, slope(gap, distance, p).mul(grad)),
  });
const ONE_NORM = /* @__PURE__ */ gradient('pdist_one_gradient', sign);
const TWO_NORM = /* @__PURE__ */ gradient('pdist_two_gradient', (gap, distance) => gap.div(distance));
const MAX_NORM = /* @__PURE__ */ gradient('pdist_max_gradient', (gap, top) => gap.abs().eq(top).select(sign(gap), 0));
const P_NORM = /* @__PURE__ */ gradient('pdist_gradient', (gap, distance, p) =>
  gap.eq(0).select(0, sign(gap).mul(gap.abs().div(distance).with('pow', p.sub(1)))),
);

const pdistBackward = /* @__PURE__ */ defineFused({
  name: '_pdist_backward',
  infer: ([, { shape, dtype }]) => [{ shape, dtype }],
  lower([grad, input, distances], { p }) {
    const wide = widen(input);
    const sums = wide.newZeros(input.shape);
    const op = p === 1 ? ONE_NORM : p === 2 ? TWO_NORM : p === Infinity ? MAX_NORM : P_NORM;
    if (p !== 0 && input.numel() > 0) {
      forPairs(wide, (gaps, start, left, right) => {
        const part = (values: Tensor) => values.narrow(0, start, gaps.shape[0]).unsqueeze(1);
        // A rounded distance would match none of the differences.
        const lengths = wide === input ? part(distances) : gaps.norm(p, 1, { keepdim: true });
        const slopes = op.apply([part(grad), gaps, lengths, p], wide.dtype);
        sums.indexAdd_(0, left, slopes).indexAdd_(0, right, slopes.neg());
      });
    }
    return [sums.to(input.dtype)];
  },
  derivative: 'lowering',
});

/** For a floating-point matrix, and a `p` of at least 0. */
export const pdistOp = /* @__PURE__ */ defineFused({
  name: '_pdist_forward',
  caller: 'pdist',
  infer: ([{ shape, dtype }]) => [{ shape: [Math.abs(shape[0] * (shape[0] - 1)) / 2], dtype }],
  lower([input], { p }, [{ shape }]) {
    const distances = input.newZeros(shape);
    if (input.numel() > 0) {
      forPairs(widen(input), (gaps, start) => distances.narrow(0, start, gaps.shape[0]).copy_(gaps.norm(p, 1)));
    }
    return [distances];
  },
  derivative({ inputs, outputs, attrs, save }) {
    const [input, distances] = [save(inputs[0]), save(outputs[0])];
    return (grad) => pdistBackward([grad, input(), distances()], attrs);
  },
});
