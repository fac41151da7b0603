/** The primitives that run along the last dim, on any dim of a tensor. Neither is recorded. */
import type { View } from '../backend/contract.js';
import { allocate } from '../tensor/allocate.js';
import type { DType } from '../tensor/dtype.js';
import { temporaries } from '../tensor/scope.js';
import type { Tensor } from '../tensor/tensor.js';

function alongDim(
  caller: string,
  input: Tensor,
  dim: number,
  dtype: DType,
  run: (rows: View<unknown>, output: View<unknown>) => void,
): Tensor {
  return temporaries(() => {
    const rows = input.ndim === 0 ? input.detach().view([1]) : input.detach().movedim(dim, -1);
    const output = allocate(caller, input.storage.device, dtype, rows.shape);
    if (output.numel() > 0) run(rows, output);
    return input.ndim === 0 ? output.view([]) : output.movedim(-1, dim).contiguous();
  });
}

/** Running sums or products along the resolved `dim` of a tensor that is not bool. */
export function runScan(op: 'sum' | 'prod', input: Tensor, dim: number): Tensor {
  const { device } = input.storage;
  return alongDim(`cum${op}`, input, dim, input.dtype, (rows, output) =>
    device.submit({ kind: 'scan', op, input: rows, output }),
  );
}

/** The int64 positions that sort the resolved `dim` stably. */
export function runSort(input: Tensor, dim: number, descending: boolean): Tensor {
  const { device } = input.storage;
  return alongDim('sort', input, dim, 'int64', (rows, indices) =>
    device.submit({ kind: 'sort', input: rows, descending, indices }),
  );
}
