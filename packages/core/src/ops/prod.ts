/** Products. */

import { defineOp } from '../backend/dispatch.js';
import { type DType, isHalf } from '../tensor/dtype.js';
import type { Tensor } from '../tensor/tensor.js';
import { inFloat32, isAutocastEnabled } from './autocast.js';
import { productsBefore } from './doubling.js';
import { accumulate, type Dims, type Reduced, type ReduceOptions, resolveReduction, runReduce } from './reduce-op.js';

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
      const others = productsBefore(rows, 1).mul(productsBefore(rows.flip(1), 1).flip(1));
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
