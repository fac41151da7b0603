/**
 * Matrix products.
 *
 * ATen multiplies float32 with MKL, which leaves AVX-512 unused on AMD's processors. LibTorch also holds oneDNN, which
 * is about twice as fast there. The choice depends only on the machine and the layouts, so results repeat exactly.
 */
import { isContiguous, isFloating, type MatmulStep, numel, relayout, transposed } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchBuffer, TorchView } from '../buffer.js';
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
  aten.callInto('mkldnn::_linear_pointwise', [aten.contiguous(a), transposed(b), bias, 'none', [], ''], output);
}

/** ATen's CUDA kernels multiply only floating-point matrices. */
const hasKernel = (aten: Aten, { dtype }: TorchView) => aten.isCpu || isFloating(dtype);

/** Adds up each column of `a` times the matching row of `b`. */
function sumOuterProducts(aten: Aten, a: TorchView, b: TorchView, output: TorchView): void {
  const last = output.shape.length - 1;
  const slice = (view: TorchView, dim: number, i: number) => ({
    ...relayout(view, view.shape.with(dim, 1), view.strides),
    offset: view.offset + i * view.strides[dim],
  });
  aten.call('zero_', [output]);
  for (let i = 0; i < a.shape[last]; i++) aten.call('addcmul_', [output, slice(a, last, i), slice(b, last - 1, i)]);
}

export function matmul(aten: Aten, { a, b, output }: MatmulStep<TorchBuffer>): void {
  const rank = output.shape.length - 2;
  const batched = (view: TorchView) =>
    aten.reshape(view, [numel(output.shape.slice(0, rank)), ...view.shape.slice(rank)]);
  if (!hasKernel(aten, a)) sumOuterProducts(aten, a, b, output);
  else if (rank > 0) aten.call('bmm.out', [batched(a), batched(b)], [batched(output)]);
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
    if (!hasKernel(aten, a)) return undefined;
    const output = aten.blank(dtype, shape);
    const isRow = bias.shape.length === 1 && bias.shape[0] === shape[1] && isContiguous(bias);
    if (isRow && suitsOneDnn(aten, a, b)) oneDnn(aten, a, b, bias, output);
    else aten.call('addmm.out', [bias, a, b], [output]);
    return { outputs: [output] };
  },
};
