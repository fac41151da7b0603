/** Indexing by tensors. The dims that they select along merge into one, so that a single gather or scatter does the work. */
import { ShapeError } from '../../errors.js';
import { indexDType, promoteTypes } from '../../tensor/dtype.js';
import { broadcastShapes, formatShape, numel, type Shape } from '../../tensor/layout.js';
import type { Tensor } from '../../tensor/tensor.js';
import { checkRange } from '../check-range.js';
import { type IndexAttrs, rangeFault, spreadIndex } from '../gather-op.js';
import { PointwiseOp } from '../pointwise/op.js';
import { isMask, outOfRange, type Selection, type Selector } from './basic.js';
import { truePositions } from './masks.js';

/** A selection as one gather or scatter. */
export interface Plan {
  /** The base, with the selected dims side by side. */
  readonly arranged: Tensor;
  /** The shape of `arranged` with those dims merged. */
  readonly merged: Shape;
  readonly index: Tensor;
  readonly attrs: IndexAttrs;
  /** The shape of what is selected. It has the elements of `index`. */
  readonly shape: Shape;
}

const dimsOf = ({ tensor, dim }: Selector) => (isMask(tensor) ? tensor.shape.map((_, d) => dim + d) : [dim]);

/** Leaves an index that is out of range as it is, so that the error shows what the user gave. */
const WRAP = new PointwiseOp({
  name: 'wrap_index',
  takes: 'number',
  expression: (index, size) => index.lt(0).and(index.ge(size.neg())).select(index.add(size), index),
});

function checkedPositions(caller: string, { tensor, inputDim }: Selector, size: number): Tensor {
  return checkRange(
    WRAP.apply([tensor.to(promoteTypes(tensor.dtype, indexDType(size))), size]),
    size,
    (value, position) => outOfRange(caller, inputDim, size, `${value} at index ${position}`),
  );
}

function commonShape(caller: string, shapes: readonly Shape[]): Shape {
  try {
    return shapes.reduce((common, shape) => broadcastShapes(caller, common, shape));
  } catch {
    throw new ShapeError(`${caller}: index tensors of shapes ${shapes.map(formatShape).join(', ')} do not broadcast`);
  }
}

/**
 * Plans a selection that has at least one selector. `counts` has the number of true elements of each mask, in order.
 *
 * The dims of the index tensors take the place of the selected dims if those are adjacent, and come first otherwise.
 * A 0-d index counts as a number, as in PyTorch, and so separates nothing.
 */
export function plan(caller: string, { base, selectors }: Selection, counts: readonly number[]): Plan {
  const selected = selectors.flatMap(dimsOf);
  const others = [...base.shape.keys()].filter((d) => !selected.includes(d));
  const places = selectors.flatMap(({ tensor, dim }) => (tensor.ndim > 0 ? others.filter((d) => d < dim).length : []));
  const at = places.length > 0 && places.every((place) => place === places[0]) ? places[0] : 0;
  const sizesOf = (dims: readonly number[]) => dims.map((d) => base.shape[d]);
  const around = (middle: Shape) => sizesOf(others).toSpliced(at, 0, ...middle);

  const pending = [...counts];
  const shapes = selectors.map(({ tensor }) => (isMask(tensor) ? pending.splice(0, 1) : tensor.shape));
  const common = commonShape(caller, shapes);
  const length = numel(sizesOf(selected));
  const dtype = indexDType(length);
  let linear = numel(common) === 0 ? base.newZeros(common, { dtype }) : undefined;
  for (const [i, selector] of linear ? [] : selectors.entries()) {
    const size = numel(sizesOf(dimsOf(selector)));
    const positions = isMask(selector.tensor)
      ? truePositions(caller, selector.tensor, shapes[i][0])
      : checkedPositions(caller, selector, size);
    linear = linear ? positions.to(dtype).add(linear, { alpha: size }) : positions.to(dtype);
  }
  return {
    arranged: base.permute(others.toSpliced(at, 0, ...selected)),
    merged: around([length]),
    index: spreadIndex((linear as Tensor).flatten(), around([length]), at),
    attrs: { dim: at, fault: rangeFault(caller, 'an index', length) },
    shape: around(common),
  };
}
