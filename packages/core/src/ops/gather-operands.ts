/** How the ops that index along one dim check their operands, and fit them to the primitives. */
import { DTypeError, ShapeError } from '../errors.js';
import { checkDim, formatShape, type Shape, sameShape } from '../tensor/layout.js';
import { checkSameDevice, checkTensor, type Tensor } from '../tensor/tensor.js';
import { checkIndexTensor } from './gather-op.js';

/** A 0-d tensor counts as a vector of one element here. */
export const lift = (tensor: Tensor) => (tensor.ndim === 0 ? tensor.view([1]) : tensor);

/** `tensor` in a `shape` of as many elements. */
export const shaped = (tensor: Tensor, shape: Shape) => (sameShape(tensor.shape, shape) ? tensor : tensor.view(shape));

/** Checks the input and the index, and resolves `dim`. */
export function checkOperands(caller: string, input: Tensor, dim: number, index: Tensor): number {
  checkSameDevice(caller, checkTensor(caller, 'the input', input), checkIndexTensor(caller, 'index', index));
  return checkDim(caller, dim, input.ndim);
}

/** Returns `source` if it has the input's device and dtype. */
export function checkSource(caller: string, input: Tensor, source: Tensor): Tensor {
  checkSameDevice(caller, input, checkTensor(caller, 'the source', source));
  if (source.dtype === input.dtype) return source;
  throw new DTypeError(`${caller}: the source must be ${input.dtype} like the input, got ${source.dtype}`);
}

/** The leading part of `tensor` that is as large as `index` in every dim but `free`. */
export function cropTo(caller: string, name: string, tensor: Tensor, index: Tensor, free?: number): Tensor {
  const { shape } = index;
  const whole = lift(tensor);
  if (whole.ndim !== shape.length || shape.some((size, d) => d !== free && size > whole.shape[d])) {
    throw new ShapeError(
      `${caller}: index must have as many dims as ${name} and be no larger${free === undefined ? '' : ` outside dim ${free}`}, ` +
        `got shapes ${formatShape(shape)} and ${formatShape(tensor.shape)}`,
    );
  }
  return shape.reduce(
    (part, size, d) => (d === free || size === part.shape[d] ? part : part.narrow(d, 0, size)),
    whole,
  );
}

/** An index with no elements fits any tensor, as in PyTorch. */
export function liftIndex(index: Tensor, input: Tensor): Tensor {
  return index.numel() === 0 ? index.view(Array(input.ndim || 1).fill(0)) : lift(index);
}

/** The part of `source` that a scatter reads, in the shape of `positions`, which is the lifted `index`. */
export function sourcePart(caller: string, source: Tensor, index: Tensor, positions: Tensor): Tensor {
  return shaped(
    cropTo(caller, 'the source', source, index.numel() === 0 ? liftIndex(index, source) : positions),
    positions.shape,
  );
}
