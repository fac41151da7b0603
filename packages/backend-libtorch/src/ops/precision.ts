/** For ATen kernels that lack 16-bit floats, or add up in them. */
import { type DType, isHalf, type KernelOutput } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchBuffer, TorchView } from '../buffer.js';

/** A temporary float32 copy of a view of 16-bit floats, and any other view itself. */
export function widened(aten: Aten, view: TorchView): TorchView {
  return isHalf(view.dtype) ? aten.copy(view, 'float32') : view;
}

/** Takes over a new, contiguous `result`, and gives it as a kernel's output of `dtype`. */
export function narrowed(aten: Aten, result: TorchView, dtype: DType): KernelOutput<TorchBuffer> {
  if (result.dtype === dtype) return { buffer: result.buffer };
  const output = aten.blank(dtype, result.shape);
  aten.call('copy_', [output, aten.temporary(result)]);
  return { buffer: output.buffer };
}
