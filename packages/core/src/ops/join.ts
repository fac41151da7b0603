/** Joining tensors. */
import { describe } from '../arguments.js';
import { defineOp } from '../backend/dispatch.js';
import { runCopy } from '../backend/map.js';
import { ArgumentError, ShapeError } from '../errors.js';
import { allocate } from '../tensor/allocate.js';
import { promoteTypes } from '../tensor/dtype.js';
import { checkDim, formatShape, type Shape, sameShape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../tensor/tensor.js';

/** A vector of length 0 joins with any shape, as in PyTorch. */
const isPlaceholder = (shape: Shape) => shape.length === 1 && shape[0] === 0;

/** The stretch of `whole` that each of `shapes` takes up along `dim`. */
function stretches(whole: Tensor, shapes: readonly Shape[], dim: number): Tensor[] {
  const sizes = shapes.map((shape) => shape[dim] ?? 0);
  return whole.split(sizes, dim).map((part, i) => (isPlaceholder(shapes[i]) ? part.view([0]) : part));
}

const catOp = defineOp<readonly Tensor[], { caller: string; dim: number; like: Shape }>({
  name: 'cat',
  infer(inputs, { caller, dim, like }) {
    let { dtype } = inputs[0];
    let length = 0;
    for (const [i, input] of inputs.entries()) {
      const { shape } = input;
      dtype = promoteTypes(dtype, input.dtype);
      if (isPlaceholder(shape)) continue;
      if (shape.length !== like.length || shape.some((size, d) => d !== dim && size !== like[d])) {
        throw new ShapeError(
          `${caller}: shapes may differ only in dim ${dim}, got ${formatShape(like)} and, at index ${i}, ${formatShape(shape)}`,
        );
      }
      length += shape[dim];
    }
    return [{ shape: like.with(dim, length), dtype }];
  },
  lower(inputs, { caller, dim }, [{ shape, dtype }]) {
    const output = allocate(caller, inputs[0].storage.device, dtype, shape);
    const shapes = inputs.map((input) => input.shape);
    for (const [i, part] of stretches(output, shapes, dim).entries()) runCopy(inputs[i], part);
    return [output];
  },
  derivative({ inputs, attrs: { dim } }) {
    const shapes = inputs.map((input) => input.shape);
    return (grad) => stretches(grad, shapes, dim);
  },
});

function checkList(caller: string, tensors: readonly Tensor[]): void {
  if (!Array.isArray(tensors) || tensors.length === 0) {
    throw new ArgumentError(`${caller}: expected an array of at least one tensor, got ${describe(tensors)}`);
  }
  for (const [i, tensor] of tensors.entries()) {
    checkSameDevice(caller, checkTensor(caller, `item ${i}`, tensor), tensors[0]);
  }
}

/** Joins tensors along an existing `dim`, by default 0. Their other sizes must be equal, and their dtypes promote. */
export function cat(tensors: readonly Tensor[], dim = 0): Tensor {
  checkList('cat', tensors);
  const flat = tensors.findIndex((tensor) => tensor.ndim === 0);
  if (flat >= 0) throw new ShapeError(`cat: item ${flat} is 0-d, so it has no dim to join along. Use stack()`);
  const like = tensors.find(({ shape }) => !isPlaceholder(shape))?.shape;
  return catOp(tensors, { caller: 'cat', dim: like ? checkDim('cat', dim, like.length) : 0, like: like ?? [0] })[0];
}

/** Joins tensors of one shape along a new `dim`, by default 0. Their dtypes promote. */
export function stack(tensors: readonly Tensor[], dim = 0): Tensor {
  checkList('stack', tensors);
  const { shape } = tensors[0];
  const odd = tensors.findIndex((tensor) => !sameShape(tensor.shape, shape));
  if (odd >= 0) {
    throw new ShapeError(
      `stack: all shapes must be equal, got ${formatShape(shape)} and, at index ${odd}, ${formatShape(tensors[odd].shape)}`,
    );
  }
  const d = checkDim('stack', dim, shape.length + 1);
  return temporaries(() => {
    const slices = tensors.map((tensor) => tensor.unsqueeze(d));
    return catOp(slices, { caller: 'stack', dim: d, like: slices[0].shape })[0];
  });
}
