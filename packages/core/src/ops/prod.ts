/** Products. */

import { defineOp, needsRecording } from '../backend/dispatch.js';
import { type DType, isHalf } from '../tensor/dtype.js';
import type { Tensor } from '../tensor/tensor.js';
import { inFloat32, isAutocastEnabled } from './autocast.js';
import { cat } from './join.js';
import { accumulate, type Dims, type Reduced, type ReduceOptions, resolveReduction, runReduce } from './reduce-op.js';
import { runScan } from './scan-op.js';

/** Moves the columns `by` places to the right, and brings in ones. */
const shifted = (rows: Tensor, by: number) =>
  cat([rows.newOnes([rows.shape[0], by]), rows.narrow(1, 0, rows.shape[1] - by)], 1);

/** For each element of a matrix, the product of those before it in its row. */
function productsBefore(rows: Tensor): Tensor {
  let products = shifted(rows, 1);
  if (!needsRecording([rows])) return runScan('prod', products, 1);
  // Plain multiplications over doubling windows have exact derivatives of every order, also at zeros.
  for (let window = 1; window < rows.shape[1]; window *= 2) products = products.mul(shifted(products, window));
  return products;
}

const prodOp = defineOp<[Tensor], Reduced>({
  name: 'prod',
  infer: ([{ dtype }], { shape }) => [{ shape, dtype }],
  lower: ([input], { dims, shape }) => [runReduce('prod', input, dims, shape)],
  derivative({ inputs, attrs: { dims }, save }) {
    const saved = save(inputs[0]);
    // An element's derivative is the product of the others, which is found with no division.
    return (grad) => {
      const input = saved();
      if (input.numel() === 0) return [input.newZeros(input.shape)];
      const order = [...input.shape.keys()].sort((a, b) => Number(dims.includes(a)) - Number(dims.includes(b)));
      const moved = input.permute(order);
      const rows = moved.reshape([grad.numel(), -1]).to(isHalf(input.dtype) ? 'float32' : input.dtype);
      const others = productsBefore(rows).mul(productsBefore(rows.flip(1)).flip(1));
      const gradient = others.mul(grad.reshape([-1, 1])).view(moved.shape);
      return [gradient.permute(order.map((_, d) => order.indexOf(d)))];
    };
  },
});

/** The product over `dim`, or over everything. Integers and bools give int64 unless `dtype` says otherwise. */
export function prod(
  input: Tensor,
  dim?: Dims | (ReduceOptions & { dtype?: DType }),
  options?: ReduceOptions & { dtype?: DType },
): Tensor {
  if (isAutocastEnabled()) return inFloat32('prod', prod, input, dim, options);
  const reduced = resolveReduction('prod', input, dim, options, ['keepdim', 'dtype']);
  return accumulate('prod', input, reduced.given.dtype, (values) => prodOp([values], reduced)[0]);
}
