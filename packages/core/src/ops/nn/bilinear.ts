/** The bilinear form. Its intermediate has a value for each row, output and feature, so it is made in bounded chunks. */
import { defineOp, type Op } from '../../backend/dispatch.js';
import { temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { cat } from '../join.js';
import { widen } from './floats.js';

const CHUNK_ELEMENTS = 2 ** 21;

/** Splits `rows` rows of `width` elements into at least one chunk. Each is a function that takes its rows from a tensor. */
function chunks(rows: number, width: number): ((tensor: Tensor) => Tensor)[] {
  const size = Math.max(1, Math.floor(CHUNK_ELEMENTS / width));
  if (rows <= size) return [widen];
  return Array.from(
    { length: Math.ceil(rows / size) },
    (_, i) => (tensor) => widen(tensor.narrow(0, i * size, Math.min(size, rows - i * size))),
  );
}

function weightGradient(grad: Tensor, left: Tensor, right: Tensor): Tensor {
  const [[rows, outputs], features] = [grad.shape, left.shape[1]];
  let total: Tensor | undefined;
  for (const take of chunks(rows, outputs * features)) {
    const before = total;
    total = temporaries(() => {
      const outer = take(grad).unsqueeze(2).mul(take(left).unsqueeze(1));
      const part = outer.flatten(1).t().mm(take(right));
      return before ? before.add(part) : part;
    });
    before?.dispose();
  }
  return (total as Tensor).view([outputs, features, right.shape[1]]);
}

/** Takes `[N, I]`, `[N, J]` and a `[O, I, J]` weight, and gives `[N, O]`. */
export const bilinearOp: Op<[Tensor, Tensor, Tensor], undefined> = /* @__PURE__ */ defineOp({
  name: 'bilinear',
  infer: ([left, , weight]) => [{ shape: [left.shape[0], weight.shape[0]], dtype: left.dtype }],
  lower([left, right, weight]) {
    const [outputs, features] = weight.shape;
    const columns = widen(weight).flatten(0, 1).t();
    const parts = chunks(left.shape[0], outputs * features).map((take) =>
      temporaries(() => {
        const rows = take(left);
        const partial = take(right).mm(columns).view([rows.shape[0], outputs, features]);
        return partial.mul_(rows.unsqueeze(1)).sum(2);
      }),
    );
    return [(parts.length === 1 ? parts[0] : cat(parts)).to(left.dtype)];
  },
  derivative({ inputs, needs, save }) {
    const [left, right, weight] = inputs.map(save);
    return (grad) => [
      needs[0] ? bilinearOp([grad, right(), weight().permute([1, 0, 2])], undefined)[0] : undefined,
      needs[1] ? bilinearOp([grad, left(), weight().permute([2, 0, 1])], undefined)[0] : undefined,
      needs[2] ? weightGradient(grad, left(), right()) : undefined,
    ];
  },
});
