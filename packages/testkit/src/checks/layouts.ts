/** Puts the same elements into storage in different ways. */
import { type Tensor, tensor } from '@sconce/core';
import { contiguousStrides, type DType, isFloating, type Layout, type Shape, span } from '@sconce/core/backend';
import type { Elements } from '../case/case.js';
import { positions } from '../minimal/memory.js';

const LAYOUTS = {
  contiguous: (shape: Shape) => ({ strides: contiguousStrides(shape), offset: 0 }),
  permuted: (shape: Shape) => ({ strides: contiguousStrides(shape.toReversed()).reverse(), offset: 0 }),
  /** Contiguous, but not aligned for vectors. */
  offset: (shape: Shape) => ({ strides: contiguousStrides(shape), offset: 3 }),
  stepped: (shape: Shape) => ({ strides: contiguousStrides(shape).map((stride) => 2 * stride), offset: 1 }),
  /** Dense rows with gaps between them, so that no dims merge. */
  padded: (shape: Shape) => ({ strides: contiguousStrides(shape.map((size, d) => size + Math.sign(d))), offset: 0 }),
};

/** A way to lay out a tensor. */
export type LayoutName = keyof typeof LAYOUTS;

/** Every layout. */
export const LAYOUT_NAMES = Object.keys(LAYOUTS) as LayoutName[];

/** Elements past the end, which show a vector store that overruns. */
const MARGIN = 4;

/** A tensor, and all of the storage that it lies in. */
export interface Placed {
  readonly view: Tensor;
  readonly storage: Tensor;
  readonly layout: Layout;
}

/** Makes a tensor on the default device. The gaps in its storage hold values that spoil any result that reads them. */
export function place(elements: Elements, dtype: DType, shape: Shape, name: LayoutName): Placed {
  const layout = { shape, ...LAYOUTS[name](shape) };
  let data = elements;
  if (name !== 'contiguous') {
    const length = layout.offset + (elements.length > 0 ? span(layout) : 0) + MARGIN;
    const junk = isFloating(dtype) ? Number.NaN : 101;
    data = dtype === 'int64' ? new BigInt64Array(length).fill(BigInt(junk)) : new Float64Array(length).fill(junk);
    positions(layout).forEach((position, i) => {
      data[position] = elements[i];
    });
  }
  const storage = tensor(data, { dtype });
  const strided = storage.asStrided(shape, layout.strides, { storageOffset: layout.offset });
  const view = strided.detach();
  strided.dispose();
  return { view, storage, layout };
}
