/** Other ways for a kernel to see its operands. */
import { contiguousStrides, type Shape } from '../tensor/layout.js';
import type { View } from './contract.js';

/** The same buffer and first element under another layout, which is contiguous by default. */
export function relayout<B>(
  { buffer, dtype, offset }: View<B>,
  shape: Shape,
  strides: readonly number[] = contiguousStrides(shape),
): View<B> {
  return { buffer, dtype, shape, strides, offset };
}

/** A matrix with its rows and columns swapped. */
export function transposed<B>(matrix: View<B>): View<B> {
  return relayout(matrix, [matrix.shape[1], matrix.shape[0]], [matrix.strides[1], matrix.strides[0]]);
}
