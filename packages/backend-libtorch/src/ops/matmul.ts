/**
 * Matrix products.
 *
 * ATen multiplies float32 with MKL, which leaves AVX-512 unused on AMD's processors. LibTorch also holds oneDNN, which
 * is about twice as fast there. The choice depends only on the machine and the layouts, so results repeat exactly.
 */
import { isContiguous, type MatmulStep, numel } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import { type TorchBuffer, type TorchView, transposed } from '../buffer.js';
import type { AtenKernels } from './kernel.js';

/** Below this many multiplications, oneDNN's set-up costs more than it saves. */
const LEAST_WORK = 2 ** 22;
/** oneDNN copies a transposed left factor, which pays only if each of its elements is used this often. */
const LEAST_REUSE = 96;

function suitsOneDnn(aten: Aten, a: TorchView, b: TorchView): boolean {
  const [k, n] = b.shape;
  if (!aten.prefersOneDnn || a.dtype !== 'float32' || b.dtype !== 'float32' || a.shape[0] * k * n < LEAST_WORK)
    return false;
  return (
    Math.min(a.shape[0], k, n) >= 16 &&
    (isContiguous(a) || n >= LEAST_REUSE) &&
    (isContiguous(b) || isContiguous(transposed(b)))
  );
}

/** `output` is a whole buffer, which takes over the storage that oneDNN makes. */
function oneDnn(aten: Aten, a: TorchView, b: TorchView, bias: TorchView | undefined, output: TorchView): void {
  aten.callInto(
    'mkldnn::_linear_pointwise',
    [isContiguous(a) ? a : aten.copy(a), transposed(b), bias, 'none', [], ''],
    output,
  );
}

export function matmul(aten: Aten, { a, b, output }: MatmulStep<TorchBuffer>): void {
  const rank = output.shape.length - 2;
  const batched = (view: TorchView) =>
    aten.reshape(view, [numel(output.shape.slice(0, rank)), ...view.shape.slice(rank)]);
  if (rank > 0) aten.call('bmm.out', [batched(a), batched(b)], [batched(output)]);
  else if (suitsOneDnn(aten, a, b) && output.buffer.bytes === 4 * numel(output.shape))
    oneDnn(aten, a, b, undefined, output);
  else aten.call('mm.out', [a, b], [output]);
}

/** A new tensor with the product of two matrices. */
export function product(aten: Aten, a: TorchView, b: TorchView): TorchView {
  const output = aten.blank(a.dtype, [a.shape[0], b.shape[1]]);
  matmul(aten, { kind: 'matmul', a, b, output });
  return output;
}

export const matmulKernels: AtenKernels = {
  addmm(aten, [bias, a, b], _attrs, [{ dtype, shape }]) {
    const output = aten.blank(dtype, shape);
    const isRow = bias.shape.length === 1 && bias.shape[0] === shape[1] && isContiguous(bias);
    if (isRow && suitsOneDnn(aten, a, b)) oneDnn(aten, a, b, bias, output);
    else aten.call('addmm.out', [bias, a, b], [output]);
    return { outputs: [output] };
  },
};
